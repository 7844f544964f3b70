"""A study as one annotator sees it. No query here reads an arm, a score or another's answer."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import and_, case, func, insert, or_, select, update

from counterspeech.criteria import CRITERIA, Answered
from counterspeech.errors import Stale
from counterspeech.store.database import Database
from counterspeech.store.schema import answer_history, assignments, items, studies
from counterspeech.store.states import (
    ItemKind,
    StudyState,
)
from counterspeech.store.studies import require_state

_finished = or_(
    assignments.c.skip_reason != "", and_(*(assignments.c[c].is_not(None) for c in CRITERIA))
)


@dataclass(frozen=True)
class OpenStudy:
    id: int
    name: str
    total: int
    finished: int


@dataclass(frozen=True)
class AssignedItem(Answered):
    token: str
    note: str
    skip_reason: str
    finished: bool
    comment: str
    reply: str
    explanation: str | None
    """Only a practice item has one."""
    place: int
    total: int
    done: int


def open_studies(db: Database, person: str) -> list[OpenStudy]:
    return db.all(
        OpenStudy,
        select(
            studies.c.id,
            studies.c.name,
            func.count().label("total"),
            func.count().filter(_finished).label("finished"),
        )
        .join(assignments)
        .where(assignments.c.person == person, studies.c.state == StudyState.OPEN)
        .group_by(studies.c.id),
    )


def assigned_item(
    db: Database, person: str, study_id: int, token: str | None = None, step: int = 0
) -> AssignedItem | None:
    """The item `step` places from the one with this token; without one, the first unfinished."""
    mine = and_(assignments.c.study_id == study_id, assignments.c.person == person)
    position = assignments.c.position
    explanation = case(
        (items.c.kind == ItemKind.PRACTICE, items.c.details["explanation"].as_string())
    )
    query = (
        select(
            *(
                assignments.c[name]
                for name in ("token", "position", *CRITERIA, "note", "skip_reason")
            ),
            _finished.label("finished"),
            items.c.comment,
            items.c.reply,
            explanation.label("explanation"),
        )
        .join(items)
        .where(mine)
        .order_by(position.desc() if step < 0 else position)
        .limit(1)
    )
    with db.reading() as connection:
        require_state(connection, study_id, StudyState.OPEN)
        if token is not None:
            here = select(position).where(mine, assignments.c.token == token).scalar_subquery()
            query = query.where(
                {-1: position < here, 0: position == here, 1: position > here}[step]
            )
        elif step == 0:
            query = query.where(~_finished)
        found = connection.execute(query).mappings().first()
        if found is None:
            return None
        item = dict(found)
        place = func.count().filter(position <= item.pop("position"))
        tally = select(place, func.count(), func.count().filter(_finished)).where(mine)
        item["place"], item["total"], item["done"] = connection.execute(tally).one()
        return AssignedItem(**item)


def save_answers(db: Database, person: str, token: str, seconds: float, **values: Any) -> None:
    """Set answers, the note or a skip. Saving the same again only adds its time."""
    mine = and_(assignments.c.token == token, assignments.c.person == person)
    with db.writing() as connection:
        before = connection.execute(select(assignments).where(mine)).first()
        if before is None:
            raise Stale("This item is no longer yours.")
        require_state(connection, before.study_id, StudyState.OPEN)
        changed = {name: value for name, value in values.items() if getattr(before, name) != value}
        timing = {"seconds": before.seconds + seconds}
        if changed:
            timing["answered_at"] = time.time()
        connection.execute(update(assignments).where(mine).values(changed | timing))
        for criterion in changed.keys() & CRITERIA.keys():
            change = {"criterion": criterion, "answer": changed[criterion]}
            connection.execute(insert(answer_history).values(assignment_id=before.id, **change))
