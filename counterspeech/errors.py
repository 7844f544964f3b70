"""Errors whose message is written for the person who will read it."""


class UserError(Exception):
    """Something the user can put right. Shown as it is, without a traceback."""


class Forbidden(UserError):
    """The person's role does not allow this."""


class Cancelled(Exception):
    """The person who asked for this work no longer wants it."""


def explained(error: Exception) -> str:
    """A user's error as it is; a system error, such as a full disk, with the file that it hit."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}{f': {error.filename}' if error.filename else ''}."
    return str(error)
