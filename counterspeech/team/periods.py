"""How long the team follows a thread, and how long it keeps posts that nobody flagged."""

from typing import Self

from pydantic import Field, model_validator

from counterspeech.config import Config
from counterspeech.errors import UserError
from counterspeech.store.database import Database
from counterspeech.store.followups import LONGEST_WINDOW_HOURS, mark_pending_stale
from counterspeech.store.preferences import recall, remember


class Periods(Config):
    window_hours: float = Field(72, gt=0, le=LONGEST_WINDOW_HOURS)
    keep_days: int = Field(90, ge=1, le=36_500)

    @model_validator(mode="after")
    def _posts_outlast_the_window(self) -> Self:
        if self.keep_days * 24 <= self.window_hours:
            raise UserError("Keep posts for longer than the window, or outcomes would miss some.")
        return self


def team_periods(db: Database) -> Periods:
    return Periods(**recall(db, "periods"))


def save_periods(db: Database, periods: Periods) -> None:
    """A new window applies to the follow-ups that are still pending."""
    remember(db, "periods", periods.model_dump())
    mark_pending_stale(db)
