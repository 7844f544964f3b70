"""The rows of background jobs."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import insert, select, update

from counterspeech.errors import UserError
from counterspeech.store.database import Database
from counterspeech.store.schema import jobs
from counterspeech.store.states import (
    JobState,
)

ACTIVE = (JobState.QUEUED, JobState.RUNNING)
RESUMABLE = (JobState.FAILED, JobState.CANCELLED, JobState.INTERRUPTED)


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    config: dict[str, Any]
    state: JobState
    message: str
    stage: str
    done: int
    total: int
    seconds_left: float | None
    pid: int | None
    process_started: float | None


def add_job(db: Database, kind: str, config: dict[str, Any], person: str) -> int:
    statement = insert(jobs).values(kind=kind, config=config, person=person, state=JobState.QUEUED)
    with db.writing() as connection:
        return int(connection.execute(statement.returning(jobs.c.id)).scalar_one())


def list_jobs(db: Database, states: Collection[JobState] | None = None) -> list[Job]:
    query = select(jobs).order_by(jobs.c.id)
    return db.all(Job, query if states is None else query.where(jobs.c.state.in_(states)))


def get_job(db: Database, job_id: int) -> Job:
    if found := db.first(Job, select(jobs).where(jobs.c.id == job_id)):
        return found
    raise UserError(f"There is no job {job_id}.")


def update_job(db: Database, job_id: int, only_if: Collection[JobState], **values: Any) -> bool:
    """Change the job if it is in one of these states, and say whether it was."""
    statement = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(only_if))
    return bool(db.change(statement.values(**values)))
