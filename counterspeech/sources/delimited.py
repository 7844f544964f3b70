"""Reading CSV and its kin, whatever their separator."""

import csv
import io
import re
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.sources.choices import Choices
from counterspeech.sources.decoding import read_text
from counterspeech.sources.grids import Grid, grid_table
from counterspeech.sources.headers import SEARCH_ROWS, header_index, known_names
from counterspeech.sources.limits import MAX_BYTES
from counterspeech.sources.summary import Summary
from counterspeech.sources.table import Table
from counterspeech.sources.writing import is_our_header

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
NO_SEPARATOR = "\ud800"  # Half a character, which no decoded text holds.
SEARCH_CHARACTERS = 200_000

_TWO_TSV_ROWS = re.compile(r"\n[^\t\n]*\t[^\n]*\n[^\t\n]*\t")


def read_delimited(path: Path, keys: Collection[str], quoted: bool, choices: Choices) -> Table:
    summary = Summary()
    lines = io.StringIO(read_text(path, choices.encoding, summary), newline="")
    csv.field_size_limit(MAX_BYTES)
    start = choices.header_row or 1
    top = _from_line(lines, start).read(SEARCH_CHARACTERS)
    separator, above, spaced = _layout(top, keys, quoted, search=not choices.header_row)
    start += above
    kind = f"text with {SEPARATORS[separator]}" if separator in SEPARATORS else "one column of text"
    summary.layout.insert(0, f"Format: {kind}.")
    grid = _rows(path.name, _from_line(lines, start), start, separator, quoted, spaced)
    return grid_table(path.name, grid, choices, summary)


def _from_line(lines: io.StringIO, number: int) -> io.StringIO:
    lines.seek(0)
    for _ in zip(range(number - 1), lines, strict=False):
        pass
    return lines


def _layout(top: str, keys: Collection[str], quoted: bool, search: bool) -> tuple[str, int, bool]:
    """The separator, the number of lines above the header, and whether a space follows each
    separator. Each is tried, and the one that gives the most convincing header wins.
    """
    layouts = []
    for separator in SEPARATORS:
        reader = csv.reader(
            io.StringIO(top, newline=""),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        )
        rows, starts = [], [0]
        for cells in islice(reader, SEARCH_ROWS):
            rows.append(cells)
            starts.append(reader.line_num)
        at = header_index(rows, keys) if search else 0
        header = rows[at] if rows else []
        rank = (known_names(header, keys), len(header) > 1, -starts[at], len(header))
        spaced = any(cell.startswith(" ") for cell in header[1:])
        # Under a one-column header, a comma is text.
        layouts.append((rank, (separator if len(header) > 1 else NO_SEPARATOR, starts[at], spaced)))
    return max(layouts, key=lambda layout: layout[0])[1]


def _rows(
    name: str, lines: Iterable[str], start: int, separator: str, quoted: bool, spaced: bool
) -> Grid:
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=True,
    )
    number, maybe_unquoted = start, separator == "\t"
    try:
        for cells in reader:
            following = start + reader.line_num
            if number == start and is_our_header(cells):
                maybe_unquoted = False
            # Other tools seldom quote TSV, so a stray mark can pair with one far below.
            several_lines = maybe_unquoted and following > number + 2
            if several_lines and any(map(_TWO_TSV_ROWS.search, cells)):
                raise csv.Error("it has swallowed the rows below")
            yield number, cells
            number = following
    except csv.Error as error:
        raise UserError(
            f"{name}, row {number}: a quotation mark is not closed, or not doubled inside "
            f"quoted text ({error})."
        ) from error
