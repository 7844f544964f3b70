"""An experiment's enrolment, balance and outcomes, and its effects once nobody can act on them."""

import time
from dataclasses import dataclass
from typing import Any

import pandas as pd

from counterspeech.moderation.experiments.analysis import FIRST, Effect, effects, sentence
from counterspeech.moderation.experiments.design import MEASURES, Design, measures_of
from counterspeech.moderation.experiments.enrolment import follows
from counterspeech.store import decisions, experiments
from counterspeech.store.database import Database
from counterspeech.store.experiments import Enrolled, Experiment
from counterspeech.store.followups import HOUR
from counterspeech.store.states import CommentState, ExperimentState

CODEBOOK = {
    "unit": "A pseudonym for the author, which holds only within this experiment.",
    "arm": "The arm that was assigned, whatever was then done.",
    FIRST: "1 for the comment with which its author was enrolled. Only these are analysed.",
    "enrolled_on": "The day, in UTC.",
    "decision": (
        "What was decided. Blank if nothing was yet, or if the comment was deleted in the app."
    ),
    "overruled": (
        "yes if a reply that was used, or else the decision, was not what the arm asked for. "
        "A reply counts even if another decision followed it. No arm asks to escalate."
    ),
    "status": (
        "measured; pending, while the window is open; or missing, if the source has not reported "
        "since it ended or the comment was deleted in the app."
    ),
    "kind": "The detector's kind of hostility, at enrolment.",
    "target": "The group attacked, by the detector.",
    "language": "The comment's language.",
    "severity": "The detector's severity, from 0 to 1.",
    "earlier_flagged": "How many flagged posts the author had before this one.",
    **{
        name: f"{measure.meaning} Blank until the effects are shown."
        for name, measure in MEASURES.items()
    },
}


@dataclass(frozen=True)
class ArmFigures:
    """Each counts authors, by their first comment. The number of comments is itself an outcome."""

    authors: int
    overruled: int
    """On any of their enrolled comments."""
    undecided: int
    pending: int
    missing: int
    severity: float | None
    hate_share: float | None
    earlier_flagged: float | None


@dataclass(frozen=True)
class Results:
    experiment: Experiment
    design: Design
    rows: list[dict[str, Any]]
    """One for each enrolled comment, with the columns of `CODEBOOK`."""
    arms: dict[str, ArmFigures]
    left_out: int
    last_window_ends: float | None
    effects: dict[str, dict[str, Effect]] | None
    """None until it has stopped and every window has ended, so that no early look can end it."""

    def sentences(self, outcome: str) -> list[str]:
        measure, control = MEASURES[outcome], next(iter(self.arms))
        found = self.effects[outcome] if self.effects else {}
        return [
            sentence(measure.label, arm, control, effect, measure.binary)
            for arm, effect in found.items()
        ]

    @property
    def caveats(self) -> list[str]:
        """What a reader of the sentences must know as well."""
        authors, overruled, missing = (
            sum(getattr(arm, name) for arm in self.arms.values())
            for name in ("authors", "overruled", "missing")
        )
        found = [
            f"It followed {authors:,} authors for {self.design.window_hours:g} hours each. "
            f"Moderators overruled the arm for {overruled:,} of them."
        ]
        if missing:
            found.append(
                f"The outcome is missing for {missing:,}. The result can change if their source "
                "reports later."
            )
        if authors < self.experiment.plan["authors"]:
            found.append(
                "It stopped short of its planned size, so it could easily have missed an effect."
            )
        return found


def _figures(rows: pd.DataFrame) -> ArmFigures:
    def mean(values: pd.Series) -> float | None:
        return float(values.mean()) if len(values) else None

    overruled, rows = rows[rows["overruled"] == "yes"], rows[rows[FIRST] == 1]
    return ArmFigures(
        authors=len(rows),
        overruled=overruled["unit"].nunique(),
        undecided=int(rows["decision"].isna().sum()),
        pending=int((rows["status"] == "pending").sum()),
        missing=int((rows["status"] == "missing").sum()),
        severity=mean(rows["severity"]),
        hate_share=mean(rows["kind"] == "hate"),
        earlier_flagged=mean(rows["earlier_flagged"]),
    )


def results_of(db: Database, experiment: Experiment) -> Results:
    design, enrolled, now = (
        Design(**experiment.design),
        experiments.enrolled(db, experiment.id),
        time.time(),
    )
    arms = design.named_arms
    comment_ids = [one.latest_id for one in enrolled if one.latest_id]
    decided = decisions.decisions_on(db, comment_ids)
    replied = decisions.replies_to_posts(db, comment_ids)

    def ends_at(one: Enrolled) -> float:
        return one.ends_at or one.created_at + design.window_hours * HOUR

    def status(one: Enrolled) -> str:
        if one.final:
            return "measured"
        # A source is given a little time to report, before its silence counts as a loss.
        return "pending" if one.final is not None and now < ends_at(one) + HOUR else "missing"

    open_windows = [ends_at(one) for one in enrolled if status(one) == "pending"]
    shown = experiment.state is ExperimentState.STOPPED and not open_windows

    firsts = {one.unit: one for one in reversed(enrolled)}

    def row(one: Enrolled) -> dict[str, Any]:
        decision = decided.get(one.latest_id or 0)
        if decision and decision.comment.state in (CommentState.LATER, CommentState.WITHDRAWN):
            decision = None
        done = replied.get(one.latest_id or 0) or ([decision] if decision else [])
        escalated = decision and decision.comment.state is CommentState.ESCALATED
        followed = not escalated and all(
            follows(arms[one.arm], made.reply, made.before_edit) for made in done
        )
        return {
            "unit": f"author-{one.unit}",
            "arm": one.arm,
            FIRST: int(firsts[one.unit] is one),
            "enrolled_on": time.strftime("%Y-%m-%d", time.gmtime(one.created_at)),
            "decision": decision.comment.state.value if decision else None,
            "overruled": ("no" if followed else "yes") if done else None,
            "status": status(one),
            **one.baseline,
            **(measures_of(one) if shown else dict.fromkeys(MEASURES)),
        }

    rows = [row(one) for one in enrolled]
    frame = pd.DataFrame(rows, columns=list(CODEBOOK))
    return Results(
        experiment,
        design,
        rows,
        {arm: _figures(frame[frame["arm"] == arm]) for arm in arms},
        experiments.count_left_out(db, experiment.id),
        max(open_windows, default=None),
        effects(frame, list(MEASURES), list(arms)) if shown else None,
    )
