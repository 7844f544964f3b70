"""The rows of background jobs."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import insert, select, update

from counterspeech.errors import UserError
from counterspeech.store.database import Database, Record
from counterspeech.store.schema import jobs


def add_job(db: Database, kind: str, config: dict[str, Any], person: str) -> int:
    statement = insert(jobs).values(kind=kind, config=config, person=person, state="queued")
    with db.writing() as connection:
        return int(connection.execute(statement.returning(jobs.c.id)).scalar_one())


def list_jobs(db: Database, states: Collection[str] | None = None) -> list[Record]:
    query = select(jobs).order_by(jobs.c.id)
    return db.all(query if states is None else query.where(jobs.c.state.in_(states)))


def get_job(db: Database, job_id: int) -> Record:
    if found := db.first(select(jobs).where(jobs.c.id == job_id)):
        return found
    raise UserError(f"There is no job {job_id}.")


def update_job(db: Database, job_id: int, only_if: Collection[str], **values: Any) -> bool:
    """Change the job if it is in one of these states, and say whether it was."""
    statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(only_if))
    return bool(db.change(statement.values(**values)))
