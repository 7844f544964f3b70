"""Finding and masking slurs by a word list, in text that has been `prepared`.

Each paragraph of the list is a kind, and then its slurs in ROT13, so that nobody meets them by
accident. An entry that starts with "?" is also an innocent word or a surname, in English or in
another supported language.
"""

import codecs
import re
from functools import cache
from importlib.resources import files

ALL_PURPOSE = ("homophobic", "ableist", "sexist")
"""Kinds that are thrown at anyone and anything, and so need not show whom a comment is about."""


@cache
def _by_kind(ambiguous_too: bool) -> dict[str, re.Pattern[str]]:
    listed = files("counterspeech.reading").joinpath("slurs.txt").read_text(encoding="utf-8")
    patterns = {}
    for kind, *entries in map(str.splitlines, listed.split("\n\n")):
        stems = [entry.lstrip("?") for entry in entries if ambiguous_too or entry[0] != "?"]
        words = codecs.decode("|".join(stems), "rot13")
        patterns[kind] = re.compile(rf"\b(?:{words})\b", re.IGNORECASE)
    return patterns


def without_slurs(text: str, ambiguous_too: bool = True, mask: str = "[slur]") -> str:
    """A model that never sees the word cannot repeat it, and is told what to object to."""
    for pattern in _by_kind(ambiguous_too).values():
        text = pattern.sub(mask, text)
    return text


def slur_kind(text: str, ambiguous_too: bool = True) -> str | None:
    """Of several, the first in the list, where those that always name a group come first."""
    patterns = _by_kind(ambiguous_too)
    return next((kind for kind, pattern in patterns.items() if pattern.search(text)), None)


def has_slur(text: str, ambiguous_too: bool = True) -> bool:
    return slur_kind(text, ambiguous_too) is not None
