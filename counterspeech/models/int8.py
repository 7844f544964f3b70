"""A linear layer on PyTorch's int8 kernels (FBGEMM), for x86 processors.

Plain int8 fails on language models, whose activations have a few huge channels. So inputs and
weights are both turned by the same Hadamard rotation, which leaves their product unchanged and
spreads those channels out. Each token then gets its own scale, so rows never affect each other.
"""

import math
import warnings
from functools import cache

import torch
from torch import Tensor

# FBGEMM's AVX2 kernel adds products in 16 bits, which 8-bit inputs could overflow.
INPUT_STEPS = 63


@cache
def _hadamard(size: int) -> Tensor:
    with torch.inference_mode(False):
        matrix = torch.ones(1, 1)
        while len(matrix) < size:
            matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]))
        return matrix / math.sqrt(size)


def _rotated(rows: Tensor) -> Tensor:
    block = math.gcd(rows.shape[-1], 64)
    return (rows.reshape(-1, block) @ _hadamard(block)).view(rows.shape)


def quantised(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated weight as int8, and each output's scale."""
    turned = _rotated(weight.float())
    scales = turned.abs().amax(dim=1).clamp(min=1e-12) / 127
    return (turned / scales[:, None]).round().to(torch.int8), scales


class Int8Linear:
    def __init__(self, values: Tensor, scales: Tensor) -> None:
        zeros = torch.zeros(len(scales), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # Quantised tensors warn of deprecation.
            weight = torch._make_per_channel_quantized_tensor(values, scales.double(), zeros, 0)
            self._packed = torch.ops.quantized.linear_prepack(weight, None)

    def __call__(self, rows: Tensor) -> Tensor:
        turned = _rotated(rows)
        scales = turned.abs().amax(dim=-1, keepdim=True).clamp_(min=1e-30)
        product: Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            turned.div_(scales), 1 / INPUT_STEPS, INPUT_STEPS + 1, self._packed
        )
        return product.mul_(scales)
