"""The first reading of a comment: its language, its kinds of hostility, and whom it attacks."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from counterspeech.models.library import Library
from counterspeech.models.manifest import ClassifierManifest, read_manifest
from counterspeech.reading.language import SUPPORTED, language_of
from counterspeech.reading.plaintext import prepared

if TYPE_CHECKING:
    from counterspeech.models.classifier import Classifier

KINDS = ("hate", "attack", "threat")
"""Identity hate, abuse of a person or of a side in politics, and a threat of harm."""
WINDOW_CHARACTERS = 400
SURE_OF_TARGET = 0.6


@dataclass(frozen=True)
class Reading:
    language: str
    chances: dict[str, float]
    """For each of `KINDS`. A detector from the first release has only `hostility`."""
    target: str | None
    """One of `groups.GROUPS`, if the detector is fairly sure of it."""
    second: bool = False
    """Whether the generator has read it too."""

    @property
    def severity(self) -> float:
        return max(self.chances.values())

    @property
    def supported(self) -> bool:
        return self.language in SUPPORTED


def windows(text: str) -> list[str]:
    """A long post in parts that the classifier reads whole, so that no abuse is buried."""
    if len(text) <= WINDOW_CHARACTERS:
        return [text]
    return textwrap.wrap(text, len(text) // -(-len(text) // WINDOW_CHARACTERS) + 20)


def worst_windows(classifier: "Classifier", texts: Sequence[str]) -> dict[str, np.ndarray]:
    """Each kind's probabilities where it is likeliest, and the target where the hate is."""
    if not classifier.manifest.prepared_text:
        return classifier.predict(texts)
    parts = [windows(text) for text in texts]
    predicted = classifier.predict([window for part in parts for window in part])
    ends = np.cumsum([len(part) for part in parts], dtype=int)
    spans = [slice(end - len(part), end) for part, end in zip(parts, ends, strict=True)]

    def where_likeliest(kind: str) -> list[int]:
        return [span.start + predicted[kind][span, 1].argmax() for span in spans]

    return {
        name: chances[where_likeliest(name if name in KINDS else "hate")]
        for name, chances in predicted.items()
    }


def _predicted(
    classifier: "Classifier", texts: Sequence[str]
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Also the prepared texts, which a detector from the first release does not read."""
    plain = [prepared(text) for text in texts]
    return plain, worst_windows(classifier, plain if classifier.manifest.prepared_text else texts)


def first_readings(classifier: "Classifier", texts: Sequence[str]) -> list[Reading]:
    plain, predicted = _predicted(classifier, texts)
    targets = predicted.pop("target", None)
    readings = []
    for at, text in enumerate(plain):
        target = None
        if targets is not None and targets[at].max() >= SURE_OF_TARGET:
            target = classifier.manifest.heads["target"].labels[targets[at].argmax()]
        chances = {kind: float(values[at, 1]) for kind, values in predicted.items()}
        readings.append(Reading(language_of(text), chances, None if target == "none" else target))
    return readings


class Detector:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._manifest_in = lru_cache(1)(lambda folder: read_manifest(folder, ClassifierManifest))

    @property
    def manifest(self) -> ClassifierManifest:
        return self._manifest_in(self.library.folder("detector"))

    @property
    def threshold(self) -> float:
        """The severity from which a comment is hostile, unless the team has set another."""
        manifest = self.manifest
        return manifest.threshold or manifest.heads["hostility"].threshold or 0.5

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return first_readings(self.library.classifier("detector"), texts)

    def severities(self, texts: Sequence[str]) -> list[float]:
        """For whole corpora, where finding each post's language would double the time."""
        _, predicted = _predicted(self.library.classifier("detector"), texts)
        kinds = [chances[:, 1] for name, chances in predicted.items() if name != "target"]
        return list(np.max(kinds, axis=0).tolist())

    def threatens(self, reading: Reading) -> bool:
        head = self.manifest.heads.get("threat")
        return bool(head and head.threshold and reading.chances["threat"] >= head.threshold)
