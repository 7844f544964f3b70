"""The int8 model's attention. Given a mask, transformers' own copies the KV cache for each head."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from counterspeech.models.int8.attention_kernel import AT_ONCE, attention_kernel, room_bytes
from counterspeech.models.int8.processor import InstructionSet, instruction_sets

NAME = "counterspeech_int8"


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scaling: float, isa: InstructionSet
) -> Tensor:
    """One sequence, in float32. The inputs are [1, head, token, channel], as transformers has them.

    The result is [1, token, head, channel].
    """
    (_, heads, tokens, size), (_, key_heads, keys, _) = query.shape, key.shape
    if mask.shape != (1, 1, tokens, keys) or {t.dtype for t in (query, key, value, mask)} != {
        torch.float32
    }:
        raise ValueError(f"expected float32, and a mask of {tokens} tokens by {keys} keys")
    query, mask = query.transpose(1, 2).contiguous(), mask.contiguous()
    # A KV cache has room to spare after each head, and is used where it lies.
    key, value = (t if t.stride()[2:] == (size, 1) else t.contiguous() for t in (key, value))
    threads, room = torch.get_num_threads(), room_bytes(isa.lanes, keys, size)
    out, scratch = torch.empty_like(query), torch.empty(threads * room, dtype=torch.uint8)
    addresses = [tensor.data_ptr() for tensor in (query, key, value, mask, out, scratch)]
    kernel = attention_kernel(isa, size, heads // key_heads, scaling)
    kernel(threads, *addresses, tokens, keys, key_heads, key.stride(1), value.stride(1), room)
    return out


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor,
    scaling: float,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    training = query.requires_grad or key.requires_grad or value.requires_grad
    if softcap is not None:  # Gemma 2.
        grouped = query.unflatten(1, (key.shape[1], -1))
        scores = torch.tanh(grouped @ key[:, :, None].mT * (scaling / softcap)) * softcap
        out = ((scores + mask[:, :, None]).softmax(dim=-1) @ value[:, :, None]).flatten(1, 2)
    elif training or query.shape[0] > 1 or query.shape[3] % AT_ONCE:
        out = functional.scaled_dot_product_attention(
            query, key, value, mask, scale=scaling, enable_gqa=True
        )
    else:
        return attend(query, key, value, mask, scaling, instruction_sets()[0]), None
    return out.transpose(1, 2).contiguous(), None


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, eager_mask)
