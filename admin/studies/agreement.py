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
from counterspeech.criteria import CRITERIA
from counterspeech.errors import UserError
from counterspeech.sources.tables import NO, YES, column_key, read_table
from counterspeech.store.database import Database
from counterspeech.store.replies import judgment_rows

COEFFICIENTS = {
    "percent": "Agreement",
    "fleiss_kappa": "Fleiss' κ",
    "krippendorff_alpha": "Krippendorff's α",
    "gwet_ac1": "Gwet's AC1",
}
MISSING = frozenset({"", "na", "n/a", "nan", "null", "-", "?"})
NOT_CRITERIA = frozenset(
    {"comment", "reply", "kind", "note", "notes", "remarks", "seconds", "time", "timestamp", "date"}
)
MAX_LABELS = 20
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
    report = {}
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
            "cohen_kappa": _cohen(rated, len(labels), resamples),
            "notes": _notes(counts, labels),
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


def _label(cell: str) -> str | None:
    word = cell.strip().casefold()
    return None if word in MISSING else "yes" if word in YES else "no" if word in NO else word


def file_agreement(path: Path) -> dict[str, Any]:
    table = read_table(path, ["item", "annotator"])
    taken = {table.find("item"), table.find("annotator")}
    others = [c for c in table.columns if c not in taken and column_key(c) not in NOT_CRITERIA]
    column_of = {column_key(c) if column_key(c) in CRITERIA else c: c for c in others}
    if {"answered_at", "reply", *CRITERIA} <= set(table.columns):
        column_of = {name: column_of[name] for name in CRITERIA}  # One of our own exports.
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for number, row in table.numbered(
        ["item", "annotator", *column_of], ["comment", "kind"], column_of
    ):
        if row.get("kind") in ("practice", "check"):
            continue
        item, annotator = row["item"].strip(), row["annotator"].strip()
        if not (item and annotator):
            raise UserError(f"{path.name}, row {number}: the item or the annotator is blank.")
        rating = {name: _label(row[name]) for name in column_of}
        rating |= {
            "item": item,
            "annotator": annotator.casefold(),
            "comment": row.get("comment") or item,
        }
        if rows.setdefault((item, annotator.casefold()), rating) != rating:
            raise UserError(
                f"{path.name}, row {number}: {annotator} rated item {item} differently before."
            )
    ratings = pd.DataFrame(
        list(rows.values()), columns=["item", "annotator", "comment", *column_of]
    )
    criteria = [name for name in column_of if name in CRITERIA or ratings[name].notna().any()]
    if not criteria or not rows:
        raise UserError(
            f"{path.name} has no ratings: beside item and annotator it needs a criterion."
        )
    for name in criteria:
        if ratings[name].nunique() > MAX_LABELS:
            raise UserError(
                f"'{name}' has over {MAX_LABELS} different labels. Remove it if it is no rating."
            )
    return agreement(ratings, criteria)
