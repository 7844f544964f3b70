"""Taking off what a chat model puts around its reply."""

import re

_PREAMBLE = re.compile(
    r"^(?:(?:sure|certainly|of course|okay|absolutely)[,!.]\s+)?"
    r"(?:here(?:'s|’s| is| are)\b[^:\n]{0,120}\b(?:reply|replies|response|counterspeech|comment)\b"
    r"[^:\n]{0,120}|\**(?:\w+[ -]){0,2}(?:reply|response|counterspeech|question|reminder|answer)\**"
    r"):\**\s*",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?<![\w.])(?:@|/?u/)[\w-]+[,:]?[ \t]*")
_MASK = re.compile(
    r"""(?:\b(?:the|an?|that) )?(?:(?:word|term) )?(["“'])?(?:that )?"""
    # At the end of a longer quotation it stays, since "a slur" would make nonsense there.
    r"""\[slur\]s?([.,]?)(?(1)["”']?|(?!s?[.,]?["”']))""",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<!\be\.g)(?<!\bi\.e)(?<!\bMr)(?<!\bDr)[.!?…]+[\"”')]*(?=\s|$)")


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
