"""What a platform must be able to do, and the ways in which it can fail."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from counterspeech.errors import UserError
from counterspeech.store.posts import Arrival

FIRST_POLL_POSTS = 100
OVERLAP_POSTS = 10
OVERLAP_SECONDS = 3600


class Unavailable(UserError):
    """It may work later. If this was a write, it may also have worked now."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Unavailable):
    """It may work later, and it has certainly done nothing now."""


class Rejected(UserError):
    """The platform said no, and did nothing. Asking again will not help."""


@dataclass(frozen=True)
class Page:
    posts: list[Arrival]
    cursor: dict[str, Any] | None = None
    """Given only once every post before it has been."""
    warning: str = ""


class Platform(Protocol):
    label: ClassVar[str]
    settings: ClassVar[Mapping[str, str]]
    """What an admin must give, each with its label."""
    secrets: ClassVar[Mapping[str, str]]
    reports_changes: ClassVar[bool]
    """Whether polling tells of edits and deletions. If not, flagged posts are fetched again."""

    def __init__(self, given: Mapping[str, str]) -> None: ...

    def account(self) -> str:
        """Check that all is set up, and return the author that we post as."""

    def poll(self, cursor: Mapping[str, Any]) -> Iterator[Page]:
        """All posts since the cursor or, with an empty one, the latest."""

    def fetch(self, key: str) -> Arrival:
        """The post as it is now, which may be deleted."""

    def own_replies(self, key: str, since: float) -> list[Arrival]:
        """Our recent replies to a post, by which a lost answer is recognised."""

    def reply(self, key: str, text: str, transaction_id: str) -> Arrival | None:
        """Post plain text, with one request and no retry. None if it is held for approval."""


def newer_than(
    last: int | None, newest_first: Iterable[tuple[int, Arrival]]
) -> tuple[list[Arrival], int, bool]:
    """Read a numbered listing back to `last`.

    Returns the posts oldest first, the highest number, and whether `last` was reached.
    """
    found, highest, known = [], last or 0, 0
    for number, post in newest_first:
        highest = max(highest, number)
        if last is not None and number <= last:
            # A post can become visible after one with a higher number, so we read on a little.
            known += 1
            if known > OVERLAP_POSTS or (post.written_at or 0) < time.time() - OVERLAP_SECONDS:
                break
        found.append(post)
        if last is None and len(found) == FIRST_POLL_POSTS:
            break
    return found[::-1], highest, bool(known) or not last
