"""Taking in a source's posts: all are kept, and only those that need a person are queued."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from counterspeech.errors import UserError
from counterspeech.moderation.followup import SAME_REPLY, follow_up, likeness
from counterspeech.moderation.triage import Triage
from counterspeech.sources.cells import is_removed
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.connections import source_name
from counterspeech.sources.series import arrivals
from counterspeech.sources.summary import Summary, counted
from counterspeech.sources.tables import read_table
from counterspeech.store import inbox, sources
from counterspeech.store.database import Database
from counterspeech.store.inbox import Verdict
from counterspeech.store.posts import (
    SCOPE_MARK,
    Arrival,
    Post,
    Stored,
    has_scoped_keys,
    store_posts,
)
from counterspeech.store.states import ReadingStage, Tier
from counterspeech.threads import Formula

READ_AT_ONCE = 64


@dataclass(frozen=True)
class Imported:
    stored: Stored
    summary: Summary

    def __str__(self) -> str:
        counts = f"{self.stored.updated:,} changed, and {self.stored.unchanged:,} were known"
        return "\n".join(
            [f"Added {counted(self.stored.added, 'post')}; {counts}.", *self.summary.lines()]
        )


class Inbox:
    def __init__(self, db: Database, triage: Triage, formula: Formula) -> None:
        self._db, self._triage, self._formula = db, triage, formula

    def import_file(self, name: str, path: Path, choices: Choices = AUTOMATIC) -> Imported:
        """The file counts as fresh: windows that have ended by now are closed. Nothing is read."""
        table = read_table(path, ["comment"], choices=choices)
        posts = arrivals(table)
        source = sources.add_source(self._db, source_name(name), sources.FILES)
        answers = [SCOPE_MARK in post.key for post in posts if post.parent_key]
        if answers and has_scoped_keys(self._db, source.id) is (not any(answers)):
            raise UserError(
                f"{table.name} {'has' if any(answers) else 'lacks'} a thread id, unlike earlier "
                f"files of '{source.name}', so its posts would be doubled. Use the same columns."
            )
        return Imported(
            store_posts(self._db, source.id, posts, known_until=time.time()), table.summary
        )

    def receive(self, token_name: str, posts: Sequence[Arrival]) -> tuple[Stored, int]:
        """Store and read another program's posts. Also returns how many were queued."""
        source = sources.add_source(self._db, token_name, sources.API)
        stored = store_posts(self._db, source.id, posts, known_until=time.time())
        return stored, self._read(
            inbox.unread_posts(self._db, len(posts), source.id, [post.key for post in posts])
        )

    def _likeness(self, post: Post, accounts: Collection[tuple[int, str]]) -> float:
        """In percent: how far the post is one of ours."""
        if post.ours or (post.source_id, post.author) in accounts:
            return 100
        return max(
            (likeness(post.text, sent) for sent in inbox.replies_sent_under(self._db, post)),
            default=0,
        )

    def _read(self, posts: Sequence[Post]) -> int:
        accounts = {(one.id, one.account) for one in sources.list_sources(self._db) if one.account}
        like_ours = {post.id: self._likeness(post, accounts) for post in posts}
        wanted = [
            p
            for p in posts
            if p.text
            and like_ours[p.id] < 100
            and p.given_hostile is not False
            and not (p.deleted and is_removed(p.text))
        ]
        read = self._triage.first_columns(
            [p.text for p in wanted], [bool(p.given_hostile) for p in wanted]
        )
        readings = {post.id: columns for post, columns in zip(wanted, read, strict=True)}
        verdicts = []
        for post in posts:
            columns = readings.get(post.id, {})
            # A doubtful post is queued under the threshold, until its second reading decides.
            doubtful = (
                columns.get("reading") is ReadingStage.DOUBTFUL and not self._triage.second.obstacle
            )
            needed = columns.get("tier", Tier.UNDER) != Tier.UNDER or doubtful
            # Someone may paste our words with a threat after them.
            ours = like_ours[post.id] >= SAME_REPLY and columns.get("tier") != Tier.THREAT
            severity = columns.get("severity", post.severity)
            verdicts.append(
                Verdict(
                    post, severity, ours, columns if needed and not (ours or post.deleted) else None
                )
            )
        return inbox.record_verdicts(self._db, verdicts) if verdicts else 0

    def step(self) -> int | None:
        """Read some posts or, once all are read, follow up. How many were queued; None if idle."""
        if posts := inbox.unread_posts(self._db, READ_AT_ONCE):
            return self._read(posts)
        return 0 if follow_up(self._db, self._formula) else None

    def catch_up(self, on_step: Callable[[], None] = lambda: None) -> int:
        queued = 0
        while (more := self.step()) is not None:
            queued += more
            on_step()
        return queued
