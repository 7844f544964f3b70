"""The queue: who holds which comment, and deciding it."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    and_,
    delete,
    exists,
    func,
    insert,
    or_,
    select,
    update,
)

from counterspeech.errors import Stale, UserError
from counterspeech.store import outbox
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database, records
from counterspeech.store.decisions import take_back
from counterspeech.store.schema import comments, decisions, followups, replies
from counterspeech.store.states import (
    OPEN_STATES,
    CommentState,
    Followed,
    ReplySource,
    Tier,
)

CLAIM_SECONDS = 30 * 60
STATES = [state for state in CommentState if state is not CommentState.PASTED]


class Order(StrEnum):
    OLDEST = auto()
    NEWEST = auto()
    SEVERITY = auto()


ORDERS: dict[Order, list[Any]] = {
    Order.OLDEST: [comments.c.tier, comments.c.id],
    Order.NEWEST: [comments.c.tier, comments.c.id.desc()],
    Order.SEVERITY: [comments.c.tier, comments.c.severity.desc(), comments.c.id.desc()],
}
_under = and_(comments.c.state == CommentState.WAITING, comments.c.tier == Tier.UNDER)
_drafted = exists().where(
    replies.c.comment_id == comments.c.id, replies.c.source == ReplySource.DRAFT
)
# Notes without drafts say why a server refused the comment.
_noted = func.json_array_length(comments.c.notes) > 0
_undrafted = or_(comments.c.wants_drafts, and_(~_drafted, ~_noted, ~_under))


@dataclass(frozen=True)
class View:
    state: CommentState = CommentState.WAITING
    order: Order = Order.OLDEST
    search: str = ""
    under_threshold: bool = False
    """Of the waiting comments: those under the threshold, in place of the rest."""
    kind: str = ""
    target: str = ""
    language: str = ""

    def __post_init__(self) -> None:
        if self.state not in STATES or self.order not in ORDERS:
            raise UserError("That filter does not exist. Reload the page.")


@dataclass(frozen=True)
class Upcoming:
    id: int
    text: str
    ready: bool
    """Its drafts are written."""
    kind: str


def _in_view(view: View, *columns: Any) -> Select[Any]:
    query = select(*columns).where(comments.c.state == view.state)
    if view.search:
        searched = (comments.c.text, comments.c.author, comments.c.source_id)
        query = query.where(or_(*(c.contains(view.search, autoescape=True) for c in searched)))
    if view.state is CommentState.WAITING:
        tier = comments.c.tier
        query = query.where(tier == Tier.UNDER if view.under_threshold else tier < Tier.UNDER)
    for name in ("kind", "target", "language"):
        if wanted := getattr(view, name):
            query = query.where(comments.c[name] == wanted)
    return query.order_by(*ORDERS[view.order])


def _free_for(person: str) -> Any:
    """Looking at a comment that is already settled keeps nobody else from it."""
    return or_(
        comments.c.claimed_by == person,
        comments.c.claimed_until < time.time(),
        comments.c.state.not_in(OPEN_STATES),
    )


def release(connection: Connection, person: str) -> None:
    mine = update(comments).where(comments.c.claimed_by == person)
    connection.execute(mine.values(claimed_by=None, claimed_until=0))


def _claim(connection: Connection, person: str, comment_id: int | None) -> None:
    """A person holds one comment at a time."""
    release(connection, person)
    this = update(comments).where(comments.c.id == comment_id)
    connection.execute(this.values(claimed_by=person, claimed_until=time.time() + CLAIM_SECONDS))


def claim(
    db: Database, person: str, view: View, comment_id: int | None = None, keep: bool = False
) -> Comment | None:
    """Hold the given comment, or the next in the view; with `keep`, the one already held."""
    with db.writing() as connection:
        candidates = _in_view(view, comments).where(_free_for(person))
        if comment_id is not None:
            candidates = select(comments).where(comments.c.id == comment_id, _free_for(person))
        held = candidates.where(comments.c.claimed_by == person)
        choices = records(connection, Comment, held) if keep else []
        choices = choices or records(connection, Comment, candidates.limit(1))
        found = choices[0] if choices else None
        if found is None and comment_id is not None:
            raise Stale("Another moderator has that comment open.")
        _claim(connection, person, found.id if found else None)
        return found


def upcoming(db: Database, person: str, view: View, count: int, offset: int = 0) -> list[Upcoming]:
    shown = (comments.c.id, comments.c.text, _drafted.label("ready"), comments.c.kind)
    return db.all(
        Upcoming, _in_view(view, *shown).where(_free_for(person)).limit(count).offset(offset)
    )


def size(db: Database, view: View) -> int:
    return int(db.values(_in_view(view, func.count()).select_from(comments).order_by(None))[0])


def counts(db: Database) -> dict[CommentState, int]:
    """Comments under the threshold do not count as waiting."""
    return {state: size(db, View(state)) for state in STATES}


def open_undrafted(db: Database) -> list[Comment]:
    """Comments that someone is looking at, or has asked more drafts for."""
    return db.all(
        Comment,
        select(comments).where(
            comments.c.id.in_(select(comments.c.id).where(comments.c.claimed_by > "")),
            comments.c.claimed_until > time.time(),
            comments.c.state.concat("").in_(OPEN_STATES),  # So that SQLite uses the claim's index.
            _undrafted,
        ),
    )


def next_undrafted(
    db: Database, view: View, ahead: int, skipped: Collection[int] = ()
) -> Comment | None:
    first = _in_view(view, comments.c.id).limit(ahead)
    wanted = (comments.c.id.in_(first), comments.c.id.not_in(skipped), _undrafted)
    query = select(comments).where(*wanted)
    return db.first(Comment, query.order_by(*ORDERS[view.order]).limit(1))


def decide(
    db: Database,
    person: str,
    comment_id: int,
    seen_state: CommentState,
    action: CommentState,
    reply_id: int | None = None,
    seconds: float | None = None,
    reason: str = "",
    post_at: float | None = None,
) -> None:
    """`seen_state` is the state that the person's page showed, so a stale page decides nothing.

    With `post_at`, the same commit puts the reply in the outbox.
    """
    with db.writing() as connection:
        _keep_outcomes(connection, comment_id)
        moved = connection.execute(
            update(comments)
            .where(comments.c.id == comment_id, comments.c.state == seen_state, _free_for(person))
            .values(state=action, claimed_by=None, claimed_until=0)
        )
        if not moved.rowcount:
            raise Stale("This comment has been decided, deleted or opened by someone else.")
        outbox.refuse_if_posting(connection, comment_id)
        earlier = update(decisions).where(decisions.c.comment_id == comment_id)
        connection.execute(earlier.values(current=False))
        decision_id = connection.execute(
            insert(decisions)
            .values(
                comment_id=comment_id,
                reply_id=reply_id,
                person=person,
                action=action,
                previous_state=seen_state,
                seconds=seconds,
                reason=reason,
            )
            .returning(decisions.c.id)
        ).scalar_one()
        if reply_id and connection.scalar(select(comments.c.post_id).filter_by(id=comment_id)):
            followed = {"comment_id": comment_id, "decision_id": decision_id}
            connection.execute(insert(followups).values(**followed, about=Followed.REPLY))
        if reply_id and post_at is not None:
            outbox.add(connection, person, comment_id, decision_id, reply_id, post_at)


def dismissable(db: Database, person: str, view: View) -> list[int]:
    """The view's waiting comments, but no threat, and none that someone else has open."""
    waiting = comments.c.state == CommentState.WAITING
    query = _in_view(view, comments.c.id).where(waiting, comments.c.tier != Tier.THREAT)
    return db.values(query.where(_free_for(person)))


def dismiss(db: Database, person: str, comment_ids: Collection[int]) -> int:
    """Decide as not hate those that are still waiting and free. Return how many were."""
    made = {"person": person, "action": CommentState.NOT_HATE, "in_bulk": True}
    made |= {"previous_state": CommentState.WAITING, "created_at": time.time()}
    free = select(comments.c.id).where(comments.c.state == CommentState.WAITING, _free_for(person))
    with db.writing() as connection:
        ids = sorted(set(connection.scalars(free)) & set(comment_ids))
        if ids:
            connection.execute(insert(decisions), [made | {"comment_id": at} for at in ids])
            connection.execute(
                update(comments)
                .where(comments.c.id.in_(_batch(person, made["created_at"])))
                .values(state=CommentState.NOT_HATE, claimed_by=None, claimed_until=0)
            )
    return len(ids)


def _batch(person: str, created_at: object) -> Select[Any]:
    """The comments that one bulk dismissal still decides."""
    made = {"person": person, "created_at": created_at, "in_bulk": True, "current": True}
    return select(decisions.c.comment_id).filter_by(**made)


def _undo_dismissal(connection: Connection, person: str, created_at: float) -> None:
    batch = _batch(person, created_at)
    waiting = update(comments).values(state=CommentState.WAITING)
    connection.execute(waiting.where(comments.c.id.in_(batch)))
    connection.execute(delete(decisions).where(decisions.c.comment_id.in_(batch)))


def _keep_outcomes(connection: Connection, comment_id: int) -> None:
    """Refuse to replace a decision whose outcome someone has recorded, which would be lost."""
    observed = or_(decisions.c.observed_incivility != "", decisions.c.observed_reentry != "")
    if connection.scalar(select(decisions.c.id).filter_by(comment_id=comment_id).where(observed)):
        raise UserError("That reply has a recorded outcome. Clear it under Follow-up first.")


def undo(db: Database, person: str) -> int:
    """Take back this person's last decision, and hand them its comment."""
    mine = (
        select(decisions, comments.c.state, _free_for(person).label("free"))
        .join(comments)
        .where(decisions.c.person == person)
    )
    with db.writing() as connection:
        last = connection.execute(mine.order_by(decisions.c.id.desc()).limit(1)).first()
        if last is None:
            raise UserError("There is nothing to undo.")
        if last.state is CommentState.WITHDRAWN:
            raise UserError("Your last comment has since been deleted or changed at its source.")
        if not (last.current and last.free):
            raise UserError("Another moderator has since opened or decided your last comment.")
        _keep_outcomes(connection, last.comment_id)
        outbox.cancel(connection, last.id)
        if last.in_bulk:
            _undo_dismissal(connection, person, last.created_at)
        take_back(connection, last.id)
        _claim(connection, person, last.comment_id)
        return int(last.comment_id)
