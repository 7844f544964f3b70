"""What a study found: progress, agreement, disagreements, and the comparison of arms."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from admin.studies.agreement import agreement_of_answers
from admin.studies.bootstrap import Bootstrap, estimate
from counterspeech.criteria import CRITERIA, Answers
from counterspeech.errors import UserError
from counterspeech.outcomes import Outcome
from counterspeech.store import studies
from counterspeech.store.database import Database
from counterspeech.store.states import ItemKind, StudyState

NAMES = list(CRITERIA)
AGREED = [f"agreed_{criterion}" for criterion in CRITERIA]


class Findings:
    """A study's rows, read once."""

    def __init__(self, db: Database, study_id: int) -> None:
        self.study = studies.get_study(db, study_id)
        items = pd.DataFrame(studies.item_rows(db, study_id), columns=studies.ITEM_COLUMNS)
        agreed = pd.DataFrame(studies.agreed_answers(db, study_id), NAMES, dtype=float)
        self.items = items.set_index("id").join(agreed.T.set_axis(AGREED, axis=1))
        answers = pd.DataFrame(
            studies.assignment_rows(db, study_id), columns=studies.ASSIGNMENT_COLUMNS
        )
        self.answers = answers.astype(dict.fromkeys(NAMES, float)).join(self.items, on="item_id")
        self._checks = studies.item_details(db, study_id, ItemKind.CHECK)
        self._pairs = self.items[self.items.kind == ItemKind.PAIR]
        self._judged = self.answers[self.answers.kind == ItemKind.PAIR]
        self._share_of_yes = (
            self._judged.groupby("item_id")[NAMES].mean().reindex(self._pairs.index)
        )

    def progress(self) -> list[dict[str, Any]]:
        answers = self.answers
        skipped, complete = answers.skip_reason != "", answers[NAMES].notna().all(axis=1)
        failed = pd.Series(False, answers.index)
        for item_id, details in self._checks.items():
            for criterion, expected in details["expected"].items():
                wrong = answers[criterion] == float(not expected)
                failed |= wrong & (answers.item_id == item_id)
        table = pd.DataFrame(
            {
                "assigned": 1,
                "finished": skipped | complete,
                "skipped": skipped,
                "checks": complete & (answers.kind == ItemKind.CHECK),
                "failed": failed,
            }
        )
        totals = table.groupby(answers.person).sum().to_dict("index")
        pace = answers[complete].groupby("person").seconds.median()
        return [{"person": name, "seconds": pace.get(name), **row} for name, row in totals.items()]

    def agreement(self) -> dict[str, Any]:
        """Of the annotators' own answers. Adjudication never changes it."""
        judged = self._judged[self._judged[NAMES].notna().any(axis=1)]
        ratings = judged[NAMES].astype("boolean").astype(object)
        return agreement_of_answers(
            ratings.assign(item=judged.item_id, comment=judged.digest, annotator=judged.person)
        )

    def _disputed(self) -> pd.DataFrame:
        return (self._share_of_yes > 0) & (self._share_of_yes < 1)

    def _unsettled(self) -> pd.DataFrame:
        return self._disputed() & self._pairs[AGREED].isna().to_numpy()

    def disputes(self) -> tuple[list[str], list[str]]:
        """All disputed items, and the unsettled ones, each by the handle that hides its arm."""
        chosen = (self._disputed().any(axis=1), self._unsettled().any(axis=1))
        every, unsettled = (sorted(self.items.handle[rows.index[rows]]) for rows in chosen)
        return every, unsettled

    def dispute(self, handle: str) -> dict[str, Any]:
        found = self._pairs[self._pairs.handle == handle]
        if found.empty:
            raise UserError("That item is not in this study.")
        item_id, item = found.index[0], found.iloc[0]
        answers = self._judged[self._judged.item_id == item_id]
        return {
            "id": int(item_id),
            "handle": handle,
            "comment": item.comment,
            "reply": item.reply,
            "notes": [note for note in answers.note if note],
            "votes": {
                criterion: {
                    "yes": int((answers[criterion] == 1).sum()),
                    "no": int((answers[criterion] == 0).sum()),
                    "agreed": None if pd.isna(item[agreed]) else bool(item[agreed]),
                }
                for criterion, agreed in zip(NAMES, AGREED, strict=True)
            },
        }

    def conclusions(self) -> dict[str, Any]:
        """An item counts as its agreed answer or, without one, as its annotators' share of yes."""
        if self.study.state is not StudyState.UNBLINDED:
            raise UserError("Results by arm stay hidden until the study is unblinded.")
        pairs, resamples = self._pairs, Bootstrap(self._pairs.digest)
        agreed = pairs[AGREED].set_axis(NAMES, axis=1)
        final = agreed.where(self._disputed()).fillna(self._share_of_yes)
        rows_of = {
            arm["name"]: np.flatnonzero(pairs.arm == arm["name"])
            for arm in self.study.design["arms"]
        }
        words = np.array([len(reply.split()) for reply in pairs.reply.tolist()], float)
        arms = [
            {
                "arm": arm,
                "items": int(final.iloc[rows].notna().any(axis=1).sum()),
                "words": estimate(resamples.means(words[rows], rows))["value"],
                **{c: estimate(resamples.means(final[c].to_numpy()[rows], rows)) for c in NAMES},
            }
            for arm, rows in rows_of.items()
        ]
        return {
            "arms": arms,
            "differences": self._differences(final, rows_of, resamples),
            "classifiers": self._predictions(final, resamples),
            "unsettled": int(self._unsettled().any(axis=1).sum()),
        }

    def _differences(
        self, final: pd.DataFrame, rows_of: dict[str, np.ndarray], resamples: Bootstrap
    ) -> list[dict[str, Any]]:
        # An arm can have several replies to one comment, which then count as their mean.
        digests = self._pairs.digest
        by_comment = {
            arm: final.iloc[rows].groupby(digests).mean() for arm, rows in rows_of.items()
        }
        differences = []
        for first, second in combinations(rows_of, 2):
            rows = rows_of[first][~digests.iloc[rows_of[first]].duplicated()]
            gap = (by_comment[first] - by_comment[second]).reindex(digests.iloc[rows])
            figures = {c: estimate(resamples.means(gap[c].to_numpy(), rows)) for c in NAMES}
            differences.append({"first": first, "second": second, **figures})
        return differences

    def _predictions(self, final: pd.DataFrame, resamples: Bootstrap) -> list[dict[str, Any]]:
        """The AUC of each expected reward for each criterion. An evenly split item is left out."""
        predictions = []
        for outcome in Outcome:
            scores, figures = self._pairs[f"{outcome}_score"].to_numpy(float), {}
            for criterion in NAMES:
                shares = final[criterion].to_numpy()
                rows = np.flatnonzero(~np.isnan(shares) & (shares != 0.5))
                figures[criterion] = estimate(
                    resamples.aucs(scores[rows], shares[rows] > 0.5, rows)
                )
            predictions.append({"outcome": outcome, **figures})
        return predictions


def adjudicate(db: Database, study_id: int, person: str, handle: str, answers: Answers) -> None:
    dispute = Findings(db, study_id).dispute(handle)
    if any(not (dispute["votes"][c]["yes"] and dispute["votes"][c]["no"]) for c in answers):
        raise UserError("The annotators agree on that already.")
    studies.adjudicate(db, study_id, dispute["id"], person, answers)
