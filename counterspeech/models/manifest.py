"""The JSON that stands beside trained weights and says how to use them."""

from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from counterspeech.errors import UserError

FORMAT = 2
CLASSIFIER_FILE = "classifier.json"
ADAPTER_FILE = "adapter.json"


class Manifest(BaseModel):
    file: ClassVar[str]

    format: int = FORMAT
    base_model: str
    training: dict[str, Any] = {}
    metrics: dict[str, Any] = {}


class Head(BaseModel):
    labels: list[str]
    priors: list[float] = []
    temperature: float = 1.0
    offsets: list[float] = []
    threshold: float | None = None
    """For two labels: the probability of the second from which it is chosen."""

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        scaled = logits / self.temperature + np.array(self.offsets or 0.0)
        weights = np.exp(scaled - scaled.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold is not None:
            return (probabilities[:, 1] >= self.threshold).astype(int)
        return (probabilities / np.array(self.priors)).argmax(axis=1)


class OperatingPoint(BaseModel):
    """What a detector's threshold gave on its validation split."""

    threshold: float
    precision: float
    recall: float

    @property
    def f_half(self) -> float:
        """F0.5, which counts precision above recall."""
        return 1.25 * self.precision * self.recall / (self.precision / 4 + self.recall or 1)


class SecondReading(BaseModel):
    model: str
    """The generator whose opinion the weights were fitted to."""
    doubtful_from: float
    weights: dict[str, list[float]]
    """For each kind: the first reading's weight, the generator's, and a bias."""


class ClassifierManifest(Manifest):
    file: ClassVar[str] = CLASSIFIER_FILE

    lora_rank: int
    text_tokens: int
    context_tokens: int
    heads: dict[str, Head]
    # Format 1 has none of these.
    prepared_text: bool = False
    masks_identities: bool = False
    matching: bool = False
    """Its heads also see the product of the text's and the context's vectors."""
    threshold: float | None = None
    """For a detector: the severity from which a comment is hostile."""
    operating_points: list[OperatingPoint] = []
    second_reading: SecondReading | None = None


class AdapterManifest(Manifest):
    file: ClassVar[str] = ADAPTER_FILE

    outcome: str | None = None
    """What an RL adapter was rewarded for."""
    paper_prompt: bool = False
    briefed: bool = False
    """Its prompts named the group attacked and the reply's language. In format 1 none did."""
    comment_digests: list[str] = []
    """The comments it was trained on, so that a study can warn of overlap."""


M = TypeVar("M", bound=Manifest)


def read_manifest(folder: Path, kind: type[M]) -> M:
    try:
        manifest = kind.model_validate_json((folder / kind.file).read_bytes())
    except (OSError, ValidationError) as error:
        raise UserError(f"The model in {folder} has no readable {kind.file}.") from error
    if manifest.format > FORMAT:
        raise UserError(f"The model in {folder} was made by a newer release. Upgrade to use it.")
    return manifest
