"""The thread that loads the models, then rates and drafts for queued comments ahead of people.

What is left to do is read from the database each time, so a restart loses at most one comment's
unfinished drafts.
"""

import logging
import threading

from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import Cancelled, UserError
from counterspeech.moderation.replies import add_templates
from counterspeech.reading.detector import Detector
from counterspeech.store import comments, queue, replies
from counterspeech.store.database import Database, Record
from counterspeech.team.voice import team_voice

DRAFT_AHEAD = 200
RATE_AT_ONCE = 64
IDLE_SECONDS = 2
RETRY_SECONDS = 15

log = logging.getLogger(__name__)


class Drafter:
    def __init__(self, db: Database, suggester: Suggester, detector: Detector) -> None:
        self.view = queue.View()
        """The order to draft in: that of the last person to open a comment."""
        self.problem: str | None = None
        self.writing: tuple[int, list[str]] | None = None
        """The comment in hand, and its drafts so far."""
        self._db, self._suggester, self._detector = db, suggester, detector
        self._changed, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="drafter", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._changed.set()
        self._thread.join(timeout=10)

    def notice_change(self) -> None:
        self._changed.set()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._changed.clear()
            try:
                if not self._suggester.writer.ready:
                    self._detector.read(["Hello."])
                    self._suggester.warm_up()
                pause = 0 if self.step() else IDLE_SECONDS
                self.problem = None
            except Cancelled:
                pause = 0
            except Exception as error:
                if not isinstance(error, UserError):
                    log.exception("Drafting ahead failed")
                self.problem, pause = str(error), RETRY_SECONDS
            self._changed.wait(pause)

    def step(self) -> bool:
        """Do the most urgent piece of work. False if there was none."""
        if awaited := queue.open_undrafted(self._db):
            self._draft(awaited[0], awaited=True)
            return True
        unrated = queue.unrated(self._db, RATE_AT_ONCE)
        self._rate(unrated)
        # An order by severity is not known until every comment is rated.
        if unrated and self.view.order == "severity":
            return True
        if upcoming := queue.next_undrafted(self._db, self.view, DRAFT_AHEAD):
            self._draft(upcoming, awaited=False)
        return bool(unrated or upcoming)

    def _rate(self, rows: list[Record]) -> None:
        if rows:
            readings = self._detector.read([row["text"] for row in rows])
            changes = {row["id"]: vars(one) for row, one in zip(rows, readings, strict=True)}
            comments.update_comments(self._db, changes)

    def _draft(self, comment: Record, awaited: bool) -> None:
        def on_text(texts: list[str]) -> None:
            self.writing = (comment["id"], texts)
            if self._stopping.is_set():
                raise Cancelled
            if self._changed.is_set():
                self._changed.clear()
                wanted = [other["id"] for other in queue.open_undrafted(self._db)]
                if comment["id"] not in wanted and (wanted or awaited):
                    raise Cancelled

        self._rate([comment] if comment["severity"] is None else [])
        add_templates(self._db, self._suggester.scorer, comment)
        shown = [reply["text"] for reply in replies.get_replies(self._db, "", comment["id"])]
        options = team_voice(self._db)
        try:
            found = self._suggester.suggest(
                comment["text"], options, comment["parent"], on_text, not awaited, shown
            )
            replies.add_replies(
                self._db, comment["id"], found.candidates, drafted_notes=found.notes
            )
        finally:
            self.writing = None
