"""What a person can say about a file, to overrule what the reader would choose."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Choices:
    columns: dict[str, str] = field(default_factory=dict)
    """The column that holds each field. A blank leaves the field out."""
    encoding: str | None = None
    header_row: int | None = None
    verbatim: bool = False
    """Take cells as they are: undo no markup or escaping, and keep removed posts."""


AUTOMATIC = Choices()
