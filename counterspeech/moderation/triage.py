"""Reading queued comments, so that threats come first and harmless ones need nobody."""

from collections.abc import Sequence
from typing import Any

from counterspeech.reading.detector import Detector, Reading
from counterspeech.reading.language import SUPPORTED
from counterspeech.reading.second_reading import SecondReader
from counterspeech.store import comments, inbox, readings
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.preferences import recall, remember
from counterspeech.store.states import ReadingStage, Tier
from counterspeech.team.voice import team_voice


def threshold(db: Database, detector: Detector) -> float:
    chosen = team_voice(db).threshold
    return detector.threshold if chosen is None else chosen


class Triage:
    def __init__(self, db: Database, detector: Detector, second: SecondReader) -> None:
        self._db, self._detector, self.second = db, detector, second

    def _columns(
        self, reading: Reading, stage: ReadingStage, threshold: float, reported: bool
    ) -> dict[str, Any]:
        hostile, threatens = (
            reported or reading.severity >= threshold,
            self._detector.threatens(reading),
        )
        usual = Tier.USUAL if hostile or not reading.supported else Tier.UNDER
        likeliest = max(reading.chances, key=reading.chances.__getitem__)
        return {
            "severity": reading.severity,
            "hostile": hostile or threatens,
            "language": reading.language,
            "kind": "threat" if threatens else likeliest,
            "target": reading.target or "",
            "chances": reading.chances,
            "reading": stage,
            "reported": reported,
            "tier": Tier.THREAT if threatens else usual,
        }

    def keep_current(self) -> None:
        """Once another detector is active, the waiting comments are read again."""
        active = {"version": self._detector.library.classifier("detector").version}
        if recall(self._db, "detector of the queue") != active:
            readings.forget_readings(self._db)
            remember(self._db, "detector of the queue", active)

    def follow_threshold(self) -> None:
        current = threshold(self._db, self._detector)
        readings.apply_threshold(self._db, current, SUPPORTED)
        inbox.read_again_from(self._db, current)

    def first_columns(self, texts: Sequence[str], reported: Sequence[bool]) -> list[dict[str, Any]]:
        """What a first reading stores about each text."""
        current, columns = threshold(self._db, self._detector), []
        found = self._detector.read(texts) if texts else []
        for text, reading, was_reported in zip(texts, found, reported, strict=True):
            doubtful = self.second.wanted(text, reading)
            stage = ReadingStage.DOUBTFUL if doubtful else ReadingStage.FIRST
            columns.append(self._columns(reading, stage, current, was_reported))
        return columns

    def read(self, queued: Sequence[Comment]) -> None:
        """Give a first reading to each comment that has had none."""
        if unread := [comment for comment in queued if comment.reading is ReadingStage.NONE]:
            columns = self.first_columns([c.text for c in unread], [c.reported for c in unread])
            comments.update_comments(
                self._db, dict(zip((c.id for c in unread), columns, strict=True))
            )

    def read_again(self, queued: Sequence[Comment]) -> bool:
        """Give a second reading to each doubtful comment, if that is possible. Say if any was."""
        doubtful = [comment for comment in queued if comment.reading is ReadingStage.DOUBTFUL]
        if not doubtful or self.second.obstacle:
            return False
        for comment in doubtful:
            first = Reading(comment.language, comment.chances, comment.target or None)
            reading = self.second.read(comment.text, first)
            current = threshold(self._db, self._detector)
            columns = self._columns(reading, ReadingStage.SECOND, current, comment.reported)
            comments.update_comments(self._db, {comment.id: columns})
        return True
