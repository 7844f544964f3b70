"""A weight matrix in the kernels' layout, and its product with rows of floats."""

import torch
from torch import Tensor
from torch.nn import functional

from counterspeech.models.int8.kernels import multiply_kernel, quantise_kernel
from counterspeech.models.int8.layout import DECODING_BITS, GROUP, PANEL, PLANE_BITS, STEPS, fields
from counterspeech.models.int8.processor import InstructionSet, instruction_sets

Packed = tuple[Tensor, Tensor, Tensor]
"""The upper plane, the lower plane and the scales."""

PACK_AT_ONCE = 512
"""Outputs. So few that the copies stay in the processor's cache."""
CACHED_VALUES = 1_300_000
"""Of the rows in one product. Each panel reads them all, so they must stay in the cache."""
FEW_ROWS = 20
"""Up to here, unpacking a panel once for all rows costs more than it saves."""


def packed(weight: Tensor) -> Packed:
    """`weight` is [outputs, inputs]. Both are padded with zeros, to whole panels and groups."""
    upper, lower, scales = zip(*map(_packed, weight.split(PACK_AT_ONCE)), strict=True)
    return torch.cat(upper), torch.cat(lower), torch.cat(scales)


def _packed(weight: Tensor) -> Packed:
    padding = (0, -weight.shape[1] % GROUP, 0, -len(weight) % PANEL)
    weight = functional.pad(weight.contiguous().float(), padding)
    rows, groups = len(weight), weight.shape[1] // GROUP
    values = torch.empty(groups, rows, 8, GROUP // 8, dtype=torch.uint8)
    scales, sums = torch.empty(2, groups, rows, dtype=torch.float32)
    addresses = [tensor.data_ptr() for tensor in (weight, values, scales, sums)]
    quantise_kernel(instruction_sets()[0])(torch.get_num_threads(), *addresses, rows, groups, 127)
    planes = [
        torch.zeros(width, groups, rows, GROUP // 8, dtype=torch.uint8) for width in PLANE_BITS
    ]
    for eighth, weights in enumerate((values + 128).permute(2, 0, 1, 3).contiguous()):
        for field in fields(eighth):
            bits = weights & field.mask
            bits = bits >> field.shift if field.shift > 0 else bits << -field.shift
            planes[field.plane][field.byte] |= bits
    upper, lower = (
        plane.view(torch.int32).view(len(plane), groups, -1, PANEL, STEPS).permute(2, 1, 4, 0, 3)
        for plane in planes
    )
    return upper, lower, scales.view(groups, -1, PANEL).transpose(0, 1)


class Matrix:
    def __init__(
        self, weights: Packed, outputs: int, inputs: int, isa: InstructionSet | None = None
    ) -> None:
        self.outputs, self.inputs = outputs, inputs
        self._panels, self._groups = -(-outputs // PANEL), -(-inputs // GROUP)
        # The kernels trust these sizes, and would read outside the tensors.
        blocks = self._panels * self._groups
        sizes = [blocks * PANEL * GROUP * bits // 8 for bits in PLANE_BITS] + [blocks * PANEL * 4]
        if [tensor.nbytes for tensor in weights] != sizes:
            raise ValueError(f"the weights are not those of a {outputs} × {inputs} matrix")
        self._weights = [tensor.contiguous() for tensor in weights]
        self._addresses = [tensor.data_ptr() for tensor in self._weights]
        isa = isa or instruction_sets()[0]
        self._quantise = quantise_kernel(isa)
        self._for_8_bits = multiply_kernel(isa, 8, True)
        self._for_few_rows = multiply_kernel(isa, DECODING_BITS, False)
        self._for_many_rows = multiply_kernel(isa, DECODING_BITS, not isa.vnni)
        self.training_bits = 8 if isa.vnni else DECODING_BITS
        """Without VNNI, fewer bits take little more than half the time."""
        # AVX2 adds pairs of products in 16 bits, which 8-bit inputs could overflow.
        self._limit = 127 if isa.vnni else 63

    def times(self, rows: Tensor, bits: int = 8) -> Tensor:
        """`rows @ weight.T`, from all 8 bits of each weight or from the upper `DECODING_BITS`."""
        *shape, inputs = rows.shape
        if inputs != self.inputs or rows.dtype != torch.float32 or not rows.is_cpu:
            raise ValueError(f"expected rows of {self.inputs} float32 values on the CPU")
        count, groups, threads = rows.numel() // inputs, self._groups, torch.get_num_threads()
        if count > (at_once := max(1, CACHED_VALUES // inputs)):
            parts = rows.reshape(count, inputs).tensor_split(-(-count // at_once))
            return torch.cat([self.times(part, bits) for part in parts]).view(*shape, self.outputs)
        if inputs % GROUP:
            rows = functional.pad(rows, (0, -inputs % GROUP))
        rows = rows.contiguous()
        decoding = self._for_many_rows if count > FEW_ROWS else self._for_few_rows
        multiply = self._for_8_bits if bits == 8 else decoding
        # One allocation holds the threads' unpacked panels, then the quantised rows.
        room = threads * groups * GROUP * PANEL if multiply is not self._for_few_rows else 0
        scratch = torch.empty(room + count * groups * (GROUP + 8), dtype=torch.uint8)
        values = scratch.data_ptr() + room
        scales = values + count * groups * GROUP
        quantised = (values, scales, scales + count * groups * 4)
        # For a row or two, waking the other threads takes longer than the work.
        self._quantise(
            threads if count > 2 else 1, rows.data_ptr(), *quantised, count, groups, self._limit
        )
        out = torch.empty(*shape, self._panels * PANEL, dtype=torch.float32)
        addresses = (*self._addresses, *quantised, out.data_ptr(), values - room)
        multiply(threads, *addresses, count, groups, self._panels)
        return out[..., : self.outputs].contiguous() if self.outputs % PANEL else out
