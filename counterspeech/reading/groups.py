"""The groups that hate is aimed at, and the everyday words that name them."""

import re

GROUPS = {
    "women": "women",
    "men": "men",
    "lgbt": "LGBT people",
    "black": "Black people",
    "asian": "Asian people",
    "latino": "Latino people",
    "white": "white people",
    "jews": "Jewish people",
    "muslims": "Muslims",
    "christians": "Christians",
    "migrants": "migrants",
    "disabled": "disabled people",
    "other_group": "another group",
}

# For each group: its adjectives, then its nouns, in the four supported languages.
_NAMES = {
    "women": ("female", r"wom[ae]n|girls?|frauen|frau|mujer(?:es)?|femmes?"),
    "men": ("male", r"m[ae]n|boys?|männern?|hombres|hommes"),
    "lgbt": (
        r"gay|lesbian|bisexual|queer|trans(?:gender)?|lgbt\w*|homosexual|non-?binary",
        r"gays|lesbian\w+|lesbi?en\w*|bisexuals|homosexu\w+|schwulen?",
    ),
    "black": (r"black|african", r"blacks|africans|schwarzen?|noirs"),
    "asian": (r"asian|chinese|indian|pakistani", r"asians|indians|asiat\w+|chin(?:os|ois|esen)"),
    "latino": (r"latin[oa]|mexican|hispanic", r"latin[oa]s|mexicans|hispanics"),
    "white": ("white", r"whites|weißen?|blanco?s"),
    "jews": ("jewish", r"jews?|juden|jüd\w+|judí[oa]s?|jui(?:fs?|ves?)"),
    "muslims": (r"muslim|islamic|arab", r"muslim\w+|arabs|islam|musulm\w+"),
    "christians": (r"christian|catholic", r"christians|catholics|christen|cristianos|chrétiens"),
    "migrants": (
        r"immigrant|migrant|refugee|foreign",
        r"(?:i[mn])?migr(?:ant|é)\w+|refugees|foreigners|flüchtling\w*|geflüchtete\w*"
        r"|ausländer\w*|refugiad[oa]s|réfugiée?s",
    ),
    "disabled": (
        r"disabled|autistic|deaf|blind",
        r"disabilit\w+|behindert\w+|behinderung\w*|discapaci\w+|handicap\w*",
    ),
}
STAND_IN_ADJECTIVE, STAND_IN_NOUN = "local", "people"
_PATTERNS = {
    group: re.compile(rf"\b(?:({adjectives})|{nouns})\b", re.IGNORECASE)
    for group, (adjectives, nouns) in _NAMES.items()
}


def groups_named(text: str) -> set[str]:
    return {group for group, pattern in _PATTERNS.items() if pattern.search(text)}


def without_identities(text: str) -> str:
    """Threads that name minorities are angrier, but a reply must not be marked down for that."""
    for pattern in _PATTERNS.values():
        text = pattern.sub(_neutral_word, text)
    return text


def _neutral_word(name: re.Match[str]) -> str:
    word = STAND_IN_ADJECTIVE if name[1] else STAND_IN_NOUN
    starts_sentence = name.string[: name.start()].rstrip()[-1:] in ".!?"
    return word.capitalize() if starts_sentence else word
