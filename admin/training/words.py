"""Fitting an outcome model's word weights."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from admin.training.examples import NO_LABEL, Example, Splits, inputs, targets
from counterspeech.errors import UserError
from counterspeech.models.manifest import ClassifierManifest
from counterspeech.models.words import WordWeights, tf_idf, word_counts
from counterspeech.outcomes import LEVELS
from counterspeech.reading.groups import STAND_IN_ADJECTIVE, STAND_IN_NOUN
from counterspeech.text import digest

PENALTY = 25


def fit_words(
    examples: Sequence[Example], splits: Splits, manifest: ClassifierManifest
) -> dict[str, WordWeights]:
    """Ridge regression on how far a pair raises each level over its base rate. On validation
    pairs it does as well as logistic regression, in a twentieth of the time.
    """
    held_out = {digest(one.context) for one in (*splits.validation, *splits.test)}
    examples = [one for one in examples if digest(one.context) not in held_out]
    truths = {name: targets(examples, name, levels) for name, levels in LEVELS.items()}
    truths = {name: truth for name, truth in truths.items() if {0, 1, 2} <= {*truth.tolist()}}
    if not truths:
        raise UserError("The pairs for --words need every level of an outcome. Add more pairs.")
    counts = [word_counts(part) for part in inputs(manifest, examples)]
    rarity = TfidfTransformer().fit(counts[0]).idf_
    # The words that mask an identity would take over its weight, so they count for nothing.
    rarity[word_counts([STAND_IN_ADJECTIVE, STAND_IN_NOUN]).indices] = 0
    features, words = tf_idf(counts, rarity), {}
    for name, truth in truths.items():
        known = truth != NO_LABEL
        happened = np.eye(len(LEVELS[name]))[truth[known]]
        ridge = Ridge(PENALTY, solver="sparse_cg", tol=1e-3)
        ridge.fit(features[known], happened / happened.mean(axis=0))
        words[name] = WordWeights(rarity, ridge.coef_.T)
    return words
