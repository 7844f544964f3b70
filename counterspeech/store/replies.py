"""Scored replies, and people's everyday judgments of them."""

import time
from collections.abc import Sequence

from sqlalchemy import and_, select, update
from sqlalchemy.dialects.sqlite import insert

from counterspeech.candidates import SCORES, Candidate
from counterspeech.criteria import CRITERIA
from counterspeech.errors import UserError
from counterspeech.store.database import Database, Record
from counterspeech.store.schema import answer_history, comments, judgments, replies

ANSWERS = [judgments.c[criterion] for criterion in CRITERIA]


def candidate_of(reply: Record) -> Candidate:
    scores = {name: reply[name] for name in SCORES}
    return Candidate(reply["text"], reply["flags"], scores, reply["notes"], reply["provenance"])


def add_replies(
    db: Database,
    comment_id: int,
    candidates: Sequence[Candidate],
    source: str = "draft",
    edit_of: int | None = None,
    drafted_notes: Sequence[str] | None = None,
) -> list[int]:
    """With `drafted_notes`, the same commit marks a queued comment as drafted."""
    ids = []
    with db.writing() as connection:
        for candidate in candidates:
            values = {
                "comment_id": comment_id,
                "source": source,
                "edit_of": edit_of,
                "text": candidate.reply,
                "flags": candidate.flags,
                "notes": candidate.notes,
                "provenance": candidate.provenance,
                **candidate.scores,
            }
            added = connection.execute(insert(replies).values(values).returning(replies.c.id))
            ids.append(added.scalar_one())
        if drafted_notes is not None:
            drafted = update(comments).where(comments.c.id == comment_id)
            connection.execute(drafted.values(wants_drafts=False, notes=list(drafted_notes)))
    return ids


def get_replies(
    db: Database, person: str, comment_id: int | None = None, ids: Sequence[int] = ()
) -> list[Record]:
    """A comment's replies, or those with these ids, each with this person's own answers."""
    own = and_(judgments.c.reply_id == replies.c.id, judgments.c.person == person)
    wanted = replies.c.id.in_(ids) if comment_id is None else replies.c.comment_id == comment_id
    query = select(replies, *ANSWERS).select_from(replies.outerjoin(judgments, own))
    return db.all(query.where(wanted).order_by(replies.c.id))


def get_reply(db: Database, person: str, reply_id: int) -> Record:
    if found := get_replies(db, person, ids=[reply_id]):
        return found[0]
    raise UserError("That reply has been deleted.")


def judge(db: Database, person: str, reply_id: int, criterion: str, answer: bool) -> None:
    """A person has one current answer. Every change also goes into the history."""
    mine = and_(judgments.c.reply_id == reply_id, judgments.c.person == person)
    values = {criterion: answer, "answered_at": time.time()}
    with db.writing() as connection:
        if connection.scalar(select(judgments.c[criterion]).where(mine)) == answer:
            return
        judgment_id = connection.execute(
            insert(judgments)
            .values(reply_id=reply_id, person=person, **values)
            .on_conflict_do_update(index_elements=["reply_id", "person"], set_=values)
            .returning(judgments.c.id)
        ).scalar_one()
        change = {"judgment_id": judgment_id, "criterion": criterion, "answer": answer}
        connection.execute(insert(answer_history).values(change))


def list_judgments(
    db: Database, person: str | None = None, latest: int | None = None, in_full: bool = True
) -> list[Record]:
    details = [replies.c[n] for n in ("source", "flags", *SCORES, "provenance")]
    query = select(
        judgments.c.reply_id,
        judgments.c.person,
        judgments.c.answered_at,
        *ANSWERS,
        comments.c.source_id,
        comments.c.text.label("comment"),
        replies.c.text.label("reply"),
        *(details if in_full else []),
        replies.c.edit_of,
    ).select_from(judgments.join(replies).join(comments))
    if person is not None:
        query = query.where(judgments.c.person == person)
    order = judgments.c.answered_at.desc() if latest else judgments.c.answered_at
    return db.all(query.order_by(order).limit(latest))
