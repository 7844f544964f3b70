"""Turning a head's logits into probabilities that hold on validation examples."""

import numpy as np
from scipy.optimize import minimize
from sklearn.metrics import precision_recall_curve

from counterspeech.models.manifest import Head

WORD_SHARES = (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 3)


def calibrate(head: Head, logits: np.ndarray, truth: np.ndarray) -> float:
    """Fit a temperature and an offset for each label; for two labels, the threshold of best F1.
    Return the log loss.
    """

    def loss(values: np.ndarray) -> float:
        head.temperature, head.offsets = float(values[0]), values[1:].tolist()
        chosen = head.probabilities(logits)[np.arange(len(truth)), truth]
        return float(-np.log(chosen + 1e-12).mean())

    count = len(head.labels)
    fitted = loss(
        minimize(loss, [1.0] + [0.0] * count, bounds=[(0.25, 20)] + [(-10, 10)] * count).x
    )
    head.priors = (np.bincount(truth, minlength=count) / len(truth)).tolist()
    if count == 2:
        precision, recall, cuts = precision_recall_curve(truth, head.probabilities(logits)[:, 1])
        head.threshold = float(
            cuts[(precision * recall / (precision + recall + 1e-12))[:-1].argmax()]
        )
    return fitted


def calibrate_with_words(
    head: Head, logits: np.ndarray, word_logits: np.ndarray, truth: np.ndarray
) -> float:
    """Return the multiple of the words' logits that is best to add. It is 0 if they do not help."""
    share = min(WORD_SHARES, key=lambda share: calibrate(head, logits + share * word_logits, truth))
    calibrate(head, logits + share * word_logits, truth)
    return share
