"""What every drafting engine does."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

Chat = list[dict[str, str]]

ONLY_THOUGHT = (
    "The model spent its tokens on thinking, and wrote no reply. "
    "Choose a model that does not think, or whose thinking can be turned off."
)
_THOUGHT = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)", re.DOTALL)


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
    failure: str | None = None
    """Why there is no text, if the engine knows."""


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


@runtime_checkable
class LocalGenerator(Generator, Protocol):
    """A generator that runs in this process, so that its logits can be read."""

    def next_token_logits(self, chats: Sequence[Chat], words: Sequence[str]) -> list[list[float]]:
        """For each chat, the logit of each word's first token as the first token of the answer.

        No adapter is used. All but a chat's last message is cached, apart from drafting's cache.
        """


def without_system_role(chat: Chat) -> Chat:
    """For templates that have none, such as Gemma's: the instructions open the first message."""
    if chat[0]["role"] != "system":
        return chat
    system, first, *rest = chat
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


def as_draft(text: str, stopped: bool, sampling: Sampling) -> Draft:
    """What a model has written so far, without the thought that it may have begun with."""
    if thought := _THOUGHT.match(text):
        text = text[thought.end() :]
    finished = stopped or (sampling.one_paragraph and paragraph_ended(text))
    return Draft(text, finished, ONLY_THOUGHT if thought and not text else None)


def paragraph_ended(text: str) -> bool:
    """A line that ends in a colon only introduces the reply."""
    written, line_break, _ = text.lstrip().rpartition("\n")
    return bool(line_break) and not written.rstrip().endswith(":")
