"""How the queue is being worked, and what happened after the replies were posted."""

import statistics
import time
from collections import Counter
from dataclasses import dataclass

from counterspeech.outcomes import LEVELS
from counterspeech.store import queue
from counterspeech.store.database import Database, Record


@dataclass(frozen=True)
class Comparison:
    head: str
    level: str
    replies: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class Dashboard:
    counts: dict[str, int]
    last_day: int
    last_week: int
    median_seconds: float | None
    origins: Counter[str]
    comparisons: list[Comparison]


def origin(decision: Record) -> str:
    """Where a used reply came from: draft, edited draft, template, edited template or own."""
    edited = decision["edit_of"] is not None and decision["source"] != "own"
    return f"edited {decision['source']}" if edited else str(decision["source"])


def dashboard(db: Database) -> Dashboard:
    decided = queue.decided(db)
    sent = [row for row in decided if row["reply"] is not None]
    ages = [(time.time() - row["decided_at"]) / 86400 for row in decided]
    seconds = [row["seconds"] for row in decided if row["seconds"]]
    comparisons = []
    for head, levels in LEVELS.items():
        known = [row for row in sent if row[f"observed_{head}"]]
        for level in levels if known else ():
            predicted = statistics.fmean(row[head][level] for row in known)
            observed = statistics.fmean(row[f"observed_{head}"] == level for row in known)
            comparisons.append(Comparison(head, level, len(known), predicted, observed))
    return Dashboard(
        queue.counts(db),
        sum(age <= 1 for age in ages),
        sum(age <= 7 for age in ages),
        statistics.median(seconds) if seconds else None,
        Counter(map(origin, sent)),
        comparisons,
    )
