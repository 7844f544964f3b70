"""The generator as the detector's teacher, and the weights of its second reading."""

import json
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from admin.progress import Progress
from admin.training.examples import NO_LABEL, YES_OR_NO, Example, targets
from counterspeech.drafting.writer import Writer
from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.classifier import Classifier
from counterspeech.models.hub import best_device
from counterspeech.models.manifest import SecondReading
from counterspeech.reading.detector import KINDS, WINDOW_CHARACTERS, first_readings
from counterspeech.reading.second_reading import doubt, evidence, margins

TEXTS_PER_CHECKPOINT = {"cpu": 20, "gpu": 2000}
TEACHERS_SHARE = 0.3
"""Its part in a label that people gave too. Their labels are noisy, and it evens them out."""
DOUBTFUL_SHARE = 0.12
"""Of everyday comments, for which CAD's stand. A sample's error must not take it over 15%."""


class Teacher:
    def __init__(self, writer: Writer, workspace: Path, progress: Progress) -> None:
        self._writer, self._progress = writer, progress
        self._saved = workspace / "margins.json"

    def _margins(self, texts: Sequence[str]) -> np.ndarray:
        known = json.loads(self._saved.read_text()) if self._saved.is_file() else {}
        missing = sorted(set(texts) - known.keys(), key=len)
        size = TEXTS_PER_CHECKPOINT["cpu" if best_device() == "cpu" else "gpu"]
        for start in range(0, len(missing), size):
            part = missing[start : start + size]
            found = margins(self._writer.next_token_logits, part)
            known |= dict(zip(part, found.round(2).tolist(), strict=True))
            with replacing(self._saved) as draft:
                draft.write_text(json.dumps(known))
            self._progress("Asking the generator", start + len(part), len(missing))
        return np.array([known[text] for text in texts])

    def taught(self, examples: list[Example], count: int, seed: int) -> list[Example]:
        """Its calibrated opinion fills the open labels of `count` texts, and softens the rest."""
        rng = random.Random(seed)

        def open_labels_first(at: int) -> float:
            return rng.random() * (1 + sum(kind in examples[at].labels for kind in KINDS)) ** 1.5

        short = [at for at, e in enumerate(examples) if len(e.text) <= WINDOW_CHARACTERS]
        chosen = sorted(short, key=open_labels_first)[:count]
        found = self._margins([examples[at].text for at in chosen])
        labels = [dict(example.labels) for example in examples]
        for kind, margin in zip(KINDS, found.T, strict=True):
            truth = targets([examples[at] for at in chosen], kind, YES_OR_NO)
            chances = _fitted(margin[:, None], truth, kind).predict_proba(margin[:, None])[:, 1]
            for at, chance in zip(chosen, chances.tolist(), strict=True):
                given = float(labels[at].get(kind, chance))
                share = 0 if examples[at].source == "written" else TEACHERS_SHARE
                labels[at][kind] = (
                    chance if kind not in labels[at] else given + share * (chance - given)
                )
        return [replace(example, labels=new) for example, new in zip(examples, labels, strict=True)]

    def second_reading(
        self, classifier: Classifier, validation: list[Example], count: int, seed: int
    ) -> SecondReading:
        readings = first_readings(classifier, [example.text for example in validation])
        everyday = [
            doubt(r) for r, e in zip(readings, validation, strict=True) if e.source == "cad"
        ]
        doubtful_from = float(np.quantile(everyday, 1 - DOUBTFUL_SHARE))
        doubtful = [
            (reading, example)
            for reading, example in zip(readings, validation, strict=True)
            if doubt(reading) >= doubtful_from and len(example.text) <= WINDOW_CHARACTERS
        ]
        shares = even_sample([example for _, example in doubtful], count, seed)
        sample = [doubtful[at] for at in shares]
        examples = [example for _, example in sample]
        found, weights = self._margins([example.text for example in examples]), {}
        for kind, column in zip(KINDS, found.T, strict=True):
            both = [evidence(r, kind, m) for (r, _), m in zip(sample, column, strict=True)]
            truth = targets(examples, kind, YES_OR_NO)
            model = _fitted(np.array(both), truth, kind, list(shares.values()))
            weights[kind] = [*model.coef_[0].tolist(), float(model.intercept_[0])]
        model_name = self._writer.settings.generator
        return SecondReading(model=model_name, doubtful_from=doubtful_from, weights=weights)


def even_sample(examples: Sequence[Example], count: int, seed: int) -> dict[int, float]:
    """Places of labelled examples, each with the share of its corpus that it stands for.

    Each corpus and labelling is drawn from in turn, since a plain sample would hold few threats.
    Weighted by the shares, labels are as common as in their corpus, and corpora count alike.
    """
    strata = {
        at: (example.source, *(example.labels.get(kind) for kind in KINDS))
        for at, example in enumerate(examples)
        if example.labels.keys() & KINDS
    }
    sizes: Counter[object] = Counter()
    turns = {}
    for at in random.Random(seed).sample(range(len(examples)), len(examples)):
        if at in strata:
            turns[at] = sizes[strata[at]]
            sizes[strata[at]] += 1
    chosen = sorted(turns, key=turns.__getitem__)[:count]
    drawn = Counter(strata[at] for at in chosen)
    corpora = Counter(examples[at].source for at in strata)
    return {
        at: sizes[strata[at]] / drawn[strata[at]] / corpora[examples[at].source] for at in chosen
    }


def _fitted(
    features: np.ndarray, truth: np.ndarray, kind: str, shares: Sequence[float] | None = None
) -> LogisticRegression:
    known = truth != NO_LABEL
    if len(set(truth[known])) < 2:
        raise UserError(f"The generator read no known example of {kind}. Give it more texts.")
    weights = np.array(shares or np.ones(len(truth)))[known]
    return LogisticRegression().fit(features[known], truth[known], weights / weights.mean())
