"""The queue: who holds which comment, what was decided, and what came of it."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, and_, delete, exists, func, insert, or_, select, update

from counterspeech.candidates import SCORES
from counterspeech.errors import UserError
from counterspeech.store.comments import PASTED
from counterspeech.store.database import Database, Record, records
from counterspeech.store.schema import comments, decisions, replies

CLAIM_SECONDS = 30 * 60
STATES = ("waiting", "later", "escalated", "replied", "no_reply")
OPEN_STATES = ("waiting", "later", "escalated")
ORDERS: dict[str, list[Any]] = {
    "oldest": [comments.c.id],
    "newest": [comments.c.id.desc()],
    "severity": [comments.c.severity.desc(), comments.c.id.desc()],
}
_undrafted = or_(
    comments.c.wants_drafts,
    ~exists().where(replies.c.comment_id == comments.c.id, replies.c.source == "draft"),
)


@dataclass(frozen=True)
class View:
    state: str = "waiting"
    order: str = "oldest"
    search: str = ""
    hostile_only: bool = False

    def __post_init__(self) -> None:
        if self.state not in STATES or self.order not in ORDERS:
            raise UserError("That filter does not exist. Reload the page.")


def _in_view(view: View, *columns: Any) -> Select[Any]:
    query = select(*columns).where(comments.c.state == view.state)
    if view.search:
        searched = (comments.c.text, comments.c.author, comments.c.source_id)
        query = query.where(or_(*(c.contains(view.search, autoescape=True) for c in searched)))
    if view.hostile_only:
        query = query.where(comments.c.hostile.is_not(False))
    return query.order_by(*ORDERS[view.order])


def _free_for(person: str) -> Any:
    return or_(comments.c.claimed_by == person, comments.c.claimed_until < time.time())


def _claim(connection: Connection, person: str, comment_id: int | None) -> None:
    """A person holds one comment at a time."""
    mine = update(comments).where(comments.c.claimed_by == person)
    connection.execute(mine.values(claimed_by=None, claimed_until=0))
    this = update(comments).where(comments.c.id == comment_id)
    connection.execute(this.values(claimed_by=person, claimed_until=time.time() + CLAIM_SECONDS))


def claim(
    db: Database, person: str, view: View, comment_id: int | None = None, keep: bool = False
) -> Record | None:
    """Hold the given comment, or the next in the view; with `keep`, the one already held."""
    with db.writing() as connection:
        candidates = _in_view(view, comments).where(_free_for(person))
        if comment_id is not None:
            candidates = select(comments).where(comments.c.id == comment_id, _free_for(person))
        held = keep and records(connection, candidates.where(comments.c.claimed_by == person))
        found = next(iter(held or records(connection, candidates.limit(1))), None)
        if found is None and comment_id is not None:
            raise UserError("Another moderator has that comment open.")
        _claim(connection, person, found["id"] if found else None)
        return found


def upcoming(db: Database, person: str, view: View, count: int) -> list[Record]:
    shown = (comments.c.id, comments.c.text, comments.c.severity, (~_undrafted).label("ready"))
    return db.all(_in_view(view, *shown).where(_free_for(person)).limit(count))


def counts(db: Database) -> dict[str, int]:
    count = select(func.count()).select_from(comments)
    with db.reading() as connection:
        return {
            s: connection.execute(count.where(comments.c.state == s)).scalar_one() for s in STATES
        }


def open_undrafted(db: Database) -> list[Record]:
    """Comments that someone is looking at, or has asked more drafts for."""
    return db.all(
        select(comments).where(
            comments.c.id.in_(select(comments.c.id).where(comments.c.claimed_by > "")),
            comments.c.claimed_until > time.time(),
            comments.c.state.concat("").in_(OPEN_STATES),  # So that SQLite uses the claim's index.
            _undrafted,
        )
    )


def next_undrafted(db: Database, view: View, ahead: int) -> Record | None:
    first = _in_view(view, comments.c.id).limit(ahead)
    query = select(comments).where(comments.c.id.in_(first), _undrafted)
    return db.first(query.order_by(*ORDERS[view.order]).limit(1))


def unrated(db: Database, count: int) -> list[Record]:
    unrated = and_(comments.c.state == "waiting", comments.c.severity.is_(None))
    return db.all(select(comments.c.id, comments.c.text).where(unrated).limit(count))


def decide(
    db: Database,
    person: str,
    comment_id: int,
    seen_state: str,
    action: str,
    reply_id: int | None = None,
    seconds: float | None = None,
) -> None:
    """`seen_state` is the state that the person's page showed, so a stale page decides nothing."""
    with db.writing() as connection:
        _keep_outcomes(connection, comment_id)
        moved = connection.execute(
            update(comments)
            .where(comments.c.id == comment_id, comments.c.state == seen_state, _free_for(person))
            .values(state=action, claimed_by=None, claimed_until=0)
        )
        if not moved.rowcount:
            raise UserError("This comment has been decided, deleted or opened by someone else.")
        earlier = update(decisions).where(decisions.c.comment_id == comment_id)
        connection.execute(earlier.values(current=False))
        connection.execute(
            insert(decisions).values(
                comment_id=comment_id,
                reply_id=reply_id,
                person=person,
                action=action,
                previous_state=seen_state,
                seconds=seconds,
            )
        )


def _keep_outcomes(connection: Connection, comment_id: int) -> None:
    observed = or_(decisions.c.observed_incivility != "", decisions.c.observed_reentry != "")
    if connection.scalar(select(decisions.c.id).filter_by(comment_id=comment_id).where(observed)):
        raise UserError("That reply has a recorded outcome. Clear it under Follow-up first.")


def undo(db: Database, person: str) -> int:
    """Take back this person's last decision, and hand them its comment."""
    mine = (
        select(decisions, _free_for(person).label("free"))
        .join(comments)
        .where(decisions.c.person == person)
    )
    with db.writing() as connection:
        found = records(connection, mine.order_by(decisions.c.id.desc()).limit(1))
        if not found:
            raise UserError("There is nothing to undo.")
        last, of_comment = found[0], decisions.c.comment_id == found[0]["comment_id"]
        if not (last["current"] and last["free"]):
            raise UserError("Another moderator has since opened or decided your last comment.")
        _keep_outcomes(connection, last["comment_id"])
        connection.execute(delete(decisions).where(decisions.c.id == last["id"]))
        previous = connection.scalar(select(func.max(decisions.c.id)).where(of_comment))
        connection.execute(update(decisions).where(decisions.c.id == previous).values(current=True))
        comment = update(comments).where(comments.c.id == last["comment_id"])
        connection.execute(comment.values(state=last["previous_state"]))
        _claim(connection, person, last["comment_id"])
        return int(last["comment_id"])


def _with_decisions() -> Select[Any]:
    draft = replies.alias("draft")
    current = and_(decisions.c.comment_id == comments.c.id, decisions.c.current)
    return select(
        comments.c.id,
        *(
            comments.c[name]
            for name in ("source_id", "link", "author", "parent", "state", "severity")
        ),
        comments.c.text.label("comment"),
        comments.c.created_at.label("added_at"),
        decisions.c.id.label("decision_id"),
        decisions.c.created_at.label("decided_at"),
        *(decisions.c[n] for n in ("person", "seconds", "observed_incivility", "observed_reentry")),
        replies.c.text.label("reply"),
        *(replies.c[name] for name in ("source", "edit_of", *SCORES, "provenance")),
        draft.c.text.label("before_edit"),
    ).select_from(
        comments.outerjoin(decisions, current)
        .outerjoin(replies, replies.c.id == decisions.c.reply_id)
        .outerjoin(draft, draft.c.id == replies.c.edit_of)
    )


def all_comments(db: Database) -> list[Record]:
    return db.all(_with_decisions().where(comments.c.state != PASTED).order_by(comments.c.id))


def decided(db: Database) -> list[Record]:
    return db.all(_with_decisions().where(comments.c.state.in_(STATES[2:])))


def sent(db: Database, count: int, offset: int = 0, unobserved: bool = False) -> list[Record]:
    """The replies that were used, latest first."""
    query = _with_decisions().where(comments.c.state == "replied")
    if unobserved:
        query = query.where(
            or_(decisions.c.observed_incivility == "", decisions.c.observed_reentry == "")
        )
    return db.all(query.order_by(decisions.c.id.desc()).limit(count).offset(offset))


def lately_sent(db: Database, count: int) -> list[str]:
    query = select(replies.c.text).join(decisions).where(decisions.c.current)
    return [row["text"] for row in db.all(query.order_by(decisions.c.id.desc()).limit(count))]


def observe(db: Database, decision_id: int, head: str, level: str) -> None:
    used = and_(decisions.c.id == decision_id, decisions.c.reply_id.is_not(None))
    if not db.change(update(decisions).where(used).values({f"observed_{head}": level})):
        raise UserError("That reply was undone or deleted.")


def decision_on(db: Database, comment_id: int) -> Record | None:
    return db.first(_with_decisions().where(comments.c.id == comment_id, decisions.c.current))
