"""The default engine on a CPU: int8 weights, and a KV cache of the fixed instructions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from counterspeech.errors import UserError
from counterspeech.models.allocator import release_freed_memory
from counterspeech.models.attention import KVCache, tree_inputs
from counterspeech.models.chat import ChatTokenizer, shared_length
from counterspeech.models.generator import Chat, Draft, OnText, Sampling
from counterspeech.models.int8.layers import Int8Linear
from counterspeech.models.int8.layout import DECODING_BITS
from counterspeech.models.int8.model import load_int8_model
from counterspeech.models.lora import read_lora
from counterspeech.models.sampling import Tree, sample

TOKENS_PER_PASS = 144
"""A long prompt is read in parts, so that a cancellation is noticed soon."""

TOKENS_PER_TREE = 512
"""Attention's cost grows with the square of a tree's size."""


class Int8Generator:
    engine = "int8"

    def __init__(self, folder: Path) -> None:
        self.tokenizer = ChatTokenizer(folder)
        self.model = load_int8_model(folder)
        self._linear = {n: m for n, m in self.model.named_modules() if isinstance(m, Int8Linear)}
        self._decoding = False
        self._lora = lru_cache(maxsize=4)(read_lora)
        # A cache for each use, so that none pushes out the long instructions with examples.
        self._instructions = {
            use: lru_cache(maxsize=size)(self._read_instructions)
            for use, size in {"drafting": 3, "adapters": 3, "logits": 6}.items()
        }

    def use_adapter(self, adapter: Path | None) -> None:
        lora = self._lora(adapter) if adapter else {}
        if adapter and (unknown := lora.keys() - self._linear.keys()):
            raise UserError(f"{adapter.name} adapts {min(unknown)}, which the generator lacks.")
        for name, layer in self._linear.items():
            layer.lora = lora.get(name)

    def read(
        self,
        cache: KVCache,
        tokens: Tensor,
        positions: Tensor,
        visible: Tensor,
        wanted: Tensor,
        decoding: bool = False,
        between_passes: Callable[[], None] = lambda: None,
    ) -> Tensor:
        """Add tokens to the cache, and return the logits that follow the `wanted` ones."""
        if decoding != self._decoding:
            self._decoding = decoding
            for layer in self._linear.values():
                layer.bits = DECODING_BITS if decoding else 8
        rows, order = wanted.unique(return_inverse=True)
        known, logits = cache.get_seq_length(), []
        for start in range(0, len(tokens), TOKENS_PER_PASS):
            if start:
                between_passes()
            part = slice(start, start + TOKENS_PER_PASS)
            seen = visible[part, : known + part.stop]
            kept = rows[(rows >= start) & (rows < part.stop)] - start
            inputs = tree_inputs(self.model, tokens[part], positions[part], seen, kept, cache)
            logits.append(self.model(**inputs).logits[0])
        return torch.cat(logits)[order]

    def _read_instructions(self, tokens: tuple[int, ...], adapter: Path | None) -> list[Tensor]:
        """`adapter` is in use already. It is here as a part of the cache's key."""
        cache, tree = KVCache(len(tokens)), Tree([tokens])
        if tokens:
            self.read(cache, *tree.layout(), wanted=torch.tensor([0]))
        return cache.saved()

    def _begun(
        self, use: str, adapter: Path | None, chat: Chat, prompts: list[list[int]], more: int
    ) -> KVCache:
        """A cache that holds the chat's instructions, with room for the prompts and `more`."""
        self.use_adapter(adapter)
        instructions = self.tokenizer.instructions(chat)
        # A prompt's last token is always read, because its logits are wanted.
        shared = shared_length([instructions, *(prompt[:-1] for prompt in prompts)])
        cache = KVCache(len(Tree(prompts).tokens) + more)
        cache.restore(self._instructions[use](instructions, adapter), shared)
        return cache

    def warm_up(self, chat: Chat) -> None:
        self.generate([chat], Sampling(max_tokens=2), None, lambda texts: None)

    def _ended(self, reply: list[int], sampling: Sampling) -> bool:
        return self.tokenizer.draft(reply, sampling).finished

    @torch.inference_mode()
    def generate(
        self, chats: Sequence[Chat], sampling: Sampling, adapter: Path | None, on_text: OnText
    ) -> list[Draft]:
        release_freed_memory()
        prompts = [self.tokenizer.prompt(chat) for chat in chats]
        use, room = "adapters" if adapter else "drafting", len(prompts) * sampling.max_tokens
        cache = self._begun(use, adapter, chats[0], prompts, room)
        remembered = cache.get_seq_length()

        def step(tokens: Tensor, positions: Tensor, visible: Tensor, wanted: Tensor) -> Tensor:
            decoding = cache.get_seq_length() > remembered
            layout = (tokens, positions, visible, wanted)
            return self.read(cache, *layout, decoding, lambda: on_text([""] * len(chats)))

        def report(replies: list[list[int]]) -> None:
            on_text([self.tokenizer.draft(reply, sampling).text for reply in replies])

        replies = sample(
            step, prompts, sampling, lambda reply: self._ended(reply, sampling), report, remembered
        )
        return [self.tokenizer.draft(reply, sampling) for reply in replies]

    @torch.inference_mode()
    def next_token_logits(self, chats: Sequence[Chat], words: Sequence[str]) -> list[list[float]]:
        choices = self.tokenizer.first_tokens(words)
        prompts = [self.tokenizer.prompt(chat) for chat in chats]
        found: dict[int, list[float]] = {}
        for batch in self._batches(chats, prompts):
            own = [prompts[at] for at in batch]
            cache, tree = self._begun("logits", None, chats[batch[0]], own, 0), Tree(own)
            known = cache.get_seq_length()
            ends = torch.tensor([path[-1] - known for path in tree.paths])
            tokens, positions, visible = (part[known:] for part in tree.layout())
            logits = self.read(cache, tokens, positions, visible, ends)
            found.update(zip(batch, logits[:, choices].tolist(), strict=True))
        return [found[at] for at in range(len(chats))]

    def _batches(self, chats: Sequence[Chat], prompts: list[list[int]]) -> Iterator[list[int]]:
        """The places of chats to read as one tree. Sorting brings shared prefixes together."""
        alike = defaultdict(list)
        for at in sorted(range(len(chats)), key=lambda at: prompts[at]):
            alike[self.tokenizer.instructions(chats[at])].append(at)
        for instructions, places in alike.items():
            batch: list[int] = []
            size = 0
            for at in places:
                before = prompts[batch[-1]] if batch else instructions
                new = len(prompts[at]) - shared_length([before, prompts[at]])
                # A chat that is mostly read already stays with those that it follows.
                mostly_new = 2 * new > len(prompts[at]) - len(instructions)
                if batch and mostly_new and size + new > TOKENS_PER_TREE:
                    yield batch
                    batch, size = [], 0
                batch.append(at)
                size += new
            yield batch
