"""Each arm's difference from the control, by assigned arm, with intervals clustered by unit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

ALPHA = 0.05
LEAST_UNITS = 10
"""In each arm. With fewer, clustered intervals are too narrow, and nothing is concluded."""
LEAST_EVENTS = 5
"""Of a yes-or-no outcome's rarer value, that each arm would have if the arms did not differ. An arm
that has none by chance shows no variance, and would pass for an effect."""
FIRST = "first_of_author"
"""The column that marks the rows which count. How many follow depends on the arm."""


@dataclass(frozen=True)
class Effect:
    """A figure that the data cannot give is None."""

    units: int
    rows: int
    missing: int
    control_units: int
    mean: float | None = None
    control_mean: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    adjusted_low: float | None = None
    adjusted_high: float | None = None
    """With Bonferroni's correction, these hold for all arms at once."""
    adjusted_p: float | None = None
    verdict: str = "too_few"
    """Or lower, higher or unclear, by the adjusted interval."""


def _effect(pair: pd.DataFrame, comparisons: int) -> Effect:
    """`pair` has `unit`, `treated` and `value`, for the control and one other arm."""
    from statsmodels.regression.linear_model import OLS

    missing = int((pair["treated"] & pair["value"].isna()).sum())
    pair = pair.dropna()
    arm, control = pair[pair["treated"]], pair[~pair["treated"]]
    units = arm["unit"].nunique(), control["unit"].nunique()
    counts = (units[0], len(arm), missing, units[1])
    if not min(units):
        return Effect(*counts)
    mean, control_mean = float(arm["value"].mean()), float(control["value"].mean())
    means = (mean, control_mean, mean - control_mean)
    if min(units) < 2 or max(arm["value"].nunique(), control["value"].nunique()) < 2:
        return Effect(*counts, *means)
    design = np.column_stack([np.ones(len(pair)), pair["treated"]])
    clusters = {"groups": pd.factorize(pair["unit"])[0]}
    fitted = OLS(pair["value"].to_numpy(), design).fit(
        cov_type="cluster", cov_kwds=clusters, use_t=True
    )
    if (
        not fitted.cov_params()[1, 1] > 1e-18 * pair["value"].var()
    ):  # Every unit has its arm's mean.
        return Effect(*counts, *means)
    low, high = fitted.conf_int(ALPHA)[1].tolist()
    wide_low, wide_high = fitted.conf_int(ALPHA / comparisons)[1].tolist()
    p = float(fitted.pvalues[1])
    verdict = "lower" if wide_high < 0 else "higher" if wide_low > 0 else "unclear"
    share = pair["value"].mean()
    rare = pair["value"].isin([0, 1]).all() and (
        min(share, 1 - share) * min(len(arm), len(control)) < LEAST_EVENTS
    )
    verdict = "too_few" if rare or min(units) < LEAST_UNITS else verdict
    return Effect(
        *counts, *means, low, high, p, wide_low, wide_high, min(1.0, p * comparisons), verdict
    )


def effects(
    rows: pd.DataFrame, outcomes: Sequence[str], arms: Sequence[str]
) -> dict[str, dict[str, Effect]]:
    """`rows` has `unit`, `arm` and the outcomes, with NaN where one is missing. The first arm is
    the control.
    """
    control, *others = arms
    rows = rows[rows[FIRST] == 1] if FIRST in rows else rows

    def against_control(outcome: str, arm: str) -> Effect:
        pair = rows[rows["arm"].isin([control, arm])]
        columns = {
            "unit": pair["unit"],
            "treated": pair["arm"] == arm,
            "value": pair[outcome].astype(float),
        }
        return _effect(pd.DataFrame(columns), len(others))

    return {
        outcome: {arm: against_control(outcome, arm) for arm in others}
        for outcome in outcomes
        if outcome != FIRST
    }


def sentence(what: str, arm: str, control: str, effect: Effect, share: bool) -> str:
    """For a reader who knows no statistics. With `share`, the outcome runs from 0 to 1."""

    def level(value: float | None) -> str:
        return f"{value or 0:.0%}" if share else f"{value or 0:.2f}"

    def gap(value: float | None) -> str:
        size = abs(value or 0)
        amount = f"{100 * size:.0f} points" if share else f"{size:.2f}"
        return f"{amount} {'lower' if (value or 0) < 0 else 'higher'}"

    if effect.verdict == "too_few":
        enough = min(effect.units, effect.control_units) >= LEAST_UNITS
        why = (
            "the outcome hardly varied"
            if enough
            else f"it is known for {effect.units:,} and {effect.control_units:,} authors"
        )
        return f"{what}: too few to tell whether “{arm}” differs from “{control}”, as {why}."
    levels = (
        f"{level(effect.mean)} with “{arm}”, against {level(effect.control_mean)} with “{control}”"
    )
    span = f"between {gap(effect.adjusted_low)} and {gap(effect.adjusted_high)}"
    if effect.verdict == "unclear":
        return f"{what} was {levels}. That may be chance: the true effect is likely {span}."
    return f"{what} was {effect.verdict}: {levels}. The true effect is likely {span}."
