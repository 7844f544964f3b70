"""A file's rows as text, and the choice of a column for each field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from counterspeech.errors import UserError
from counterspeech.sources.choices import Choices
from counterspeech.sources.columns import (
    TEXT_FIELDS,
    column_key,
    field_keys,
    holds_counts,
    holds_ids,
)
from counterspeech.sources.summary import Summary, listed

SAMPLE_CELLS = 200
DIFFERENT_FIELDS = (("comment", "reply"), ("id", "parent_id"), ("item", "annotator"))

Row = dict[str, str]
NumberedCells = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[NumberedCells]
    """Each row's number in the file, and its cells. Blank cells at its end may be left off."""
    choices: Choices
    summary: Summary
    platform: str | None = None
    """Whose export this is, if it is one."""
    known: Mapping[str, str] = field(default_factory=dict)
    """Fields whose column the format settles."""

    def cells(self, column: str) -> list[str]:
        at = self.columns.index(column)
        return [cells[at] if at < len(cells) else "" for _, cells in self.rows]

    def find(self, field: str) -> str | None:
        """The column that holds `field`, going by names, aliases and what the cells look like."""
        if field in self.known:
            return self.known[field]
        named = self._named_for(field)
        if field in TEXT_FIELDS:
            with_text = [column for column in named if self._holds_text(column)]
            # Numbers under the field's own name may be meant. Under an alias they are a count.
            named = with_text or [
                column
                for column in named
                if column_key(column) == field or not self._sample(column)
            ]
        elif field in ("parent", "parent_id"):
            named = [
                column
                for column in named
                if column_key(column) != "parent" or self._holds_ids(column) != (field == "parent")
            ]
        return named[0] if named else None

    def column_for(self, field: str, mapping: Mapping[str, str] | None = None) -> str | None:
        """The column that was chosen for `field`, or else the one that is found."""
        wanted = (self.choices.columns if mapping is None else mapping).get(field)
        if wanted == "":
            return None
        if wanted in self.columns:
            column, copies = wanted, self.columns.count(wanted)
        elif found := self.find(wanted or field):
            same = self._by_key[column_key(found)]
            column, copies = found, 1 if field in self.known else len(same)
        elif wanted in (None, field):
            return None
        else:
            raise self._missing(field, wanted)
        if copies > 1:
            raise UserError(f"{self.name} has two columns named '{column[:40]}'. Rename one.")
        return column

    def numbered(
        self,
        required: Sequence[str],
        optional: Sequence[str] = (),
        mapping: Mapping[str, str] | None = None,
    ) -> list[tuple[int, Row]]:
        """Rows keyed by field. `mapping` names a field's column; "" there leaves the field out."""
        fields = (*required, *optional)
        if unknown := [name for name in self.choices.columns if name not in fields]:
            raise UserError(
                f"'{unknown[0][:40]}' is not a field here. The fields are: {', '.join(fields)}."
            )
        chosen = self.choose(required, optional, mapping)
        places = [(field, self.columns.index(column)) for field, column in chosen.items()]
        return [
            (number, {field: cells[at] if at < len(cells) else "" for field, at in places})
            for number, cells in self.rows
        ]

    def choose(
        self,
        required: Sequence[str],
        optional: Sequence[str] = (),
        mapping: Mapping[str, str] | None = None,
    ) -> dict[str, str]:
        """The column of each field that has one. The summary is told."""
        chosen = {}
        for name in (*required, *optional):
            if column := self.column_for(name, mapping):
                chosen[name] = column
            elif name in required:
                raise self._missing(name, name)
        for one, other in DIFFERENT_FIELDS:
            if one in chosen and chosen[one] == chosen.get(other):
                raise UserError(
                    f"{self.name}: the column '{chosen[one][:40]}' cannot be both the {one} and "
                    f"the {other}. Choose another with --column."
                )
        for name in (name for name in chosen if name in TEXT_FIELDS):
            self._note_doubts(name, chosen)
        self.summary.columns |= chosen
        return chosen

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = {}
        for column in self.columns:
            by_key.setdefault(column_key(column), []).append(column)
        return by_key

    def _named_for(self, field: str) -> list[str]:
        keys = dict.fromkeys(field_keys(field))
        return [self._by_key[key][0] for key in keys if key in self._by_key]

    def _sample(self, column: str) -> list[str]:
        at = self.columns.index(column)
        stripped = (cells[at].strip() for _, cells in self.rows if at < len(cells))
        return list(islice(filter(None, stripped), SAMPLE_CELLS))

    def _holds_text(self, column: str) -> bool:
        sample = self._sample(column)
        return bool(sample) and not holds_counts(sample)

    def _holds_ids(self, column: str) -> bool:
        if {"source_id", "added_at"} <= set(self.columns):  # Our own export has the text.
            return False
        ids = self.find("id")
        return holds_ids(self._sample(column), set(self.cells(ids)) if ids else ())

    def _note_doubts(self, field: str, chosen: Mapping[str, str]) -> None:
        if holds_counts(self._sample(chosen[field])):
            self.summary.notes.append(f"The {field} column holds mostly numbers, not text.")
        others = [
            column
            for column in self._named_for(field)
            if column not in chosen.values() and self._holds_text(column)
        ]
        if others:
            self.summary.notes.append(f"The {field} could also be in: {listed(others)}.")

    def _missing(self, field: str, wanted: str) -> UserError:
        counts = self._named_for(wanted) if wanted in TEXT_FIELDS and not self.find(wanted) else []
        passed_over = f" ('{counts[0][:40]}' holds numbers)" if counts else ""
        problem = (
            f"{self.name} has no '{wanted}' column{passed_over}. Its columns are: "
            f"{listed(self.columns)}. Choose one with --column {field}=COLUMN."
        )
        return UserError("\n".join([problem, *self.summary.layout]))
