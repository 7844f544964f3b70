"""What a moderator should know about a comment before trusting its drafts."""

from counterspeech.reading.language import SUPPORTED, language_of
from counterspeech.reading.plaintext import prepared

NOT_HOSTILE = "This comment does not look hostile to the detector. It may need no counter-reply."
UNSUPPORTED = (
    "This comment does not look like English, German, Spanish or French. The models have not been "
    "checked in its language, so read it yourself."
)
THREAT = "This may be a threat. Escalate it before anyone replies."


def cautions(comment: str, hostile: bool | None, threatens: bool = False) -> list[str]:
    if threatens:
        return [THREAT]
    if language_of(prepared(comment)) not in SUPPORTED:
        return [UNSUPPORTED]
    return [NOT_HOSTILE] if hostile is False else []
