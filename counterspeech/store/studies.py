"""Studies and their frozen items, as the study lead sees them."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from sqlalchemy import Connection, case, delete, func, select, update
from sqlalchemy.dialects.sqlite import insert

from counterspeech.criteria import CRITERIA, Answered, Answers
from counterspeech.errors import Stale, UserError
from counterspeech.store.database import Database
from counterspeech.store.schema import adjudications, assignments, items, studies
from counterspeech.store.states import (
    ItemKind,
    StudyState,
)
from counterspeech.text import digest


@dataclass(frozen=True)
class Study:
    id: int
    name: str
    state: StudyState
    design: dict[str, Any]


@dataclass(frozen=True)
class NewItem:
    kind: ItemKind
    comment: str
    reply: str | None = None
    """None until it is drafted."""
    arm: str = ""
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Item:
    id: int
    study_id: int
    handle: str
    """A random name that says nothing of the arm."""
    kind: ItemKind
    arm: str
    comment: str
    digest: str
    reply: str | None
    civility_score: float | None
    reentry_score: float | None


@dataclass(frozen=True)
class Assignment(Answered):
    item_id: int
    person: str
    position: int
    note: str
    skip_reason: str
    seconds: float
    answered_at: float | None


ITEM_COLUMNS = [column.name for column in fields(Item)]
ASSIGNMENT_COLUMNS = [column.name for column in fields(Assignment)]


def require_state(connection: Connection, study_id: int, *allowed: StudyState) -> None:
    state = connection.scalar(select(studies.c.state).where(studies.c.id == study_id))
    if state not in allowed:
        raise Stale(f"The study is {state or 'deleted'}; this needs it {' or '.join(allowed)}.")


def add_study(db: Database, design: dict[str, Any], new_items: Iterable[NewItem]) -> int:
    with db.writing() as connection:
        if connection.scalar(select(studies.c.id).where(studies.c.name == design["name"])):
            raise UserError(f"There is already a study named '{design['name']}'.")
        study = insert(studies).values(name=design["name"], state=StudyState.DRAFT, design=design)
        study_id = connection.execute(study.returning(studies.c.id)).scalar_one()
        rows = [
            vars(item) | {"study_id": study_id, "digest": digest(item.comment)}
            for item in new_items
        ]
        connection.execute(insert(items), rows)
        return int(study_id)


def list_studies(db: Database) -> list[Study]:
    return db.all(Study, select(studies).order_by(studies.c.id.desc()))


def get_study(db: Database, study_id: int) -> Study:
    if found := db.first(Study, select(studies).where(studies.c.id == study_id)):
        return found
    raise UserError(f"There is no study {study_id}.")


def delete_study(db: Database, study_id: int) -> None:
    db.change(delete(studies).where(studies.c.id == study_id))
    db.forget_deleted()


def revise_draft(db: Database, study_id: int, design: dict[str, Any]) -> None:
    with db.writing() as connection:
        require_state(connection, study_id, StudyState.DRAFT)
        connection.execute(update(studies).filter_by(id=study_id).values(design=design))


def remove_items(db: Database, study_id: int, item_ids: Iterable[int]) -> None:
    with db.writing() as connection:
        require_state(connection, study_id, StudyState.DRAFT)
        for item_id in item_ids:
            connection.execute(delete(items).filter_by(study_id=study_id, id=item_id))


def count_comments(db: Database, study_id: int) -> int:
    """As it is now. The design's number does not follow deletions."""
    count = select(func.count(items.c.digest.distinct()))
    return int(db.values(count.filter_by(study_id=study_id, kind=ItemKind.PAIR))[0])


def item_rows(db: Database, study_id: int) -> Sequence[Any]:
    """The values of `ITEM_COLUMNS`. A data frame reads these faster than it reads records."""
    query = select(*(items.c[name] for name in ITEM_COLUMNS))
    return db.rows(query.filter_by(study_id=study_id).order_by(items.c.id))


def list_items(db: Database, study_id: int) -> list[Item]:
    return [Item(*row) for row in item_rows(db, study_id)]


def item_details(db: Database, study_id: int, kind: ItemKind) -> dict[int, dict[str, Any]]:
    """By item: a pair's provenance, or a check's right answers. They are slow to read."""
    query = select(items.c.id, items.c.details).filter_by(study_id=study_id, kind=kind)
    return dict(db.rows(query))


def fill_item(db: Database, item: Item, **values: Any) -> None:
    with db.writing() as connection:
        require_state(connection, item.study_id, StudyState.DRAFT)
        connection.execute(update(items).where(items.c.id == item.id).values(**values))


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
    old: StudyState,
    new: StudyState,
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
        require_state(connection, study_id, StudyState.OPEN)
        untouched = delete(assignments).where(assignments.c.answered_at.is_(None))
        for item_id in moved:
            connection.execute(untouched.filter_by(item_id=item_id, person=leaver))
        _append(connection, study_id, {heir: order})


def assignment_rows(db: Database, study_id: int) -> Sequence[Any]:
    """The values of `ASSIGNMENT_COLUMNS`."""
    query = select(*(assignments.c[name] for name in ASSIGNMENT_COLUMNS))
    return db.rows(query.filter_by(study_id=study_id).order_by(assignments.c.id))


def list_assignments(db: Database, study_id: int) -> list[Assignment]:
    return [Assignment(*row) for row in assignment_rows(db, study_id)]


def agreed_answers(db: Database, study_id: int) -> dict[int, Answers]:
    """By item, the adjudicated answers. One counts only while the annotators still differ."""

    def while_disputed(criterion: str) -> Any:
        given = select(func.count(assignments.c[criterion].distinct()))
        differ = given.where(assignments.c.item_id == adjudications.c.item_id).scalar_subquery() > 1
        return case((differ, adjudications.c[criterion]))

    query = select(adjudications.c.item_id, *map(while_disputed, CRITERIA))
    rows = db.rows(query.join(items).where(items.c.study_id == study_id))
    return {item_id: Answered(*answers).answers for item_id, *answers in rows}


def adjudicate(db: Database, study_id: int, item_id: int, person: str, answers: Answers) -> None:
    values = {**answers, "person": person}
    with db.writing() as connection:
        require_state(connection, study_id, StudyState.CLOSED)
        statement = insert(adjudications).values(item_id=item_id, **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["item_id"], set_=values))
