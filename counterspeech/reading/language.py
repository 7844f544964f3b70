"""Which language a text is in."""

from functools import cache
from typing import Any

SUPPORTED = {"en": "English", "de": "German", "es": "Spanish", "fr": "French"}
_PRIOR_ODDS = {"en": 100, "de": 10, "es": 10, "fr": 10}
"""Short slang looks like any of a hundred languages, so those that we expect get a head start."""
_READ_CHARACTERS = 1000


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_of(text: str) -> str:
    """An ISO 639 code, for text that has been `prepared`."""
    ranking = _identifier().rank(text[:_READ_CHARACTERS].lower())
    code, _ = max(ranking, key=lambda entry: entry[1] * _PRIOR_ODDS.get(entry[0], 1))
    return str(code)
