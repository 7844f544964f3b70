"""Which queued comments the detector still has to read, and the threshold that sorts them."""

from collections.abc import Collection

from sqlalchemy import case, select, update

from counterspeech.store.comments import Comment
from counterspeech.store.database import Database
from counterspeech.store.schema import comments
from counterspeech.store.states import CommentState, ReadingStage, Tier

_waiting = comments.c.state == CommentState.WAITING


def at_stage(db: Database, stage: ReadingStage, count: int) -> list[Comment]:
    """Waiting comments, the most severe first."""
    query = select(comments).where(_waiting, comments.c.reading == stage)
    return db.all(Comment, query.order_by(comments.c.severity.desc()).limit(count))


def forget_readings(db: Database) -> None:
    """Each keeps its place and its figures until it has been read again."""
    db.change(update(comments).where(_waiting).values(reading=ReadingStage.NONE))


def apply_threshold(db: Database, threshold: float, languages: Collection[str]) -> None:
    """Only a comment in one of these languages can be set under it, and never a threat."""
    hostile = (comments.c.severity >= threshold) | comments.c.reported
    tier = case((hostile | comments.c.language.not_in(languages), Tier.USUAL), else_=Tier.UNDER)
    statement = update(comments).where(
        _waiting, comments.c.severity.is_not(None), comments.c.tier != Tier.THREAT
    )
    db.change(statement.values(hostile=hostile, tier=tier))
