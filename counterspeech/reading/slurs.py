"""Finding and masking slurs, by a word list."""

import codecs
import re
from functools import cache
from importlib.resources import files


@cache
def _slurs() -> re.Pattern[str]:
    # The list is in ROT13, so that nobody meets it by accident.
    stems = codecs.decode(files("counterspeech.reading").joinpath("slurs.txt").read_text(), "rot13")
    return re.compile(rf"\b(?:{'|'.join(stems.splitlines())})\b", re.IGNORECASE)


def without_slurs(text: str) -> str:
    """A model that never sees the word cannot repeat it, and is told what to object to."""
    return _slurs().sub("[slur]", text)


def has_slur(text: str) -> bool:
    return bool(_slurs().search(text))
