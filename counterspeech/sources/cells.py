"""What a cell means. Every command uses these, so one value has one meaning."""

import json
import math
import re
import unicodedata
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from counterspeech.errors import UserError

YES = frozenset({"yes", "y", "1", "true", "t"})
NO = frozenset({"no", "n", "0", "false", "f"})
REMOVED = frozenset({"[deleted]", "[removed]", "[ removed by reddit ]"})
MILLISECONDS_FROM = 1e11  # In seconds, this is the year 5138.

_WHOLE = re.compile(r"(-?\d+)\.0+")
# A spreadsheet rounds numbers of twelve digits or more when it writes them so.
_SMALL_EXPONENT = re.compile(r"-?\d(\.\d{1,20})?e\+(0?\d|10)", re.IGNORECASE)
_DECIMAL = re.compile(r"(-?\d+)[.,](\d+)")


def cell_text(value: Any) -> str:
    """A value from JSON, xlsx or Parquet, as the text that a CSV would hold."""
    if type(value) is str and value.isascii():
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # JSON can hold half an emoji, which no database or tokenizer takes.
    return str(value).encode(errors="replace").decode()


def _without_exponent(text: str) -> str:
    return f"{Decimal(text):f}" if "+" in text and _SMALL_EXPONENT.fullmatch(text) else text


def identifier(cell: str) -> str:
    """pandas saves a numeric column with gaps as 101.0. The ids 007 and 1.10 stay as they are."""
    text = _without_exponent(unicodedata.normalize("NFC", cell.strip()))
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def person(cell: str) -> str:
    """The same for a name in any letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", identifier(cell)).casefold().split())


def category(cell: str) -> str:
    """A rating or a code. 2, 2.0 and 2,0 are one, as are a word's cases and Unicode forms."""
    word = _without_exponent(unicodedata.normalize("NFKC", cell).strip().casefold())
    decimal = _DECIMAL.fullmatch(word)
    return f"{decimal[1]}.{decimal[2]}".rstrip("0").rstrip(".") if decimal else word


def yes_or_no(cell: str, where: str) -> bool | None:
    """A yes/no cell in any common spelling. A blank one is None."""
    word = category(cell)
    if word in YES or word in NO:
        return word in YES
    if not word:
        return None
    raise UserError(f"{where}: '{cell[:40]}' is neither yes nor no. Use yes/no, 1/0 or true/false.")


def is_removed(cell: str) -> bool:
    """Whether this is what a platform leaves in place of a post or of its author."""
    return cell.strip().lower() in REMOVED


def unix_time(cell: str) -> float | None:
    """From Unix time or ISO 8601, in UTC unless it names a zone. 01/02/2024 is not guessed at."""
    text = cell.strip()
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return float(text) / (1000 if float(text) >= MILLISECONDS_FROM else 1)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
