"""The tables. A change here needs a migration in `migrations/versions/`. Times are Unix seconds."""

import secrets
import time
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

from counterspeech.candidates import SCORES
from counterspeech.criteria import CRITERIA
from counterspeech.store.states import (
    CommentState,
    ItemKind,
    JobState,
    ReadingStage,
    ReplySource,
    Role,
    StudyState,
    Tier,
)

metadata = MetaData()


class _Word(TypeDecorator[StrEnum]):
    """Stored as plain text, and read back as a member of its enum."""

    impl, cache_ok = Text, True

    def __init__(self, words: type[StrEnum]) -> None:
        super().__init__()
        self.words = words

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], Any]:
        # A lookup costs a tenth of calling the enum, which shows on 100,000 rows.
        members: dict[str | None, StrEnum | None] = {word.value: word for word in self.words}
        return (members | {None: None}).__getitem__


def _table(name: str, *parts: Any) -> Table:
    # Ids are never reused, so that a stale page cannot act on another row.
    identity = Column("id", Integer, primary_key=True)
    created = Column("created_at", Float, nullable=False, default=time.time)
    return Table(name, metadata, identity, *parts, created, sqlite_autoincrement=True)


def _text(name: str, **options: Any) -> Column[str]:
    return Column(name, Text, nullable=False, default="", **options)


def _word(name: str, words: type[StrEnum]) -> Column[Any]:
    return Column(name, _Word(words), nullable=False)


def _owner(name: str, table: str, nullable: bool = False, unique: bool = False) -> Column[int]:
    key = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Integer, key, nullable=nullable, index=True, unique=unique)


def _answers() -> list[Column[bool]]:
    return [Column(criterion, Boolean) for criterion in CRITERIA]


users = _table(
    "users",
    _text("name", unique=True),
    _word("role", Role),
    _text("password_hash"),
    Column("disabled", Boolean, nullable=False, default=False),
)
logins = _table("logins", _owner("user_id", "users"), _text("token_hash", unique=True))
login_attempts = _table("login_attempts", _text("name"), _text("address"))

preferences = _table("preferences", _text("name", unique=True), Column("value", JSON))

comments = _table(
    "comments",
    _text("key", unique=True),
    _text("digest", index=True),
    _text("source_id"),
    _text("text"),
    _text("link"),
    _text("author"),
    _text("parent"),
    _word("state", CommentState),
    Column("severity", Float),
    Column("hostile", Boolean),
    Column("wants_drafts", Boolean, nullable=False, default=False),
    Column("notes", JSON, nullable=False, default=list),
    Column("claimed_by", Text, index=True),
    Column("claimed_until", Float, nullable=False, default=0.0),
    _text("language"),
    _text("kind"),
    _text("target"),
    Column("chances", JSON, nullable=False, default=dict),
    Column("reading", _Word(ReadingStage), nullable=False, default=ReadingStage.NONE),
    Column("tier", Integer, nullable=False, default=Tier.USUAL),
    Index("comments_by_age", "state", "tier", "id"),
    Index("comments_by_severity", "state", "tier", "severity"),
    Index("comments_by_reading", "state", "reading", "severity"),
)
replies = _table(
    "replies",
    _owner("comment_id", "comments"),
    _owner("edit_of", "replies", nullable=True),
    _word("source", ReplySource),
    _text("text"),
    Column("flags", JSON, nullable=False),
    *(Column(score, JSON, nullable=False, default=dict) for score in SCORES),
    Column("notes", JSON, nullable=False),
    Column("provenance", JSON, nullable=False),
    _text("person"),
    Column("chosen_at", Float, nullable=False, default=0.0),
)
judgments = _table(
    "judgments",
    _owner("reply_id", "replies"),
    _text("person"),
    *_answers(),
    Column("answered_at", Float, nullable=False),
    UniqueConstraint("reply_id", "person"),
)
decisions = _table(
    "decisions",
    _owner("comment_id", "comments"),
    _owner("reply_id", "replies", nullable=True),
    _text("person", index=True),
    _word("action", CommentState),
    _word("previous_state", CommentState),
    Column("current", Boolean, nullable=False, default=True),
    Column("seconds", Float),
    _text("observed_incivility"),
    _text("observed_reentry"),
    _text("reason"),
    Column("in_bulk", Boolean, nullable=False, default=False),
)

jobs = _table(
    "jobs",
    _text("kind"),
    Column("config", JSON, nullable=False),
    _text("person"),
    _word("state", JobState),
    _text("message"),
    _text("stage"),
    Column("done", Integer, nullable=False, default=0),
    Column("total", Integer, nullable=False, default=0),
    Column("seconds_left", Float),
    Column("pid", Integer),
    Column("process_started", Float),
)

studies = _table(
    "studies",
    _text("name", unique=True),
    _word("state", StudyState),
    Column("design", JSON, nullable=False),
)
items = _table(
    "items",
    _owner("study_id", "studies"),
    # Ids run in the order of the arms, so whatever must stay blind uses this instead.
    Column("handle", Text, nullable=False, default=lambda: f"i{secrets.token_hex(6)}"),
    _word("kind", ItemKind),
    _text("arm"),
    _text("comment"),
    _text("digest", index=True),
    Column("reply", Text),
    Column("civility_score", Float),
    Column("reentry_score", Float),
    Column("details", JSON, nullable=False, default=dict),
)
assignments = _table(
    "assignments",
    _owner("study_id", "studies"),
    _owner("item_id", "items"),
    _text("token", unique=True),
    _text("person"),
    Column("position", Integer, nullable=False),
    *_answers(),
    _text("note"),
    _text("skip_reason"),
    Column("seconds", Float, nullable=False, default=0.0),
    Column("answered_at", Float),
    UniqueConstraint("item_id", "person"),
    Index("assignments_in_order", "study_id", "person", "position"),
)
adjudications = _table(
    "adjudications", _owner("item_id", "items", unique=True), _text("person"), *_answers()
)
answer_history = _table(
    "answer_history",
    _owner("judgment_id", "judgments", nullable=True),
    _owner("assignment_id", "assignments", nullable=True),
    _text("criterion"),
    Column("answer", Boolean),
)
