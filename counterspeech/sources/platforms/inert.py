"""Keeping a reply plain text: no mention, bot command or markup in it comes alive."""

import re
from collections.abc import Callable
from functools import partial

WORD_JOINER = "\u2060"
"""It has no width and breaks no line, but a name or command that holds it is none."""

_TRIGGERS = re.compile(
    r"(?:(?<![A-Za-z0-9])@|#)(?=[\w+])"  # Mentions, rooms and tags.
    r"|(?<!\w)!(?=\w)"  # Bots' commands.
    r"|(?<![\w/])/?[ur](?=/\w)"  # Reddit's users and communities.
    r"|:(?=[\w+-]+:)",  # Emoji by name.
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"(https?://[A-Za-z0-9.-]+(?:/[\w./#@?=&%+-]*)?)", re.ASCII)


def _outside_addresses(change: Callable[[str], str], text: str) -> str:
    """A changed web address would look right, and lead nowhere."""
    parts = _ADDRESS.split(text)
    parts[::2] = map(change, parts[::2])
    return "".join(parts)


def inert(text: str) -> str:
    text = _outside_addresses(partial(_TRIGGERS.sub, rf"\g<0>{WORD_JOINER}"), text)
    return re.sub(r"(?m)^\s*?(?=[/!])", rf"\g<0>{WORD_JOINER}", text)


def inert_markdown(text: str) -> str:
    unindented = "\n".join(line.strip() for line in inert(text).splitlines())
    escaped = _outside_addresses(partial(re.sub, r"[\\`*_\[\]<>#|^~&$]", r"\\\g<0>"), unindented)
    return re.sub(r"(?m)^(\d+(?=[.)])|(?=[-+=]))", r"\1\\", escaped)
