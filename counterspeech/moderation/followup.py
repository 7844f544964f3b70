"""How the queue is being worked, and what happened after the replies were posted."""

import statistics
import time
from collections import Counter
from dataclasses import dataclass

from counterspeech.outcomes import Outcome
from counterspeech.store import decisions, queue
from counterspeech.store.database import Database
from counterspeech.store.decisions import Decision
from counterspeech.store.states import (
    CommentState,
)


@dataclass(frozen=True)
class Comparison:
    head: str
    level: str
    replies: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class Dashboard:
    counts: dict[CommentState, int]
    last_day: int
    last_week: int
    median_seconds: float | None
    origins: Counter[str]
    comparisons: list[Comparison]


def _comparisons(decided: list[Decision], outcome: Outcome) -> list[Comparison]:
    """Predicted against observed, over the replies whose outcome has been recorded."""
    known = [
        (one.reply.candidate.chances(outcome), one.observed[outcome])
        for one in decided
        if one.reply and one.observed[outcome]
    ]
    return [
        Comparison(
            outcome.column,
            level,
            replies=len(known),
            predicted=statistics.fmean(chances[level] for chances, _ in known),
            observed=statistics.fmean(seen == level for _, seen in known),
        )
        for level in outcome.levels
        if known
    ]


def dashboard(db: Database) -> Dashboard:
    decided = decisions.decided(db)
    days_ago = [(time.time() - one.decided_at) / 86400 for one in decided]
    seconds = [one.seconds for one in decided if one.seconds]
    return Dashboard(
        queue.counts(db),
        sum(days <= 1 for days in days_ago),
        sum(days <= 7 for days in days_ago),
        statistics.median(seconds) if seconds else None,
        Counter(one.reply.origin for one in decided if one.reply),
        [row for outcome in Outcome for row in _comparisons(decided, outcome)],
    )
