"""Replies on their way to a platform. Each step is committed before the next is taken."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, and_, delete, insert, select, update

from counterspeech.errors import UserError
from counterspeech.store.database import Database, records
from counterspeech.store.decisions import take_back
from counterspeech.store.posts import Arrival, store_part
from counterspeech.store.schema import outbox, posts, replies
from counterspeech.store.states import Delivery

_UNDER_WAY = outbox.c.state.in_((Delivery.WAITING, Delivery.SENDING))


@dataclass(frozen=True)
class Outgoing:
    id: int
    comment_id: int
    decision_id: int | None
    text: str
    transaction_id: str
    state: Delivery
    attempts: int
    maybe_sent: bool
    """An earlier attempt got as far as sending."""
    error: str
    created_at: float


def add(
    connection: Connection,
    person: str,
    comment_id: int,
    decision_id: int,
    reply_id: int,
    due_at: float,
) -> None:
    text = connection.scalar(select(replies.c.text).filter_by(id=reply_id))
    owners = {"person": person, "comment_id": comment_id, "decision_id": decision_id}
    connection.execute(delete(outbox).filter_by(comment_id=comment_id, person=person))
    connection.execute(
        insert(outbox).values(**owners, text=text, state=Delivery.WAITING, due_at=due_at)
    )


def refuse_if_posting(connection: Connection, comment_id: int) -> None:
    live = (
        select(outbox.c.state)
        .filter_by(comment_id=comment_id)
        .where(outbox.c.state != Delivery.FAILED)
    )
    if state := connection.scalar(live):
        done = "has been posted" if state is Delivery.POSTED else "is being posted"
        raise UserError(f"A reply to this comment {done}, so the decision stands.")


def cancel(connection: Connection, decision_id: int) -> None:
    this = outbox.c.decision_id == decision_id
    stoppable = and_(outbox.c.state != Delivery.POSTED, ~outbox.c.maybe_sent)
    if connection.scalar(select(outbox.c.id).where(this, ~stoppable)):
        raise UserError(
            "That reply has gone out, so it cannot be undone. Delete it on the platform."
        )
    connection.execute(delete(outbox).where(this))


def take_due(db: Database, retry_at: float) -> Outgoing | None:
    """The next to send. If this attempt is never heard of, it is due again at `retry_at`."""
    due = select(outbox).where(_UNDER_WAY, outbox.c.due_at <= time.time()).order_by(outbox.c.due_at)
    if not db.rows(due.limit(1)):
        return None
    with db.writing() as connection:
        found = next(iter(records(connection, Outgoing, due.limit(1))), None)
        if found:
            taken = {"state": Delivery.SENDING, "due_at": retry_at, "attempts": found.attempts + 1}
            connection.execute(update(outbox).filter_by(id=found.id).values(taken))
    return found


def about_to_send(db: Database, outgoing: Outgoing, retry_at: float) -> bool:
    """The point of no return. False if the reply was undone or deleted before it."""
    return bool(
        db.change(update(outbox).filter_by(id=outgoing.id).values(maybe_sent=True, due_at=retry_at))
    )


def retry(db: Database, outgoing: Outgoing, at: float, error: str, refused: bool) -> None:
    """An attempt that was `refused` sent nothing, so it does not stand in Undo's way."""
    sent = outgoing.maybe_sent if refused else outbox.c.maybe_sent
    db.change(
        update(outbox).filter_by(id=outgoing.id).values(due_at=at, error=error, maybe_sent=sent)
    )


def posted(db: Database, outgoing: Outgoing, source_id: int, reply: Arrival | None) -> None:
    with db.writing() as connection:
        connection.execute(
            update(outbox).filter_by(id=outgoing.id).values(state=Delivery.POSTED, error="")
        )
        if reply:
            store_part(connection, source_id, [reply])
            connection.execute(
                update(posts).filter_by(source_id=source_id, key=reply.key).values(ours=True)
            )


def failed(db: Database, outgoing: Outgoing, reason: str) -> None:
    """No reply was made, so the decision is taken back."""
    this = update(outbox).filter_by(id=outgoing.id)
    with db.writing() as connection:
        if connection.execute(this.values(state=Delivery.FAILED, error=reason)).rowcount:
            take_back(connection, outgoing.decision_id)


def troubles_of(db: Database, person: str) -> list[Outgoing]:
    """This person's replies that have failed, or are held up."""
    unposted = outbox.c.state.in_((Delivery.SENDING, Delivery.FAILED))
    return db.all(
        Outgoing, select(outbox).filter_by(person=person).where(unposted, outbox.c.error != "")
    )


def acknowledge(db: Database, person: str, outgoing_id: int) -> None:
    db.change(delete(outbox).filter_by(id=outgoing_id, person=person, state=Delivery.FAILED))


def deliveries(db: Database, decision_ids: Sequence[int]) -> dict[int, Delivery]:
    query = select(outbox.c.decision_id, outbox.c.state)
    return dict(db.rows(query.where(outbox.c.decision_id.in_(decision_ids))))
