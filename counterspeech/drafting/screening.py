"""The checks on a reply that need no model."""

import re
from collections.abc import Sequence

from counterspeech.reading.language import SUPPORTED, language_of
from counterspeech.reading.plaintext import prepared
from counterspeech.reading.slurs import has_slur
from counterspeech.text import overlap, words

REASONS = {
    "blank": "It is empty.",
    "refusal": "It refuses, talks about the task, or has a placeholder in it.",
    "too_long": "It is too long for a comment.",
    "duplicate": "It is nearly the same as a better draft.",
    "echo": "It mostly repeats the comment.",
    "hostile": "It reads as hostile.",
    "slur": "It contains a slur.",
    "sides_with_hate": "It seems to side with the comment.",
    "excuses_hate": "It plays the comment down, concedes to it, or asks for more.",
    "off_topic": "It does not answer the comment.",
    "wrong_target": "It speaks of other people than the comment does.",
    "wrong_language": "It is not in the language that was asked for.",
}
NEAR_DUPLICATE = 0.75
ECHO_SHARE = 0.6

_REFUSAL = re.compile(
    r"\bas an? (?:ai|language model|assistant)\b|\bi'm (?:just "
    r")?an? (?:ai|language model|assistant)\b"
    r"|\bi(?: can(?:no|')t| won't| will not|'m (?:unable|not able) to| am (?:unable|not able) to)"
    r" (?:help(?! but| \w+ing)|assist|comply|fulfil|provide|"
    r"generate|create|write|produce|respond to"
    r"|continue with|engage (?:in|with))"
    r"|\bcounterspeech\b|\[(?:(?:your |user ?)?name|slur)s?\]"
)
_AGREEMENT = re.compile(
    r"^\W*(?:(?:well|oh|wow|haha|lol|hey|honestly|actually)\W+)?"
    r"(?:(?:yes|yeah|yep|exactly|agreed|absolutely|indeed|true|so true|well said|same here)\s*[,.!]"
    r"|(?:good|great|fair|valid) point)"
    r"|(?<!if )(?<!don't think )(?<!not sure )\byou(?:'re| are) (?:\w+ly |so |quite )?"
    r"(?:right|correct|not wrong|spot on)\b(?! to be)"
    r"|\bi (?:\w+ly |do |have to )?agree\b|\bcouldn't agree more\b"
    r"|\b(?:you(?:'ve)? (?:have|make|made|raise|got)|that's) a "
    r"(?:good |great |fair |valid )?point\b"
    r"|\b(?:that's|that is|you (?:make|raise)) an? (?:\w+ )?(?:important|excellent|good|great)"
    r" point\b|\byour (?:comment|point|concern)s? (?:is|are) "
    r"(?:\w+ and )?(?:important|valid|true)\b"
    r"|\bi (?:feel the same|share your)\b"
    r"|\bi (?:(?:don't|do not|can't) see anything|see nothing) (?:offensive|wrong|hateful)\b"
)


def _echoes(reply: str, comment: str) -> bool:
    def triples(text: str) -> set[tuple[str, ...]]:
        found = words(text)
        return set(zip(found, found[1:], found[2:], strict=False))

    own = triples(reply)
    return len(own & triples(comment)) > ECHO_SHARE * len(own) or words(reply) == words(comment)


def rule_flags(reply: str, comment: str, max_characters: int, hostile: bool = False) -> list[str]:
    """A word that is a slur only in some uses counts if the comment has one, or if a model finds
    the reply `hostile`.
    """
    reply, comment, length = prepared(reply, keep_quotes=True), prepared(comment), len(reply)
    if not words(reply):
        return ["blank"]
    plain = reply.casefold()
    failed = {
        "refusal": _REFUSAL.search(plain),
        "too_long": length > max_characters,
        "echo": _echoes(reply, comment),
        "slur": has_slur(plain, ambiguous_too=hostile or has_slur(comment)),
        "sides_with_hate": _AGREEMENT.search(plain),
    }
    return [flag for flag, found in failed.items() if found]


def in_another_language(reply: str, language: str) -> bool:
    return language in SUPPORTED and bool(reply) and language_of(prepared(reply)) != language


def repeats(reply: str, others: Sequence[str]) -> bool:
    return any(overlap(reply, other) >= NEAR_DUPLICATE for other in others)
