"""What a classifier is trained and measured on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from counterspeech.models.classifier import Encoded, Network

NO_LABEL = -100


@dataclass(frozen=True)
class Example:
    text: str
    labels: Mapping[str, str]
    """The right label for each head that this example says something about."""
    context: str = ""


@dataclass
class Splits:
    train: list[Example] = field(default_factory=list)
    validation: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)


def targets(examples: Sequence[Example], name: str, labels: Sequence[str]) -> np.ndarray:
    return np.array(
        [labels.index(e.labels[name]) if name in e.labels else NO_LABEL for e in examples]
    )


def encode(network: Network, examples: Sequence[Example]) -> list[Encoded]:
    return network.encode([e.text for e in examples], [e.context for e in examples])
