"""Bringing comments into the queue, all or nothing."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.sources.tables import MAX_BYTES, MAX_ROWS, Row, Table, read_table
from counterspeech.store.comments import add_to_queue
from counterspeech.store.database import Database
from counterspeech.text import checked

OPTIONAL = ("id", "link", "author", "parent")
ROWS_NAMED = 10


@dataclass(frozen=True)
class Report:
    added: int
    repeated: int
    skipped: list[tuple[int, str]]

    def __str__(self) -> str:
        lines = [f"Added {self.added:,} comment{'s' * (self.added != 1)}."]
        if self.repeated:
            lines.append(f"Skipped {self.repeated:,} already in the queue.")
        lines += [f"Skipped row {row}: {reason}" for row, reason in self.skipped[:ROWS_NAMED]]
        if len(self.skipped) > ROWS_NAMED:
            lines.append(f"Skipped {len(self.skipped):,} empty or overlong rows in all.")
        return "\n".join(lines)


def comment_rows(table: Table, mapping: Mapping[str, str] | None = None) -> list[tuple[int, Row]]:
    if len(table.columns) == 1 and table.find("comment") is None and not mapping:
        raise UserError(
            f"{table.name} has one column, headed '{table.columns[0][:40]}'. If that is a comment, "
            "add a first line that says `comment`; if it is the header, "
            "name it as the comment column."
        )
    return table.numbered(["comment"], OPTIONAL, mapping)


def import_file(db: Database, path: Path, mapping: Mapping[str, str] | None = None) -> Report:
    table = read_table(path, [(mapping or {}).get("comment") or "comment"])
    return _add(db, comment_rows(table, mapping))


def split_pasted(text: str, by_line: bool = False) -> list[str]:
    """One comment on each line or, if there are blank lines, between blank lines."""
    if len(text) > MAX_BYTES or text.count("\n") > MAX_ROWS:
        raise UserError(f"That is over the limit of {MAX_BYTES // 10**6} MB or {MAX_ROWS:,} lines.")
    paragraphs = re.split(r"\n\s*\n", text.strip())
    parts = paragraphs if len(paragraphs) > 1 and not by_line else text.splitlines()
    return [part.strip() for part in parts if part.strip()]


def import_pasted(db: Database, text: str, by_line: bool = False) -> Report:
    parts = split_pasted(text, by_line)
    if not parts:
        raise UserError("Paste at least one comment.")
    return _add(db, ((number, {"comment": part}) for number, part in enumerate(parts, 1)))


def _add(db: Database, rows: Iterable[tuple[int, Row]]) -> Report:
    comments, skipped = [], []
    for number, row in rows:
        try:
            checked(row["comment"])
        except UserError as error:
            skipped.append((number, str(error)))
            continue
        details = {field: row.get(field, "").strip() for field in OPTIONAL}
        comments.append(details | {"text": row["comment"], "source_id": details["id"]})
    added = add_to_queue(db, comments)
    return Report(added, len(comments) - added, skipped)
