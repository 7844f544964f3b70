"""Reading JSON: an array of records, an object that holds one, or a record on each line."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from counterspeech.errors import UserError
from counterspeech.sources import exports
from counterspeech.sources.cells import cell_text
from counterspeech.sources.choices import Choices
from counterspeech.sources.columns import column_key
from counterspeech.sources.decoding import read_text
from counterspeech.sources.documents import Document, documents
from counterspeech.sources.exports.format import Exported, Record
from counterspeech.sources.limits import Budget, check_shape
from counterspeech.sources.summary import Summary
from counterspeech.sources.table import NumberedCells, Table

SAMPLE = 20
# Under these names an array outranks a text beside it, as in {"message": "ok", "data": […]}.
HOLDERS = frozenset({"comments", "messages", "posts", "data", "items", "results", "records"})


def read_json(path: Path, keys: Collection[str], choices: Choices) -> Table:
    summary = Summary()
    parsed = documents(path.name, read_text(path, choices.encoding, summary))
    try:
        top = list(islice(parsed, SAMPLE))
        if not top:
            raise UserError(f"{path.name} is empty.")
        first = top[0][1]
        place = _array_place(first, keys, alone=len(top) == 1) if isinstance(first, dict) else []
        # An export may lie deep in its wrapping, but not inside a record that can be read.
        record = first[0] if isinstance(first, list) and first else first
        deep = bool(place) or not _names_a_field(record, keys)
        export = None if choices.verbatim else exports.recognise([v for _, v in top], deep)
        if export:
            kind = f"{export.name}. To leave its markup as it is, use --verbatim"
            records = exports.post_records(path.name, export, chain(top, parsed), summary)
        else:
            kind = f"JSON, the records under '{'.'.join(place)[:80]}'" if place else "JSON records"
            records = _plain_records(path.name, chain(top, parsed), place)
        columns, rows = _aligned(path.name, records)
    except RecursionError:
        raise UserError(f"{path.name}: its JSON is nested too deeply to read.") from None
    summary.layout.insert(0, f"Format: {kind}.")
    if not export:
        return Table(path.name, columns, rows, choices, summary)
    known = {name: name for name in Exported._fields if name in columns}
    known |= {"comment": export.text_key, "body": export.text_key}
    return Table(path.name, columns, rows, choices, summary, export.name, known)


def _names_a_field(record: Any, keys: Collection[str]) -> bool:
    return isinstance(record, dict) and any(
        isinstance(value, str) and column_key(key) in keys for key, value in record.items()
    )


def _arrays(holder: Record, place: list[str]) -> Iterator[tuple[list[str], list[Any]]]:
    for key, value in holder.items():
        if isinstance(value, dict):
            yield from _arrays(value, [*place, key])
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield [*place, key], value


def _array_place(first: Record, keys: Collection[str], alone: bool) -> list[str]:
    """The keys that lead to the array of records, or none if `first` is itself a record."""
    ranked = [
        (any(_names_a_field(record, keys) for record in array[:SAMPLE]), len(array), place)
        for place, array in _arrays(first, [])
    ]
    fits, _, place = max(ranked, default=(False, 0, []))
    if _names_a_field(first, keys):
        return place if alone and fits and place[-1] in HOLDERS else []
    return place if alone or fits else []


def _at(value: Any, place: list[str]) -> Any:
    for key in place:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _plain_records(
    name: str, parsed: Iterable[Document], place: list[str]
) -> Iterator[tuple[int, Record]]:
    """A record's number is its line or, in an array, its position."""
    number = 0
    for line, value in parsed:
        held = _at(value, place)
        for record in held if isinstance(held, list) else [held]:
            number = max(line, number + 1)
            if not isinstance(record, dict):
                raise UserError(f"{name}, row {number}: each record must be a JSON object.")
            yield number, record


def _aligned(
    name: str, records: Iterable[tuple[int, Record]]
) -> tuple[list[str], list[NumberedCells]]:
    """The columns, in the order in which they first appear, and each record's cells."""
    columns: dict[str, Any] = {}
    rows: list[NumberedCells] = []
    budget = Budget(name)
    for number, record in records:
        if not record.keys() <= columns.keys():
            columns |= dict.fromkeys(record)
            check_shape(name, columns=len(columns))
        cells = [cell_text(record.get(column)) for column in columns]
        budget.spend(cells)
        rows.append((number, cells))
    if not columns:
        raise UserError(f"{name} is empty: it holds no post or record.")
    return [cell_text(column) for column in columns], rows
