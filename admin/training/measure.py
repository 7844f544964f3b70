"""A classifier's figures on examples that it did not train on."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from admin.studies.bootstrap import Bootstrap, estimate
from admin.training.examples import NO_LABEL, Example, inputs, targets
from counterspeech.models.classifier import Classifier
from counterspeech.models.library import Library
from counterspeech.models.manifest import Head

CALIBRATION_BINS = 10


def calibration_error(chances: np.ndarray, happened: np.ndarray) -> float:
    """The mean gap between predicted and observed rates, over ten equal-width bins."""
    bins = np.minimum((chances * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, weights=chances - happened)).sum() / len(chances))


def _scores(truth: np.ndarray, chosen: np.ndarray, labels: Sequence[str]) -> dict[str, Any]:
    *columns, support = precision_recall_fscore_support(
        truth, chosen, labels=range(len(labels)), zero_division=0
    )
    table = np.column_stack(columns)
    return {
        **dict(zip(labels, table.round(3).tolist(), strict=True)),
        "weighted": np.average(table, axis=0, weights=support).round(3).tolist(),
        "macro_f1": round(float(table[:, 2].mean()), 3),
    }


def head_figures(
    head: Head, chances: np.ndarray, truth: np.ndarray, words: np.ndarray
) -> dict[str, Any]:
    """Precision, recall and F1 are lists of three, as in the paper's Tables 5 and 6."""
    happened = np.eye(len(head.labels))[truth]
    majority = np.full(len(truth), np.argmax(head.priors))
    # For an outcome the score is its expected reward; for two labels, the second one's chance.
    score = chances @ [2, 1, 0] if len(head.labels) == 3 else chances[:, -1]
    varied = len(set(words)) > 1 and len(set(score)) > 1
    return {
        "examples": len(truth),
        "model": _scores(truth, head.decide(chances), head.labels),
        "majority": _scores(truth, majority, head.labels),
        "auc": {
            label: round(float(roc_auc_score(happened[:, at], chances[:, at])), 3)
            for at, label in enumerate(head.labels)
            if 0 < happened[:, at].sum() < len(truth)
        },
        "calibration_error": round(
            calibration_error(chances.max(axis=1), chances.argmax(axis=1) == truth), 3
        ),
        "length_correlation": round(float(spearmanr(score, words).statistic), 3)
        if varied
        else None,
    }


def auc_intervals(
    head: Head, chances: np.ndarray, truth: np.ndarray, groups: Sequence[str]
) -> dict[str, Any]:
    resamples, rows = Bootstrap(groups), np.arange(len(truth))
    intervals = {
        label: estimate(resamples.aucs(chances[:, at], truth == at, rows))["interval"]
        for at, label in enumerate(head.labels)
    }
    # Rows that are all in the right order stay so in every resample, however few they are.
    return {
        label: ends if ends and ends[0] < ends[1] else None for label, ends in intervals.items()
    }


def measure(classifier: Classifier, examples: Sequence[Example]) -> dict[str, Any]:
    predicted = classifier.predict(*inputs(classifier.manifest, examples))
    words = np.array([len(example.text.split()) for example in examples])
    figures = {}
    for name, head in classifier.manifest.heads.items():
        truth = targets(examples, name, head.labels)
        if (known := truth != NO_LABEL).any():
            figures[name] = head_figures(head, predicted[name][known], truth[known], words[known])
            groups = [one.context or one.text for one in compress(examples, known)]
            intervals = auc_intervals(head, predicted[name][known], truth[known], groups)
            figures[name]["auc_intervals"] = intervals
    return figures


def baseline(library: Library, slot: str, examples: Sequence[Example]) -> dict[str, Any]:
    """The active model's figures on these examples: the only fair thing to set a new one beside."""
    return {"name": library.active(slot), "test": measure(library.classifier(slot), examples)}
