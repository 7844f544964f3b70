"""What the generator is told about each comment in training: what it is told in serving."""

import random
from collections.abc import Sequence

from counterspeech.drafting.prompts import Brief, Length
from counterspeech.reading.detector import Detector
from counterspeech.reading.groups import GROUPS
from counterspeech.reading.plaintext import prepared
from counterspeech.reading.slurs import slur_kind
from counterspeech.sources.tables import Row

UNTOLD_SHARE = 0.25
"""The detector is often unsure of the target, so an adapter must also do without it."""


def briefs(rows: Sequence[Row], detector: Detector, rng: random.Random) -> list[Brief]:
    """The detector reads the comments whose language the corpus does not give."""
    unread = sorted({row["comment"] for row in rows if not row["language"]})
    readings = dict(zip(unread, detector.read(unread), strict=True)) if unread else {}
    found = []
    for row in rows:
        reading = readings.get(row["comment"])
        target = row["target"] or (reading and reading.target)
        told = target if target in GROUPS and rng.random() >= UNTOLD_SHARE else None
        language = reading.language if reading else row["language"]
        length: Length = "medium" if row["length"] == "medium" else "short"
        slur = slur_kind(prepared(row["comment"]), ambiguous_too=language == "en")
        found.append(
            Brief(row["comment"], told, language, length, row["rules"], row["parent"], slur)
        )
    return found
