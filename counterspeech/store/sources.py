"""Sources: the platforms, tokens and series of files that posts come from."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, exists, insert, select, update

from counterspeech.errors import Stale, UserError
from counterspeech.store.database import Database
from counterspeech.store.schema import comments, followups, outbox, posts, sources
from counterspeech.store.states import Delivery

FILES, API = "files", "api"
"""The two kinds of source that are not platforms: their posts are brought to us."""
REMOVED = "removed"


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    kind: str
    settings: dict[str, Any]
    secret_name: str
    """Of the file that holds its secrets."""
    account: str
    """The author that our replies are posted as."""
    posting: bool
    paused: bool
    cursor: dict[str, Any]
    known_until: float | None
    """When it last gave all of its new posts. A window that ends later is still pending."""
    next_poll_at: float
    failures: int
    """In a row."""
    error: str

    @property
    def is_platform(self) -> bool:
        return self.kind not in (FILES, API, REMOVED)


def list_sources(db: Database) -> list[Source]:
    return db.all(Source, select(sources).where(sources.c.kind != REMOVED).order_by(sources.c.name))


def get_source(db: Database, source_id: int) -> Source:
    if found := db.first(Source, select(sources).filter_by(id=source_id)):
        return found
    raise Stale("That source has been removed.")


def find_source(db: Database, name: str) -> Source | None:
    return db.first(Source, select(sources).filter_by(name=name))


def add_source(db: Database, name: str, kind: str, **values: Any) -> Source:
    """Files and tokens go on with the source that already has their name."""
    with db.writing() as connection:
        taken = connection.scalar(select(sources.c.kind).filter_by(name=name))
        if taken is None:
            connection.execute(insert(sources).values(name=name, kind=kind, **values))
        elif taken != kind or kind not in (FILES, API):
            raise UserError(f"The name '{name}' belongs to another source ({taken}).")
        source_id = connection.execute(select(sources.c.id).filter_by(name=name)).scalar_one()
    return get_source(db, source_id)


def update_source(db: Database, source_id: int, **values: Any) -> None:
    if not db.change(update(sources).filter_by(id=source_id).values(values)):
        raise Stale("That source has been removed.")


def remove_source(db: Database, source_id: int) -> None:
    """Its row stays under another name, with what was queued and counted, for the report."""
    theirs = comments.c.post_id.in_(select(posts.c.id).filter_by(source_id=source_id))
    comment_ids = select(comments.c.id).where(theirs)
    unsent = outbox.c.state.in_((Delivery.WAITING, Delivery.SENDING))
    followed = followups.c.comment_id.in_(comment_ids)
    with db.writing() as connection:
        if connection.scalar(
            select(outbox.c.id).where(unsent, outbox.c.comment_id.in_(comment_ids))
        ):
            raise UserError("A reply is on its way to this source. Turn its posting off first.")
        connection.execute(delete(followups).where(followed, ~followups.c.final))
        connection.execute(update(followups).where(followed).values(frozen=True, stale=False))
        unqueued = ~exists().where(comments.c.post_id == posts.c.id)
        connection.execute(delete(posts).filter_by(source_id=source_id).where(unqueued))
        name = sources.c.name + f" (removed, no. {source_id})"
        ended = {"name": name, "kind": REMOVED, "posting": False, "settings": {}, "cursor": {}}
        connection.execute(update(sources).filter_by(id=source_id).values(ended))
    db.forget_deleted()
