"""Asking each platform for its new posts, in turn."""

import time

from counterspeech.errors import reported
from counterspeech.sources.connections import Connections
from counterspeech.store import followups, sources
from counterspeech.store.database import Database
from counterspeech.store.posts import store_posts
from counterspeech.store.sources import Source

LONGEST_BACKOFF_SECONDS = 900
CHECKS_PER_POLL = 5
POLLS_BETWEEN_CHECKS = 10


def backoff(seconds: float, failures: int, error: Exception) -> float:
    """Twice as long after each failure, and never less than the platform asked for."""
    doubled = min(seconds * 2 ** min(failures, 20), max(seconds, LONGEST_BACKOFF_SECONDS))
    return float(max(doubled, getattr(error, "retry_after", 0)))


class Poller:
    def __init__(self, db: Database) -> None:
        self._db, self._connections = db, Connections(db)

    def poll(self, source: Source) -> None:
        """A cursor is stored with the posts that lead up to it, so a kill loses none."""
        db, started, every = self._db, time.time(), source.settings["poll_seconds"]
        warning = ""
        try:
            with self._connections.to(source) as platform:
                for page in platform.poll(source.cursor):
                    store_posts(db, source.id, page.posts, cursor=page.cursor)
                    warning = warning or page.warning
                if not platform.reports_changes:
                    before = started - every * POLLS_BETWEEN_CHECKS
                    for key in followups.keys_to_check(db, source.id, before, CHECKS_PER_POLL):
                        store_posts(db, source.id, [platform.fetch(key)])
        except Exception as error:
            again = time.time() + backoff(every, source.failures, error)
            state = {
                "failures": source.failures + 1,
                "error": reported(error),
                "next_poll_at": again,
            }
        else:
            # A warning tells of posts that were missed, so it stays until an admin tests the
            # source.
            kept = warning or ("" if source.failures else source.error)
            state = {
                "failures": 0,
                "error": kept,
                "known_until": started,
                "next_poll_at": started + every,
            }
        sources.update_source(db, source.id, **state)

    def step(self) -> bool:
        """Poll the source that has been due for longest. False if none is."""
        polled = [
            one for one in sources.list_sources(self._db) if one.is_platform and not one.paused
        ]
        source = min(polled, key=lambda one: one.next_poll_at, default=None)
        if source is None or source.next_poll_at > time.time():
            return False
        self.poll(source)
        return True
