"""A text encoder with a LoRA adapter and one calibrated head for each question it answers."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from counterspeech.files import sha256
from counterspeech.models.building import built
from counterspeech.models.hub import best_device, model_folder
from counterspeech.models.manifest import CLASSIFIER_FILE, ClassifierManifest, read_manifest
from counterspeech.models.words import WordWeights, as_tensors, take_words

WEIGHTS_FILE = "weights.safetensors"
CPU_TOKENS_PER_BATCH, GPU_TOKENS_PER_BATCH = 2048, 16384

Encoded = tuple[list[int], list[int]]
"""The tokens of the text that is judged, and of the comment that it answers."""


_TOKENIZING = threading.Lock()


@cache
def _tokenizer(folder: Path) -> Any:
    """Shared among classifiers, since a multilingual one takes seconds and 200 MB to load."""
    return AutoTokenizer.from_pretrained(folder, split_special_tokens=True)


def shorten(tokens: list[int], limit: int) -> list[int]:
    """Keep the start and the end: that is where a post addresses its reader."""
    if len(tokens) <= limit:
        return tokens
    tail = limit // 4
    return tokens[: limit - tail] + tokens[len(tokens) - tail :]


class Network(nn.Module):
    """Reads `text [SEP] context`. Each part has its own budget, so neither crowds out the other."""

    def __init__(self, manifest: ClassifierManifest) -> None:
        super().__init__()
        folder = model_folder(manifest.base_model)
        self.manifest = manifest
        self.tokenizer = _tokenizer(folder)
        base = built(AutoModel.from_pretrained, folder, use_safetensors=True, dtype=torch.float32)
        base.pooler = None
        self.has_segments = getattr(base.config, "type_vocab_size", 1) > 1
        rank = manifest.lora_rank
        lora = LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear")
        self.encoder: nn.Module = get_peft_model(base, lora)
        width = (3 if manifest.matching else 2) * base.config.hidden_size
        self.heads = nn.ModuleDict(
            {
                name: nn.Linear(width, len(head.labels), dtype=torch.float32)
                for name, head in manifest.heads.items()
            }
        )
        self.words: dict[str, WordWeights] = {}

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        with _TOKENIZING:
            return self.tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]

    def encode(self, texts: Sequence[str], contexts: Sequence[str] | None) -> list[Encoded]:
        first, separator = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        heads = [
            [first, *shorten(ids, self.manifest.text_tokens), separator]
            for ids in self.tokens(texts)
        ]
        if contexts is None or not self.manifest.context_tokens:
            return [(head, []) for head in heads]
        limit = self.manifest.context_tokens
        tails = [[*shorten(ids, limit), separator] for ids in self.tokens(contexts)]
        return list(zip(heads, tails, strict=True))

    def forward(self, batch: Sequence[Encoded]) -> dict[str, Tensor]:
        device = next(self.heads.parameters()).device
        ids = nn.utils.rnn.pad_sequence(
            [torch.tensor(text + context) for text, context in batch],
            batch_first=True,
            padding_value=self.tokenizer.pad_token_id,
        ).to(device)
        position = torch.arange(ids.shape[1], device=device)
        lengths = torch.tensor([(len(t), len(t) + len(c)) for t, c in batch], device=device)
        in_text, present = position < lengths[:, :1], position < lengths[:, 1:]
        in_context = present & ~in_text
        segments = {"token_type_ids": in_context.long()} if self.has_segments else {}
        states = self.encoder(input_ids=ids, attention_mask=present, **segments).last_hidden_state
        parts = torch.stack([in_text, in_context], dim=1).to(states.dtype)
        pooled = parts @ states / parts.sum(-1, keepdim=True).clamp(min=1)
        if self.manifest.matching:
            pooled = torch.cat([pooled, pooled[:, :1] * pooled[:, 1:]], dim=1)
        return {name: head(pooled.flatten(1)) for name, head in self.heads.items()}

    @torch.inference_mode()
    def logits(
        self, encoded: Sequence[Encoded], on_progress: Callable[[int, int], None] | None = None
    ) -> dict[str, np.ndarray]:
        """Uncalibrated outputs in the order given, computed in batches of similar length."""
        lengths = [len(text) + len(context) for text, context in encoded]
        order = sorted(range(len(encoded)), key=lambda at: -lengths[at])
        found = {
            name: np.zeros((len(encoded), len(head.labels)))
            for name, head in self.manifest.heads.items()
        }
        done, on_cpu = 0, next(self.heads.parameters()).is_cpu
        budget = CPU_TOKENS_PER_BATCH if on_cpu else GPU_TOKENS_PER_BATCH
        while done < len(order):
            batch = order[done : done + max(1, budget // lengths[order[done]])]
            for name, values in self([encoded[at] for at in batch]).items():
                found[name][batch] = values.cpu().numpy()
            done += len(batch)
            if on_progress:
                on_progress(done, len(order))
        return found

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        trained = {
            n: p.detach().half().cpu() for n, p in self.named_parameters() if p.requires_grad
        }
        save_file(trained | as_tensors(self.words), folder / WEIGHTS_FILE)
        (folder / CLASSIFIER_FILE).write_text(self.manifest.model_dump_json(indent=1) + "\n")


class Classifier:
    """A trained network, ready to serve from any thread."""

    def __init__(self, folder: Path) -> None:
        self.manifest = read_manifest(folder, ClassifierManifest)
        self.version = f"{folder.name}@{sha256(folder / WEIGHTS_FILE)[:12]}"
        network = Network(self.manifest)
        weights = load_file(folder / WEIGHTS_FILE)
        network.words = take_words(weights, list(self.manifest.heads))
        frozen = {n: p for n, p in network.named_parameters() if not p.requires_grad}
        network.load_state_dict(frozen | weights)  # Strict: a missing weight would stay untrained.
        network.encoder = network.encoder.merge_and_unload()  # type: ignore[operator]
        self._network = network.to(best_device()).eval()

    def predict(
        self,
        texts: Sequence[str],
        contexts: Sequence[str] | None = None,
        on_progress: Callable[[int, int], None] | None = None,
    ) -> dict[str, np.ndarray]:
        """For each head, calibrated probabilities: a row for each text, a column for each label."""
        encoded = self._network.encode(texts, contexts)
        logits = self._network.logits(encoded, on_progress)
        for name, words in self._network.words.items():
            logits[name] += words.logits(texts, contexts or [""] * len(texts))
        return {
            name: head.probabilities(logits[name]) for name, head in self.manifest.heads.items()
        }

    def shortens(self, text: str, context: str) -> tuple[bool, bool]:
        """Whether the text, and the context, are longer than the part that is read."""
        of_text, of_context = map(len, self._network.tokens([text, context]))
        return of_text > self.manifest.text_tokens, of_context > self.manifest.context_tokens
