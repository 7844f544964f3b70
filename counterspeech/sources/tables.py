"""The one reader and the one writer of users' files. Every cell is read as text."""

import csv
import io
import json
import math
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bs4.dammit import UnicodeDammit

from counterspeech.errors import UserError
from counterspeech.files import replacing

MAX_BYTES = 100_000_000
MAX_PARQUET_UNPACKED_BYTES = 10 * MAX_BYTES
MAX_ROWS = 500_000
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".jsonl", ".ndjson", ".parquet")
HEADER_SEARCH_ROWS = 20
FORMULA_STARTS = frozenset("=+-@\t\r")

# Other names that each column goes by, most likely first.
ALIASES: dict[str, tuple[str, ...]] = {
    "comment": ("comments", "hatespeech", "hate_speech", "text", "body", "message", "content"),
    "reply": ("counterspeech", "counter_narrative", "response"),
    "body": ("text", "comment"),
    "id": ("source_id", "comment_id"),
    "author": ("author_id", "user", "username"),
    "thread_id": ("link_id",),
    "style": ("required_types",),
    "link": ("url", "permalink"),
    "parent": ("parent_comment", "context"),
}
YES = frozenset({"yes", "y", "1", "1.0", "true", "t"})
NO = frozenset({"no", "n", "0", "0.0", "false", "f"})

Row = dict[str, str]
NumberedCells = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[NumberedCells]
    """Each row's cells, with the number it has in the file."""

    def find(self, field: str) -> str | None:
        """The column that holds `field`, under that name or an alias, in any letter case."""
        by_key = {column_key(column): column for column in self.columns}
        return next((by_key[key] for key in _keys(field) if key in by_key), None)

    def numbered(
        self,
        required: Sequence[str],
        optional: Sequence[str] = (),
        mapping: Mapping[str, str] | None = None,
    ) -> list[tuple[int, Row]]:
        """Rows keyed by field. `mapping` names a field's column; "" there leaves the field out."""
        positions = {}
        for field in (*required, *optional):
            wanted = (mapping or {}).get(field, field)
            column = wanted if wanted in self.columns else self.find(wanted) if wanted else None
            if column is not None:
                positions[field] = self._position(column)
            elif field in required or wanted not in (field, ""):
                raise UserError(
                    f"{self.name} has no '{wanted or field}' column. "
                    f"Its columns are: {', '.join(self.columns)[:300]}."
                )
        return [(n, {f: cells[at] for f, at in positions.items()}) for n, cells in self.rows]

    def _position(self, column: str) -> int:
        if sum(column_key(other) == column_key(column) for other in self.columns) > 1:
            raise UserError(f"{self.name} has two columns named '{column}'. Rename one.")
        return self.columns.index(column)


def read_rows(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    mapping: Mapping[str, str] | None = None,
    quoted: bool = True,
) -> list[Row]:
    table = read_table(path, [(mapping or {}).get(field, field) for field in required], quoted)
    return [row for _, row in table.numbered(required, optional, mapping)]


def read_table(path: Path, expected: Collection[str] = (), quoted: bool = True) -> Table:
    """Read any supported file.

    `expected` fields tell the header from a title above it. Without `quoted`, a quotation mark is
    ordinary text, as in many research corpora.
    """
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UserError(f"{path.name}: save it as CSV, TSV, xlsx, JSON Lines or Parquet.")
    _check_size(path, path.stat().st_size, MAX_BYTES)
    keys = {key for field in expected for key in _keys(field)}
    if suffix == ".parquet":
        return _from_records(path, _parquet_records(path))
    if suffix in (".jsonl", ".ndjson"):
        return _from_records(path, _json_records(path))
    grid = _sheet(path) if suffix == ".xlsx" else _delimited(path, keys, quoted)
    return _from_grid(path, grid, keys)


def yes_or_no(cell: str, where: str) -> bool | None:
    """A yes/no cell in any common spelling. A blank one is None."""
    word = cell.strip().lower()
    if word in YES or word in NO:
        return word in YES
    if not word:
        return None
    raise UserError(f"{where}: '{cell[:40]}' is neither yes nor no. Use yes/no, 1/0 or true/false.")


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _keys(field: str) -> list[str]:
    return [column_key(name) for name in (field, *ALIASES.get(field, ()))]


def _check_size(path: Path, size: int, limit: int, state: str = "") -> None:
    if size > limit:
        raise UserError(f"{path.name} is over the limit of {limit // 10**6} MB{state}. Split it.")


def _check_rows(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise UserError(f"{path.name} is over the limit of {MAX_ROWS:,} rows. Split it.")


def _text(path: Path) -> str:
    """By its byte order mark, or else as UTF-8, or else as Windows text. A statistical guess would
    misread some short UTF-8 files."""
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def _header_index(rows: Sequence[Sequence[str]], keys: Collection[str]) -> int:
    """The row that names the most columns we know, or else the first that is not a title."""
    known = {*keys, *(key for field in ALIASES for key in _keys(field))}
    names = [set(map(column_key, cells)) for cells in rows]
    named = [len(found & known) * (not found.isdisjoint(keys)) for found in names]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows] + [0]
    if any(named):
        best = [at for at, count in enumerate(named) if count == max(named)]
        # A title may be the name of a column, as in "Comments".
        return next((at for at in best if filled[at] > 1), best[0])
    for at, cells in enumerate(rows):
        if filled[at] > 1 or (filled[at] == len(cells) == 1 and filled[at + 1]):
            return at
    return next((at for at, count in enumerate(filled) if count), 0)


def _delimited(path: Path, keys: Collection[str], quoted: bool) -> Iterator[NumberedCells]:
    lines = io.StringIO(_text(path), newline="")
    top = list(islice(lines, HEADER_SEARCH_ROWS)) or [""]
    start = _header_index([re.split(r"[,;\t|]", line) for line in top], keys)
    mark = re.search(r"[,;\t|]", re.sub(r'"[^"]*"', "", top[start]))
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(
        chain(top[start:], lines),
        delimiter=mark[0] if mark else "\0",  # Under a one-column header, a comma is text.
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=bool(mark and f"{mark[0]} " in top[start]),
        strict=True,
    )
    number = start + 1
    try:
        for cells in reader:
            if (
                any(re.search(r"\n.*\t.*\n.*\t", cell) for cell in cells)
                and reader.dialect.delimiter == "\t"
            ):
                raise csv.Error("it has swallowed the rows below")
            yield number, cells
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path.name}, row {number}: a quotation mark is not closed, or not doubled inside "
            f"quoted text ({error})."
        ) from error


def _sheet(path: Path) -> Iterator[NumberedCells]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        _check_size(path, unpacked, MAX_BYTES, " once unpacked")
        with path.open("rb") as file:
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).active
            sheet.reset_dimensions()  # Some writers state a wrong size.
            for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                yield number, [_cell_text(cell) for cell in cells]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise UserError(f"{path.name} is not a readable xlsx workbook ({error}).") from error


def _from_grid(path: Path, grid: Iterator[NumberedCells], keys: Collection[str]) -> Table:
    top = list(islice(grid, HEADER_SEARCH_ROWS))
    if not any(cell.strip() for _, cells in top for cell in cells):
        raise UserError(f"{path.name} is empty.")
    start = _header_index([cells for _, cells in top], keys)
    columns = [cell.strip() or f"column {at}" for at, cell in enumerate(top[start][1], 1)]
    width = len(columns)
    rows = []
    for number, cells in chain(top[start + 1 :], grid):
        if any(cell.strip() for cell in cells[width:]):
            raise UserError(
                f"{path.name}, row {number}: {len(cells)} cells under a header of {width}. "
                "Name every column, and put text that holds the separator in quotation marks."
            )
        if any(cell.strip() for cell in cells):
            rows.append((number, cells[:width] + [""] * (width - len(cells))))
            _check_rows(path, len(rows))
    return Table(path.name, columns, rows)


def _json_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(io.StringIO(_text(path), newline=None), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path.name}, line {number}: not valid JSON ({error}).") from error
        if not isinstance(record, dict):
            raise UserError(f"{path.name}, line {number}: each line must be one JSON object.")
        yield number, record


def _parquet_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
            _check_rows(path, file.metadata.num_rows)
            unpacked = sum(group.total_byte_size for group in groups)
            _check_size(path, unpacked, MAX_PARQUET_UNPACKED_BYTES, " once unpacked")
            yield from enumerate(file.read().to_pylist(), 1)
    except pyarrow.ArrowException as error:
        raise UserError(f"{path.name} is not a readable Parquet file ({error}).") from error


def _from_records(path: Path, records: Iterable[tuple[int, dict[str, Any]]]) -> Table:
    kept = list(islice(records, MAX_ROWS + 1))
    _check_rows(path, len(kept))
    columns = list(dict.fromkeys(key for _, record in kept for key in record))
    if not columns:
        raise UserError(f"{path.name} is empty.")
    return Table(
        path.name, columns, [(n, [_cell_text(r.get(c)) for c in columns]) for n, r in kept]
    )


def _cell_text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    # JSON can hold half an emoji, which no database or tokenizer takes.
    return str(value).encode(errors="replace").decode()


def to_bytes(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], format: str) -> bytes:
    """CSV and TSV open cleanly in Excel, with formulas inert. JSON Lines keeps the raw text."""
    if format == "jsonl":
        encode = json.JSONEncoder(ensure_ascii=False).encode
        lines = (encode({column: row[column] for column in columns}) for row in rows)
        return "".join(f"{line}\n" for line in lines).encode()
    if format in ("csv", "tsv"):
        text = io.StringIO(newline="")
        writer = csv.writer(text, delimiter="," if format == "csv" else "\t")
        writer.writerow(_inert(columns))
        writer.writerows(_inert(map(row.__getitem__, columns)) for row in rows)
        return text.getvalue().encode("utf-8-sig")
    if format in ("parquet", "xlsx"):
        import pandas

        frame = pandas.DataFrame(list(rows), columns=list(columns))
        file = io.BytesIO()
        if format == "parquet":
            frame.to_parquet(file, index=False)
        else:
            frame.map(_sheet_cell).to_excel(file, index=False)
        return file.getvalue()
    raise UserError(f"Cannot write '{format}' files. Use csv, tsv, xlsx, jsonl or parquet.")


def write_table(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    content = to_bytes(rows, columns, path.suffix.lower().lstrip("."))
    with replacing(path) as draft:
        draft.write_bytes(content)


def _inert(cells: Iterable[Any]) -> list[Any]:
    return [f"'{c}" if type(c) is str and c[:1] in FORMULA_STARTS else c for c in cells]


def _sheet_cell(value: Any) -> Any:
    """xlsx cannot hold control characters."""
    if isinstance(value, str):
        return _inert([re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f]", " ", value)])[0]
    return value
