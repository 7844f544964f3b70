"""What every drafting engine does, and the choice between them."""

import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from counterspeech.errors import UserError
from counterspeech.models.hub import best_device, model_folder
from counterspeech.prompts import Chat
from counterspeech.settings import Settings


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


def paragraph_ended(text: str) -> bool:
    """A line that ends in a colon only introduces the reply."""
    written, line_break, _ = text.lstrip().rpartition("\n")
    return bool(line_break) and not written.rstrip().endswith(":")


def int8_obstacle(folder: Path) -> str | None:
    """Why the int8 engine cannot run this model here, if it cannot."""
    from transformers import AutoConfig

    config = AutoConfig.from_pretrained(folder)
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return "it needs an x86 processor"
    if config.model_type != "llama" or config.attention_bias or config.mlp_bias:
        return "it runs only the Llama architecture"
    return None


def load_generator(settings: Settings) -> Generator:
    if settings.server_url:
        from counterspeech.models.server import ServerGenerator

        return ServerGenerator(settings)
    folder = model_folder(settings.generator)
    try:
        obstacle = int8_obstacle(folder)
        if settings.engine == "int8" and obstacle:
            raise UserError(f"The int8 engine cannot run {settings.generator}: {obstacle}.")
        if settings.engine == "int8" or (
            settings.engine == "auto" and not obstacle and best_device() == "cpu"
        ):
            from counterspeech.models.fast import Int8Generator

            return Int8Generator(folder)
        from counterspeech.models.plain import TransformersGenerator

        return TransformersGenerator(folder)
    except (OSError, ValueError) as error:
        raise UserError(f"The model {settings.generator} could not be loaded: {error}") from error
