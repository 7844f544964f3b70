"""Drafting through transformers' own `generate`: any chat model, on CUDA, MPS or a CPU."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor
from transformers import AutoModelForCausalLM, GenerationConfig

from counterspeech.models.building import built
from counterspeech.models.chat import ChatTokenizer, shared_length
from counterspeech.models.generator import Chat, Draft, OnText, Sampling
from counterspeech.models.hub import best_device
from counterspeech.text import digest


def best_dtype(device: str) -> torch.dtype:
    """bf16 only where the hardware has it: emulated, it is several times slower than fp32."""
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device == "mps":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def load_causal_model(folder: Path, dtype: torch.dtype) -> Any:
    return built(AutoModelForCausalLM.from_pretrained, folder, dtype=dtype, use_safetensors=True)


class TransformersGenerator:
    engine = "transformers"

    def __init__(self, folder: Path, dtype: torch.dtype | None = None) -> None:
        self.tokenizer = ChatTokenizer(folder)
        self._device = best_device()
        self.model = load_causal_model(folder, dtype or best_dtype(self._device)).to(self._device)
        # A model's own settings, such as a repetition penalty, would apply on this engine alone.
        self.model.generation_config = GenerationConfig(eos_token_id=sorted(self.tokenizer.stops))
        self._instructions = lru_cache(maxsize=6)(lambda tokens: self._read(None, tokens)[1])

    def warm_up(self, chat: Chat) -> None:
        self.generate([chat], Sampling(max_tokens=1), None, lambda texts: None)

    def _using(self, adapter: Path | None) -> Any:
        adapted = isinstance(self.model, PeftModel)
        if adapter is None:
            return self.model.disable_adapter() if adapted else nullcontext()
        name = digest(str(adapter))
        if not adapted:
            self.model = PeftModel.from_pretrained(self.model, adapter, adapter_name=name)
        elif name not in self.model.peft_config:
            self.model.load_adapter(adapter, adapter_name=name)
        self.model.set_adapter(name)
        self.model.eval()
        return nullcontext()

    def generate(
        self, chats: Sequence[Chat], sampling: Sampling, adapter: Path | None, on_text: OnText
    ) -> list[Draft]:
        prompts = [self.tokenizer.prompt(chat) for chat in chats]
        width, pad = max(map(len, prompts)), self.tokenizer.end
        drafts = [Draft("", False)] * len(chats)

        def ended(tokens: Tensor, scores: Any, **_: Any) -> Tensor:
            for at, reply in enumerate(tokens[:, width:].tolist()):
                if not drafts[at].finished:
                    drafts[at] = self.tokenizer.draft(reply, sampling)
            on_text([draft.text for draft in drafts])
            return torch.tensor([draft.finished for draft in drafts], device=tokens.device)

        options: dict[str, Any] = {"do_sample": sampling.temperature > 0}
        if options["do_sample"]:
            options |= {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": 0}
        ids = [[pad] * (width - len(prompt)) + prompt for prompt in prompts]
        mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in prompts]
        with self._using(adapter), torch.no_grad():
            torch.manual_seed(sampling.seed)
            self.model.generate(
                input_ids=torch.tensor(ids, device=self._device),
                attention_mask=torch.tensor(mask, device=self._device),
                max_new_tokens=sampling.max_tokens,
                pad_token_id=pad,
                stopping_criteria=[ended],
                **options,
            )
        return drafts

    def _read(self, cache: Any, tokens: Sequence[int]) -> tuple[Any, Any]:
        """The logits after these tokens, and a copy of the KV cache with them added."""
        if not tokens:
            return None, cache
        ids = torch.tensor([tokens], device=self._device)
        output = self.model(ids, cache=copy.deepcopy(cache), use_cache=True, logits_to_keep=1)
        return output.logits[0, -1], output.cache

    @torch.no_grad()
    def next_token_logits(self, chats: Sequence[Chat], words: Sequence[str]) -> list[list[float]]:
        choices = self.tokenizer.first_tokens(words)
        prompts = [self.tokenizer.prompt(chat) for chat in chats]
        found: dict[int, list[float]] = {}

        def follow(places: list[int], cache: Any, known: int) -> None:
            """Read what these prompts share, and go on with each branch."""
            shared = shared_length([prompts[at] for at in places])
            logits, cache = self._read(cache, prompts[places[0]][known:shared])
            branches = defaultdict(list)
            for at in places:
                if len(prompts[at]) == shared:
                    found[at] = logits[choices].tolist()
                else:
                    branches[prompts[at][shared]].append(at)
            for branch in branches.values():
                follow(branch, cache, shared)

        alike = defaultdict(list)
        for at, chat in enumerate(chats):
            known = shared_length([self.tokenizer.instructions(chat), prompts[at][:-1]])
            alike[tuple(prompts[at][:known])].append(at)
        with self._using(None):
            for instructions, places in alike.items():
                follow(places, self._instructions(instructions), len(instructions))
        return [found[at] for at in range(len(chats))]
