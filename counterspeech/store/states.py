"""The fixed sets of words that rows hold. Each value is stored, and exported, as it is."""

from enum import StrEnum, auto


class Role(StrEnum):
    """Each role may do all that the ones before it may."""

    ANNOTATOR = auto()
    MODERATOR = auto()
    ADMIN = auto()


class CommentState(StrEnum):
    WAITING = auto()
    LATER = auto()
    ESCALATED = auto()
    REPLIED = auto()
    NO_REPLY = auto()
    PASTED = auto()
    """From the Reply tab. It never enters the queue."""


class ReplySource(StrEnum):
    DRAFT = auto()
    TEMPLATE = auto()
    OWN = auto()


class JobState(StrEnum):
    QUEUED = auto()
    RUNNING = auto()
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()
    INTERRUPTED = auto()


class StudyState(StrEnum):
    DRAFT = auto()
    OPEN = auto()
    CLOSED = auto()
    UNBLINDED = auto()


class ItemKind(StrEnum):
    """Only pairs count in a study's results."""

    PAIR = auto()
    PRACTICE = auto()
    CHECK = auto()
