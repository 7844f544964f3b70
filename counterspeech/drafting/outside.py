"""The three jobs as other programs ask for them: input is checked, and the results are JSON."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from counterspeech.drafting.options import Options
from counterspeech.drafting.suggest import Suggester
from counterspeech.errors import UserError
from counterspeech.reading.detection import detected
from counterspeech.reading.second_reading import SecondReader
from counterspeech.results import Detection, ScoredPair, Suggestions
from counterspeech.text import checked


def _checked(texts: Iterable[str], what: str = "comment") -> list[str]:
    """A blank reply is scored, and flagged. A text keeps its spacing, so callers can match it."""
    found = []
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise UserError(f"No. {number}: the {what} is not text.")
        try:
            if what == "comment" or text.strip():
                checked(text, what)
        except UserError as error:
            raise UserError(f"No. {number}: {error}") from None
        found.append(text.encode(errors="replace").decode())
    return found


def detect(suggester: Suggester, comments: Iterable[str], second_reading: bool) -> list[Detection]:
    second = SecondReader(suggester.detector, suggester.writer.next_token_logits)
    return detected(suggester.detector, second if second_reading else None, _checked(comments))


def score(suggester: Suggester, pairs: Iterable[tuple[str, str]]) -> list[ScoredPair]:
    pairs = list(pairs)
    comments = _checked(comment for comment, _ in pairs)
    replies = _checked((reply for _, reply in pairs), "reply")
    scored = suggester.scorer.score(comments, replies) if pairs else []
    return [
        cast(ScoredPair, {"comment": comment, **one.as_json()})
        for comment, one in zip(comments, scored, strict=True)
    ]


def suggest(
    suggester: Suggester, comment: str, parent: str, options: Mapping[str, Any]
) -> Suggestions:
    found = suggester.suggest(
        comment, Options.checked(options), parent.encode(errors="replace").decode()
    )
    return cast(Suggestions, found.as_json())
