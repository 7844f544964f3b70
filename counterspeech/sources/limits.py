"""How large a table may be. A file's size says little, since a small one can unfold."""

from counterspeech.errors import UserError

MAX_BYTES = 100_000_000
"""On disk and, for xlsx and zst, once unpacked."""
MAX_TEXT_BYTES = 3 * MAX_BYTES
"""All cells together. Parquet and xlsx store a repeated text only once."""
MAX_ROWS = 500_000
MAX_COLUMNS = 16_384  # As in Excel.
MAX_CELLS = 10_000_000


def check_size(name: str, size: int, limit: int, state: str = "") -> None:
    if size > limit:
        raise UserError(f"{name} is over the limit of {limit // 10**6} MB{state}. Split it.")


def check_count(name: str, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise UserError(f"{name} is over the limit of {limit:,} {things}. Make it smaller.")


def check_shape(name: str, rows: int = 0, columns: int = 0, cells: int = 0, text: int = 0) -> None:
    check_count(name, rows, MAX_ROWS, "rows")
    check_count(name, columns, MAX_COLUMNS, "columns")
    check_count(name, cells, MAX_CELLS, "cells")
    check_size(name, text, MAX_TEXT_BYTES, " once unpacked")


class Budget:
    """Counts rows as they are read, so that a file is refused before it fills the memory."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rows = self.cells = self.text = 0

    def spend(self, cells: list[str]) -> None:
        self.rows += 1
        self.cells += len(cells)
        self.text += sum(map(len, cells))
        # Compared here first, because this runs for every row.
        if self.rows > MAX_ROWS or self.cells > MAX_CELLS or self.text > MAX_TEXT_BYTES:
            check_shape(self.name, rows=self.rows, cells=self.cells, text=self.text)
