"""Reading the active sheet of an xlsx workbook."""

import zipfile
from collections.abc import Collection
from itertools import chain, islice
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.sources.cells import cell_text
from counterspeech.sources.choices import Choices
from counterspeech.sources.grids import Grid, grid_table
from counterspeech.sources.headers import SEARCH_ROWS, header_index
from counterspeech.sources.limits import MAX_BYTES, MAX_CELLS, check_count, check_size
from counterspeech.sources.summary import Summary, listed
from counterspeech.sources.table import Table

MAX_SHEET_ROWS = 1_048_576  # As in Excel.


def read_sheet(path: Path, keys: Collection[str], choices: Choices) -> Table:
    summary = Summary()
    grid = _rows(path, summary)
    if choices.header_row:
        grid = (row for row in grid if row[0] >= choices.header_row)
    else:
        top = list(islice(grid, SEARCH_ROWS))
        grid = chain(top[header_index([cells for _, cells in top], keys) :], grid)
    return grid_table(path.name, grid, choices, summary)


def _rows(path: Path, summary: Summary) -> Grid:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(path.name, unpacked, MAX_BYTES, " once unpacked")
        with path.open("rb") as file:
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheet = workbook.active
            summary.layout.append(f"Format: xlsx, the sheet '{sheet.title[:40]}'.")
            if others := [title for title in workbook.sheetnames if title != sheet.title]:
                summary.notes.append(
                    f"Skipped the other sheets: {listed(others)}. "
                    "To read one, save the workbook with it open."
                )
            sheet.reset_dimensions()  # Some writers state a wrong size.
            seen = 0
            # openpyxl fills every gap with blank rows and cells, so those count too.
            for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                seen += len(cells)
                check_count(path.name, number, MAX_SHEET_ROWS, "rows, counting blank ones")
                check_count(path.name, seen, MAX_CELLS, "cells, counting blank ones")
                yield number, ["" if cell is None else cell_text(cell) for cell in cells]
    except UserError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged workbook.
        raise UserError(f"{path.name} is not a readable xlsx workbook ({error}).") from error
