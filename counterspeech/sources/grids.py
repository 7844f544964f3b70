"""Rows of cells, from a CSV or a sheet, as a table."""

from collections.abc import Iterator

from counterspeech.errors import UserError
from counterspeech.sources.choices import Choices
from counterspeech.sources.limits import Budget, check_shape
from counterspeech.sources.summary import Summary, counted
from counterspeech.sources.table import NumberedCells, Table
from counterspeech.sources.writing import is_our_header, unescaped

Grid = Iterator[tuple[int, list[str]]]


def grid_table(name: str, grid: Grid, choices: Choices, summary: Summary) -> Table:
    """The grid's first row is the header."""
    start, header = next(grid, (0, []))
    if not any(cell.strip() for cell in header):
        if choices.header_row:
            raise UserError(f"{name} has nothing in row {choices.header_row}, its header row.")
        raise UserError(f"{name} is empty.")
    check_shape(name, columns=len(header))
    if any("\0" in cell for cell in header):
        raise UserError(f"{name} is not text, or is UTF-16 with no mark. Name it with --encoding.")
    above = f", so the {counted(start - 1, 'row')} above it went unread" if start > 1 else ""
    summary.layout.append(f"Header: row {start}{above}. Choose another with --header-row.")
    columns = [cell.strip() or f"column {at}" for at, cell in enumerate(header, 1)]
    ours = is_our_header(columns) and not choices.verbatim
    rows: list[NumberedCells] = []
    budget, blank, unescaped_rows = Budget(name), 0, 0
    for number, cells in grid:
        while cells and not cells[-1].strip():
            cells.pop()
        if len(cells) > len(columns):
            raise UserError(
                f"{name}, row {number}: {len(cells)} cells under a header of {len(columns)}, in "
                f"row {start}. Name every column, and put text that holds the separator in "
                "quotation marks, or choose another header with --header-row."
            )
        if not cells:
            blank += 1
            continue
        budget.spend(cells)
        raw = unescaped(cells) if ours else cells
        unescaped_rows += raw != cells
        rows.append((number, raw))
    if blank:
        summary.notes.append(f"Skipped {counted(blank, 'blank row')}.")
    if unescaped_rows:
        summary.notes.append(
            f"Took the apostrophes that our export adds off {counted(unescaped_rows, 'row')}. "
            "Keep them with --verbatim."
        )
    return Table(name, columns, rows, choices, summary)
