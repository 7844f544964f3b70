"""How long work reports where it is."""

import sys
import time
from typing import Protocol

from counterspeech.sources.summary import Summary


class Progress(Protocol):
    def __call__(self, stage: str, done: int, total: int, **metrics: float) -> None: ...


class PrintedProgress:
    """A line on standard error now and then, with the time left in the stage."""

    def __init__(self, every_seconds: float = 10.0) -> None:
        self._every_seconds = every_seconds
        self._stage = ""
        self._started = self._printed = 0.0
        self._first_done = 0

    def seconds_left(self, stage: str, done: int, total: int) -> float | None:
        if stage != self._stage:
            self._stage, self._started, self._first_done = stage, time.monotonic(), done
        if done <= self._first_done:
            return None
        return (time.monotonic() - self._started) / (done - self._first_done) * (total - done)

    def __call__(self, stage: str, done: int, total: int, **metrics: float) -> None:
        left = self.seconds_left(stage, done, total)
        if done < total and time.monotonic() - self._printed < self._every_seconds:
            return
        self._printed = time.monotonic()
        parts = [f"{stage} {done:,}/{total:,}"]
        parts += [f"{name} {value:.3f}" for name, value in metrics.items()]
        parts += [f"{left / 60:.1f} min left"] if left else []
        print("  ".join(parts), file=sys.stderr, flush=True)


def report_reading(summary: Summary) -> None:
    """Say how a table was read: on a command's standard error, or in a job's log."""
    print(summary, file=sys.stderr)
