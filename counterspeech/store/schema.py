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
    Delivery,
    ExperimentState,
    Followed,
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


def _link(name: str, table: str) -> Column[int]:
    """Unlike an owned row, this one outlives the row that it points to."""
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete="SET NULL"), index=True)


def _flag(name: str, default: bool = False) -> Column[bool]:
    return Column(name, Boolean, nullable=False, default=default)


def _answers() -> list[Column[bool]]:
    return [Column(criterion, Boolean) for criterion in CRITERIA]


users = _table(
    "users",
    _text("name", unique=True),
    _word("role", Role),
    _text("password_hash"),
    _flag("disabled"),
)
logins = _table("logins", _owner("user_id", "users"), _text("token_hash", unique=True))
login_attempts = _table("login_attempts", _text("name"), _text("address"))
tokens = _table(
    "tokens", _text("name", unique=True), _word("role", Role), _text("token_hash", unique=True)
)

preferences = _table("preferences", _text("name", unique=True), Column("value", JSON))

sources = _table(
    "sources",
    _text("name", unique=True),
    _text("kind"),
    Column("settings", JSON, nullable=False, default=dict),
    _text("secret_name"),
    _text("account"),
    _flag("posting"),
    _flag("paused"),
    Column("cursor", JSON, nullable=False, default=dict),
    Column("known_until", Float),
    Column("next_poll_at", Float, nullable=False, default=0.0),
    Column("failures", Integer, nullable=False, default=0),
    _text("error"),
)
posts = _table(
    "posts",
    Column("source_id", Integer, ForeignKey("sources.id", ondelete="CASCADE"), nullable=False),
    _text("key"),
    _text("parent_key"),
    _text("author"),
    _text("author_name"),
    _text("link"),
    Column("written_at", Float, nullable=False),
    Column("given_hostile", Boolean),
    Column("severity", Float),
    _flag("ours"),
    _flag("deleted"),
    _flag("erased"),
    Column("unread", Boolean, nullable=False, default=True, index=True),
    _text("superseded"),
    _text("text"),
    UniqueConstraint("source_id", "key"),
    Index("posts_by_parent", "source_id", "parent_key"),
    Index("posts_by_author", "source_id", "author", "written_at"),
    Index("posts_by_time", "source_id", "written_at"),
)
post_counts = _table(
    "post_counts",
    _owner("source_id", "sources"),
    Column("day", Integer, nullable=False),
    Column("posts", Integer, nullable=False),
    UniqueConstraint("source_id", "day"),
)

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
    _flag("wants_drafts"),
    Column("notes", JSON, nullable=False, default=list),
    Column("claimed_by", Text, index=True),
    Column("claimed_until", Float, nullable=False, default=0.0),
    _text("language"),
    _text("kind"),
    _text("target"),
    Column("chances", JSON, nullable=False, default=dict),
    Column("reading", _Word(ReadingStage), nullable=False, default=ReadingStage.NONE),
    Column("tier", Integer, nullable=False, default=Tier.USUAL),
    Column("post_id", Integer, ForeignKey("posts.id"), index=True),
    _flag("reported"),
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
    _flag("current", True),
    Column("seconds", Float),
    _text("observed_incivility"),
    _text("observed_reentry"),
    _text("reason"),
    _flag("in_bulk"),
)
outbox = _table(
    "outbox",
    _owner("comment_id", "comments"),
    _link("decision_id", "decisions"),
    _text("person"),
    _text("text"),
    Column("transaction_id", Text, nullable=False, default=lambda: secrets.token_hex(16)),
    _word("state", Delivery),
    Column("due_at", Float, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    _flag("maybe_sent"),
    _text("error"),
    Index("outbox_by_state", "state", "due_at"),
)
followups = _table(
    "followups",
    _owner("comment_id", "comments"),
    _owner("decision_id", "decisions", nullable=True),
    _word("about", Followed),
    Column("hours", Float),
    Column("ends_at", Float),
    Column("stale", Boolean, nullable=False, default=True, index=True),
    _flag("final"),
    _flag("frozen"),
    Column("checked_at", Float, nullable=False, default=time.time),
    Column("incivility_score", Float),
    _text("incivility"),
    _text("reentry"),
    _flag("deleted"),
    Column("later_posts", Integer),
    Column("later_hostile", Integer),
    Index("followups_by_end", "final", "ends_at"),
)

experiments = _table(
    "experiments",
    _text("name", unique=True),
    _word("state", ExperimentState),
    Column("design", JSON, nullable=False),
    Column("plan", JSON, nullable=False),
    Column("stopped_at", Float),
)
subjects = _table(
    "subjects",
    _owner("experiment_id", "experiments"),
    _link("source_id", "sources"),
    Column("author", Text),
    Column("position", Integer, nullable=False),
    _text("arm"),
    UniqueConstraint("experiment_id", "source_id", "author"),
    UniqueConstraint("experiment_id", "position"),
)
enrolments = _table(
    "enrolments",
    _owner("experiment_id", "experiments"),
    _link("comment_id", "comments"),
    _owner("subject_id", "subjects", nullable=True),
    _link("followup_id", "followups"),
    _text("person"),
    Column("baseline", JSON, nullable=False, default=dict),
    UniqueConstraint("experiment_id", "comment_id"),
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
