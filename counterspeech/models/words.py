"""A learned weight for each word, added to a classifier's logits.

The encoder reads only the start and the end of a post, and learns slowly. These weights read all
of it, and can learn from a large corpus in minutes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from torch import Tensor

# Words are hashed, so that a saved model holds no names from its corpus. Saved models depend on
# these settings.
_COUNTER = HashingVectorizer(
    n_features=2**16, token_pattern=r"\w+|[^\w\s]", alternate_sign=False, norm=None
)


def word_counts(texts: Sequence[str]) -> sparse.csr_matrix:
    return _COUNTER.transform(texts)


def tf_idf(counts: Sequence[sparse.csr_matrix], rarity: np.ndarray) -> sparse.csr_matrix:
    """The features of the texts, and beside them those of their contexts."""
    parts = [part.copy() for part in counts]
    for part in parts:
        part.data = (1 + np.log(part.data)) * rarity[part.indices]
    return sparse.hstack([normalize(part) for part in parts], format="csr")


@dataclass(frozen=True)
class WordWeights:
    """For one head."""

    rarity: np.ndarray
    """Each word's inverse document frequency."""
    weights: np.ndarray
    """[feature, label]"""

    def logits(self, texts: Sequence[str], contexts: Sequence[str]) -> np.ndarray:
        if not texts:
            return self.weights[:0]
        return tf_idf([word_counts(texts), word_counts(contexts)], self.rarity) @ self.weights


def as_tensors(words: Mapping[str, WordWeights]) -> dict[str, Tensor]:
    return {
        f"words.{head}.{part}": torch.tensor(values).half().contiguous()
        for head, found in words.items()
        for part, values in vars(found).items()
    }


def take_words(tensors: dict[str, Tensor], heads: Sequence[str]) -> dict[str, WordWeights]:
    """Remove these heads' word weights from a saved model's tensors, and return them."""
    return {
        head: WordWeights(
            *(
                tensors.pop(f"words.{head}.{part.name}").float().numpy()
                for part in fields(WordWeights)
            )
        )
        for head in heads
        if f"words.{head}.weights" in tensors
    }
