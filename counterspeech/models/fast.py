"""The default engine on a CPU: int8 weights, and a memory of the fixed instructions."""

import ctypes
import platform
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

import torch
from torch import Tensor

from counterspeech.models.chat import ChatTokenizer
from counterspeech.models.generator import Chat, Draft, OnText, Sampling, paragraph_ended
from counterspeech.models.llama import Llama, Lora, read_lora
from counterspeech.models.sampling import Tree, sample

TOKENS_PER_PASS = 128
"""A long prompt is read in parts, so that a cancellation is noticed soon."""


def _release_freed_memory() -> None:
    """glibc keeps what loading and scoring have freed, which adds up to hundreds of megabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Int8Generator:
    engine = "int8"

    def __init__(self, folder: Path) -> None:
        self.tokenizer = ChatTokenizer(folder)
        self.model = Llama(folder)
        self._lora = lru_cache(maxsize=4)(read_lora)
        # Apart, so that adapters' short instructions never push out the long ones with examples.
        self._instructions = lru_cache(maxsize=3)(self._read_instructions)
        self._adapters_instructions = lru_cache(maxsize=3)(self._read_instructions)

    def _read_instructions(self, tokens: tuple[int, ...], adapter: Path | None) -> Tensor:
        memory, count = self.model.empty_memory(len(tokens)), len(tokens)
        if tokens:
            visible = torch.ones(count, count, dtype=torch.bool).tril_()
            lora = self._lora(adapter) if adapter else {}
            self.model.read(memory, lora, torch.tensor(tokens), torch.arange(count), visible)
        return memory.stored.half()  # In full precision, the default instructions take 150 MB.

    def warm_up(self, chat: Chat) -> None:
        self.generate([chat], Sampling(max_tokens=1), None, lambda texts: None)

    def _ended(self, reply: list[int], sampling: Sampling) -> bool:
        return reply[-1] in self.tokenizer.stops or (
            sampling.one_paragraph and paragraph_ended(self.tokenizer.text(reply))
        )

    @torch.inference_mode()
    def generate(
        self, chats: Sequence[Chat], sampling: Sampling, adapter: Path | None, on_text: OnText
    ) -> list[Draft]:
        _release_freed_memory()
        prompts = [self.tokenizer.prompt(chat) for chat in chats]
        fixed = self.tokenizer.prompt(chats[0][:-1], open_reply=False)
        columns = zip(fixed, *(prompt[:-1] for prompt in prompts), strict=False)
        shared = tuple(same[0] for same in takewhile(lambda c: len(set(c)) == 1, columns))
        kept = self._adapters_instructions if adapter else self._instructions
        room = len(Tree(prompts).tokens) + len(prompts) * sampling.max_tokens
        memory = self.model.empty_memory(room)
        memory.stored[..., : len(shared), :], memory.length = kept(shared, adapter), len(shared)
        lora: Lora = self._lora(adapter) if adapter else {}

        def step(tokens: Tensor, positions: Tensor, visible: Tensor, wanted: Tensor) -> Tensor:
            states: list[Tensor] = []
            for part in torch.arange(len(tokens)).split(TOKENS_PER_PASS):
                if states:
                    on_text([""] * len(chats))
                seen = visible[part, : memory.length + len(part)]
                states.append(self.model.read(memory, lora, tokens[part], positions[part], seen))
            return self.model.logits(torch.cat(states)[wanted])

        replies = sample(
            step,
            prompts,
            sampling,
            ended=lambda reply: self._ended(reply, sampling),
            on_step=lambda replies: on_text([self.tokenizer.text(reply) for reply in replies]),
            remembered=len(shared),
        )
        return [Draft(self.tokenizer.text(r), self._ended(r, sampling)) for r in replies]
