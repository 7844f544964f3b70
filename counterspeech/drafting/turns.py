"""Sharing one generator: requests take turns, and background work gives way to a person's."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from counterspeech.errors import Cancelled


class Turns:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._people_waiting: set[int] = set()

    @contextmanager
    def take(self, background: bool) -> Iterator[None]:
        if not background:
            self._people_waiting.add(threading.get_ident())
        try:
            with self._lock:
                yield
        finally:
            self._people_waiting.discard(threading.get_ident())

    def give_way(self) -> None:
        """Background work calls this between steps, and is cancelled if a person is waiting."""
        if self._people_waiting:
            raise Cancelled
