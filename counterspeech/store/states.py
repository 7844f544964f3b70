"""The fixed sets of words that rows hold. Each value is stored, and exported, as it is."""

from enum import IntEnum, StrEnum, auto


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
    NOT_HATE = auto()
    WITHDRAWN = auto()
    """Its post was deleted or changed before anyone had settled it."""
    PASTED = auto()
    """From the Reply tab. It never enters the queue."""


OPEN_STATES = (CommentState.WAITING, CommentState.LATER, CommentState.ESCALATED)


class ReadingStage(StrEnum):
    """How far the detector has got with a comment."""

    NONE = auto()
    FIRST = auto()
    DOUBTFUL = auto()
    """It has had a first reading, and waits for a second."""
    SECOND = auto()


class Tier(IntEnum):
    """Every order of the queue goes by this first."""

    THREAT = 0
    USUAL = 1
    UNDER = 2
    """Under the team's threshold, so it waits for nobody."""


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


class Delivery(StrEnum):
    WAITING = auto()
    """Nothing has been sent, so Undo can still stop it."""
    SENDING = auto()
    """The platform may have it already."""
    POSTED = auto()
    FAILED = auto()


class Followed(StrEnum):
    """What a follow-up's window starts from."""

    COMMENT = auto()
    REPLY = auto()
    ENROLMENT = auto()
    """The comment too, but over an experiment's window."""


class ExperimentState(StrEnum):
    RUNNING = auto()
    PAUSED = auto()
    STOPPED = auto()
