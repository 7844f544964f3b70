"""Comments: adding and finding them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    select,
    update,
)
from sqlalchemy.dialects.sqlite import insert

from counterspeech.errors import Stale
from counterspeech.store.database import Database
from counterspeech.store.schema import comments
from counterspeech.store.states import (
    CommentState,
    ReadingStage,
    Tier,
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
    language: str
    kind: str
    """The likeliest kind of hostility."""
    target: str
    chances: dict[str, float]
    reading: ReadingStage
    tier: int
    post_id: int | None
    """Only a comment from a source has a post, and so a thread."""
    reported: bool
    """Its source called it hostile, so no threshold sets it aside."""

    @property
    def threatens(self) -> bool:
        return self.tier == Tier.THREAT

    @property
    def under_threshold(self) -> bool:
        return self.tier == Tier.UNDER and self.state is CommentState.WAITING


def new_row(comment: Mapping[str, str], state: CommentState) -> dict[str, str]:
    values = {field: comment.get(field, "") for field in FIELDS}
    # Without an id, the same words by another author or at another link are another comment.
    known_by = values["source_id"] or [values["author"], values["link"]]
    identity = json.dumps([state == CommentState.PASTED, known_by, values["text"].split()])
    key = hashlib.sha256(identity.encode()).hexdigest()[:32]
    return values | {"key": key, "digest": digest(values["text"]), "state": state}


def add_to_queue(db: Database, new: Sequence[Mapping[str, str]]) -> int:
    """Add all or none. Return how many were not there already."""
    rows = [new_row(comment, CommentState.WAITING) for comment in new]
    if not rows:
        return 0
    with db.writing() as connection:
        return connection.execute(insert(comments).on_conflict_do_nothing(), rows).rowcount


def add_pasted(db: Database, text: str) -> int:
    values = new_row({"text": text}, CommentState.PASTED)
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
