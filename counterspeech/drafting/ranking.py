"""The order in which replies are offered."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from counterspeech.candidates import Candidate
from counterspeech.drafting.options import Rank
from counterspeech.drafting.screening import repeats
from counterspeech.outcomes import Outcome, decide


def sort_key(
    candidate: Candidate, outcome: Outcome, rank: Rank = Rank.MERIT
) -> tuple[bool, float, float]:
    """The best comes first, and flagged replies last. Those with no fit go by the outcome."""
    merit = candidate.merit(outcome) if rank is Rank.MERIT else None
    return bool(candidate.flags), -(merit or 0), -candidate.expected_reward(outcome)


def ranked(
    candidates: Sequence[Candidate],
    outcome: Outcome,
    already_shown: Sequence[str] = (),
    rank: Rank = Rank.MERIT,
) -> list[Candidate]:
    """In order, with a repeat of a better or an earlier reply flagged as a duplicate."""
    key = partial(sort_key, outcome=outcome, rank=rank)
    seen, checked = list(already_shown), []
    for one in sorted(candidates, key=key):
        if not one.flags and repeats(one.reply, seen):
            one = replace(one, flags=["duplicate"])
        seen += [] if one.flags else [one.reply]
        checked.append(one)
    return sorted(checked, key=key)


def ranked_as_in_paper(
    candidates: Sequence[Candidate], outcome: Outcome, base_rates: Mapping[str, float], seed: int
) -> list[Candidate]:
    """Those with the wanted label by confidence, then the rest at random. Flags play no part."""

    def confidence(candidate: Candidate) -> float:
        chances = candidate.chances(outcome)
        return chances[outcome.best] if decide(chances, base_rates) == outcome.best else 0.0

    shuffled = random.Random(seed).sample(list(candidates), len(candidates))
    return sorted(shuffled, key=confidence, reverse=True)
