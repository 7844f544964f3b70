"""Keeping a reply plain text: no mention, bot command or markup in it comes alive."""

import re

WORD_JOINER = "\u2060"
"""It has no width and breaks no line, but a name or command that holds it is none."""

_TRIGGERS = re.compile(
    r"[@#](?=[\w+])"  # Mentions, rooms and tags.
    r"|(?<!\w)!(?=\w)"  # Bots' commands.
    r"|(?<![\w/])/?[ur](?=/\w)"  # Reddit's users and communities.
    r"|:(?=[\w+-]+:)",  # Emoji by name.
    re.IGNORECASE,
)


def inert(text: str) -> str:
    text = _TRIGGERS.sub(rf"\g<0>{WORD_JOINER}", text)
    return re.sub(r"(?m)^\s*?(?=[/!])", rf"\g<0>{WORD_JOINER}", text)


def inert_markdown(text: str) -> str:
    unindented = "\n".join(line.strip() for line in inert(text).splitlines())
    escaped = re.sub(r"[\\`*_\[\]<>#|^~&$]", r"\\\g<0>", unindented)
    return re.sub(r"(?m)^(\d+(?=[.)])|(?=[-+=]))", r"\1\\", escaped)
