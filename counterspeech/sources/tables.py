"""The way in and out for users' files. Every cell is read as text."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.sources.cells import yes_or_no
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.columns import keys_of
from counterspeech.sources.delimited import read_delimited
from counterspeech.sources.limits import MAX_BYTES, check_size
from counterspeech.sources.records import read_json
from counterspeech.sources.sheets import read_sheet
from counterspeech.sources.summary import counted
from counterspeech.sources.table import Row, Table
from counterspeech.sources.writing import to_bytes, write_table

__all__ = ["Row", "Table", "read_rows", "read_table", "to_bytes", "write_table", "yes_or_no"]

DELIMITED = (".csv", ".tsv", ".txt")
JSON = (".json", ".jsonl", ".ndjson", ".zst")


def read_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    mapping: Mapping[str, str] | None = None,
    quoted: bool = True,
) -> list[Row]:
    table = read_table(path, [(mapping or {}).get(field, field) for field in required], quoted)
    return [row for _, row in table.numbered(required, optional, mapping)]


def read_table(
    path: Path, expected: Collection[str] = (), quoted: bool = True, choices: Choices = AUTOMATIC
) -> Table:
    """Read any supported file.

    `expected` fields tell the header from a title above it, and records from their wrapping.
    Without `quoted`, a quotation mark is ordinary text, as in many research corpora.
    """
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    check_size(path.name, path.stat().st_size, MAX_BYTES)
    suffix = path.suffix.lower()
    keys = keys_of(choices.columns.get(field) or field for field in expected)
    if suffix in DELIMITED:
        table = read_delimited(path, keys, quoted, choices)
    elif suffix in JSON:
        table = read_json(path, keys, choices)
    elif suffix == ".xlsx":
        table = read_sheet(path, keys, choices)
    elif suffix == ".parquet":
        from counterspeech.sources.parquet import read_parquet  # pyarrow is slow to import.

        table = read_parquet(path, choices)
    else:
        raise UserError(f"{path.name}: save it as CSV, TSV, xlsx, JSON, JSON Lines or Parquet.")
    table.summary.layout[0] = (
        f"Read {path.name}: {counted(len(table.rows), 'row')}. {table.summary.layout[0]}"
    )
    if choices.encoding and suffix in (".xlsx", ".parquet"):
        table.summary.notes.append("This format has its own encoding, so yours was not used.")
    if choices.header_row and suffix in (*JSON, ".parquet"):
        table.summary.notes.append("This format has no header row, so yours was not used.")
    return table
