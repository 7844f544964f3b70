"""Finding and masking slurs by a word list, in text that has been `prepared`.

The list is in ROT13, so that nobody meets it by accident. An entry that starts with "?" is also
an innocent word or a surname, in English or in another supported language.
"""

import codecs
import re
from functools import cache
from importlib.resources import files


@cache
def _slurs(ambiguous_too: bool) -> re.Pattern[str]:
    listed = files("counterspeech.reading").joinpath("slurs.txt").read_text(encoding="utf-8")
    entries = codecs.decode(listed, "rot13").splitlines()
    stems = [entry.lstrip("?") for entry in entries if ambiguous_too or entry[0] != "?"]
    return re.compile(rf"\b(?:{'|'.join(stems)})\b", re.IGNORECASE)


def without_slurs(text: str, ambiguous_too: bool = True) -> str:
    """A model that never sees the word cannot repeat it, and is told what to object to."""
    return _slurs(ambiguous_too).sub("[slur]", text)


def has_slur(text: str, ambiguous_too: bool = True) -> bool:
    return bool(_slurs(ambiguous_too).search(text))
