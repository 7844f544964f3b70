"""A reply with what the screens and the classifiers made of it."""

import math
from dataclasses import dataclass, field
from typing import Any

from counterspeech.outcomes import Distribution, Outcome

SCORES = (*(outcome.column for outcome in Outcome), "criteria")
"""Each is a column of stored replies, and a field of their JSON."""


@dataclass(frozen=True)
class Candidate:
    reply: str
    flags: list[str]
    scores: dict[str, Distribution]
    """By the names in `SCORES`. A reply stored by the first release has no `criteria`."""
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    def chances(self, outcome: Outcome) -> Distribution:
        return self.scores[outcome.column]

    def expected_reward(self, outcome: Outcome) -> float:
        return outcome.expected_reward(self.chances(outcome))

    @property
    def fit(self) -> float | None:
        """The chances that it is suitable, relevant and effective, multiplied."""
        criteria = self.scores.get("criteria")
        return math.prod(criteria.values()) if criteria else None

    def merit(self, outcome: Outcome) -> float | None:
        """The expected reward alone favours evasion: small talk is followed by calm threads too."""
        return None if self.fit is None else self.fit * self.expected_reward(outcome)

    def as_json(self) -> dict[str, Any]:
        return {
            "reply": self.reply,
            "flags": self.flags,
            **self.scores,
            "fit": self.fit,
            "merit": {outcome.value: self.merit(outcome) for outcome in Outcome},
            "notes": self.notes,
            "provenance": self.provenance,
        }
