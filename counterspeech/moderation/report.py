"""How much hate there is, how the queue is worked, and how the predictions have held up."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

from counterspeech.errors import UserError
from counterspeech.store import queue, report
from counterspeech.store.database import Database
from counterspeech.store.inbox import DAY
from counterspeech.store.report import Decided, Span
from counterspeech.store.states import CommentState, ReplySource

EPOCH = date(1970, 1, 1)
USUAL_DAYS = 90
GROUPINGS = ("kind", "target", "language", "source")
WAITS = {
    "Under 10 minutes": 600,
    "10 to 60 minutes": 3600,
    "1 to 6 hours": 6 * 3600,
    "6 to 24 hours": DAY,
    "1 to 7 days": 7 * DAY,
}
LONGER = "A week or more"


@dataclass(frozen=True)
class Comparison:
    """Over the replies whose outcome is known."""

    head: str
    level: str
    replies: int
    predicted: float
    observed: float
    low: float
    high: float


@dataclass(frozen=True)
class Report:
    first: date
    last: date
    period: str
    """day, week or month: the step of `rates`."""
    posts: int
    flagged: int
    rates: dict[str, pd.DataFrame]
    """For each of `GROUPINGS`, flagged posts per 1,000: a row for each period, a column for each
    value.
    """
    to_decide: int
    decided: list[Decided]
    median_seconds: float | None
    comparisons: list[Comparison]

    def count(self, **wanted: object) -> int:
        """Of the decisions whose fields have these values."""
        return sum(row.comments for row in self.decided if wanted.items() <= vars(row).items())

    def share_of_replies(self, edited: bool) -> float | None:
        replies = self.count(action=CommentState.REPLIED)
        return self.count(origin=ReplySource.DRAFT, edited=edited) / replies if replies else None


def date_range(first: str, last: str) -> tuple[date, date]:
    """From what a person typed. Blanks give the last 90 days."""
    try:
        end = date.fromisoformat(last) if last else EPOCH + timedelta(days=time.time() // DAY)
        start = date.fromisoformat(first) if first else end - timedelta(days=USUAL_DAYS - 1)
    except (ValueError, OverflowError):
        raise UserError("Write each date as year-month-day.") from None
    if start > end:
        raise UserError("The first day is after the last.")
    return start, end


def _rates(flagged: pd.DataFrame, volumes: pd.DataFrame, period: str) -> dict[str, pd.DataFrame]:
    """A source is set against its own posts, and any other grouping against all."""
    if volumes.empty:
        return {}
    for frame in (flagged, volumes):
        days = pd.to_datetime(frame["day"].astype(int), unit="D")
        frame["period"] = days.dt.to_period(period[0].upper()).dt.start_time
    by_source = volumes.pivot_table("posts", "period", "source", aggfunc="sum")
    rates = {}
    for name in GROUPINGS:
        counts = flagged.groupby(["period", name])["comments"].sum().unstack()
        counts = counts.reindex(by_source.index).astype(float).fillna(0)
        if name == "source":
            rates[name] = 1000 * counts.reindex(columns=by_source.columns, fill_value=0) / by_source
        else:
            rates[name] = 1000 * counts.div(by_source.sum(axis=1), axis=0)
    return rates


def _comparisons(db: Database, span: Span) -> list[Comparison]:
    from scipy.stats import binomtest

    rows = []
    for outcome, levels in report.outcome_sums(db, span).items():
        replies = sum(count for count, _ in levels.values())
        for level, (count, chances) in levels.items() if replies else ():
            low, high = binomtest(count, replies).proportion_ci(method="wilson")
            rows.append(
                Comparison(
                    outcome.column, level, replies, chances / replies, count / replies, low, high
                )
            )
    return rows


def make_report(db: Database, first: date, last: date) -> Report:
    span = Span((first - EPOCH).days, (last - EPOCH).days)
    with ThreadPoolExecutor() as pool:  # SQLite sums each on a core of its own.
        comparisons = pool.submit(_comparisons, db, span)
        decided = pool.submit(report.decided, db, span, list(WAITS.values()))
        median_seconds = pool.submit(report.median_seconds, db, span)
        by_day = report.flagged(db, span)
    flagged = pd.DataFrame(map(vars, by_day), columns=["day", *GROUPINGS, "comments"])
    volumes = pd.DataFrame(map(vars, report.volumes(db, span)), columns=["day", "source", "posts"])
    days = 0 if volumes.empty else volumes["day"].max() - volumes["day"].min()
    period = "day" if days <= 45 else "week" if days <= 370 else "month"
    waiting = (queue.View(CommentState.WAITING), queue.View(CommentState.LATER))
    return Report(
        first,
        last,
        period,
        posts=int(volumes["posts"].sum()),
        flagged=int(flagged["comments"].sum()),
        rates=_rates(flagged, volumes, period),
        to_decide=sum(queue.size(db, view) for view in waiting),
        decided=decided.result(),
        median_seconds=median_seconds.result(),
        comparisons=comparisons.result(),
    )
