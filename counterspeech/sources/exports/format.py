"""What every platform's export is turned into, and the tools for doing so."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from counterspeech.sources.cells import cell_text

Record = Mapping[str, Any]
"""A JSON object. Its numbers are text."""

BLOCK_TAGS = frozenset({"p", "div", "blockquote", "pre", "ul", "ol", "h1", "h2", "h3", "h4"})


class Exported(NamedTuple):
    """One post. Its fields but the text become columns of these names."""

    text: str
    id: str = ""
    parent_id: str = ""
    thread_id: str = ""
    chat_id: str = ""
    author: str = ""
    author_id: str = ""
    """Two people may show the same name."""
    link: str = ""
    created_at: str = ""


@dataclass(frozen=True)
class Format:
    name: str
    text_key: str
    """The export's own name for the text, which the plain text's column keeps."""
    recognises: Callable[[Record], bool]
    post: Callable[[Record, Record], Exported | None]
    """From a record and the objects around it. None is for a notice that nobody wrote."""
    misleading: tuple[str, ...] = ()
    """Keys that mean something else in our tables."""


def text_at(record: Any, *keys: str) -> str:
    """The text at the end of these keys, or a blank if something else or nothing is there."""
    for key in keys:
        record = record.get(key) if isinstance(record, Mapping) else None
    return record if isinstance(record, str) else ""


class _TextCollector:
    """Takes lxml's parsing events."""

    def __init__(self) -> None:
        self.parts: list[str] = []

    def end(self, tag: str) -> None:
        if tag in BLOCK_TAGS or tag in ("br", "li"):
            self.parts.append("\n\n" if tag in BLOCK_TAGS else "\n")

    def data(self, text: str) -> None:
        self.parts.append(text)

    def close(self) -> str:
        return "".join(self.parts).strip()


def html_text(html: str) -> str:
    """The words that a browser would show, with their line breaks."""
    from lxml import etree

    parser = etree.HTMLParser(target=_TextCollector(), encoding="utf-8", huge_tree=True)
    parser.feed(f"<body>{cell_text(html)}".encode())
    return str(parser.close())
