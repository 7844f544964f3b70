"""How many authors an experiment needs, and how long the community takes to supply them."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from counterspeech.moderation.experiments.analysis import ALPHA, LEAST_UNITS
from counterspeech.moderation.experiments.design import MEASURES, Design, measures_of
from counterspeech.store.database import Database
from counterspeech.store.experiments import past_comments
from counterspeech.store.inbox import DAY

HISTORY_DAYS = 90
AUTHORS_TO_ESTIMATE = 30
ASSUMED_INCIVILITY_VARIANCE = 1.0


@dataclass(frozen=True)
class Spread:
    mean: float | None
    """None where the community has too little history, and the variance is an assumption."""
    variance: float
    """Of an arm's mean, times its number of authors."""


@dataclass(frozen=True)
class Plan:
    authors: int
    baseline: float | None
    past_authors: int
    authors_per_day: float
    days: float | None
    """Until the last author's window has ended. None if no eligible comment has come yet."""


def spread_of(units: Sequence[object], values: Sequence[float], binary: bool) -> Spread:
    """The same sum over authors as the analysis makes, so repeat authors are allowed for."""
    frame = pd.DataFrame({"unit": units, "value": values}, dtype=object).astype({"value": float})
    authors = frame["unit"].nunique()
    if authors < AUTHORS_TO_ESTIMATE or frame["value"].nunique() < 2:
        return Spread(None, 0.25 if binary else ASSUMED_INCIVILITY_VARIANCE)
    mean = frame["value"].mean()
    by_author = (frame["value"] - mean).groupby(frame["unit"]).sum()
    return Spread(float(mean), float(by_author.var() / (len(frame) / authors) ** 2))


def authors_needed(design: Design, spread: Spread) -> int:
    from statsmodels.stats.power import TTestIndPower

    treated = spread.variance
    if MEASURES[design.primary].binary and spread.mean is not None:
        # A share's variance moves with the share.
        moved = min(max(spread.mean + design.effect, 0.01), 0.99)
        treated *= moved * (1 - moved) / (spread.mean * (1 - spread.mean))
    control, *others = (arm.share for arm in design.arms)
    smallest = min(others)
    pooled = (spread.variance / control + treated / smallest) / (1 / control + 1 / smallest)
    effect_size, alpha, ratio = (
        abs(design.effect) / math.sqrt(pooled),
        ALPHA / len(others),
        smallest / control,
    )
    in_control, test = LEAST_UNITS / min(ratio, 1), TTestIndPower()
    if test.power(effect_size, in_control, alpha, ratio) < design.power:
        in_control = test.solve_power(effect_size, None, alpha, design.power, ratio)
    return math.ceil(in_control / control) * (control + sum(others))


def plan_for(db: Database, design: Design) -> Plan:
    now = time.time()
    past = [
        row
        for row in past_comments(db, now - HISTORY_DAYS * DAY)
        if design.admits(row.source, row.kind, row.language, row.severity)
    ]
    known = [row for row in past if row.final]
    values = [measures_of(row)[design.primary] or 0.0 for row in known]
    spread = spread_of([row.unit for row in known], values, MEASURES[design.primary].binary)
    authors, seen = authors_needed(design, spread), len({row.unit for row in past})
    days_seen = max((now - min((row.written_at for row in past), default=now)) / DAY, 1)
    days = authors / (seen / days_seen) + design.window_hours / 24 if seen else None
    return Plan(authors, spread.mean, seen, seen / days_seen, days)
