"""What a moderator should know about a comment before trusting its drafts."""

from functools import cache
from typing import Any

NOT_HOSTILE = "This comment does not look hostile to the detector. It may need no counter-reply."
NOT_ENGLISH = "This comment does not look like English, the only language that the models know."
ENGLISH_BELOW = 0.001
"""Short slang is easily mistaken for another language, so only a clear case is noted."""


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def cautions(comment: str, hostile: bool | None) -> list[str]:
    if dict(_identifier().rank(comment[:1000].lower()))["en"] < ENGLISH_BELOW:
        return [NOT_ENGLISH]
    return [NOT_HOSTILE] if hostile is False else []
