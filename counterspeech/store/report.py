"""The report's figures, each summed by SQLite, so that no comment is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Integer, and_, case, cast, func, literal, select

from counterspeech.outcomes import Outcome
from counterspeech.store.database import Database, records
from counterspeech.store.decisions import ITS_FOLLOWUP, OBSERVED
from counterspeech.store.inbox import DAY
from counterspeech.store.schema import (
    comments,
    decisions,
    followups,
    post_counts,
    posts,
    replies,
    sources,
)
from counterspeech.store.states import CommentState, ReplySource

_STANDS = and_(decisions.c.current, decisions.c.action != CommentState.LATER)


@dataclass(frozen=True)
class Span:
    """Whole days in UTC, counted from 1970. The last is included."""

    first: int
    last: int

    def holds(self, seconds: Any) -> Any:
        return and_(seconds >= self.first * DAY, seconds < (self.last + 1) * DAY)


@dataclass(frozen=True)
class Flagged:
    day: int
    source: str
    """Blank for plain imports."""
    kind: str
    target: str
    language: str
    comments: int


@dataclass(frozen=True)
class Volume:
    day: int
    source: str
    posts: int


@dataclass(frozen=True)
class Decided:
    action: CommentState
    wait: int
    """How many of the given limits the comment waited beyond."""
    origin: ReplySource | None
    edited: bool
    comments: int


def _day(seconds: Any) -> Any:
    return cast(seconds / DAY, Integer).label("day")


def flagged(db: Database, span: Span) -> list[Flagged]:
    """What the detector flagged and no person cleared, or a person answered or escalated."""
    written_at = func.coalesce(posts.c.written_at, comments.c.created_at)
    state = comments.c.state.concat("")  # One pass over the table is quicker than any index.
    confirmed = state.in_((CommentState.REPLIED, CommentState.ESCALATED))
    uncleared = state.not_in((CommentState.NOT_HATE, CommentState.PASTED))
    source = func.coalesce(sources.c.name, "").label("source")
    keys = (_day(written_at), source, comments.c.kind, comments.c.target, comments.c.language)
    query = (
        select(*keys, func.count().label("comments"))
        .select_from(comments.outerjoin(posts).outerjoin(sources))
        .where(confirmed | (comments.c.hostile & uncleared), span.holds(written_at))
    )
    with db.scanning() as connection:
        return records(connection, Flagged, query.group_by(*keys))


def volumes(db: Database, span: Span) -> list[Volume]:
    """All posts, harmless ones too. Of plain imports, only the imported rows are known."""
    counted = select(post_counts.c.day, sources.c.name.label("source"), post_counts.c.posts).join(
        sources
    )
    day = _day(comments.c.created_at)
    plain = (
        select(day, literal("").label("source"), func.count().label("posts"))
        .where(comments.c.post_id.is_(None), comments.c.state != CommentState.PASTED)
        .where(span.holds(comments.c.created_at))
    )
    in_span = counted.where(post_counts.c.day.between(span.first, span.last))
    return db.all(Volume, in_span.union_all(plain.group_by(day)))


def decided(db: Database, span: Span, wait_limits: Sequence[float]) -> list[Decided]:
    waited = decisions.c.created_at - comments.c.created_at
    bounds = ((waited < limit, at) for at, limit in enumerate(wait_limits))
    keys = (
        decisions.c.action,
        case(*bounds, else_=len(wait_limits)).label("wait"),
        replies.c.source.label("origin"),
        replies.c.edit_of.is_not(None).label("edited"),
    )
    joined = decisions.join(comments).outerjoin(replies, replies.c.id == decisions.c.reply_id)
    query = select(*keys, func.count().label("comments")).select_from(joined)
    query = query.where(_STANDS, span.holds(decisions.c.created_at))
    with db.scanning() as connection:
        return records(connection, Decided, query.group_by(*keys))


def median_seconds(db: Database, span: Span) -> float | None:
    """The time that a person spent on one comment."""
    timed = (_STANDS, span.holds(decisions.c.created_at), decisions.c.seconds > 0)
    (count,) = db.values(select(func.count()).where(*timed))
    in_order = select(decisions.c.seconds).where(*timed).order_by(decisions.c.seconds)
    middle = db.values(in_order.offset(max(count - 1, 0) // 2).limit(2 - count % 2))
    return sum(middle) / len(middle) if middle else None


def outcome_sums(db: Database, span: Span) -> dict[Outcome, dict[str, tuple[int, float]]]:
    """For each level: how many replies had it, and the sum of its predicted chance over all the
    replies whose outcome is known.
    """
    names = [(outcome, level) for outcome in Outcome for level in outcome.levels]
    sums = [func.total(func.json_extract(replies.c[o.column], f"$.{level}")) for o, level in names]
    seen = [OBSERVED[outcome].label(outcome.column + "_seen") for outcome in Outcome]
    joined = decisions.outerjoin(followups, ITS_FOLLOWUP).join(
        replies, replies.c.id == decisions.c.reply_id
    )
    known = OBSERVED[Outcome.CIVILITY].concat(OBSERVED[Outcome.REENTRY]) != ""
    query = select(*seen, func.count(), *sums).select_from(joined)
    found = {outcome: dict.fromkeys(outcome.levels, (0, 0.0)) for outcome in Outcome}
    query = query.where(_STANDS, span.holds(decisions.c.created_at), known)
    with db.scanning() as connection:
        rows = connection.execute(query.group_by(*seen)).all()
    for row in rows:
        observed, count = dict(zip(Outcome, row, strict=False)), row[len(Outcome)]
        for (outcome, level), chance in zip(names, row[len(Outcome) + 1 :], strict=True):
            if observed[outcome]:
                had, predicted = found[outcome][level]
                found[outcome][level] = (
                    had + count * (observed[outcome] == level),
                    predicted + chance,
                )
    return found
