"""95% intervals from resampling whole comments, since replies to one comment are not
independent.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from scipy import sparse

MANY_COMMENTS = 5000
RESAMPLES, RESAMPLES_FOR_MANY = 1000, 200


class Estimate(TypedDict):
    """None stands for a figure that is undefined."""

    value: float | None
    interval: list[float] | None


def estimate(samples: np.ndarray) -> Estimate:
    """The first sample is the data itself; the rest are its resamples."""
    if not np.isfinite(samples[0]):
        return {"value": None, "interval": None}
    defined = samples[1:][np.isfinite(samples[1:])]
    interval = np.percentile(defined, [2.5, 97.5]).round(6).tolist() if len(defined) else None
    return {"value": round(float(samples[0]), 9) + 0.0, "interval": interval}


class Bootstrap:
    """One set of resamples for rows that belong to comments, so that differences are paired."""

    def __init__(self, comments: Sequence[Any] | pd.Series | np.ndarray) -> None:
        self.groups, unique = pd.factorize(np.asarray(comments, dtype=object))
        count = len(unique)
        resamples = RESAMPLES if count <= MANY_COMMENTS else RESAMPLES_FOR_MANY
        # One comment alone says nothing about how comments vary.
        draws = np.random.default_rng(0).integers(
            max(count, 1), size=(resamples * (count > 1), count)
        )
        self._weights = np.stack(
            [np.ones(count), *(np.bincount(d, minlength=count) for d in draws)], 1
        )

    def sums(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """[sample, column] sums of `values`, which has a line for each row or for each of
        `rows`.
        """
        groups = self.groups if rows is None else self.groups[rows]
        present, places = np.unique(groups, return_inverse=True)
        owner = sparse.csr_array(
            (np.ones(len(groups)), (places, np.arange(len(groups)))), (len(present), len(groups))
        )
        return np.asarray(self._weights[present].T @ (owner @ values))

    def means(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Each sample's mean, leaving out NaN."""
        known = ~np.isnan(values)
        totals = self.sums(np.column_stack([np.where(known, values, 0), known]), rows)
        return quietly(lambda: totals[:, 0] / totals[:, 1])

    def aucs(self, scores: np.ndarray, happened: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each sample's chance that a row where it happened outscores one where it did not."""
        # Scores that agree to four decimals tie, which bounds the work in a large study.
        levels, ranks = np.unique(scores.round(4), return_inverse=True)

        def weights_by_score(chosen: np.ndarray) -> np.ndarray:
            cells = (ranks[chosen], self.groups[rows][chosen])
            shape = (len(levels), len(self._weights))
            return np.asarray(
                sparse.csr_array((np.ones(chosen.sum()), cells), shape) @ self._weights
            )

        yes, no = weights_by_score(happened), weights_by_score(~happened)
        beaten = no.cumsum(axis=0) - no / 2
        return quietly(
            lambda: np.einsum("ls,ls->s", yes, beaten) / (yes.sum(axis=0) * no.sum(axis=0))
        )


def quietly(compute: Callable[[], np.ndarray]) -> np.ndarray:
    """0/0 means an undefined figure here, and is no cause for a warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return compute()
