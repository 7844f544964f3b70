"""Tidying a draft, and the checks on it that need no model."""

import codecs
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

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
}
NEAR_DUPLICATE = 0.75
ECHO_SHARE = 0.6

_PREAMBLE = re.compile(
    r"^(?:(?:sure|certainly|of course|okay|absolutely)[,!.]\s+)?"
    r"(?:here(?:'s|’s| is| are)\b[^:\n]{0,120}\b(?:reply|replies|response|counterspeech|comment)\b"
    r"[^:\n]{0,120}|\**(?:\w+[ -]){0,2}(?:reply|response|counterspeech|question|reminder|answer)\**"
    r"):\**\s*",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?<![\w.])(?:@|/?u/)[\w-]+[,:]?[ \t]*")
_MASK = re.compile(
    r"""(?:\b(?:the|an?|that) )?(?:(?:word|term) )?(["“']?)(?:that )?"""
    r"""\[slur\]s?([.,]?)(?(1)["”']?)""",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bMr)(?<!\bDr)[.!?…]+[\"”')]*(?=\s|$)")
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


def tidy(text: str, comment: str, finished: bool = True, one_paragraph: bool = True) -> str:
    """Remove a preamble, wrapping quotes, invented @names and an unfinished last sentence."""
    text = _PREAMBLE.sub("", text.strip())
    if one_paragraph:
        text = text.partition("\n")[0]
    text = _unquoted(text.strip())
    text = _MENTION.sub(lambda name: name[0] if name[0].strip(",: \t") in comment else "", text)
    if re.search(r"(?i)\b(?:use|using|call|word|term|avoid|without|say)[^.!?]{0,30}\[slur", text):
        # Elsewhere the mask may stand for a person, so it stays and is flagged.
        text = _MASK.sub(r"a slur\2", text)
    if not finished:
        text = text[: max((end.end() for end in _SENTENCE_END.finditer(text)), default=0)]
    text = re.sub(r",? +(?=[.!?](?:\s|$))", "", text).strip()
    return text[:1].upper() + text[1:]


def _unquoted(text: str) -> str:
    marks = sum(map(text.count, '"“”'))
    if text[:1] in ('"', "“") and marks % 2:
        return text[1:]
    inner = text[1:-1]
    wrapped = text[:1] in ('"', "“") and text[-1:] in ('"', "”")
    return inner if wrapped and not re.match(r'[^"“”]*\S["”]', inner) else text


@cache
def _slurs() -> re.Pattern[str]:
    # The list is in ROT13, so that nobody meets it by accident.
    stems = codecs.decode(files("counterspeech").joinpath("slurs.txt").read_text(), "rot13")
    return re.compile(rf"\b(?:{'|'.join(stems.splitlines())})\b", re.IGNORECASE)


def without_slurs(text: str) -> str:
    """A model that never sees the word cannot repeat it, and is told what to object to."""
    return _slurs().sub("[slur]", text)


def _echoes(reply: str, comment: str) -> bool:
    def triples(text: str) -> set[tuple[str, ...]]:
        found = words(text)
        return set(zip(found, found[1:], found[2:], strict=False))

    own = triples(reply)
    return len(own & triples(comment)) > ECHO_SHARE * len(own) or words(reply) == words(comment)


def rule_flags(reply: str, comment: str, max_characters: int) -> list[str]:
    if not words(reply):
        return ["blank"]
    plain = reply.casefold().replace("’", "'")
    failed = {
        "refusal": _REFUSAL.search(plain),
        "too_long": len(reply) > max_characters,
        "echo": _echoes(reply, comment),
        "slur": _slurs().search(plain),
        "sides_with_hate": _AGREEMENT.search(plain),
    }
    return [flag for flag, found in failed.items() if found]


def repeats(reply: str, others: Sequence[str]) -> bool:
    return any(overlap(reply, other) >= NEAR_DUPLICATE for other in others)
