"""Comments: adding, finding and deleting them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    and_,
    delete,
    false,
    func,
    or_,
    select,
    true,
    update,
)
from sqlalchemy.dialects.sqlite import insert

from counterspeech.errors import Stale
from counterspeech.store.database import Database, records
from counterspeech.store.schema import comments, decisions, items, judgments, replies, studies
from counterspeech.store.states import (
    CommentState,
    ItemKind,
    ReadingStage,
    StudyState,
    Tier,
)
from counterspeech.text import digest

FIELDS = ("source_id", "text", "link", "author", "parent")
EXAMPLES = 5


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
    language: str
    kind: str
    """The likeliest kind of hostility."""
    target: str
    chances: dict[str, float]
    reading: ReadingStage
    tier: int

    @property
    def threatens(self) -> bool:
        return self.tier == Tier.THREAT

    @property
    def under_threshold(self) -> bool:
        return self.tier == Tier.UNDER and self.state is CommentState.WAITING


@dataclass(frozen=True)
class TouchedStudy:
    name: str
    state: StudyState
    items: int


@dataclass(frozen=True)
class Reach:
    """How many rows a deletion would take."""

    comments: int
    examples: list[str]
    """The first few of those comments."""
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


@dataclass(frozen=True)
class Selection:
    """What to delete: one comment, all added before a time, or all that contain some words."""

    comment_id: int | None = None
    before: float | None = None
    containing: str = ""


def _doomed(chosen: Selection) -> tuple[ColumnElement[bool], ColumnElement[bool]]:
    """Conditions on comments and on study items. A comment takes its copies with it."""
    # A study made from a table has comments that are nowhere else.
    in_study: ColumnElement[bool] = false()
    if chosen.containing:
        named = comments.c.text.contains(chosen.containing, autoescape=True)
        in_study = items.c.comment.contains(chosen.containing, autoescape=True)
    elif chosen.before is not None:
        named, in_study = comments.c.created_at < chosen.before, items.c.created_at < chosen.before
    else:
        named = comments.c.id == chosen.comment_id
    digests = select(comments.c.digest).where(named).correlate(None)
    pasted_copy = and_(comments.c.state == CommentState.PASTED, comments.c.digest.in_(digests))
    copy_in_study = or_(in_study, items.c.digest.in_(digests))
    return or_(named, pasted_copy), and_(items.c.kind == ItemKind.PAIR, copy_in_study)


def _count(connection: Connection, source: Any, doomed: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(source).where(doomed)).scalar_one()


def _reach(connection: Connection, chosen: Selection) -> Reach:
    doomed, doomed_items = _doomed(chosen)
    touched = select(studies.c.name, studies.c.state, func.count().label("items")).join(items)
    elsewhere = items.c.digest.in_(select(comments.c.digest).where(doomed))
    only_in_studies = select(items.c.comment).where(doomed_items, ~elsewhere).distinct()
    texts = select(comments.c.text).where(doomed).union_all(only_in_studies)
    return Reach(
        comments=_count(connection, texts.subquery(), true()),
        examples=list(connection.scalars(texts.limit(EXAMPLES))),
        replies=_count(connection, comments.join(replies), doomed),
        judgments=_count(connection, comments.join(replies).join(judgments), doomed),
        decisions=_count(connection, comments.join(decisions), doomed),
        studies=records(
            connection, TouchedStudy, touched.where(doomed_items).group_by(studies.c.id)
        ),
    )


def deletion_reach(db: Database, chosen: Selection) -> Reach:
    with db.reading() as connection:
        return _reach(connection, chosen)


def delete_comments(db: Database, chosen: Selection) -> int:
    doomed, doomed_items = _doomed(chosen)
    with db.writing() as connection:
        count = _reach(connection, chosen).comments
        connection.execute(delete(items).where(doomed_items))
        connection.execute(delete(comments).where(doomed))
    db.forget_deleted()
    return count
