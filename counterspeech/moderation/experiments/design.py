"""What is fixed before an experiment starts, and the sequence of arms that follows from it."""

import random
import secrets
from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from counterspeech.config import Config
from counterspeech.drafting.options import SEEDS, Method
from counterspeech.drafting.prompts import STYLES
from counterspeech.errors import UserError
from counterspeech.store.experiments import Measured
from counterspeech.store.followups import LONGEST_WINDOW_HOURS
from counterspeech.team.voice import Voice
from counterspeech.text import checked

MAX_ARMS = 6
BLOCK_MULTIPLES = (2, 3)
"""With blocks of one size, a moderator who kept count would know each block's last arm."""


@dataclass(frozen=True)
class Measure:
    label: str
    meaning: str
    binary: bool = True


MEASURES = {
    "later_hate": Measure(
        "The author's later hate",
        "1 if the author wrote another hostile post in the window, anywhere in the source.",
    ),
    "incivility": Measure(
        "The thread's incivility",
        "The incivility score of all posts below the comment in the window, the team's own aside.",
        binary=False,
    ),
    "deleted": Measure(
        "Deletion of the comment", "1 if the comment was deleted in the window, by anyone."
    ),
    "active": Measure(
        "The author's staying active", "1 if the author wrote any post in the window."
    ),
}
"""Each is measured from the hateful comment, so it means the same with and without a reply."""


def measures_of(row: Measured) -> dict[str, float | None]:
    if not row.final:
        return dict.fromkeys(MEASURES)
    return {
        "later_hate": float(bool(row.later_hostile)),
        "incivility": row.incivility_score,
        "deleted": float(bool(row.deleted)),
        "active": float(bool(row.later_posts)),
    }


class Arm(Config):
    kind: Literal["no_reply", "style", "method", "template"]
    value: str = ""
    """The style, the method, or the template's text."""
    share: int = Field(1, ge=1, le=5)

    @model_validator(mode="after")
    def _known_value(self) -> Self:
        allowed: dict[str, list[str]] = {
            "no_reply": [""],
            "style": list(STYLES),
            "method": list(Method),
        }
        if self.kind == "template":
            self.value = checked(self.value, "template")
        elif self.value not in allowed[self.kind]:
            raise UserError(f"There is no {self.kind} '{self.value[:40]}'.")
        return self


class Design(Config):
    name: str = Field(min_length=1, max_length=60)
    arms: list[Arm] = Field(min_length=2, max_length=MAX_ARMS)
    """The first is the control."""
    source: str = ""
    kind: Literal["", "hate", "attack"] = ""
    language: str = ""
    least_severity: float = Field(0, ge=0, le=1)
    within_hours: float = Field(24, gt=0)
    """A comment that is older is not enrolled, since a reply could no longer change much."""
    primary: Literal["later_hate", "incivility", "deleted", "active"] = "later_hate"
    window_hours: float = Field(168, gt=0, le=LONGEST_WINDOW_HOURS)
    effect: float = -0.1
    """The smallest difference from the control that is worth finding."""
    power: float = Field(0.8, ge=0.5, le=0.99)
    seed: int = Field(default_factory=lambda: secrets.randbelow(SEEDS))
    voice: Voice = Field(default_factory=Voice)
    """The team's at the start. The arms keep drafting with it."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if len({(arm.kind, arm.value) for arm in self.arms}) < len(self.arms):
            raise UserError("Two arms are the same.")
        if self.within_hours > self.window_hours:
            raise UserError(
                "A comment must be enrolled before its window ends. Lower the age, or widen "
                "the window."
            )
        if abs(self.effect) < 0.001 or (MEASURES[self.primary].binary and abs(self.effect) >= 1):
            raise UserError("Give the effect as a difference, such as -0.1 for ten points fewer.")
        return self

    @property
    def named_arms(self) -> dict[str, Arm]:
        def name(number: int, arm: Arm) -> str:
            value = number if arm.kind == "template" else arm.value
            return "no reply" if arm.kind == "no_reply" else f"{arm.kind} {value}"

        return {name(number, arm): arm for number, arm in enumerate(self.arms, 1)}

    def voice_of(self, arm: Arm) -> Voice:
        """For an arm that is a style or a method. `prompt` and `select` differ only in their k."""
        if arm.kind == "style":
            return self.voice.but(style=arm.value)
        method = Method(arm.value)
        return self.voice.but(
            method=method, k=1 if method is Method.PROMPT else max(2, self.voice.k)
        )

    def admits(self, source: str, kind: str, language: str, severity: float) -> bool:
        chosen = ((self.source, source), (self.kind, kind), (self.language, language))
        return severity >= self.least_severity and all(
            wanted in ("", has) for wanted, has in chosen
        )

    def arm_at(self, position: int) -> str:
        """The arm of the author who is enrolled at this place, from 0: permuted blocks."""
        one_round = [name for name, arm in self.named_arms.items() for _ in range(arm.share)]
        rng = random.Random(self.seed)
        block: list[str] = []
        while position >= len(block):
            position -= len(block)
            block = one_round * rng.choice(BLOCK_MULTIPLES)
            rng.shuffle(block)
        return block[position]
