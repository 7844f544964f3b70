"""What a classifier is trained and measured on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from counterspeech.models.classifier import Encoded, Network
from counterspeech.models.manifest import ClassifierManifest
from counterspeech.reading.inputs import as_trained

NO_LABEL = -100
YES_OR_NO = ("no", "yes")

Labels = Mapping[str, str | float]
"""For each head that is known: its label or, of two labels, the probability of the second."""


@dataclass(frozen=True)
class Example:
    text: str
    labels: Labels
    context: str = ""
    source: str = ""


@dataclass
class Splits:
    train: list[Example] = field(default_factory=list)
    validation: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)

    def __getitem__(self, part: str) -> list[Example]:
        return {"train": self.train, "dev": self.validation, "test": self.test}[part]


def soft_targets(examples: Sequence[Example], name: str, labels: Sequence[str]) -> np.ndarray:
    """[example, label] probabilities. The row of an example without this label is all zero."""
    found = np.zeros((len(examples), len(labels)), dtype=np.float32)
    for row, example in zip(found, examples, strict=True):
        label = example.labels.get(name)
        if isinstance(label, str):
            row[labels.index(label)] = 1
        elif label is not None:
            row[:] = 1 - label, label
    return found


def targets(examples: Sequence[Example], name: str, labels: Sequence[str]) -> np.ndarray:
    """Each example's likeliest label, or `NO_LABEL`."""
    chances = soft_targets(examples, name, labels)
    return np.where(chances.any(axis=1), chances.argmax(axis=1), NO_LABEL)


def inputs(
    manifest: ClassifierManifest, examples: Sequence[Example]
) -> tuple[Sequence[str], Sequence[str]]:
    """The texts and their contexts, as this classifier reads them."""
    return as_trained(manifest, [e.text for e in examples], [e.context for e in examples])


def encode(network: Network, examples: Sequence[Example]) -> list[Encoded]:
    return network.encode(*inputs(network.manifest, examples))
