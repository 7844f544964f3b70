"""Bringing comments into the queue, all or nothing."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.sources.cells import is_removed
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.limits import MAX_BYTES, MAX_ROWS
from counterspeech.sources.posts import REMOVED_REASON, read_posts
from counterspeech.sources.summary import Summary, counted
from counterspeech.sources.tables import Table, read_table
from counterspeech.store.comments import add_to_queue
from counterspeech.store.database import Database
from counterspeech.text import checked

NewComment = Mapping[str, str]


@dataclass(frozen=True)
class Report:
    added: int
    repeated: int
    summary: Summary

    @property
    def skipped(self) -> int:
        return sum(map(len, self.summary.skipped.values()))

    def __str__(self) -> str:
        lines = [f"Added {counted(self.added, 'comment')}."]
        if self.repeated:
            lines.append(f"Skipped {self.repeated:,} already in the queue.")
        return "\n".join([*lines, *self.summary.lines()])


def new_comments(table: Table) -> list[NewComment]:
    """What the table would add to the queue. Its summary is told what is skipped."""
    if len(table.columns) == 1 and not table.column_for("comment"):
        raise UserError(
            f"{table.name} has one column, headed '{table.columns[0][:40]}'. If that is a comment, "
            "add a first line that says `comment`; if it is the header, "
            "name it as the comment column."
        )
    comments: list[NewComment] = []
    for post in read_posts(table):
        if is_removed(post.text) and not table.choices.verbatim:
            table.summary.skip(post.number, REMOVED_REASON)
        elif _fits(post.number, post.text, table.summary):
            details = {"link": post.link, "author": post.author, "parent": post.parent}
            comments.append({"source_id": post.id, "text": post.text, **details})
    return comments


def import_file(db: Database, path: Path, choices: Choices = AUTOMATIC) -> Report:
    table = read_table(path, ["comment"], choices=choices)
    return _add(db, new_comments(table), table.summary)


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
    summary = Summary()
    texts = enumerate(parts, 1)
    return _add(db, [{"text": part} for at, part in texts if _fits(at, part, summary)], summary)


def _fits(number: int, text: str, summary: Summary) -> bool:
    try:
        checked(text)
    except UserError as error:
        summary.skip(number, str(error))
        return False
    return True


def _add(db: Database, comments: Sequence[NewComment], summary: Summary) -> Report:
    added = add_to_queue(db, comments)
    return Report(added, len(comments) - added, summary)
