"""The threads that poll, read, follow up and post. None waits for another."""

import threading
import time
from collections.abc import Callable

from counterspeech.errors import reported
from counterspeech.moderation.inbox import Inbox
from counterspeech.moderation.polling import Poller
from counterspeech.moderation.posting import Sender
from counterspeech.store import posts
from counterspeech.store.database import Database
from counterspeech.store.inbox import DAY
from counterspeech.team.periods import team_periods

IDLE_SECONDS = 0.5
RETRY_SECONDS = 15
EXPIRE_EVERY_SECONDS = 3600


class Courier:
    def __init__(self, db: Database, inbox: Inbox, on_queued: Callable[[], None]) -> None:
        self.problems: dict[str, str] = {}
        """Why a thread's last step failed, by the thread's name."""
        self._db, self._inbox, self._on_queued = db, inbox, on_queued
        self._expired_at = 0.0
        self._stopping = threading.Event()
        steps = {
            "Polling": Poller(db).step,
            "Reading posts": self._read,
            "Posting": Sender(db).step,
        }
        self._threads = [
            threading.Thread(target=self._run, args=(name, step), name=name, daemon=True)
            for name, step in steps.items()
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=5)

    def _run(self, name: str, step: Callable[[], bool]) -> None:
        while not self._stopping.is_set():
            try:
                pause = 0 if step() else IDLE_SECONDS
                self.problems.pop(name, None)
            except Exception as error:
                self.problems[name], pause = reported(error), RETRY_SECONDS
            self._stopping.wait(pause)

    def _read(self) -> bool:
        queued = self._inbox.step()
        if queued:
            self._on_queued()
        if queued is None and time.time() - self._expired_at > EXPIRE_EVERY_SECONDS:
            self._expired_at = time.time()
            posts.expire(self._db, time.time() - team_periods(self._db).keep_days * DAY)
        return queued is not None
