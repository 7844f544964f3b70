"""The thread that loads the models, then reads and drafts for queued comments ahead of people.

What is left to do is read from the database each time, so a restart loses at most one comment's
unfinished drafts.
"""

import threading

from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import Cancelled, reported
from counterspeech.moderation.preparing import add_drafts
from counterspeech.moderation.triage import Triage
from counterspeech.store import comments, queue, readings
from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.states import OPEN_STATES, ReadingStage

DRAFT_AHEAD = 200
READ_AT_ONCE = 64
SECOND_READINGS_PER_DRAFT = 8
IDLE_SECONDS = 2
RETRY_SECONDS = 15


class Drafter:
    def __init__(self, db: Database, suggester: Suggester, triage: Triage) -> None:
        self.view = queue.View()
        """The order to draft in: that of the last person to open a comment."""
        self.problem: str | None = None
        self.writing: tuple[int, list[str]] | None = None
        """The comment in hand, and its drafts so far."""
        self._db, self._suggester, self._triage = db, suggester, triage
        self._failed: set[int] = set()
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

    def follow(self, view: queue.View) -> None:
        """Draft ahead of someone who has opened a comment in this view."""
        if view.state in OPEN_STATES:
            self.view = view
        self.notice_change()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._changed.clear()
            try:
                work = self.step if self._suggester.writer.ready else self._get_ready
                pause = 0 if work() else IDLE_SECONDS
                self.problem = None
            except Cancelled:
                pause = 0
            except Exception as error:
                self.problem, pause = f"Drafting failed. {reported(error)}", RETRY_SECONDS
            self._changed.wait(pause)

    def _get_ready(self) -> bool:
        """Threats are found first, since the generator may take minutes to download, or fail."""
        self._triage.keep_current()
        if self._read_some():
            return True
        ended = threading.Event()
        reader = threading.Thread(target=self._read_until, args=[ended], name="reader", daemon=True)
        reader.start()
        try:
            self._suggester.warm_up()
        finally:
            ended.set()
            reader.join()
        return True

    def _read_until(self, ended: threading.Event) -> None:
        """Read the comments that arrive while the generator loads."""
        pause = IDLE_SECONDS
        while not (ended.wait(pause) or self._stopping.is_set()):
            try:
                pause = 0 if self._read_some() else IDLE_SECONDS
            except Exception as error:
                self.problem, pause = f"Reading failed. {reported(error)}", RETRY_SECONDS

    def _read_some(self) -> int:
        unread = readings.at_stage(self._db, ReadingStage.NONE, READ_AT_ONCE)
        self._triage.read(unread)
        return len(unread)

    def step(self) -> bool:
        """Do the most urgent piece of work. False if there was none."""
        self._triage.keep_current()
        if awaited := queue.open_undrafted(self._db):
            self._draft(awaited[0], awaited=True)
            return True
        read = self._read_some()
        # A threat may lie among those that are left, and reading is far quicker than drafting.
        if read == READ_AT_ONCE:
            return True
        doubtful = readings.at_stage(self._db, ReadingStage.DOUBTFUL, SECOND_READINGS_PER_DRAFT)
        reread = self._triage.read_again(doubtful)
        drafted = self._draft_ahead()
        return bool(read or reread or drafted)

    def _draft_ahead(self) -> bool:
        """A comment that failed is tried again after the others, so that it holds none up."""
        upcoming = queue.next_undrafted(self._db, self.view, DRAFT_AHEAD, self._failed)
        if upcoming is None and self._failed:
            self._failed.clear()
            upcoming = queue.next_undrafted(self._db, self.view, DRAFT_AHEAD)
        if upcoming is None:
            return False
        try:
            self._draft(upcoming, awaited=False)
        except Cancelled:
            raise
        except Exception:
            self._failed.add(upcoming.id)
            raise
        return True

    def _draft(self, comment: Comment, awaited: bool) -> None:
        def on_text(texts: list[str]) -> None:
            """Give up on a comment that nobody waits for, once someone waits for another."""
            self.writing = (comment.id, texts)
            if self._stopping.is_set():
                raise Cancelled
            if self._changed.is_set():
                self._changed.clear()
                wanted = [other.id for other in queue.open_undrafted(self._db)]
                if comment.id not in wanted and (wanted or awaited):
                    raise Cancelled

        self._triage.read([comment])
        if not awaited:
            self._triage.read_again([comment])
        comment = comments.get_comment(self._db, comment.id)
        if comment.under_threshold and not comment.wants_drafts:
            return
        try:
            add_drafts(self._db, self._suggester, comment, on_text, background=not awaited)
        finally:
            self.writing = None
