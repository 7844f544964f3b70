"""The Llama forward pass on int8 weights, with LoRA adapters applied on top in full precision."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import constants
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional
from transformers import AutoConfig
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

from counterspeech.errors import UserError
from counterspeech.files import replacing
from counterspeech.models.int8 import Int8Linear, quantised
from counterspeech.text import digest

# Projections that read the same input run as one.
FUSED = {
    "qkv": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "out": ("self_attn.o_proj",),
    "gate_up": ("mlp.gate_proj", "mlp.up_proj"),
    "down": ("mlp.down_proj",),
}
NORMS = ("input_layernorm", "post_attention_layernorm")

Lora = dict[tuple[int, str], tuple[Tensor, Tensor]]
"""For a layer and a projection, the two matrices whose product is added to it."""


def read_lora(folder: Path) -> Lora:
    config = json.loads((folder / "adapter_config.json").read_text())
    rank = config["r"]
    scale = config["lora_alpha"] / (math.sqrt(rank) if config.get("use_rslora") else rank)
    weights = load_file(folder / "adapter_model.safetensors")
    known = "|".join(name for names in FUSED.values() for name in names)
    lora: Lora = {}
    for key, weight in weights.items():
        found = re.search(rf"layers\.(\d+)\.({known})\.lora_([AB])\.weight$", key)
        if not found or config.get("rank_pattern") or config.get("alpha_pattern"):
            raise UserError(
                f"{folder.name} is not plain LoRA. Set COUNTERSPEECH_ENGINE=transformers."
            )
        if found[3] == "A":
            up = weights[key.replace("lora_A", "lora_B")].float() * scale
            lora[int(found[1]), found[2]] = (weight.float().T.contiguous(), up.T.contiguous())
    return lora


def _source_files(folder: Path) -> list[Path]:
    if files := sorted(folder.glob("model*.safetensors")):
        return files
    raise UserError(f"The model in {folder} has no safetensors weights.")


def _convert(folder: Path, layers: int) -> Iterator[tuple[str, dict[str, Tensor]]]:
    shards = [safe_open(path, "pt", backend="pread") for path in _source_files(folder)]
    shard_of = {key: shard for shard in shards for key in shard.keys()}  # noqa: SIM118

    def weight(name: str) -> Tensor:
        return shard_of[f"{name}.weight"].get_tensor(f"{name}.weight")

    def int8(name: str, matrix: Tensor) -> dict[str, Tensor]:
        values, scales = zip(*map(quantised, matrix.split(1024)), strict=True)
        return {name: torch.cat(values), f"{name}.scales": torch.cat(scales)}

    embedding = weight("model.embed_tokens")
    head = weight("lm_head") if "lm_head.weight" in shard_of else embedding
    yield "embedding", {"embedding": embedding}
    yield "head", {"norm": weight("model.norm").float(), **int8("head", head)}
    for layer in range(layers):
        tensors = {norm: weight(f"model.layers.{layer}.{norm}").float() for norm in NORMS}
        for name, parts in FUSED.items():
            tensors |= int8(name, torch.cat([weight(f"model.layers.{layer}.{p}") for p in parts]))
        yield str(layer), tensors


def converted(folder: Path, layers: int) -> Path:
    """The folder of int8 weights for this model, made the first time that it is asked for."""
    stamps = [(p.resolve(), p.stat().st_size, p.stat().st_mtime_ns) for p in _source_files(folder)]
    target = Path(constants.HF_HOME) / "counterspeech" / f"int8-v1-{digest(str(stamps))}"
    if not target.is_dir():
        with replacing(target) as draft:
            draft.mkdir()
            for name, tensors in _convert(folder, layers):
                save_file(tensors, draft / f"{name}.safetensors")
    return target


@dataclass
class Memory:
    """Keys and values of the tokens read so far.

    They are one large block, because the system gives memory only to the pages of it that are
    used, and takes them all back afterwards. The allocator would hold on to smaller blocks.
    """

    stored: Tensor
    """[layer, keys or values, head, token, channel]"""
    length: int = 0


class Llama:
    def __init__(self, folder: Path) -> None:
        self.config = config = AutoConfig.from_pretrained(folder)
        weights = converted(folder, config.num_hidden_layers)
        self._rotary = LlamaRotaryEmbedding(config)
        self._embedding = load_file(weights / "embedding.safetensors")["embedding"]
        self._norms: list[list[Tensor]] = []
        self._projections: list[dict[str, Int8Linear]] = []
        for layer in range(config.num_hidden_layers):
            saved = load_file(weights / f"{layer}.safetensors")
            self._norms.append([saved[norm].clone() for norm in NORMS])
            self._projections.append({n: Int8Linear(saved[n], saved[f"{n}.scales"]) for n in FUSED})
        saved = load_file(weights / "head.safetensors")
        self._last_norm = saved["norm"].clone()
        self._head = Int8Linear(saved["head"], saved["head.scales"])
        heads = (config.num_attention_heads, config.num_key_value_heads, config.num_key_value_heads)
        self._widths = {
            "qkv": [count * config.head_dim for count in heads],
            "out": [config.hidden_size],
            "gate_up": [config.intermediate_size] * 2,
            "down": [config.hidden_size],
        }

    def empty_memory(self, tokens: int) -> Memory:
        heads, size = self.config.num_key_value_heads, self.config.head_dim
        return Memory(torch.empty(len(self._norms), 2, heads, tokens, size))

    def _project(self, layer: int, name: str, rows: Tensor, lora: Lora) -> list[Tensor]:
        outputs = self._projections[layer][name](rows).split(self._widths[name], dim=-1)
        for part, output in zip(FUSED[name], outputs, strict=True):
            if update := lora.get((layer, part)):
                output.addmm_(rows @ update[0], update[1])
        return list(outputs)

    def _normed(self, states: Tensor, weight: Tensor) -> Tensor:
        return functional.rms_norm(states, weight.shape, weight, self.config.rms_norm_eps)

    def read(
        self, memory: Memory, lora: Lora, tokens: Tensor, positions: Tensor, visible: Tensor
    ) -> Tensor:
        """Add tokens to the memory and return their last states. `visible` is [new, all] tokens."""
        count, size = len(tokens), self.config.head_dim
        start, end = memory.length, memory.length + count
        states = self._embedding[tokens].float()
        cos, sin = (table[0] for table in self._rotary(states, positions[None]))
        sin = sin * torch.tensor([-1.0, 1.0]).repeat_interleave(size // 2)
        mask = torch.zeros(visible.shape).masked_fill_(~visible, -math.inf)
        for layer, (norms, stored) in enumerate(zip(self._norms, memory.stored, strict=True)):
            projected = self._project(layer, "qkv", self._normed(states, norms[0]), lora)
            query, key, value = (part.view(count, -1, size).transpose(0, 1) for part in projected)
            query, key = (torch.addcmul(x * cos, x.roll(size // 2, -1), sin) for x in (query, key))
            stored[0, :, start:end], stored[1, :, start:end] = key, value
            attended = functional.scaled_dot_product_attention(
                query[None], stored[:1, :, :end], stored[1:, :, :end], mask, enable_gqa=True
            )
            states += self._project(layer, "out", attended[0].transpose(0, 1).flatten(1), lora)[0]
            gate, up = self._project(layer, "gate_up", self._normed(states, norms[1]), lora)
            states += self._project(layer, "down", functional.silu(gate).mul_(up), lora)[0]
        memory.length = end
        return states

    def logits(self, states: Tensor) -> Tensor:
        return self._head(self._normed(states, self._last_norm))
