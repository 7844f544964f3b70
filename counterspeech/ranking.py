"""A scored reply, and the order in which replies are offered."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from counterspeech.outcomes import HEAD_OF, LEVELS, Distribution, decide, expected_reward
from counterspeech.screening import repeats


@dataclass(frozen=True)
class Candidate:
    reply: str
    flags: list[str]
    incivility: Distribution
    reentry: Distribution
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)

    def chances(self, outcome: str) -> Distribution:
        return self.incivility if outcome == "civility" else self.reentry

    def expected_reward(self, outcome: str) -> float:
        return expected_reward(HEAD_OF[outcome], self.chances(outcome))


def ranked(
    candidates: Sequence[Candidate], outcome: str, already_shown: Sequence[str] = ()
) -> list[Candidate]:
    """Best expected reward first, with flagged replies and repeats of better ones last."""
    passed: list[Candidate] = []
    flagged: list[Candidate] = []
    for one in sorted(candidates, key=lambda candidate: -candidate.expected_reward(outcome)):
        if not one.flags and repeats(one.reply, [*already_shown, *(p.reply for p in passed)]):
            one = replace(one, flags=["duplicate"])
        (flagged if one.flags else passed).append(one)
    return passed + flagged


def ranked_as_in_paper(
    candidates: Sequence[Candidate], outcome: str, base_rates: Mapping[str, float], seed: int
) -> list[Candidate]:
    """Those with the wanted label by confidence, then the rest at random. Flags play no part."""
    wanted = LEVELS[HEAD_OF[outcome]][0]

    def confidence(candidate: Candidate) -> float:
        chances = candidate.chances(outcome)
        return chances[wanted] if decide(chances, base_rates) == wanted else 0.0

    shuffled = random.Random(seed).sample(list(candidates), len(candidates))
    return sorted(shuffled, key=confidence, reverse=True)
