"""Reading a LoRA adapter that PEFT saved, for the int8 engine to apply in full precision."""

import json
import math
import re
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from counterspeech.errors import UserError

Lora = dict[str, tuple[Tensor, Tensor]]
"""For each linear layer's name: A, and the transpose of B with the adapter's scale in it."""


def read_lora(folder: Path) -> Lora:
    config = json.loads((folder / "adapter_config.json").read_text())
    rank = config["r"]
    scale = config["lora_alpha"] / (math.sqrt(rank) if config.get("use_rslora") else rank)
    weights = load_file(folder / "adapter_model.safetensors")
    lora: Lora = {}
    for key, weight in weights.items():
        found = re.fullmatch(r"base_model\.model\.(.+)\.lora_([AB])\.weight", key)
        if not found or config.get("rank_pattern") or config.get("alpha_pattern"):
            raise UserError(
                f"{folder.name} is not plain LoRA. Set COUNTERSPEECH_ENGINE=transformers."
            )
        if found[2] == "A":
            up = weights[key.replace("lora_A", "lora_B")].float() * scale
            lora[found[1]] = (weight.float(), up.T.contiguous())
    return lora
