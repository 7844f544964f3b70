"""Jobs: each a row in the database and a process of its own, which outlives the app."""

import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from admin.jobs import tasks
from admin.task import Task
from counterspeech.errors import UserError
from counterspeech.services import Services
from counterspeech.store import jobs
from counterspeech.store.jobs import ACTIVE, RESUMABLE, Job
from counterspeech.store.states import JobState

LOG_TAIL_BYTES = 6000

log = logging.getLogger(__name__)


def job_folder(services: Services, job_id: int) -> Path:
    return services.settings.home / "jobs" / str(job_id)


def submit(services: Services, config: Task, person: str) -> int:
    tasks.check(config, services)
    values = config.model_dump(mode="json", exclude_unset=True)
    for other in jobs.list_jobs(services.db, ACTIVE):
        if (other.kind, other.config["name"]) == (config.kind, values["name"]):
            raise UserError(f"Job {other.id} is already making '{values['name']}'.")
    return jobs.add_job(services.db, config.kind, values, person)


def _process(job: Job) -> psutil.Process | None:
    """The job's live process. Its start time tells it from a later one with the same pid."""
    if job.pid is None or job.process_started is None:
        return None
    with suppress(psutil.Error):
        process = psutil.Process(job.pid)
        same = abs(process.create_time() - job.process_started) < 2
        if same and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def current_jobs(services: Services) -> list[Job]:
    """All jobs, after marking as interrupted any whose process has died."""
    for job in jobs.list_jobs(services.db, [JobState.RUNNING]):
        if _process(job) is None:
            message = (
                "Its process ended before it finished. Resume continues from the last checkpoint."
            )
            jobs.update_job(
                services.db, job.id, [JobState.RUNNING], state=JobState.INTERRUPTED, message=message
            )
    return jobs.list_jobs(services.db)


def cancel(services: Services, job_id: int) -> None:
    if not jobs.update_job(services.db, job_id, ACTIVE, state=JobState.CANCELLED, message=""):
        raise UserError(f"Job {job_id} is neither queued nor running.")
    if process := _process(jobs.get_job(services.db, job_id)):
        with suppress(psutil.NoSuchProcess):
            process.kill()  # Checkpoints are replaced whole, so a kill at any moment is safe.


def resume(services: Services, job_id: int) -> None:
    if not jobs.update_job(services.db, job_id, RESUMABLE, state=JobState.QUEUED, message=""):
        raise UserError(f"Job {job_id} has not failed, been cancelled or been interrupted.")


def log_tail(services: Services, job_id: int) -> str:
    with suppress(FileNotFoundError), (job_folder(services, job_id) / "log.txt").open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
        return file.read().decode(errors="replace")
    return ""


def curves(services: Services, job_id: int) -> list[dict[str, float]]:
    """Each step's metrics. A step that was repeated after a resume counts once."""
    path = job_folder(services, job_id) / "metrics.jsonl"
    points = {}
    for line in path.read_text().splitlines() if path.is_file() else ():
        with suppress(ValueError):  # A line that is being written, or that a kill cut short.
            point = json.loads(line)
            points[point["step"]] = point
    return [points[step] for step in sorted(points)]


class Supervisor:
    """Starts queued jobs: one training job at a time and, beside it, one study's drafting."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._children: list[subprocess.Popen[bytes]] = []
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="jobs", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(1):
            try:
                self.step()
            except (UserError, OSError) as error:
                log.warning("Jobs could not be started: %s", error)

    def step(self) -> None:
        self._children = [child for child in self._children if child.poll() is None]
        active = [job for job in current_jobs(self._services) if job.state in ACTIVE]
        for is_study in (True, False):
            lane = [job for job in active if (job.kind == "study") == is_study]
            if lane and all(job.state == JobState.QUEUED for job in lane):
                self._launch(lane[0].id)

    def _launch(self, job_id: int) -> None:
        folder, settings = job_folder(self._services, job_id), self._services.settings
        folder.mkdir(parents=True, exist_ok=True)
        waiting, release = os.pipe()
        with (folder / "log.txt").open("ab") as output, os.fdopen(waiting, "rb") as held:
            child = subprocess.Popen(
                # -P keeps a folder named `admin` in the current directory from being imported.
                [sys.executable, "-P", "-m", "admin.jobs.worker", str(job_id)],
                env=os.environ | settings.as_environment(),
                stdin=held,
                stdout=output,
                stderr=subprocess.STDOUT,
                # So that Ctrl+C stops the app alone. The second is Windows's way.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        self._children.append(child)
        started = {"pid": child.pid, "process_started": psutil.Process(child.pid).create_time()}
        # The worker waits for its input to close, so it sees the row only after this.
        try:
            jobs.update_job(
                self._services.db,
                job_id,
                [JobState.QUEUED],
                state=JobState.RUNNING,
                stage="Starting",
                **started,
            )
        finally:
            os.close(release)
