"""A study as one annotator sees it. No query here reads an arm, a score or another's answer."""

import time
from typing import Any

from sqlalchemy import and_, case, func, insert, or_, select, update

from counterspeech.criteria import CRITERIA
from counterspeech.errors import UserError
from counterspeech.store.database import Database, Record, records
from counterspeech.store.schema import answer_history, assignments, items, studies
from counterspeech.store.studies import require_state

_finished = or_(
    assignments.c.skip_reason != "", and_(*(assignments.c[c].is_not(None) for c in CRITERIA))
)


def open_studies(db: Database, person: str) -> list[Record]:
    return db.all(
        select(
            studies.c.id,
            studies.c.name,
            func.count().label("total"),
            func.count().filter(_finished).label("finished"),
        )
        .join(assignments)
        .where(assignments.c.person == person, studies.c.state == "open")
        .group_by(studies.c.id)
    )


def assigned_item(
    db: Database, person: str, study_id: int, token: str | None = None, step: int = 0
) -> Record | None:
    """The item `step` places from the one with this token; without one, the first unfinished."""
    mine = and_(assignments.c.study_id == study_id, assignments.c.person == person)
    position = assignments.c.position
    explanation = case((items.c.kind == "practice", items.c.details["explanation"].as_string()))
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
        require_state(connection, study_id, "open")
        if token is not None:
            here = select(position).where(mine, assignments.c.token == token).scalar_subquery()
            query = query.where(
                {-1: position < here, 0: position == here, 1: position > here}[step]
            )
        elif step == 0:
            query = query.where(~_finished)
        for item in records(connection, query):
            place = func.count().filter(position <= item.pop("position")).label("place")
            tally = select(
                place, func.count().label("total"), func.count().filter(_finished).label("done")
            )
            return item | records(connection, tally.where(mine))[0]
    return None


def save_answers(db: Database, person: str, token: str, seconds: float, **values: Any) -> None:
    """Set answers, the note or a skip. Saving the same again only adds its time."""
    mine = and_(assignments.c.token == token, assignments.c.person == person)
    with db.writing() as connection:
        found = records(connection, select(assignments).where(mine))
        if not found:
            raise UserError("This item is no longer yours. Reload the page.")
        before = found[0]
        require_state(connection, before["study_id"], "open")
        changed = {name: value for name, value in values.items() if before[name] != value}
        timing = {"seconds": before["seconds"] + seconds} | (
            {"answered_at": time.time()} if changed else {}
        )
        connection.execute(update(assignments).where(mine).values(changed | timing))
        for criterion in changed.keys() & CRITERIA.keys():
            change = {"criterion": criterion, "answer": changed[criterion]}
            connection.execute(insert(answer_history).values(assignment_id=before["id"], **change))
