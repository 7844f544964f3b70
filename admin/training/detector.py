"""What only the detector needs in training: its threshold, and a team's decisions as examples."""

from pathlib import Path

import numpy as np

from admin.data.splits import split_rows
from admin.training.examples import Example, Splits
from counterspeech.errors import UserError
from counterspeech.models.classifier import Classifier
from counterspeech.models.manifest import ClassifierManifest, OperatingPoint
from counterspeech.reading.detector import KINDS, first_readings
from counterspeech.sources.tables import Row, read_table, yes_or_no

THRESHOLDS = np.arange(1, 20) / 20
ENOUGH_FOR_THREATS = 200
FALSE_THREATS = {True: 0.04, False: 0.005}
"""The shares of hostile and of harmless comments that may be taken for threats."""


def _hostile(example: Example) -> bool | None:
    """None where a corpus denies one kind of hostility, and says nothing of the others."""
    known = [float(example.labels[kind]) for kind in KINDS if kind in example.labels]
    if known and max(known) > 0.5:
        return True
    return False if len(known) == len(KINDS) else None


def set_threshold(
    manifest: ClassifierManifest, classifier: Classifier, validation: list[Example]
) -> None:
    """Choose a severity, and keep what the others would give for the team to see.

    Precision counts more than recall, because hate is far rarer in a forum than in the corpora.
    """
    examples = [example for example in validation if _hostile(example) is not None]
    readings = first_readings(classifier, [example.text for example in examples])
    severity = np.array([reading.severity for reading in readings])
    hostile = np.array([bool(_hostile(example)) for example in examples])
    manifest.operating_points = [
        OperatingPoint(
            threshold=threshold,
            recall=round(float((severity[hostile] >= threshold).mean()), 3),
            precision=round(float(hostile[severity >= threshold].mean()), 3),
        )
        for threshold in THRESHOLDS
        if (severity >= threshold).any()
    ]
    # Missing a threat costs most, so its threshold is as low as those shares allow.
    threat = np.array([reading.chances["threat"] for reading in readings])
    no_threat = np.array([float(example.labels.get("threat", 0)) < 0.5 for example in examples])
    groups = {share: threat[no_threat & (hostile == kind)] for kind, share in FALSE_THREATS.items()}
    if min(map(len, groups.values())) >= ENOUGH_FOR_THREATS:
        lowest = max(np.quantile(chances, 1 - share) for share, chances in groups.items())
        manifest.heads["threat"].threshold = float(lowest)
    if manifest.operating_points:
        manifest.threshold = max(
            manifest.operating_points, key=lambda point: point.f_half
        ).threshold


def decided_splits(path: Path, start: Path | None) -> Splits:
    """A table of `comment` and `hostile`. A decision does not say which kind of hostility it was,
    so the starting model's likeliest is taken, and its opinion of the other kinds is kept.
    """
    classifier = Classifier(start) if start else None
    if classifier is None or "hate" not in classifier.manifest.heads:
        raise UserError("Decisions can only adapt a detector that knows the kinds: start from one.")
    required = ["comment", "hostile"]
    rows = [
        row | {"hostile": "yes" if hostile else ""}
        for number, row in read_table(path, required).numbered(required)
        if (hostile := yes_or_no(row["hostile"], f"{path.name}, row {number}")) is not None
    ]

    def examples(part: list[Row]) -> list[Example]:
        found = []
        readings = first_readings(classifier, [row["comment"] for row in part])
        for row, reading in zip(part, readings, strict=True):
            likeliest = max(KINDS, key=reading.chances.__getitem__)
            labels = (
                reading.chances | {likeliest: 1.0} if row["hostile"] else dict.fromkeys(KINDS, 0.0)
            )
            found.append(Example(row["comment"], labels))
        return found

    return Splits(*map(examples, split_rows(rows)))
