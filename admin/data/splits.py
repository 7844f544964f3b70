"""The one split of a corpus, which training and evaluation share."""

from collections.abc import Sequence

from counterspeech.sources.tables import Row
from counterspeech.text import digest, fraction

VALIDATION_SHARE, TEST_SHARE = 0.15, 0.20


def split_rows(rows: Sequence[Row]) -> tuple[list[Row], list[Row], list[Row]]:
    """Training, validation and test rows: by thread where known, and never sharing a comment."""
    parts: tuple[list[Row], list[Row], list[Row]] = ([], [], [])
    part_of: dict[str, int] = {}
    for row in rows:
        place = fraction(f"split {row.get('thread_id') or row['comment']}")
        part = 2 if place < TEST_SHARE else 1 if place < TEST_SHARE + VALIDATION_SHARE else 0
        if part_of.setdefault(digest(row["comment"]), part) == part:
            parts[part].append(row)
    return parts
