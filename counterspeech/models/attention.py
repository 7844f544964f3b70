"""Attention masks and a KV cache for replies that are laid out as one sequence (see `sampling`)."""

from typing import Any

import torch
from torch import Tensor


class KVCache:
    """What a layer needs of transformers' caches, with room made ahead so that none is copied."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._stored: dict[int, tuple[Tensor, Tensor]] = {}
        self._lengths: dict[int, int] = {}

    def get_seq_length(self, layer: int = 0) -> int:
        return self._lengths.get(layer, 0)

    def update(
        self, keys: Tensor, values: Tensor, layer: int, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        """Add a layer's new keys and values, each [1, head, token, channel]. Return all of them."""
        if layer not in self._stored:
            self._stored[layer] = (self._empty_like(keys), self._empty_like(values))
        start, count = self.get_seq_length(layer), keys.shape[2]
        self._lengths[layer] = start + count
        all_keys, all_values = self._stored[layer]
        all_keys.narrow(2, start, count).copy_(keys)
        all_values.narrow(2, start, count).copy_(values)
        return all_keys.narrow(2, 0, start + count), all_values.narrow(2, 0, start + count)

    def _empty_like(self, new: Tensor) -> Tensor:
        return new.new_empty(1, new.shape[1], self._room, new.shape[3])

    def saved(self) -> list[Tensor]:
        """Each layer's keys and values, in half the memory."""
        return [
            torch.stack(pair)[..., : self._lengths[layer], :].bfloat16()
            for layer, pair in self._stored.items()
        ]

    def restore(self, saved: list[Tensor], tokens: int) -> None:
        for layer, pair in enumerate(saved):
            keys, values = pair[..., :tokens, :].float()
            self.update(keys, values, layer)


def attention_mask(config: Any, visible: Tensor, dtype: torch.dtype) -> Tensor | dict[str, Tensor]:
    """`visible`, which is [new tokens, all tokens], as this model takes it."""

    def additive(allowed: Tensor) -> Tensor:
        mask = torch.zeros(allowed.shape, dtype=dtype, device=allowed.device)
        return mask.masked_fill_(~allowed, torch.finfo(dtype).min)[None, None]

    window = getattr(config, "sliding_window", None)
    if not window or visible.shape[1] <= window:
        return additive(visible)
    # A token sees only its own sequence, so counting what it sees gives distances.
    near = visible & (visible.flip(1).cumsum(1).flip(1) <= window)
    if getattr(config, "layer_types", None):
        return {"full_attention": additive(visible), "sliding_attention": additive(near)}
    return additive(near)


def tree_inputs(
    model: Any,
    tokens: Tensor,
    positions: Tensor,
    visible: Tensor,
    wanted: Tensor,
    cache: KVCache | None = None,
) -> dict[str, Any]:
    """A causal language model's arguments to read these tokens, with logits for the `wanted`."""
    # An int8 model computes in float32, whatever its embedding is stored in.
    device, dtype = model.device, model.get_output_embeddings().weight.dtype
    return {
        "input_ids": tokens[None].to(device),
        "position_ids": positions[None].to(device),
        "attention_mask": attention_mask(model.config, visible.to(device), dtype),
        "logits_to_keep": wanted.to(device),
        "cache": cache,
        "use_cache": cache is not None,
    }
