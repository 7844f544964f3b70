"""How far annotators agree, on nominal labels with gaps.

Each coefficient is a function of a few sums over items, so a thousand resamples cost one matrix
product. With gaps, percent agreement, Fleiss' kappa and AC1 follow Gwet's generalisation: agreement
comes from items with two ratings or more, and the labels' shares from all items.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from admin.studies.bootstrap import Bootstrap, estimate, quietly
from admin.studies.ratings import FIELDS, read_ratings
from counterspeech.criteria import CRITERIA
from counterspeech.sources.choices import AUTOMATIC, Choices
from counterspeech.sources.summary import Summary
from counterspeech.sources.tables import read_table
from counterspeech.store.database import Database
from counterspeech.store.replies import judgment_rows

COEFFICIENTS = {
    "percent": "Agreement",
    "fleiss_kappa": "Fleiss' κ",
    "krippendorff_alpha": "Krippendorff's α",
    "gwet_ac1": "Gwet's AC1",
}
# Cohen's kappa has a figure for every pair of annotators, so its cost is quadratic.
MAX_ANNOTATOR_PAIRS = 4000
MAX_RATING_PAIRS = 2_000_000
SKEWED_FROM = 0.85


def _coefficients(counts: np.ndarray, resamples: Bootstrap) -> dict[str, np.ndarray]:
    """`counts` is [item, label]."""
    labels, raters = counts.shape[1], counts.sum(axis=1)
    paired = raters >= 2
    matches = (counts * (counts - 1)).sum(axis=1) / np.maximum(raters - 1, 1)
    per_item = [raters >= 1, paired, matches / np.maximum(raters, 1), matches]
    totals = resamples.sums(
        np.column_stack(
            [*per_item, counts / np.maximum(raters, 1)[:, None], counts * paired[:, None]]
        )
    )
    rated, pairable, agreeing, matching = totals[:, :4].T
    shares, values = totals[:, 4 : 4 + labels], totals[:, 4 + labels :]
    with np.errstate(divide="ignore", invalid="ignore"):
        percent, shares, n = agreeing / pairable, shares / rated[:, None], values.sum(axis=1)
        return {
            "percent": percent,
            "fleiss_kappa": _beyond_chance(percent, (shares**2).sum(axis=1)),
            "krippendorff_alpha": 1 - (n - 1) * (n - matching) / (n**2 - (values**2).sum(axis=1)),
            "gwet_ac1": _beyond_chance(percent, (shares * (1 - shares)).sum(axis=1) / (labels - 1)),
        }


def _beyond_chance(observed: np.ndarray, chance: np.ndarray) -> np.ndarray:
    return quietly(lambda: np.where(chance > 1 - 1e-12, np.nan, (observed - chance) / (1 - chance)))


def _cohen(rated: pd.DataFrame, labels: int, resamples: Bootstrap) -> list[dict[str, Any]]:
    both = rated.merge(rated, on="item")
    pairs = []
    for names, shared in both[both.annotator_x < both.annotator_y].groupby(
        ["annotator_x", "annotator_y"]
    ):
        first, second = shared.label_x.to_numpy(), shared.label_y.to_numpy()
        columns = [
            np.ones(len(shared)),
            first == second,
            np.eye(labels)[first],
            np.eye(labels)[second],
        ]
        totals = resamples.sums(np.column_stack(columns), shared["item"].to_numpy())
        shares = np.divide(
            totals, totals[:, :1], out=np.full_like(totals, np.nan), where=totals[:, :1] > 0
        )
        chance = (shares[:, 2 : 2 + labels] * shares[:, 2 + labels :]).sum(axis=1)
        kappa = estimate(_beyond_chance(shares[:, 1], chance))
        pairs.append({"annotators": list(names), "items": len(shared), **kappa})
    return pairs


def _too_many_pairs(item: np.ndarray, annotators: int, criteria: int) -> list[str]:
    """A note, if Cohen's kappa is over one of its limits."""
    raters = np.bincount(item)
    for pairs, limit, of_what in (
        (annotators * (annotators - 1) // 2, MAX_ANNOTATOR_PAIRS, "annotators"),
        (int((raters * (raters - 1) // 2).sum()), MAX_RATING_PAIRS, "ratings"),
    ):
        if pairs * criteria > limit:
            return [
                f"Cohen's κ is left out: the limit is {limit:,} pairs of {of_what} over all "
                f"criteria, and there are {pairs * criteria:,}."
            ]
    return []


def _notes(counts: np.ndarray, labels: Sequence[str]) -> list[str]:
    raters = counts.sum(axis=1)
    totals = counts[raters >= 2].sum(axis=0)
    if not totals.any():
        return ["No item has two ratings, so there is no agreement to measure."]
    commonest, share = labels[totals.argmax()], totals.max() / totals.sum()
    notes = []
    if share == 1:
        notes.append(
            f"Every rating is '{commonest}'. Kappa and alpha are undefined when labels never vary: "
            "chance alone would explain the agreement."
        )
    elif share >= SKEWED_FROM:
        notes.append(
            f"The labels are skewed: {share:.0%} are '{commonest}'. "
            "Kappa and alpha can then be near "
            "zero although agreement is high; AC1 is less affected."
        )
    if len(set(raters)) > 1:
        notes.append(
            "Some ratings are missing. A missing rating is no label, and an item with one rating "
            "neither agrees nor disagrees."
        )
    if set(labels) != {"yes", "no"}:
        notes.append(f"These labels are treated as unordered categories: {', '.join(labels)}.")
    return notes


def agreement(ratings: pd.DataFrame, criteria: Sequence[str]) -> dict[str, Any]:
    """`ratings` has item, comment, annotator, and for each criterion a label or a missing value."""
    item, _ = pd.factorize(ratings["item"])
    resamples = Bootstrap(ratings["comment"].groupby(item).first())
    report, too_many = {}, _too_many_pairs(item, ratings["annotator"].nunique(), len(criteria))
    for criterion in criteria:
        label, found = pd.factorize(ratings[criterion])
        labels = [
            *found,
            *[name for name in ("yes", "no") if name not in found][: max(0, 2 - len(found))],
        ]
        rated = pd.DataFrame({"item": item, "annotator": ratings["annotator"], "label": label})[
            label >= 0
        ]
        counts = np.zeros((len(resamples.groups), len(labels)))
        np.add.at(counts, (rated["item"], rated["label"]), 1)
        figures = {
            name: estimate(values) for name, values in _coefficients(counts, resamples).items()
        }
        report[criterion] = {
            "items": int((counts.sum(axis=1) >= 2).sum()),
            **{name: figure["value"] for name, figure in figures.items()},
            "intervals": {name: figure["interval"] for name, figure in figures.items()},
            "cohen_kappa": [] if too_many else _cohen(rated, len(labels), resamples),
            "notes": _notes(counts, labels) + too_many,
        }
    return {"criteria": report}


def agreement_of_answers(answers: pd.DataFrame) -> dict[str, Any]:
    """For stored answers, which are True, False or missing."""
    labels = {c: answers[c].map({True: "yes", False: "no"}) for c in CRITERIA}
    return agreement(answers.assign(**labels), list(CRITERIA))


def everyday_agreement(db: Database) -> dict[str, Any]:
    """Over the same reply to the same comment, whichever time it was drafted."""
    columns = ["comment", "reply", "person", *CRITERIA]
    answers = pd.DataFrame(judgment_rows(db), columns=columns)
    answers = (
        answers.groupby(columns[:3], as_index=False).last().rename(columns={"person": "annotator"})
    )
    return agreement_of_answers(answers.assign(item=answers.groupby(columns[:2]).ngroup()))


def file_agreement(path: Path, choices: Choices = AUTOMATIC) -> tuple[dict[str, Any], Summary]:
    table = read_table(path, FIELDS, choices=choices)
    return agreement(*read_ratings(table)), table.summary
