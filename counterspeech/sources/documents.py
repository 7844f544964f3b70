"""Parsing JSON and JSON Lines, whichever the text turns out to be. Numbers stay text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from counterspeech.errors import UserError
from counterspeech.sources.limits import MAX_CELLS, MAX_ROWS, check_count

Document = tuple[int, Any]
"""A JSON value, with the line on which it starts."""

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_NOT_SPACE = re.compile(r"\S")
# No document goes on past a line break that stands between } and {.
_BORDER = re.compile(r"\}\r?\n(?=\{)")


def documents(name: str, text: str) -> Iterator[Document]:
    """Every value in the text. One may take many lines, or share its line."""
    _check_values(name, text)
    line, counted_to, end, seen = 1, 0, 0, 0
    while found := _NOT_SPACE.search(text, end):
        seen += 1
        check_count(name, seen, MAX_ROWS, "rows")
        line += text.count("\n", counted_to, found.start())
        counted_to = found.start()
        try:
            value, end = _DECODER.raw_decode(text, found.start())
        except json.JSONDecodeError as error:
            # A line that is cut short is only noticed on the next.
            place = line if text[error.pos : error.pos + 1] in ("{", "") else error.lineno
            raise UserError(f"{name}, line {place}: not valid JSON ({error.msg}).") from error
        yield line, value


def _check_values(name: str, text: str) -> None:
    """One document is parsed whole, and a value takes many times its bytes. So they are counted
    first, by their punctuation.
    """
    start = 0
    while len(text) - start > MAX_CELLS:
        border = _BORDER.search(text, start + MAX_CELLS // 10)
        end = border.end() if border else len(text)
        values = sum(text.count(mark, start, end) for mark in "{[,:")
        check_count(name, values, MAX_CELLS, "JSON values")
        start = end
