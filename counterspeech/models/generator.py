"""What every drafting engine does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

Chat = list[dict[str, str]]


@dataclass(frozen=True)
class Sampling:
    seed: int = 0
    temperature: float = 0.7
    """0 is greedy."""
    top_p: float = 0.9
    max_tokens: int = 56
    one_paragraph: bool = True
    """Stop at the first line break after some text."""


@dataclass(frozen=True)
class Draft:
    text: str
    finished: bool
    """False if the token limit cut it off."""


OnText = Callable[[list[str]], None]
"""Receives all drafts so far, as they grow. It may raise `Cancelled` to stop the work."""


class Generator(Protocol):
    """Not thread-safe: one caller at a time."""

    engine: str

    def generate(
        self, chats: Sequence[Chat], sampling: Sampling, adapter: Path | None, on_text: OnText
    ) -> list[Draft]:
        """One draft for each chat."""

    def warm_up(self, chat: Chat) -> None:
        """Prepare for chats that begin as this one does."""


def paragraph_ended(text: str) -> bool:
    """A line that ends in a colon only introduces the reply."""
    written, line_break, _ = text.lstrip().rpartition("\n")
    return bool(line_break) and not written.rstrip().endswith(":")
