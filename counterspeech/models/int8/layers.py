"""The linear layer that takes the place of transformers' own."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from counterspeech.models.int8.matrix import Matrix


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, layer: "Int8Linear") -> Tensor:
        context.layer = layer
        return layer.matrix.times(rows, layer.bits)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.transposed.times(gradient, context.layer.bits), None


class Int8Linear(nn.Linear):
    """A frozen linear layer. It is an `nn.Linear` only so that PEFT will adapt it."""

    def __init__(self, matrix: Matrix, bias: Tensor | None, transposed: Matrix | None) -> None:
        nn.Module.__init__(self)
        self.in_features, self.out_features = matrix.inputs, matrix.outputs
        self.weight = nn.Parameter(torch.zeros(1, 1), requires_grad=False)
        self.register_parameter("bias", None)
        self.matrix, self._bias = matrix, bias
        self.transposed = transposed
        """For the backward pass."""
        self.bits = transposed.training_bits if transposed else 8
        self.lora: tuple[Tensor, Tensor] | None = None
        """When drafting: the two matrices whose product is added to the weights."""

    def forward(self, rows: Tensor) -> Tensor:
        if rows.requires_grad:
            out: Tensor = _Product.apply(rows, self)
        else:
            out = self.matrix.times(rows, self.bits)
        if self.lora:
            down, up = self.lora
            out[0].addmm_(functional.linear(rows[0], down), up)
        return out if self._bias is None else out + self._bias

    # Decoding calls hundreds of these for each token, and nothing hooks them.
    __call__ = forward
