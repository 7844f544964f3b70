"""Reading a table of ratings: a row for each rating, or a column for each annotator."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from counterspeech.criteria import CRITERIA
from counterspeech.errors import UserError
from counterspeech.sources.cells import NO, YES, category, identifier, person
from counterspeech.sources.columns import column_key, keys_of
from counterspeech.sources.limits import MAX_ROWS, check_count, check_shape
from counterspeech.sources.summary import listed
from counterspeech.sources.table import Table

FIELDS = ("item", "annotator")
CONTEXT = ("comment", "reply", "kind")
ROW = " row"  # No column is named so, because headers are stripped.
MAX_LABELS = 20
MAX_CRITERIA = 50
WIDE_CRITERION = "rating"
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "-", "?"})
NOT_CRITERIA = frozenset({*CONTEXT, "note", "notes", "remarks"})
ID_WORDS = frozenset({"id", "ids", "uuid", "index", "unnamed"})
TIME_WORDS = frozenset(
    {"time", "timestamp", "date", "datetime", "seconds", "ms", "duration", "created", "updated"}
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_TIME = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*|\d\d?:\d\d.*|\d{9,}(\.\d+)?")
_TEXT_KEYS = keys_of(["comment", "reply"])


def read_ratings(table: Table) -> tuple[pd.DataFrame, list[str]]:
    """A row for each item and annotator, with its comment and labels; and the criteria."""
    check_shape(table.name, cells=len(table.rows) * len(table.columns))
    chosen = table.choose(["item"], ["annotator"])
    rated = _rating_columns(table, set(chosen.values()))
    if not table.rows:
        raise UserError(f"{table.name} has no rows.")
    if not rated:
        raise UserError(
            f"{table.name} has no ratings: beside item and annotator it needs a criterion. "
            f"Its columns are: {listed(table.columns)}. Name one with --column NAME=COLUMN."
        )
    frame = _items(table, chosen, set(rated.values()))
    labels = pd.DataFrame({name: table.cells(column) for name, column in rated.items()})
    if "annotator" in chosen:
        check_count(table.name, len(rated), MAX_CRITERIA, "criteria")
        table.summary.columns |= rated
        frame, criteria = frame.join(labels), list(rated)
    else:
        frame, criteria = _stacked(table, frame, labels), [WIDE_CRITERION]
    for name in criteria:
        frame[name] = _labels(frame[name], name)
    return _distinct(table, frame, criteria), criteria


def _rating_columns(table: Table, taken: set[str]) -> dict[str, str]:
    """Each criterion's column or, in a wide table, each annotator's."""
    choices = table.choices.columns
    named = table.choose([], [name for name in choices if name not in (*FIELDS, *CONTEXT)])
    left_out = {column_key(name) for name, column in choices.items() if not column}
    taken = taken | set(named.values())
    taken |= {table.column_for(name) or "" for name in CONTEXT if name in choices}
    if {"answered_at", "reply", *CRITERIA} <= set(table.columns):  # One of our own exports.
        others = [name for name in CRITERIA if name not in taken]
    else:
        others = [column for column in table.columns if column not in taken]
    rated, passed_over = {}, []
    for column in others:
        name = column_key(column) if column_key(column) in CRITERIA else column
        if column_key(column) in left_out or not _holds_ratings(name, table.cells(column)):
            passed_over.append(column)
        elif name in rated:
            raise UserError(f"{table.name} has two columns named '{column[:40]}'. Rename one.")
        else:
            rated[name] = column
    if passed_over:
        table.summary.notes.append(
            f"Not taken as ratings: {listed(passed_over)}. Add one with --column NAME=COLUMN."
        )
    return rated | named


def _holds_ratings(name: str, cells: Sequence[str]) -> bool:
    if name in CRITERIA:
        return True
    values = {category(cell) for cell in set(cells)} - MISSING
    if not values or column_key(name) in NOT_CRITERIA or column_key(name) in keys_of(FIELDS):
        return False
    if values <= (YES | NO) - {"0", "1"}:  # As under `on_time` or `up_to_date`.
        return True
    words = [word.lower() for word in _WORD.findall(name)]
    is_id = not ID_WORDS.isdisjoint(words) or name == "column 1"  # pandas leaves its index unnamed.
    is_time = not TIME_WORDS.isdisjoint(words) or (len(words) > 1 and words[-1] == "at")
    is_text = column_key(name) in _TEXT_KEYS and all(" " in value for value in values)
    return not (is_id or is_time or is_text or all(map(_TIME.fullmatch, values)))


def _items(table: Table, chosen: dict[str, str], rated: set[str]) -> pd.DataFrame:
    """Each row's number, item, annotator and comment, without practice items and checks."""
    frame = pd.DataFrame({ROW: [number for number, _ in table.rows]})
    for field, meaning in (("item", identifier), ("annotator", person)):
        if field in chosen:
            frame[field] = [meaning(cell) for cell in table.cells(chosen[field])]
    frame["comment"] = frame["item"]
    if (column := table.column_for("comment")) and column not in rated:
        table.summary.columns["comment"] = column
        pairs = zip(table.cells(column), frame["item"], strict=True)
        frame["comment"] = [comment or item for comment, item in pairs]
    if kind := table.column_for("kind"):
        trial = pd.Series(table.cells(kind)).isin(["practice", "check"])
        for number in frame[ROW][trial]:
            table.summary.skip(number, "It is a practice item or an attention check.")
        frame = frame[~trial]
    blank = frame[ROW][(frame[list(chosen)] == "").any(axis=1)]
    if len(blank):
        raise UserError(f"{table.name}, row {blank.iloc[0]}: the item or the annotator is blank.")
    if frame.empty:
        raise UserError(f"{table.name} has no ratings but those of practice items and checks.")
    return frame


def _stacked(table: Table, items: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """A wide table as a row for each rating."""
    names = list(labels.columns)
    if len(names) < 2 or items["item"].duplicated().any() or not CRITERIA.keys().isdisjoint(names):
        raise UserError(
            f"{table.name} has no 'annotator' column, and is not one row for each item with a "
            f"column for each annotator. Its columns are: {listed(table.columns)}. "
            "Choose one with --column annotator=COLUMN."
        )
    table.summary.notes.append(f"Each of these columns is one annotator: {listed(names)}.")
    cells = labels.to_numpy()[items.index]
    rows, columns = (cells != "").nonzero()
    check_count(table.name, len(rows), MAX_ROWS, "ratings")
    people = [person(name) for name in names]
    stacked: dict[str, Any] = {
        "annotator": [people[at] for at in columns],
        WIDE_CRITERION: cells[rows, columns],
    }
    return items.iloc[rows].assign(**stacked).reset_index(drop=True)


def _labels(cells: pd.Series, criterion: str) -> pd.Series:
    meanings = {cell: category(cell) for cell in cells.unique()}
    words = set(meanings.values()) - MISSING
    # On a scale from 1 to 5, a 1 is not a yes.
    on_scale = any(word.isdigit() and int(word[:3]) > 1 for word in words if word.isascii())

    def label(word: str) -> str | None:
        if word in MISSING:
            return None
        if word in YES | NO and not (on_scale and word.isdigit()):
            return "yes" if word in YES else "no"
        return word

    labels = cells.map({cell: label(word) for cell, word in meanings.items()})
    if labels.nunique() > MAX_LABELS:
        raise UserError(
            f"'{criterion[:40]}' has over {MAX_LABELS} different labels. If a column is no rating, "
            "leave it out with --column NAME=."
        )
    return labels


def _distinct(table: Table, ratings: pd.DataFrame, criteria: list[str]) -> pd.DataFrame:
    """A rating that is repeated counts once. One that is contradicted is refused."""
    repeated = ratings.duplicated([*FIELDS, *criteria])
    for number in ratings[ROW][repeated]:
        table.summary.skip(number, "It repeats an earlier rating.")
    ratings = ratings[~repeated].reset_index(drop=True)
    clashes = ratings[ratings.duplicated(list(FIELDS))]
    if len(clashes):
        number, annotator, item = clashes.iloc[0][[ROW, "annotator", "item"]]
        raise UserError(
            f"{table.name}, row {number}: {annotator[:40]} rated item {item[:40]} "
            "differently before."
        )
    return ratings
