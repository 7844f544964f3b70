"""Reading queued comments, so that threats come first and harmless ones need nobody."""

from collections.abc import Sequence
from typing import Any

from counterspeech.reading.detector import Detector, Reading
from counterspeech.reading.language import SUPPORTED
from counterspeech.reading.second_reading import SecondReader
from counterspeech.store import comments, readings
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

    def _columns(self, reading: Reading, stage: ReadingStage, threshold: float) -> dict[str, Any]:
        hostile, threatens = reading.severity >= threshold, self._detector.threatens(reading)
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
            "tier": Tier.THREAT if threatens else usual,
        }

    def keep_current(self) -> None:
        """Once another detector is active, the waiting comments are read again."""
        active = {"version": self._detector.library.classifier("detector").version}
        if recall(self._db, "detector of the queue") != active:
            readings.forget_readings(self._db)
            remember(self._db, "detector of the queue", active)

    def follow_threshold(self) -> None:
        readings.apply_threshold(self._db, threshold(self._db, self._detector), SUPPORTED)

    def read(self, queued: Sequence[Comment]) -> None:
        """Give a first reading to each comment that has had none."""
        unread = [comment for comment in queued if comment.reading is ReadingStage.NONE]
        if not unread:
            return
        found, changes = self._detector.read([comment.text for comment in unread]), {}
        current = threshold(self._db, self._detector)
        for comment, reading in zip(unread, found, strict=True):
            doubtful = self.second.wanted(comment.text, reading)
            stage = ReadingStage.DOUBTFUL if doubtful else ReadingStage.FIRST
            changes[comment.id] = self._columns(reading, stage, current)
        comments.update_comments(self._db, changes)

    def read_again(self, queued: Sequence[Comment]) -> bool:
        """Give a second reading to each doubtful comment, if that is possible. Say if any was."""
        doubtful = [comment for comment in queued if comment.reading is ReadingStage.DOUBTFUL]
        if not doubtful or self.second.obstacle:
            return False
        for comment in doubtful:
            first = Reading(comment.language, comment.chances, comment.target or None)
            reading = self.second.read(comment.text, first)
            current = threshold(self._db, self._detector)
            columns = self._columns(reading, ReadingStage.SECOND, current)
            comments.update_comments(self._db, {comment.id: columns})
        return True
