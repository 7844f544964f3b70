"""What a person can say about a file, to overrule what the reader would choose."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from counterspeech.errors import UserError


@dataclass(frozen=True)
class Choices:
    columns: dict[str, str] = field(default_factory=dict)
    """The column that holds each field. A blank leaves the field out."""
    encoding: str | None = None
    header_row: int | None = None
    verbatim: bool = False
    """Take cells as they are: undo no markup or escaping, and keep removed posts."""


AUTOMATIC = Choices()


def named_columns(entries: Iterable[str]) -> dict[str, str]:
    """From entries such as "comment=Message"."""
    pairs = [entry.partition("=") for entry in entries]
    if not all(name.strip() and mark for name, mark, _ in pairs):
        raise UserError("Name a column as FIELD=COLUMN, such as comment=Message.")
    return {name.strip(): column.strip() for name, _, column in pairs}
