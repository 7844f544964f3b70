"""What a person chooses about the drafts that they ask for."""

from enum import StrEnum
from typing import Self

from pydantic import model_validator

from counterspeech.config import Config
from counterspeech.drafting.prompts import STYLES, Length
from counterspeech.errors import UserError
from counterspeech.outcomes import Outcome
from counterspeech.reading.language import SUPPORTED

MAX_DRAFTS = 10
SEEDS = 2**31


class Method(StrEnum):
    PROMPT = "prompt"
    SELECT = "select"
    FINETUNED = "finetuned"
    RL = "rl"


class Rank(StrEnum):
    MERIT = "merit"
    OUTCOME = "outcome"


class MethodSettings(Config):
    """What a request, the team's voice and a study's arm all say about their method."""

    outcome: Outcome = Outcome.CIVILITY
    rank: Rank = Rank.MERIT
    paper: bool = False
    baseline: bool = False
    """With `paper`: the prompt that names no outcome."""
    adapter: str | None = None
    """A trained adapter's name, in place of the active one."""


class Options(MethodSettings):
    method: Method = Method.SELECT
    k: int | None = None
    """By default 1 for `prompt` and 5 for the rest."""
    seed: int | None = None
    style: str | None = None
    """By default each draft has another."""
    length: Length = "short"
    language: str | None = None
    """By default the comment's."""
    rules: str = ""
    temperature: float | None = None
    """By default lower for our own prompts, whose styles already make the drafts differ."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.style and self.style not in STYLES:
            raise UserError(f"The style must be one of: {', '.join(STYLES)}.")
        if self.language and self.language not in SUPPORTED:
            raise UserError(f"The language must be one of: {', '.join(SUPPORTED)}.")
        if self.k is not None and self.k not in range(1, MAX_DRAFTS + 1):
            raise UserError(f"The number of drafts (k) must be from 1 to {MAX_DRAFTS}.")
        if self.seed is not None and not 0 <= self.seed < 2**63:
            raise UserError("The seed must be a whole number from 0 to 2^63 − 1.")
        if self.baseline and not self.paper:
            raise UserError("The baseline prompt is the paper's: use it together with --paper.")
        return self

    @property
    def drafts(self) -> int:
        return self.k or (1 if self.method is Method.PROMPT else 5)

    @property
    def slot(self) -> str | None:
        """The slot of the method's adapter, if it has one."""
        return {Method.FINETUNED: "finetuned", Method.RL: f"rl_{self.outcome}"}.get(self.method)
