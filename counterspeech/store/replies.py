"""Scored replies, and people's everyday judgments of them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import and_, select, update
from sqlalchemy.dialects.sqlite import insert

from counterspeech.candidates import SCORES, Candidate
from counterspeech.criteria import CRITERIA, Answered, Answers
from counterspeech.errors import Stale
from counterspeech.store.database import PAGE_ROWS, Database
from counterspeech.store.schema import answer_history, comments, judgments, replies
from counterspeech.store.states import (
    ReplySource,
)

ANSWERS = [judgments.c[criterion] for criterion in CRITERIA]
REPLY_COLUMNS = [
    replies.c[name]
    for name in (
        "id",
        "comment_id",
        "source",
        "edit_of",
        "person",
        "chosen_at",
        "text",
        "flags",
        "notes",
        "provenance",
        *SCORES,
    )
]


@dataclass(frozen=True)
class Reply:
    id: int
    comment_id: int
    source: ReplySource
    edit_of: int | None
    """The reply as it was first written, if this is an edit."""
    person: str
    """Who wrote these words. Blank for a draft or a template, and where it is not known."""
    chosen_at: float
    """When someone last settled on this wording, or 0."""
    candidate: Candidate

    @property
    def text(self) -> str:
        return self.candidate.reply

    @property
    def origin(self) -> str:
        """One of: draft, edited draft, template, edited template, own."""
        edited = self.edit_of is not None and self.source is not ReplySource.OWN
        return f"edited {self.source}" if edited else self.source.value


@dataclass(frozen=True)
class Judgment(Answered):
    person: str
    answered_at: float
    source_id: str
    comment: str
    reply: Reply


def reply_from(values: Sequence[Any]) -> Reply:
    """From the values of `REPLY_COLUMNS`."""
    reply_id, comment_id, source, edit_of, person, chosen_at = values[:6]
    text, flags, notes, provenance, *scores = values[6:]
    candidate = Candidate(text, flags, dict(zip(SCORES, scores, strict=True)), notes, provenance)
    return Reply(reply_id, comment_id, source, edit_of, person, chosen_at, candidate)


def add_replies(
    db: Database,
    comment_id: int,
    candidates: Sequence[Candidate],
    source: ReplySource = ReplySource.DRAFT,
    edit_of: int | None = None,
    drafted_notes: Sequence[str] | None = None,
    person: str = "",
) -> list[int]:
    """With `drafted_notes`, the same commit marks a queued comment as drafted."""
    ids = []
    with db.writing() as connection:
        for candidate in candidates:
            values = {
                "comment_id": comment_id,
                "source": source,
                "edit_of": edit_of,
                "person": person,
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


def choose_wording(db: Database, reply_id: int) -> None:
    """Of a reply and its edits, this is the one to offer from now on."""
    db.change(update(replies).filter_by(id=reply_id).values(chosen_at=time.time()))


def set_criteria(db: Database, reply_id: int, criteria: dict[str, float]) -> None:
    db.change(update(replies).filter_by(id=reply_id).values(criteria=criteria))


def get_replies(db: Database, comment_id: int) -> list[Reply]:
    query = select(*REPLY_COLUMNS).filter_by(comment_id=comment_id).order_by(replies.c.id)
    return [reply_from(row) for row in db.rows(query)]


def get_reply(db: Database, reply_id: int) -> Reply:
    if found := db.rows(select(*REPLY_COLUMNS).filter_by(id=reply_id)):
        return reply_from(found[0])
    raise Stale("That reply has been deleted.")


def answers_of(db: Database, person: str, reply_ids: Sequence[int]) -> dict[int, Answers]:
    """This person's own answers, for each of these replies that they have judged."""
    mine = and_(judgments.c.person == person, judgments.c.reply_id.in_(reply_ids))
    rows = db.rows(select(judgments.c.reply_id, *ANSWERS).where(mine))
    return {reply_id: Answered(*answers).answers for reply_id, *answers in rows}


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


_JUDGMENT_COLUMNS = [
    *ANSWERS,
    judgments.c.person,
    judgments.c.answered_at,
    comments.c.source_id,
    comments.c.text,
]
_JUDGED = select(*_JUDGMENT_COLUMNS, *REPLY_COLUMNS).select_from(
    judgments.join(replies).join(comments)
)


def _judgment(row: Sequence[Any]) -> Judgment:
    split = len(_JUDGMENT_COLUMNS)
    return Judgment(*row[:split], reply_from(row[split:]))  # type: ignore[call-arg]


def list_judgments(
    db: Database, people: Sequence[str] = (), latest: int | None = None
) -> list[Judgment]:
    """Oldest first or, with `latest`, that many of the newest."""
    query = _JUDGED.where(judgments.c.person.in_(people)) if people else _JUDGED
    order = judgments.c.answered_at.desc() if latest else judgments.c.answered_at
    return list(map(_judgment, db.rows(query.order_by(order).limit(latest))))


def every_judgment(db: Database) -> Iterator[Judgment]:
    """Oldest first, read a page at a time."""
    order = (judgments.c.answered_at, judgments.c.id)
    ids = db.values(select(judgments.c.id).order_by(*order))
    for start in range(0, len(ids), PAGE_ROWS):
        page = _JUDGED.where(judgments.c.id.in_(ids[start : start + PAGE_ROWS]))
        yield from map(_judgment, db.rows(page.order_by(*order)))


def judgment_rows(db: Database) -> Sequence[Any]:
    """Only the comment, reply, person and answers, oldest first: quick enough for a data frame."""
    query = select(comments.c.text, replies.c.text, judgments.c.person, *ANSWERS)
    joined = judgments.join(replies).join(comments)
    return db.rows(query.select_from(joined).order_by(judgments.c.answered_at))
