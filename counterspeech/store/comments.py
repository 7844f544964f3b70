"""Comments: adding, finding and deleting them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, func, select, update
from sqlalchemy.dialects.sqlite import insert

from counterspeech.errors import Stale
from counterspeech.store.database import Database, records
from counterspeech.store.schema import comments, decisions, items, judgments, replies, studies
from counterspeech.store.states import (
    CommentState,
    StudyState,
)
from counterspeech.text import digest

FIELDS = ("source_id", "text", "link", "author", "parent")


@dataclass(frozen=True)
class Comment:
    id: int
    source_id: str
    text: str
    link: str
    author: str
    parent: str
    state: CommentState
    severity: float | None
    """None, like `hostile`, until the detector has read it."""
    hostile: bool | None
    wants_drafts: bool
    """Someone has asked for more drafts, and they are not written yet."""
    notes: list[str]
    created_at: float


@dataclass(frozen=True)
class TouchedStudy:
    name: str
    state: StudyState
    items: int


@dataclass(frozen=True)
class Reach:
    """How many rows a deletion would take."""

    comments: int
    replies: int
    judgments: int
    decisions: int
    studies: list[TouchedStudy]


def _values(comment: Mapping[str, str], state: CommentState) -> dict[str, str]:
    values = {field: comment.get(field, "") for field in FIELDS}
    # Without an id, the same words by another author or at another link are another comment.
    known_by = values["source_id"] or [values["author"], values["link"]]
    identity = json.dumps([state == CommentState.PASTED, known_by, values["text"].split()])
    key = hashlib.sha256(identity.encode()).hexdigest()[:32]
    return values | {"key": key, "digest": digest(values["text"]), "state": state}


def add_to_queue(db: Database, new: Sequence[Mapping[str, str]]) -> int:
    """Add all or none. Return how many were not there already."""
    rows = [_values(comment, CommentState.WAITING) for comment in new]
    if not rows:
        return 0
    with db.writing() as connection:
        return connection.execute(insert(comments).on_conflict_do_nothing(), rows).rowcount


def add_pasted(db: Database, text: str) -> int:
    values = _values({"text": text}, CommentState.PASTED)
    with db.writing() as connection:
        connection.execute(insert(comments).values(values).on_conflict_do_nothing())
        found = connection.execute(select(comments.c.id).where(comments.c.key == values["key"]))
        return int(found.scalar_one())


def get_comment(db: Database, comment_id: int) -> Comment:
    if found := db.first(Comment, select(comments).where(comments.c.id == comment_id)):
        return found
    raise Stale("That comment has been deleted.")


def update_comments(db: Database, changes: Mapping[int, Mapping[str, Any]]) -> None:
    with db.writing() as connection:
        for comment_id, values in changes.items():
            connection.execute(update(comments).where(comments.c.id == comment_id).values(values))


def queue_texts(db: Database) -> list[str]:
    query = (
        select(comments.c.text)
        .where(comments.c.state != CommentState.PASTED)
        .order_by(comments.c.id)
    )
    return db.values(query)


def _doomed(comment_id: int | None, before: float | None) -> ColumnElement[bool]:
    return comments.c.id == comment_id if before is None else comments.c.created_at < before


def _count(connection: Connection, source: Any, doomed: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(source).where(doomed)).scalar_one()


def deletion_reach(db: Database, comment_id: int | None, before: float | None) -> Reach:
    """What would go with one comment, or with all that were added before a time."""
    doomed = _doomed(comment_id, before)
    touched = (
        select(studies.c.name, studies.c.state, func.count().label("items"))
        .join(items)
        .where(items.c.digest.in_(select(comments.c.digest).where(doomed)))
        .group_by(studies.c.id)
    )
    with db.reading() as connection:
        return Reach(
            comments=_count(connection, comments, doomed),
            replies=_count(connection, comments.join(replies), doomed),
            judgments=_count(connection, comments.join(replies).join(judgments), doomed),
            decisions=_count(connection, comments.join(decisions), doomed),
            studies=records(connection, TouchedStudy, touched),
        )


def delete_comments(db: Database, comment_id: int | None, before: float | None) -> int:
    doomed = _doomed(comment_id, before)
    with db.writing() as connection:
        digests = select(comments.c.digest).where(doomed)
        connection.execute(delete(items).where(items.c.digest.in_(digests)))
        count = connection.execute(delete(comments).where(doomed)).rowcount
    db.forget_deleted()
    return count
