"""The values that a panel sends. Nothing in them is trusted."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from counterspeech.errors import UserError

Word = TypeVar("Word", bound=str)
LONGEST_COUNTED_SECONDS = 600
"""Someone who walks away should not seem to have spent the afternoon on one item."""


class Unconfirmed(Exception):
    """The page asks this question and, on a yes, sends the action again."""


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

    def page(self) -> int:
        """Which page of a list is wanted, from 0."""
        return self.number("page") if self["page"] else 0

    def choice(self, key: str, allowed: Iterable[Word]) -> Word:
        for word in allowed:
            if word == self[key]:
                return word
        raise UserError(f"That {key} is not one of the choices. Reload the page.")

    def yes(self, key: str) -> bool:
        return self.choice(key, ("yes", "no")) == "yes"

    def confirm(self, question: str) -> None:
        """Go on only if the person has said yes to just this question."""
        if self["confirmed"] != question:
            raise Unconfirmed(question)

    def merged(self, stored: Mapping[str, str]) -> dict[str, str]:
        """The stored values, with only those replaced that the person changed on their page.

        A page may be older than what is stored. Where both have changed a value, it asks.
        """
        was = {key: self.get(f"was_{key}", value).strip() for key, value in stored.items()}
        sent = {key: self[key].strip() for key in stored if key in self}
        changed = {key: value for key, value in sent.items() if value != was[key]}
        if clashes := [key for key in changed if stored[key] not in (was[key], sent[key])]:
            theirs = "\n\n".join(f"{key.capitalize()}: {stored[key][:300]}" for key in clashes)
            self.confirm(f"This was saved from another page meanwhile.\n\n{theirs}\n\nReplace it?")
        return {**stored, **changed}

    def seconds(self) -> float:
        return min(self.number("milliseconds") / 1000, LONGEST_COUNTED_SECONDS)
