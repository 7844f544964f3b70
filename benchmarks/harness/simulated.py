"""Simulated experiments with repeat authors, whose true effect is known."""

import numpy as np
import pandas as pd

from counterspeech.moderation.experiments.analysis import effects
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


def coverage_and_power(design, runs, seed=0):
    """At the size that the planner gives from a history of 2,000 authors. Also that size."""
    rng, binary = np.random.default_rng(seed), MEASURES[design.primary].binary
    history = comments(rng, ["no reply"] * 2000, binary, 0)
    authors = authors_needed(design, spread_of(history["unit"], history["value"], binary))
    arms, names = [design.arm_at(at) for at in range(authors)], list(design.named_arms)
    found = [
        effects(comments(rng, arms, binary, design.effect), ["value"], names)["value"][names[1]]
        for _ in range(runs)
    ]
    covered = np.mean([one.low <= design.effect <= one.high for one in found])
    return covered, np.mean([one.verdict == "lower" for one in found]), authors
