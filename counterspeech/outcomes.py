"""The two conversation outcomes that a reply can aim for: their levels and their worth."""

from collections.abc import Mapping
from enum import StrEnum

Distribution = dict[str, float]
"""A probability for each level."""


class Outcome(StrEnum):
    CIVILITY = "civility"
    REENTRY = "reentry"

    @property
    def column(self) -> str:
        """Its name in stored data and JSON, where the paper measures civility as incivility."""
        return "incivility" if self is Outcome.CIVILITY else "reentry"

    @property
    def levels(self) -> tuple[str, str, str]:
        """Best first: their rewards are 2, 1 and 0."""
        if self is Outcome.CIVILITY:
            return ("low", "medium", "high")
        return ("non_hateful", "none", "hateful")

    @property
    def best(self) -> str:
        return self.levels[0]

    @property
    def worst(self) -> str:
        return self.levels[-1]

    def reward(self, level: str) -> int:
        return 2 - self.levels.index(level)

    def expected_reward(self, chances: Mapping[str, float]) -> float:
        return sum(self.reward(level) * chance for level, chance in chances.items())


LEVELS = {outcome.column: outcome.levels for outcome in Outcome}
"""For code that reads or writes tables, whose columns these are."""


def decide(chances: Mapping[str, float], base_rates: Mapping[str, float]) -> str:
    """The level most raised over its base rate. The most probable is nearly always the middle."""
    return max(chances, key=lambda level: chances[level] / base_rates[level])
