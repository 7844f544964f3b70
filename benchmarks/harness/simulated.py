"""Simulated experiments with repeat authors, whose true effect is known."""

import numpy as np
import pandas as pd

from counterspeech.moderation.experiments.analysis import FIRST, effects
from counterspeech.moderation.experiments.design import MEASURES
from counterspeech.moderation.experiments.planning import authors_needed, spread_of


def comments(rng, arms, binary, effect):
    """Each author has one arm, a disposition, and from one to many comments."""
    authors = np.repeat(np.arange(len(arms)), rng.geometric(0.45, len(arms)))
    arm = np.asarray(arms)[authors]
    shift = effect * (arm != "no reply")
    if binary:
        chance = 0.2 + 0.7 * rng.beta(0.6, 1.0, len(arms))[authors] + shift
        value = (rng.random(len(authors)) < chance).astype(float)
    else:
        value = rng.normal(0, 0.7, len(arms))[authors] + rng.gamma(2, 0.5, len(authors)) + shift
    return pd.DataFrame({"unit": authors, "arm": arm, "value": value})


def as_the_app_marks(rows):
    return rows.assign(**{FIRST: ~rows["unit"].duplicated()})


def coverage_and_power(design, runs, seed=0):
    """At the size that the planner gives from a history of 2,000 authors: that size, how often
    the app's interval covers the truth, how often one over all rows does, and the app's power.
    """
    rng, binary = np.random.default_rng(seed), MEASURES[design.primary].binary
    history = comments(rng, ["no reply"] * 2000, binary, 0).drop_duplicates("unit")
    authors = authors_needed(design, spread_of(history["value"].tolist(), binary))
    arms, names = [design.arm_at(at) for at in range(authors)], list(design.named_arms)
    tables = [comments(rng, arms, binary, design.effect) for _ in range(runs)]
    by_first, by_all = (
        [effects(rows, ["value"], names)["value"][names[1]] for rows in marked]
        for marked in (map(as_the_app_marks, tables), tables)
    )
    covered = [
        np.mean([one.low <= design.effect <= one.high for one in found])
        for found in (by_first, by_all)
    ]
    return authors, *covered, np.mean([one.verdict == "lower" for one in by_first])
