"""Errors whose message is written for the person who will read it."""

import logging


class UserError(Exception):
    """Something the user can put right. Shown as it is, without a traceback."""


class Forbidden(UserError):
    """The person's role does not allow this."""


class Stale(UserError):
    """What the person was looking at has since been taken, decided, closed or deleted."""


class Refused(UserError):
    """A server will not draft for this comment, though it may for others."""


class Cancelled(Exception):
    """The person who asked for this work no longer wants it."""


def explained(error: Exception) -> str:
    """A user's error as it is; a system error, such as a full disk, with the file that it hit."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}."
    return str(error)


def reported(error: Exception) -> str:
    """Any error, for a page that must not be left waiting. A fault's traceback goes to the log."""
    if isinstance(error, UserError | OSError):
        return explained(error)
    logging.getLogger(__name__).error("Unexpected failure", exc_info=error)
    return f"The app failed with {type(error).__name__}. Its log has the details."
