"""Building transformers' own model around int8 weights, so that no forward pass is ours."""

from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM

from counterspeech.models.allocator import keep_freed_memory
from counterspeech.models.building import built
from counterspeech.models.int8 import attention
from counterspeech.models.int8.layers import Int8Linear
from counterspeech.models.int8.matrix import Matrix
from counterspeech.models.int8.norm import RMSNorm
from counterspeech.models.int8.weights import load_weights


def load_int8_model(folder: Path, backward: bool = False) -> Any:
    """A frozen causal language model. With `backward`, gradients can pass through it."""
    keep_freed_memory()
    with torch.device("meta"):
        model = built(
            AutoModelForCausalLM.from_config,
            AutoConfig.from_pretrained(folder),
            dtype=torch.float32,
            attn_implementation=attention.NAME,
        )
    linear = {f"{n}.weight": m for n, m in model.named_modules() if isinstance(m, nn.Linear)}
    # Training is never idle, and its processes can share mapped weights.
    weights = load_weights(folder, linear, mapped=backward)
    transposes = load_weights(folder, linear, transposed=True) if backward else {}
    if missing := [name for name, _ in model.named_parameters() if name not in weights]:
        raise ValueError(f"its checkpoint lacks {missing[0]}")

    for module in model.modules():
        # The checkpoint does not hold buffers, such as the rotary frequencies.
        if list(module.buffers(recurse=False)):
            for name, buffer in list(module.named_buffers(recurse=False)):
                setattr(module, name, torch.empty_like(buffer, device="cpu"))
            model._init_weights(module)
    plain = {name: weights[name] for name, _ in model.named_parameters() if name not in linear}
    model.load_state_dict(plain, strict=False, assign=True)
    for key, source in linear.items():
        name, shape = key.removesuffix(".weight"), (source.out_features, source.in_features)
        transposed = Matrix(transposes[key], shape[1], shape[0]) if backward else None
        layer = Int8Linear(Matrix(weights[key], *shape), weights.get(f"{name}.bias"), transposed)
        model.set_submodule(name, layer)
    for name, module in list(model.named_modules()):
        if type(module).__name__.endswith("RMSNorm"):
            model.set_submodule(name, RMSNorm(module, model.config.rms_norm_eps))
    # The embedding stays as the checkpoint has it, and on the disk but for the rows in use.
    model.get_input_embeddings().register_forward_hook(lambda module, ids, rows: rows.float())
    return model.requires_grad_(False).eval()
