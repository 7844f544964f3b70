"""RMSNorm as one kernel. When decoding, transformers' eight operators cost more than their work."""

from functools import cache

import torch
from llvmlite import ir
from torch import Tensor, nn

from counterspeech.models.int8.jit import F32, I64, POINTER, Function, Kernel
from counterspeech.models.int8.processor import InstructionSet, instruction_sets


@cache
def _kernel(isa: InstructionSet, size: int, eps: float) -> Kernel:
    f = Function(ir.Module(), "norm")
    source, weights, out, rows, threads = f.arguments(*[POINTER] * 3, I64, I64)
    lanes = min(size & -size, isa.lanes)  # A power of two that divides the size.
    floats = ir.VectorType(F32, lanes)
    with f.parallel_loop(rows, threads) as (_, row):
        squares = f.variable(floats(None))
        with f.loop(0, size, lanes) as at:
            values = f.read(floats, source, (row, size, 4), (at, 4))
            f.store(f.multiply_add(values, values, f.load(squares)), squares)
        total = f.intrinsic(f"llvm.vector.reduce.fadd.v{lanes}f32", F32, F32(0), f.load(squares))
        root = f.intrinsic("llvm.sqrt.f32", F32, f.fadd(f.fdiv(total, F32(size)), F32(eps)))
        factor = f.broadcast(f.fdiv(F32(1), root), lanes)
        with f.loop(0, size, lanes) as at:
            values = f.fmul(f.read(floats, source, (row, size, 4), (at, 4)), factor)
            f.write(f.fmul(values, f.read(floats, weights, (at, 4))), out, (row, size, 4), (at, 4))
    return Kernel(f, isa.features)


class RMSNorm(nn.Module):
    """Takes the place of any family's norm, whose weight is frozen."""

    def __init__(self, source: nn.Module, eps: float) -> None:
        super().__init__()
        # Gemma scales by one plus the weight. What the norm makes of ones is the scale either way.
        ones = torch.ones_like(source.get_parameter("weight"))
        self._scale, self._eps = source(ones).detach() * (1 + eps) ** 0.5, eps
        self._kernel = _kernel(instruction_sets()[0], len(ones), eps)

    def forward(self, rows: Tensor) -> Tensor:
        (size,) = self._scale.shape
        if rows.requires_grad or rows.dtype != torch.float32 or rows.shape[-1] != size:
            return torch.rms_norm(rows, [size], self._scale, self._eps)
        rows = rows.contiguous()
        out, count = torch.empty_like(rows), rows.numel() // size
        addresses = (rows.data_ptr(), self._scale.data_ptr(), out.data_ptr())
        self._kernel(torch.get_num_threads() if count > 16 else 1, *addresses, count)
        return out

    __call__ = forward
