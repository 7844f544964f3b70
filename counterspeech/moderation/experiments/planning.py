"""How many authors an experiment needs, and how long the community takes to supply them."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from counterspeech.errors import UserError
from counterspeech.moderation.experiments.analysis import ALPHA, LEAST_UNITS
from counterspeech.moderation.experiments.design import MEASURES, Design, measures_of
from counterspeech.store.database import Database
from counterspeech.store.experiments import past_comments
from counterspeech.store.inbox import DAY
from counterspeech.team.periods import team_periods

HISTORY_DAYS = 90
AUTHORS_TO_ESTIMATE = 30
ASSUMED_INCIVILITY_VARIANCE = 1.0


@dataclass(frozen=True)
class Spread:
    mean: float | None
    """None where the community has too little history, and the variance is an assumption."""
    variance: float


@dataclass(frozen=True)
class Plan:
    authors: int
    baseline: float | None
    past_authors: int
    authors_per_day: float
    days: float | None
    """Until the last author's window has ended. None if no eligible comment has come yet."""


def spread_of(values: Sequence[float], binary: bool) -> Spread:
    """From one value for each author."""
    if len(values) < AUTHORS_TO_ESTIMATE or len(set(values)) < 2:
        return Spread(None, 0.25 if binary else ASSUMED_INCIVILITY_VARIANCE)
    return Spread(float(np.mean(values)), float(np.var(values, ddof=1)))


def authors_needed(design: Design, spread: Spread) -> int:
    from statsmodels.stats.power import TTestIndPower

    treated = spread.variance
    if MEASURES[design.primary].binary and spread.mean is not None:
        if not 0 <= spread.mean + design.effect <= 1:
            raise UserError(
                f"This outcome's share here is {spread.mean:.0%}, so it cannot change by "
                f"{design.effect:g}. Give a smaller effect."
            )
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
    firsts = {row.unit: row for row in reversed(past) if row.final}.values()
    values = [measures_of(row)[design.primary] or 0.0 for row in firsts]
    # The history was measured over the team's window, and says little about another.
    comparable = design.window_hours == team_periods(db).window_hours
    spread = spread_of(values if comparable else [], MEASURES[design.primary].binary)
    authors, seen = authors_needed(design, spread), len({row.unit for row in past})
    days_seen = max((now - min((row.written_at for row in past), default=now)) / DAY, 1)
    days = authors / (seen / days_seen) + design.window_hours / 24 if seen else None
    return Plan(authors, spread.mean, seen, seen / days_seen, days)
