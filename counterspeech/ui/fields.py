"""The values that a panel sends. Nothing in them is trusted."""

from collections.abc import Iterable
from typing import Any, TypeVar

from counterspeech.errors import UserError

Word = TypeVar("Word", bound=str)
LONGEST_COUNTED_SECONDS = 600
"""Someone who walks away should not seem to have spent the afternoon on one item."""


class Fields(dict[str, str]):
    def __init__(self, sent: Any) -> None:
        pairs = sent.items() if isinstance(sent, dict) else ()
        super().__init__(
            (key, str(value).encode(errors="replace").decode()) for key, value in pairs
        )

    def __missing__(self, key: str) -> str:
        return ""

    def number(self, key: str) -> int:
        if not (self[key].isdecimal() and len(self[key]) < 18):
            raise UserError(f"The {key.replace('_', ' ')} must be a whole number.")
        return int(self[key])

    def choice(self, key: str, allowed: Iterable[Word]) -> Word:
        for word in allowed:
            if word == self[key]:
                return word
        raise UserError(f"That {key} is not one of the choices. Reload the page.")

    def yes(self, key: str) -> bool:
        return self.choice(key, ("yes", "no")) == "yes"

    def seconds(self) -> float:
        return min(self.number("milliseconds") / 1000, LONGEST_COUNTED_SECONDS)
