"""Studies and their frozen items, as the study lead sees them."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, select, update
from sqlalchemy.dialects.sqlite import insert

from counterspeech.criteria import CRITERIA, Answers
from counterspeech.errors import UserError
from counterspeech.store.database import Database, Record
from counterspeech.store.schema import adjudications, assignments, items, studies

ANSWER_COLUMNS = (
    "item_id",
    "person",
    "position",
    *CRITERIA,
    "note",
    "skip_reason",
    "seconds",
    "answered_at",
)
ITEM_DEFAULTS: Record = {
    "arm": "",
    "reply": None,
    "civility_score": None,
    "reentry_score": None,
    "details": {},
}


def require_state(connection: Connection, study_id: int, *allowed: str) -> None:
    state = connection.scalar(select(studies.c.state).where(studies.c.id == study_id))
    if state not in allowed:
        raise UserError(f"The study is {state or 'deleted'}; this needs it {' or '.join(allowed)}.")


def add_study(db: Database, design: dict[str, Any], new_items: Iterable[Record]) -> int:
    with db.writing() as connection:
        if connection.scalar(select(studies.c.id).where(studies.c.name == design["name"])):
            raise UserError(f"There is already a study named '{design['name']}'.")
        study = insert(studies).values(name=design["name"], state="draft", design=design)
        study_id = connection.execute(study.returning(studies.c.id)).scalar_one()
        rows = [ITEM_DEFAULTS | item | {"study_id": study_id} for item in new_items]
        connection.execute(insert(items), rows)
        return int(study_id)


def list_studies(db: Database) -> list[Record]:
    return db.all(select(studies).order_by(studies.c.id.desc()))


def get_study(db: Database, study_id: int) -> Record:
    if found := db.first(select(studies).where(studies.c.id == study_id)):
        return found
    raise UserError(f"There is no study {study_id}.")


def delete_draft(db: Database, study_id: int) -> None:
    with db.writing() as connection:
        require_state(connection, study_id, "draft")
        connection.execute(delete(studies).where(studies.c.id == study_id))


def list_items(db: Database, study_id: int, details: bool = True) -> list[Record]:
    """Each item, with the agreed answers where it has been adjudicated."""
    columns = [column for column in items.c if details or column.name != "details"]
    agreed = [adjudications.c[criterion].label(f"agreed_{criterion}") for criterion in CRITERIA]
    query = select(*columns, *agreed).select_from(items.outerjoin(adjudications))
    return db.all(query.where(items.c.study_id == study_id).order_by(items.c.id))


def list_checks(db: Database, study_id: int) -> list[Record]:
    return db.all(select(items.c.id, items.c.details).filter_by(study_id=study_id, kind="check"))


def fill_item(db: Database, item: Record, **values: Any) -> None:
    with db.writing() as connection:
        require_state(connection, item["study_id"], "draft")
        connection.execute(update(items).where(items.c.id == item["id"]).values(**values))


def _append(connection: Connection, study_id: int, orders: Mapping[str, Sequence[int]]) -> None:
    for person, item_ids in orders.items():
        last = select(func.coalesce(func.max(assignments.c.position), 0))
        mine = {"study_id": study_id, "person": person}
        start = connection.execute(last.select_from(assignments).filter_by(**mine)).scalar_one() + 1
        rows = [
            mine | {"item_id": item_id, "position": position, "token": secrets.token_hex(12)}
            for position, item_id in enumerate(item_ids, start)
        ]
        if rows:
            connection.execute(insert(assignments), rows)


def move(
    db: Database,
    study_id: int,
    old: str,
    new: str,
    orders: Mapping[str, Sequence[int]] | None = None,
) -> None:
    """Change the study's state and, in the same commit, give each person their items in order."""
    with db.writing() as connection:
        require_state(connection, study_id, old)
        connection.execute(update(studies).where(studies.c.id == study_id).values(state=new))
        _append(connection, study_id, orders or {})


def hand_over(
    db: Database, study_id: int, leaver: str, heir: str, moved: Sequence[int], order: Sequence[int]
) -> None:
    with db.writing() as connection:
        require_state(connection, study_id, "open")
        untouched = delete(assignments).where(assignments.c.answered_at.is_(None))
        for item_id in moved:
            connection.execute(untouched.filter_by(item_id=item_id, person=leaver))
        _append(connection, study_id, {heir: order})


def list_assignments(db: Database, study_id: int) -> list[Record]:
    query = select(*(assignments.c[name] for name in ANSWER_COLUMNS))
    return db.all(query.where(assignments.c.study_id == study_id).order_by(assignments.c.id))


def adjudicate(db: Database, study_id: int, item_id: int, person: str, answers: Answers) -> None:
    values = {**answers, "person": person}
    with db.writing() as connection:
        require_state(connection, study_id, "closed")
        statement = insert(adjudications).values(item_id=item_id, **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["item_id"], set_=values))
