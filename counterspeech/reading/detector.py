"""Whether a comment is hostile, by the active detector."""

from collections.abc import Sequence
from dataclasses import dataclass

from counterspeech.models.library import Library


@dataclass(frozen=True)
class Reading:
    severity: float
    """The probability that it is hostile."""
    hostile: bool


class Detector:
    def __init__(self, library: Library) -> None:
        self._library = library

    def read(self, texts: Sequence[str]) -> list[Reading]:
        classifier = self._library.classifier("detector")
        chances = classifier.predict(texts)["hostility"]
        decisions = classifier.manifest.heads["hostility"].decide(chances).astype(bool)
        return list(map(Reading, chances[:, 1].tolist(), decisions.tolist()))
