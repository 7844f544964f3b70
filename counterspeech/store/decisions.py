"""The decisions that stand, each with its comment and reply, and what came of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, and_, delete, func, or_, select, update

from counterspeech.errors import Stale
from counterspeech.outcomes import Outcome
from counterspeech.store.comments import Comment
from counterspeech.store.database import PAGE_ROWS, Database, in_parts, records
from counterspeech.store.posts import withdraw_if_outdated
from counterspeech.store.replies import REPLY_COLUMNS, Reply, reply_from
from counterspeech.store.schema import comments, decisions, followups, replies
from counterspeech.store.states import CommentState


@dataclass(frozen=True)
class Decision:
    id: int
    person: str
    decided_at: float
    seconds: float | None
    reason: str
    in_bulk: bool
    before_edit: str | None
    observed: dict[Outcome, str]
    """The level that each outcome turned out to have: a person's record, or else the follow-up's
    once its window has ended, or else blank.
    """
    recorded: dict[Outcome, str]
    """Only what a person has recorded."""
    comment: Comment
    reply: Reply | None


_RECORDED = {outcome: decisions.c[f"observed_{outcome.column}"] for outcome in Outcome}
ITS_FOLLOWUP = and_(followups.c.decision_id == decisions.c.id, followups.c.final.is_not(False))
OBSERVED = {
    outcome: func.coalesce(func.nullif(recorded, ""), followups.c[outcome.column], "")
    for outcome, recorded in _RECORDED.items()
}
"""For a query that joins `ITS_FOLLOWUP`."""
_COMMENT_COLUMNS = [comments.c[field.name] for field in fields(Comment)]
_original = replies.alias("original")
_EVERY = (
    select(decisions.c.id, decisions.c.person, decisions.c.created_at, decisions.c.seconds)
    .add_columns(decisions.c.reason, decisions.c.in_bulk)
    .add_columns(_original.c.text, *OBSERVED.values(), *_RECORDED.values())
    .add_columns(*_COMMENT_COLUMNS, *REPLY_COLUMNS)
    .select_from(
        decisions.join(comments)
        .outerjoin(followups, ITS_FOLLOWUP)
        .outerjoin(replies, replies.c.id == decisions.c.reply_id)
        .outerjoin(_original, _original.c.id == replies.c.edit_of)
    )
)
_STANDING = _EVERY.where(decisions.c.current)


def _decision(row: Sequence[Any]) -> Decision:
    own, rest = row[:7], list(row[7:])
    observed = {outcome: rest.pop(0) for outcome in Outcome}
    recorded = {outcome: rest.pop(0) for outcome in Outcome}
    comment, used = Comment(*rest[: len(_COMMENT_COLUMNS)]), rest[len(_COMMENT_COLUMNS) :]
    reply = reply_from(used) if used[0] else None
    return Decision(*own, observed, recorded, comment, reply)  # type: ignore[call-arg]


def decision_on(db: Database, comment_id: int) -> Decision | None:
    return decisions_on(db, [comment_id]).get(comment_id)


def whole_queue(db: Database) -> Iterator[list[tuple[Comment, Decision | None]]]:
    """Oldest first, a page at a time, so that a slow reader holds no transaction open."""
    queued = select(*_COMMENT_COLUMNS).where(comments.c.state != CommentState.PASTED)
    last = 0
    while True:
        with db.reading() as connection:
            after = queued.where(comments.c.id > last).order_by(comments.c.id).limit(PAGE_ROWS)
            page = records(connection, Comment, after)
            if not page:
                return
            standing = _STANDING.where(comments.c.id.between(page[0].id, page[-1].id))
            made = {one.comment.id: one for one in map(_decision, connection.execute(standing))}
        yield [(comment, made.get(comment.id)) for comment in page]
        last = page[-1].id


def decided(db: Database) -> list[Decision]:
    """Keeping a comment for later does not count as deciding it."""
    states = (
        CommentState.ESCALATED,
        CommentState.REPLIED,
        CommentState.NO_REPLY,
        CommentState.NOT_HATE,
    )
    return [_decision(row) for row in db.rows(_STANDING.where(comments.c.state.in_(states)))]


def latest(
    db: Database, action: CommentState, count: int, offset: int = 0, unobserved: bool = False
) -> list[Decision]:
    """The decisions of one kind, latest first."""
    query = _STANDING.where(decisions.c.action == action)
    if unobserved:
        query = query.where(or_(*(column == "" for column in OBSERVED.values())))
    rows = db.rows(query.order_by(decisions.c.id.desc()).limit(count).offset(offset))
    return [_decision(row) for row in rows]


def decisions_on(db: Database, comment_ids: Sequence[int]) -> dict[int, Decision]:
    parts = (_STANDING.where(comments.c.id.in_(part)) for part in in_parts(comment_ids))
    return {one.comment.id: one for query in parts for one in map(_decision, db.rows(query))}


def replies_to_posts(db: Database, comment_ids: Sequence[int]) -> dict[int, list[Decision]]:
    """For each comment, every reply that was used for any wording of its post. One that a later
    decision replaced was still sent.
    """
    asked = comments.alias("asked")
    query = _EVERY.add_columns(asked.c.id).join(asked, asked.c.post_id == comments.c.post_id)
    used = query.where(decisions.c.reply_id.is_not(None))
    found: dict[int, list[Decision]] = {}
    for part in in_parts(comment_ids):
        for *row, comment_id in db.rows(used.where(asked.c.id.in_(part))):
            found.setdefault(comment_id, []).append(_decision(row))
    return found


def lately_sent(db: Database, count: int) -> list[str]:
    query = select(replies.c.text).join(decisions).where(decisions.c.current)
    return db.values(query.order_by(decisions.c.id.desc()).limit(count))


def observe(db: Database, decision_id: int, outcome: Outcome, level: str) -> None:
    followed = decisions.c.action.in_((CommentState.REPLIED, CommentState.NO_REPLY))
    used = and_(decisions.c.id == decision_id, followed)
    if not db.change(update(decisions).where(used).values({_RECORDED[outcome]: level})):
        raise Stale("That decision was undone or deleted.")


def take_back(connection: Connection, decision_id: int | None) -> None:
    """Its comment is again as it was before, under the decision that stood then."""
    gone = delete(decisions).filter_by(id=decision_id)
    for comment_id, state in connection.execute(
        gone.returning(decisions.c.comment_id, decisions.c.previous_state)
    ).all():
        previous = select(func.max(decisions.c.id)).filter_by(comment_id=comment_id)
        connection.execute(
            update(decisions).filter_by(id=connection.scalar(previous)).values(current=True)
        )
        connection.execute(update(comments).filter_by(id=comment_id).values(state=state))
        withdraw_if_outdated(connection, comment_id)
