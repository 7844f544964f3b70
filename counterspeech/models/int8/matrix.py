"""A weight matrix in the kernels' layout, and its product with rows of floats."""

import torch
from torch import Tensor
from torch.nn import functional

from counterspeech.models.int8.kernels import GROUP, PANEL, STEPS, multiply_kernel, quantise_kernel
from counterspeech.models.int8.processor import InstructionSet, instruction_sets

Packed = tuple[Tensor, Tensor, Tensor]
"""The upper plane, the lower plane and the scales."""

PACK_AT_ONCE = 512
"""Outputs. So few that the copies stay in the processor's cache."""


def packed(weight: Tensor) -> Packed:
    """`weight` is [outputs, inputs]. Both are padded with zeros, to whole panels and groups."""
    upper, lower, scales = zip(*map(_packed, weight.split(PACK_AT_ONCE)), strict=True)
    return torch.cat(upper), torch.cat(lower), torch.cat(scales)


def _packed(weight: Tensor) -> Packed:
    padding = (0, -weight.shape[1] % GROUP, 0, -len(weight) % PANEL)
    weight = functional.pad(weight.contiguous().float(), padding)
    rows, groups = len(weight), weight.shape[1] // GROUP
    values = torch.empty(groups, rows, 2, GROUP // 2, dtype=torch.uint8)
    scales, sums = torch.empty(2, groups, rows, dtype=torch.float32)
    addresses = [tensor.data_ptr() for tensor in (weight, values, scales, sums)]
    quantise_kernel(instruction_sets()[0])(torch.get_num_threads(), *addresses, rows, groups, 127)
    first, second = (values + 128).unbind(2)

    def plane(octets: Tensor) -> Tensor:
        return octets.view(torch.int32).view(groups, -1, PANEL, STEPS).permute(1, 0, 3, 2)

    upper, lower = first & 0xF0 | second >> 4, first & 0x0F | second << 4
    return plane(upper), plane(lower), scales.view(groups, -1, PANEL).transpose(0, 1)


class Matrix:
    def __init__(
        self, weights: Packed, outputs: int, inputs: int, isa: InstructionSet | None = None
    ) -> None:
        self.outputs, self.inputs = outputs, inputs
        self._panels, self._groups = -(-outputs // PANEL), -(-inputs // GROUP)
        # The kernels trust these sizes, and would read outside the tensors.
        blocks = self._panels * self._groups
        sizes = [blocks * PANEL * GROUP // 2] * 2 + [blocks * PANEL * 4]
        if [tensor.nbytes for tensor in weights] != sizes:
            raise ValueError(f"the weights are not those of a {outputs} × {inputs} matrix")
        self._weights = [tensor.contiguous() for tensor in weights]
        self._addresses = [tensor.data_ptr() for tensor in self._weights]
        isa = isa or instruction_sets()[0]
        self._quantise = quantise_kernel(isa)
        self._multiply = {bits: multiply_kernel(isa, bits) for bits in (4, 8)}
        # AVX2 adds pairs of products in 16 bits, which 8-bit inputs could overflow.
        self._limit = 127 if isa.vnni else 63

    def times(self, rows: Tensor, bits: int = 8) -> Tensor:
        """`rows @ weight.T`, from all 8 bits of each weight or from the upper 4."""
        *shape, inputs = rows.shape
        if inputs != self.inputs or rows.dtype != torch.float32 or not rows.is_cpu:
            raise ValueError(f"expected rows of {self.inputs} float32 values on the CPU")
        count, groups, threads = rows.numel() // inputs, self._groups, torch.get_num_threads()
        if inputs % GROUP:
            rows = functional.pad(rows, (0, -inputs % GROUP))
        rows = rows.contiguous()
        scratch = torch.empty(count * groups * (GROUP + 8), dtype=torch.uint8)
        values = scratch.data_ptr()
        scales = values + count * groups * GROUP
        quantised = (values, scales, scales + count * groups * 4)
        self._quantise(threads, rows.data_ptr(), *quantised, count, groups, self._limit)
        out = torch.empty(*shape, self._panels * PANEL, dtype=torch.float32)
        self._multiply[bits](
            threads, *self._addresses, *quantised, out.data_ptr(), count, groups, self._panels
        )
        return out[..., : self.outputs].contiguous() if self.outputs % PANEL else out
