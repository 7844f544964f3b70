"""Writing tables that open cleanly in a spreadsheet, and read back as they were."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from counterspeech.errors import UserError
from counterspeech.files import replacing

ROWS_PER_CHUNK = 500
# Columns that mark a table as our queue, our labelled pairs or our judgments.
OUR_HEADERS = (
    {"source_id", "comment"},
    {"comment_id", "reply_id", "incivility_score"},
    {"item", "annotator", "answered_at"},
)
# Text that starts with apostrophes and then a formula gains one too, so that taking one off is
# always right.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Rows = Iterable[Mapping[str, Any]]


def to_chunks(rows: Rows, columns: Sequence[str], format: str) -> Iterator[bytes]:
    """CSV, TSV and JSON Lines are made as they are taken. A wrong format is refused at once."""
    if format == "jsonl":
        return _json_lines(iter(rows), columns)
    if format in ("csv", "tsv"):
        return _delimited(iter(rows), columns, "," if format == "csv" else "\t")
    if format in ("parquet", "xlsx"):
        return iter([_packed(rows, columns, format)])
    raise UserError(f"Cannot write '{format}' files. Use csv, tsv, xlsx, jsonl or parquet.")


def to_bytes(rows: Rows, columns: Sequence[str], format: str) -> bytes:
    return b"".join(to_chunks(rows, columns, format))


def write_table(path: Path, rows: Rows, columns: Sequence[str]) -> None:
    chunks = to_chunks(rows, columns, path.suffix.lower().lstrip("."))
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(chunks)


def is_our_header(columns: Collection[str]) -> bool:
    return any(header <= set(columns) for header in OUR_HEADERS)


def unescaped(cells: Iterable[str]) -> list[str]:
    """Without the apostrophes that made formulas inert."""
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def _inert(cells: Iterable[Any]) -> list[Any]:
    return [f"'{cell}" if type(cell) is str and _FORMULA.match(cell) else cell for cell in cells]


def _json_lines(rows: Iterator[Mapping[str, Any]], columns: Sequence[str]) -> Iterator[bytes]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    while part := list(islice(rows, ROWS_PER_CHUNK)):
        lines = (encode({column: row[column] for column in columns}) for row in part)
        yield "".join(f"{line}\n" for line in lines).encode()


def _delimited(
    rows: Iterator[Mapping[str, Any]], columns: Sequence[str], separator: str
) -> Iterator[bytes]:
    def text(lines: Iterable[Iterable[Any]]) -> str:
        buffer = io.StringIO(newline="")
        csv.writer(buffer, delimiter=separator).writerows(map(_inert, lines))
        return buffer.getvalue()

    yield text([columns]).encode("utf-8-sig")  # Excel needs the byte order mark.
    while part := list(islice(rows, ROWS_PER_CHUNK)):
        yield text(map(row.__getitem__, columns) for row in part).encode()


def _packed(rows: Rows, columns: Sequence[str], format: str) -> bytes:
    import pandas

    frame = pandas.DataFrame(list(rows), columns=list(columns))
    file = io.BytesIO()
    if format == "parquet":
        frame.to_parquet(file, index=False, compression="zstd")
    else:
        frame.map(_sheet_cell).to_excel(file, index=False)
    return file.getvalue()


def _sheet_cell(value: Any) -> Any:
    """xlsx cannot hold control characters."""
    if isinstance(value, str):
        return _inert([re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f]", " ", value)])[0]
    return value
