"""A large detector teaches a small one, since only a small one is fast enough to read everything.

The student learns the teacher's probabilities for the corpora, for posts that nobody labelled, and
for spliced copies of the corpora, which show it far more of their kind of text than they hold.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from admin.progress import Progress
from admin.training.examples import Example
from counterspeech.errors import UserError
from counterspeech.models.classifier import Classifier
from counterspeech.reading.detector import KINDS, windows
from counterspeech.reading.plaintext import prepared
from counterspeech.sources.tables import read_rows

UNLABELLED_POSTS = 70_000
SPLICED_COPIES = 4
DROPPED_WORDS = 0.1
TEACHERS_SHARE = 0.6
"""Its part in a label that a corpus gives too."""
SURE_OF_TARGET = 0.8


def unlabelled_posts(path: Path, seed: int) -> list[Example]:
    """A sample of a table's posts, in the windows that the detector reads."""
    bodies = [row["body"] for row in read_rows(path, ["body"])]
    sample = random.Random(seed).sample(bodies, min(len(bodies), UNLABELLED_POSTS))
    parts = (window for body in sample for window in windows(prepared(body)))
    return [Example(window, {}, source="unlabelled") for window in parts if window]


def spliced(examples: Sequence[Example], seed: int) -> list[Example]:
    """Each text with a few words left out, and its start or end from another of its corpus."""
    rng = random.Random(seed)
    corpora: dict[str, list[list[str]]] = {}
    for example in examples:
        corpora.setdefault(example.source, []).append(example.text.split())
    copies = []
    for source, texts in corpora.items():
        for own in texts * SPLICED_COPIES:
            first, second = rng.sample([own, rng.choice(texts)], 2)
            words = first[: rng.randint(0, len(first))] + second[rng.randint(0, len(second)) :]
            kept = [word for word in words if rng.random() >= DROPPED_WORDS]
            copies += [Example(" ".join(kept), {}, source=source)] if kept else []
    return copies


def distilled(examples: Sequence[Example], teacher: Path, progress: Progress) -> list[Example]:
    """The teacher fills each open label, and softens those that the corpora give."""
    classifier = Classifier(teacher)
    if "hate" not in classifier.manifest.heads:
        raise UserError(f"{teacher.name} cannot teach: it is no detector that knows the kinds.")
    predicted = classifier.predict(
        [example.text for example in examples],
        on_progress=lambda done, total: progress("Asking the teacher", done, total),
    )
    chances = np.column_stack([predicted[kind][:, 1] for kind in KINDS]).tolist()
    groups = classifier.manifest.heads["target"].labels
    taught = []
    for example, own, target in zip(examples, chances, predicted["target"], strict=True):
        labels = dict(example.labels)
        for kind, chance in zip(KINDS, own, strict=True):
            given = float(labels.get(kind, chance))
            labels[kind] = given + TEACHERS_SHARE * (chance - given)
        if target.max() >= SURE_OF_TARGET:
            labels.setdefault("target", groups[target.argmax()])
        taught.append(replace(example, labels=labels))
    return taught
