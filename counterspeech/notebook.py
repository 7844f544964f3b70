"""The Python interface. Models load on first use, under the same settings as the commands.

A mistake in the input raises ValueError. Nothing is stored, and no database is opened.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Literal

from counterspeech.errors import UserError
from counterspeech.results import Detection, ScoredPair, Suggestions

if TYPE_CHECKING:
    from counterspeech.drafting.suggest import Suggester


@cache
def _suggester() -> "Suggester":
    from counterspeech.drafting.suggest import Suggester
    from counterspeech.settings import load_settings

    return Suggester.open(load_settings())


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise ValueError(str(error)) from None


def detect(comments: Iterable[str], *, second_reading: bool = True) -> list[Detection]:
    """Each comment's language, hate, attack, threat and target, in the order given.

    With `second_reading`, the generator reads the doubtful ones again, if the detector has one.
    """
    from counterspeech.drafting import outside

    if isinstance(comments, str):
        raise ValueError("Give a list of comments, such as [comment].")
    with _plain_errors():
        return outside.detect(_suggester(), comments, second_reading)


def score(pairs: Iterable[tuple[str, str]]) -> list[ScoredPair]:
    """The flags, fit, predicted outcomes and merit of each (comment, reply), in the order given."""
    from counterspeech.drafting import outside

    with _plain_errors():
        return outside.score(_suggester(), pairs)


def suggest(
    comment: str,
    *,
    method: Literal["prompt", "select", "finetuned", "rl"] = "select",
    outcome: Literal["civility", "reentry"] = "civility",
    k: int | None = None,
    seed: int | None = None,
    parent: str = "",
) -> Suggestions:
    """`k` ranked replies: by default 5, or 1 for `prompt`. `parent` is the post that it answers."""
    from counterspeech.drafting import outside

    options = {"method": method, "outcome": outcome, "k": k, "seed": seed}
    with _plain_errors():
        return outside.suggest(_suggester(), comment, parent, options)
