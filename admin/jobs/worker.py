"""The process that runs one job: `python -m admin.jobs.worker JOB_ID`."""

import json
import os
import sys
import time
import traceback

import psutil

from admin.jobs import tasks
from admin.jobs.supervisor import job_folder
from admin.progress import PrintedProgress
from counterspeech.errors import UserError, explained
from counterspeech.services import Services
from counterspeech.settings import load_settings
from counterspeech.store import jobs
from counterspeech.store.states import JobState

NICENESS = 10
"""People waiting for drafts come first."""


class JobProgress(PrintedProgress):
    def __init__(self, services: Services, job_id: int) -> None:
        super().__init__(every_seconds=3)
        self._db, self._job_id = services.db, job_id
        self._metrics = job_folder(services, job_id) / "metrics.jsonl"
        self._saved = 0.0

    def __call__(self, stage: str, done: int, total: int, **metrics: float) -> None:
        super().__call__(stage, done, total, **metrics)
        if metrics:
            with self._metrics.open("a") as file:
                print(json.dumps({"step": done, **metrics}), file=file)
        if done == total or time.monotonic() - self._saved > 1:
            self._saved = time.monotonic()
            place = {"stage": stage, "done": done, "total": total}
            left = self.seconds_left(stage, done, total)
            jobs.update_job(self._db, self._job_id, [JobState.RUNNING], seconds_left=left, **place)


def main(job_id: int) -> None:
    sys.stdin.read()
    services = Services.open(load_settings())
    job = jobs.get_job(services.db, job_id)
    # On Windows, a venv's python.exe is a launcher, and the interpreter is its child.
    if job.state != JobState.RUNNING or job.pid not in (os.getpid(), os.getppid()):
        return
    own = {"pid": os.getpid(), "process_started": psutil.Process().create_time()}
    if not jobs.update_job(services.db, job_id, [JobState.RUNNING], **own):
        return
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    state, message = JobState.DONE, ""
    try:
        config = tasks.KINDS[job.kind].config.checked(job.config)
        tasks.run(
            config, services, job_folder(services, job_id) / "work", JobProgress(services, job_id)
        )
    except Exception as error:
        state, message = JobState.FAILED, explained(error)
        print(message if isinstance(error, UserError) else traceback.format_exc(), file=sys.stderr)
    jobs.update_job(
        services.db, job_id, [JobState.RUNNING], state=state, message=message, seconds_left=None
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
