"""A reply with what the screens and the classifiers made of it."""

from dataclasses import dataclass, field
from typing import Any

from counterspeech.outcomes import Distribution, Outcome

SCORES = tuple(outcome.column for outcome in Outcome)
"""Each is a column of stored replies, and a field of their JSON."""


@dataclass(frozen=True)
class Candidate:
    reply: str
    flags: list[str]
    scores: dict[str, Distribution]
    """By the names in `SCORES`."""
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    def chances(self, outcome: Outcome) -> Distribution:
        return self.scores[outcome.column]

    def expected_reward(self, outcome: Outcome) -> float:
        return outcome.expected_reward(self.chances(outcome))

    def as_json(self) -> dict[str, Any]:
        return {
            "reply": self.reply,
            "flags": self.flags,
            **self.scores,
            "notes": self.notes,
            "provenance": self.provenance,
        }
