"""All that is said about a comment, as `detect` gives it."""

from collections.abc import Sequence

from counterspeech.reading.cautions import UNSUPPORTED
from counterspeech.reading.detector import Detector
from counterspeech.reading.second_reading import SecondReader
from counterspeech.results import Detection


def detected(
    detector: Detector,
    second: SecondReader | None,
    comments: Sequence[str],
    threshold: float | None = None,
) -> list[Detection]:
    threshold = detector.threshold if threshold is None else threshold
    second = None if second is None or second.obstacle else second
    found = []
    for comment, reading in zip(comments, detector.read(comments) if comments else [], strict=True):
        if second and second.wanted(comment, reading):
            reading = second.read(comment, reading)
        hostile = reading.severity >= threshold
        found.append(
            Detection(
                comment=comment,
                language=reading.language,
                hostile=hostile,
                severity=reading.severity,
                hate=reading.chances.get("hate"),
                attack=reading.chances.get("attack"),
                threat=reading.chances.get("threat"),
                target=reading.target if hostile else None,
                reading="second" if reading.second else "first",
                notes=[] if reading.supported else [UNSUPPORTED],
            )
        )
    return found
