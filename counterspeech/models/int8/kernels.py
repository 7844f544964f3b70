"""The two kernels of a linear layer: quantising rows, and multiplying them by packed weights.

Where they depart from textbook int8:
- Activations have a few huge channels. So inputs and weights are both turned by one Hadamard
  rotation, which leaves their product unchanged and spreads those channels out.
- Each row has a scale for every `GROUP` channels, so rows never affect each other.
- Decoding reads only a weight's upper bits (see `layout`). Without VNNI that also saves
  multiplications, because eight of the smaller products can be added in 16 bits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from llvmlite import ir
from llvmlite.ir import VectorType

from counterspeech.models.int8.jit import (
    F32,
    I8,
    I16,
    I32,
    I64,
    POINTER,
    VOID,
    Function,
    Kernel,
    Value,
)
from counterspeech.models.int8.layout import GROUP, PANEL, PLANE_BITS, STEPS, fields
from counterspeech.models.int8.processor import InstructionSet

TILE_HEIGHTS = (12, 10, 8, 5, 4, 3, 2, 1)
"""Each has code of its own, which takes time to compile."""
PREFETCH_BYTES = 4096
STEP_BYTES = PANEL * 4
"""For each bit of a plane's width."""

FLOATS, INTEGERS = VectorType(F32, 16), VectorType(I32, 16)
MULTIPLY_BYTES = {8: "llvm.x86.avx2.pmadd.ub.sw", 16: "llvm.x86.avx512.pmaddubs.w.512"}
MULTIPLY_SHORTS = {8: "llvm.x86.avx2.pmadd.wd", 16: "llvm.x86.avx512.pmaddw.d.512"}
"""By the number of lanes. Each adds neighbouring products into a number twice as wide."""


def _across(f: Function, vector: Value, span: int) -> Value:
    """Each lane changes places with the one `span` away."""
    return f.shuffled(vector, [lane ^ span for lane in range(16)])


def _hadamard(f: Function, vectors: list[Value]) -> list[Value]:
    """The fast Walsh–Hadamard transform of 16 vectors: within each, then between them."""
    for span in (1, 2, 4, 8):
        signs = FLOATS([-1.0 if lane & span else 1.0 for lane in range(16)])
        vectors = [f.multiply_add(one, signs, _across(f, one, span)) for one in vectors]
    for span in (1, 2, 4, 8):
        vectors = [
            (f.fsub if at & span else f.fadd)(vectors[at ^ span], one)
            for at, one in enumerate(vectors)
        ]
    return vectors


def _largest_magnitude(f: Function, vectors: list[Value]) -> Value:
    largest = f.broadcast(F32(2.0**-100), 16)  # Not zero, because it is divided by.
    for one in vectors:
        largest = f.larger(largest, f.intrinsic("llvm.fabs.v16f32", FLOATS, one))
    for span in (1, 2, 4, 8):
        largest = f.larger(largest, _across(f, largest, span))
    return f.extract_element(largest, I32(0))


@cache
def quantise_kernel(isa: InstructionSet) -> Kernel:
    """Rotate rows of floats, and round them to integers between -limit and limit."""
    f = Function(ir.Module(), "quantise")
    source, values, scales, sums, rows, groups, limit, threads = f.arguments(
        *[POINTER] * 4, *[I64] * 4
    )
    limit = f.sitofp(limit, F32)
    with f.parallel_loop(rows, threads) as (_, row), f.loop(0, groups) as group:
        start = f.at(source, (row, groups, GROUP, 4), (group, GROUP, 4))
        rotated = _hadamard(f, [f.read(FLOATS, start, at * 64) for at in range(16)])
        largest, place = _largest_magnitude(f, rotated), f.total((group, rows), row)
        factor, total = f.broadcast(f.fdiv(limit, largest), 16), INTEGERS(None)
        for at, one in enumerate(rotated):
            rounded = f.intrinsic("llvm.rint.v16f32", FLOATS, f.fmul(one, factor))
            rounded = f.fptosi(rounded, INTEGERS)
            f.write(f.trunc(rounded, VectorType(I8, 16)), values, (place, GROUP), at * 16)
            total = f.add(total, rounded)
        # The transform made the row longer by √GROUP.
        f.write(f.fdiv(largest, f.fmul(limit, F32(GROUP**0.5))), scales, (place, 4))
        f.write(f.intrinsic("llvm.vector.reduce.add.v16i32", I32, total), sums, (place, 4))
    return Kernel(f, isa.features)


class _Product(NamedTuple):
    """The arguments of the multiplying kernel."""

    upper: Value
    lower: Value
    weight_scales: Value
    values: Value
    scales: Value
    sums: Value
    out: Value
    room: Value
    """For each thread to unpack a panel into."""
    rows: Value
    groups: Value
    panels: Value
    threads: Value


def _dot(f: Function, isa: InstructionSet, total: Value, unsigned: Value, signed: Value) -> Value:
    """Add to each lane of `total` the products of its bytes: four with VNNI, or else two."""
    operands = [f.bitcast(one, VectorType(I8, isa.lanes * 4)) for one in (unsigned, signed)]
    if isa.vnni:
        name = f"llvm.x86.avx512.vpdpbusd.{isa.lanes * 32}"
        return f.intrinsic(name, total.type, total, *operands)
    shorts = VectorType(I16, isa.lanes * 2)
    pairs = f.intrinsic(MULTIPLY_BYTES[isa.lanes], shorts, *operands)
    if total is None:
        return pairs
    # Empty assembly keeps LLVM from reordering the sums, which would spill them from registers.
    return f.asm(ir.FunctionType(shorts, [shorts]), "", "=v,0", [f.add(total, pairs)], False)


def _add_step(
    f: Function,
    isa: InstructionSet,
    weights: Iterator[list[Value]],
    lowered: int,
    inputs: Value,
    totals: dict[tuple[int, int], Value],
) -> None:
    """Add one step's products to `totals`, which are by row and by the register's first column."""
    running = {cell: f.load(total) if isa.vnni else None for cell, total in totals.items()}
    for eighth, registers in enumerate(weights):
        for row in range(len(totals) // 2):
            four = f.broadcast(f.read(I32, inputs, row * GROUP + eighth * GROUP // 8), isa.lanes)
            for cell, register in zip([(row, 0), (row, isa.lanes)], registers, strict=True):
                running[cell] = _dot(f, isa, running[cell], register, four)
                if isa.vnni and eighth == 7:
                    f.store(running[cell], totals[cell])
                elif not isa.vnni and (eighth + 1) % 2**lowered == 0:  # The 16 bits are full.
                    total, factor = (
                        f.load(totals[cell]),
                        f.broadcast(I16(2**lowered), isa.lanes * 2),
                    )
                    wide = f.intrinsic(
                        MULTIPLY_SHORTS[isa.lanes], total.type, running[cell], factor
                    )
                    f.store(f.add(total, wide), totals[cell])
                    running[cell] = None


def _prefetch(f: Function, address: Value) -> None:
    f.intrinsic("llvm.prefetch.p0", VOID, address, I32(0), I32(2), I32(1))


@dataclass
class _Panel:
    """Reads one panel's weights, as they lie in the planes or after `unpack`."""

    f: Function
    job: _Product
    lanes: int
    bits: int
    unpacked: bool
    lowered: int
    """How many bits right of their place the weights are given."""
    index: Value
    room: Value

    def _planes(self, step: Value, panels_ahead: int = 0) -> list[Value]:
        """Where each plane that is read has this step. Steps are counted across groups."""
        f, job = self.f, self.job
        steps = f.total((f.total(self.index, panels_ahead), job.groups, STEPS), step)
        planes = [job.upper, job.lower] if self.bits == 8 else [job.upper]
        return [f.at(p, (steps, w, STEP_BYTES)) for p, w in zip(planes, PLANE_BITS, strict=False)]

    def _from_planes(self, planes: list[Value], eighth: int, column: Value) -> Value:
        f, words = self.f, VectorType(I32, self.lanes)
        weights = words(None)
        for field in (field for field in fields(eighth) if field.plane < len(planes)):
            bits = f.read(words, planes[field.plane], field.byte * STEP_BYTES, (column, 4))
            shift, mask = field.shift - self.lowered, field.mask >> self.lowered
            bits = (f.shl if shift > 0 else f.lshr)(bits, words([abs(shift)] * self.lanes))
            weights = f.or_(weights, f.and_(bits, words([mask * 0x01010101] * self.lanes)))
        return weights

    def unpack(self) -> None:
        """Once for all rows. Joining the planes in every tile would cost a fifth of the time."""
        f = self.f
        with f.loop(0, (self.job.groups, STEPS)) as step, f.loop(0, PANEL, self.lanes) as column:
            planes, start = self._planes(step), f.at(self.room, (step, 8, STEP_BYTES), (column, 4))
            for eighth in range(8):
                f.write(self._from_planes(planes, eighth, column), start, eighth * STEP_BYTES)

    def registers(self, step: Value, column: Value) -> Iterator[list[Value]]:
        """For each eighth of a group: two registers of weights, as bytes."""
        f, columns = self.f, [column, self.f.total(column, self.lanes)]
        planes, start = self._planes(step), f.at(self.room, (step, 8, STEP_BYTES))
        for eighth in range(8):
            if self.unpacked:
                words = VectorType(I32, self.lanes)
                yield [f.read(words, start, eighth * STEP_BYTES, (c, 4)) for c in columns]
            else:
                yield [self._from_planes(planes, eighth, c) for c in columns]

    def prefetch(self, step: Value) -> None:
        """Bring later weights into the level 2 cache, while this step is being multiplied."""
        panels, ahead = (1, 0) if self.unpacked else (0, PREFETCH_BYTES)
        for plane, width in zip(self._planes(step, panels), PLANE_BITS, strict=False):
            for line in range(0, width * STEP_BYTES, 64):
                _prefetch(self.f, self.f.at(plane, ahead + line))

    def prefetch_next_panel(self, step: Value, column: Value) -> None:
        """Half of it in each of two passes over this one, or memory would idle in the second."""
        f, size = self.f, PLANE_BITS[0] * STEP_BYTES // 2
        done = f.total((f.sdiv(column, I64(PANEL // 2)), self.job.groups, STEPS), step)
        start = f.at(self._planes(I64(0), 1)[0], (done, size))
        for line in range(0, size, 64):
            _prefetch(f, f.at(start, line))


def _tile(
    f: Function, isa: InstructionSet, panel: _Panel, column: Value, row: Value, height: int
) -> None:
    """Compute `height` rows of two registers' outputs, keeping their sums in registers."""
    job, lanes = panel.job, isa.lanes
    floats, columns = VectorType(F32, lanes), (0, lanes)
    # Twice what is taken off each weight: 128, less the mean of the bits that are not read.
    twice_zero = I32(-256 + 2 ** (8 - panel.bits) - 1)
    results = {(r, c): f.variable(floats(None)) for r in range(height) for c in columns}
    with f.loop(0, job.groups) as group:
        block, place = f.total((panel.index, job.groups), group), f.total((group, job.rows), row)
        scales, sums = f.at(job.scales, (place, 4)), f.at(job.sums, (place, 4))
        totals: dict[tuple[int, int], Value] = {}
        for r in range(height):
            start = f.broadcast(f.ashr(f.mul(f.read(I32, sums, r * 4), twice_zero), I32(1)), lanes)
            totals |= {(r, c): f.variable(start) for c in columns}
        values = f.at(job.values, (place, GROUP))
        with f.loop(0, STEPS) as step:
            inputs, counted = f.at(values, (step, 4)), f.total((group, STEPS), step)
            if 4 * lanes == PANEL and not panel.unpacked:
                panel.prefetch_next_panel(counted, column)
            # Otherwise the processor's own prefetcher does better alone.
            elif height > 2 and (isa.vnni or not panel.unpacked):
                panel.prefetch(counted)
            _add_step(f, isa, panel.registers(counted, column), panel.lowered, inputs, totals)
        own = f.at(job.weight_scales, (block, PANEL, 4), (column, 4))
        weight_scales = {c: f.read(floats, own, c * 4) for c in columns}
        for r in range(height):
            scale = f.broadcast(f.read(F32, scales, r * 4), lanes)
            for c in columns:
                total = f.fmul(f.sitofp(f.load(totals[r, c]), floats), scale)
                result = f.multiply_add(total, weight_scales[c], f.load(results[r, c]))
                f.store(result, results[r, c])
    width = f.total((job.panels, PANEL, 4))
    out = f.at(job.out, (row, width), (panel.index, PANEL, 4), (column, 4))
    for (r, c), result in results.items():
        f.write(f.load(result), out, (width, r), c * 4)


@cache
def multiply_kernel(isa: InstructionSet, bits: int, unpacked: bool) -> Kernel:
    """Multiply quantised rows by the weights' upper plane, or by all 8 bits."""
    f = Function(ir.Module(), "multiply")
    job = _Product(*f.arguments(*[POINTER] * 8, *[I64] * 4))
    with f.parallel_loop(job.panels, job.threads) as (thread, index):
        room = f.at(job.room, (thread, job.groups, GROUP, PANEL))
        panel = _Panel(f, job, isa.lanes, bits, unpacked, 0 if isa.vnni else 8 - bits, index, room)
        if unpacked:
            panel.unpack()
        with f.loop(0, PANEL, 2 * isa.lanes) as column:
            done = f.variable(I64(0))
            for height in (height for height in TILE_HEIGHTS if height <= isa.tile_rows):
                with f.loop(f.load(done), f.total(job.rows, 1 - height), height) as row:
                    _tile(f, isa, panel, column, row, height)
                    f.store(f.total(row, height), done)
    return Kernel(f, isa.features)
