"""The two kernels of a linear layer: quantising rows, and multiplying them by packed weights.

Where they depart from textbook int8:
- Activations have a few huge channels. So inputs and weights are both turned by one Hadamard
  rotation, which leaves their product unchanged and spreads those channels out.
- Each row has a scale for every `GROUP` channels, so rows never affect each other.
- A weight's upper and lower four bits lie in separate arrays, called planes. Decoding waits for
  memory, so it reads the upper plane alone. Prompts and training read both.

Layouts:
    quantised rows   int8    [group, row, GROUP], with a scale and a sum for each [group, row]
    a plane          uint8   [panel, group, step, PANEL, 4]
    weights' scales  float32 [panel, group, PANEL]

A panel is `PANEL` outputs. A weight is stored plus 128, since the processor multiplies unsigned by
signed bytes, four at a time. A byte of a plane serves two channels, half a group apart.
"""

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
from counterspeech.models.int8.processor import InstructionSet

GROUP = 256
PANEL = 32
STEPS = GROUP // 8
STEP_BYTES = PANEL * 4
PREFETCH_BYTES = 2048
"""How far ahead weights are fetched. The processor's own prefetcher stops at each page's end."""

FLOATS, INTEGERS = VectorType(F32, 16), VectorType(I32, 16)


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
    def larger(a: Value, b: Value) -> Value:
        return f.select(f.fcmp_ordered(">", a, b), a, b)

    largest = f.broadcast(F32(2.0**-100), 16)  # Not zero, because it is divided by.
    for one in vectors:
        largest = larger(largest, f.intrinsic("llvm.fabs.v16f32", FLOATS, one))
    for span in (1, 2, 4, 8):
        largest = larger(largest, _across(f, largest, span))
    return f.extract_element(largest, I32(0))


@cache
def quantise_kernel(isa: InstructionSet) -> Kernel:
    """Rotate rows of floats, and round them to integers between -limit and limit."""
    f = Function(ir.Module(), "quantise")
    source, values, scales, sums, rows, groups, limit, threads = f.arguments(
        *[POINTER] * 4, *[I64] * 4
    )
    limit = f.sitofp(limit, F32)
    with f.parallel_loop(rows, threads) as row, f.loop(0, groups) as group:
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
    rows: Value
    groups: Value
    panels: Value
    threads: Value


def _dot(f: Function, isa: InstructionSet, total: Value, unsigned: Value, signed: Value) -> Value:
    """Add to each lane of `total` the products of its four bytes."""
    operands = [f.bitcast(one, VectorType(I8, isa.lanes * 4)) for one in (unsigned, signed)]
    if isa.vnni:
        name = f"llvm.x86.avx512.vpdpbusd.{isa.lanes * 32}"
        return f.intrinsic(name, total.type, total, *operands)
    pairs = f.intrinsic("llvm.x86.avx2.pmadd.ub.sw", VectorType(I16, 16), *operands)
    ones = f.broadcast(I16(1), 16)
    return f.add(total, f.intrinsic("llvm.x86.avx2.pmadd.wd", total.type, pairs, ones))


def _unpacked(f: Function, lanes: int, planes: list[Value], place: Value) -> tuple[Value, Value]:
    """The weights, as bytes, of four channels in each half of a group."""
    words = VectorType(I32, lanes)
    four, low = f.broadcast(I32(4), lanes), f.broadcast(I32(0x0F0F0F0F), lanes)
    for plane in planes:
        ahead = f.at(plane, place, PREFETCH_BYTES)
        f.intrinsic("llvm.prefetch.p0", VOID, ahead, I32(0), I32(3), I32(1))
    upper = f.read(words, planes[0], place)
    first, second = f.and_(upper, f.not_(low)), f.shl(f.and_(upper, low), four)
    if len(planes) == 1:
        return first, second
    lower = f.read(words, planes[1], place)
    second = f.and_(f.shl(upper, four), f.not_(low))
    return f.or_(first, f.and_(lower, low)), f.or_(second, f.and_(f.lshr(lower, four), low))


def _tile(
    f: Function, isa: InstructionSet, bits: int, job: _Product, corner: list[Value], height: int
) -> None:
    """Compute `height` rows of two registers' outputs, keeping their sums in registers."""
    (panel, column, row), lanes = corner, isa.lanes
    floats, columns = VectorType(F32, lanes), (0, lanes)
    planes = [job.upper, job.lower][: bits // 4]
    # Twice what is taken off each weight: 128, less the 7.5 that missing lower bits average.
    twice_zero = I32(-256 if bits == 8 else -241)
    results = {(r, c): f.variable(floats(None)) for r in range(height) for c in columns}
    with f.loop(0, job.groups) as group:
        block, place = f.total((panel, job.groups), group), f.total((group, job.rows), row)
        scales, sums = f.at(job.scales, (place, 4)), f.at(job.sums, (place, 4))
        totals: dict[tuple[int, int], Value] = {}
        for r in range(height):
            start = f.broadcast(f.ashr(f.mul(f.read(I32, sums, r * 4), twice_zero), I32(1)), lanes)
            totals |= {(r, c): f.variable(start) for c in columns}
        values = f.at(job.values, (place, GROUP))
        first = f.total((block, STEPS, STEP_BYTES), (column, 4))
        with f.loop(0, STEPS) as step:
            start, inputs = f.total(first, (step, STEP_BYTES)), f.at(values, (step, 4))
            weights = {c: _unpacked(f, lanes, planes, f.total(start, c * 4)) for c in columns}
            for half in (0, 1):
                for r in range(height):
                    four = f.broadcast(f.read(I32, inputs, r * GROUP + half * GROUP // 2), lanes)
                    for c in columns:
                        total = _dot(f, isa, f.load(totals[r, c]), weights[c][half], four)
                        f.store(total, totals[r, c])
        own = f.at(job.weight_scales, (block, PANEL, 4), (column, 4))
        weight_scales = {c: f.read(floats, own, c * 4) for c in columns}
        for r in range(height):
            scale = f.broadcast(f.read(F32, scales, r * 4), lanes)
            for c in columns:
                total = f.fmul(f.sitofp(f.load(totals[r, c]), floats), scale)
                result = f.multiply_add(total, weight_scales[c], f.load(results[r, c]))
                f.store(result, results[r, c])
    width = f.total((job.panels, PANEL, 4))
    out = f.at(job.out, (row, width), (panel, PANEL, 4), (column, 4))
    for (r, c), result in results.items():
        f.write(f.load(result), out, (width, r), c * 4)


@cache
def multiply_kernel(isa: InstructionSet, bits: int) -> Kernel:
    """Multiply quantised rows by the upper 4 bits of the weights, or by all 8."""
    f = Function(ir.Module(), "multiply")
    job = _Product(*f.arguments(*[POINTER] * 7, *[I64] * 4))
    with (
        f.parallel_loop(job.panels, job.threads) as panel,
        f.loop(0, job.rows, isa.tile_rows) as row,
        f.loop(0, PANEL, 2 * isa.lanes) as column,
    ):
        left = f.intrinsic("llvm.smin.i64", I64, f.sub(job.rows, row), I64(isa.tile_rows))
        for height in range(1, isa.tile_rows + 1):
            with f.if_then(f.icmp_signed("==", left, I64(height))):
                _tile(f, isa, bits, job, [panel, column, row], height)
    return Kernel(f, isa.features)
