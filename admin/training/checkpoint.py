"""A training run's weights, Adam moments and step, in one safetensors file."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from counterspeech.files import replacing

MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def _parameters(optimizer: torch.optim.Optimizer) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def save_checkpoint(path: Path, optimizer: torch.optim.Optimizer, step: int) -> None:
    tensors = {"step": torch.tensor(step)}
    for at, parameter in enumerate(_parameters(optimizer)):
        tensors[f"{at}.weight"] = parameter.detach()
        tensors |= {f"{at}.{name}": value for name, value in optimizer.state[parameter].items()}
    with replacing(path) as draft:
        save_file(tensors, draft)


def resume(path: Path, optimizer: torch.optim.Optimizer) -> int:
    """Load the checkpoint if there is one, and return the number of steps already done."""
    if not path.is_file():
        return 0
    tensors = load_file(path)
    state = optimizer.state_dict()
    for at, parameter in enumerate(_parameters(optimizer)):
        parameter.data.copy_(tensors[f"{at}.weight"])
        if f"{at}.step" in tensors:
            state["state"][at] = {name: tensors[f"{at}.{name}"] for name in MOMENTS}
    optimizer.load_state_dict(state)
    return int(tensors["step"])
