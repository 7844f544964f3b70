"""Attention in float32, without gradients. torch's takes half as long again, or more.

Each lane of a register holds one query, so keys and values are read as they lie in the KV cache,
and no sum crosses lanes. Keys that none of a register's queries may see are skipped.
"""

import math
from functools import cache

from llvmlite import ir

from counterspeech.models.int8.jit import F32, I32, I64, POINTER, Function, Kernel, Value
from counterspeech.models.int8.processor import InstructionSet

AT_ONCE = 8
"""Independent sums, so that no multiplication waits for the one before it."""
HIDDEN = -1e30
"""A mask below this hides the key."""


def room_bytes(lanes: int, keys: int, size: int) -> int:
    """For each thread: its queries, and each visible key's scores and place."""
    return (size + 2 * (keys + AT_ONCE)) * lanes * 4


def _exp(f: Function, x: Value) -> Value:
    """For x ≤ 0: a power of two, made from its exponent's bits, times a short Taylor series."""
    floats, lanes = x.type, x.type.count
    integers = ir.VectorType(I32, lanes)

    def all_of(number: float) -> Value:
        return floats([number] * lanes)

    whole = f.intrinsic(f"llvm.rint.v{lanes}f32", floats, f.fmul(x, all_of(math.log2(math.e))))
    rest, series = f.multiply_add(whole, all_of(-math.log(2)), x), all_of(0.0)
    for power in reversed(range(7)):
        series = f.multiply_add(series, rest, all_of(1 / math.factorial(power)))
    exponent = f.add(f.fptosi(whole, integers), integers([127] * lanes))
    found = f.fmul(series, f.bitcast(f.shl(exponent, integers([23] * lanes)), floats))
    return f.select(f.fcmp_ordered("<", x, all_of(-60.0)), all_of(0.0), found)


def _gathered(f: Function, rows: list[Value], at: Value) -> Value:
    """The float at one place in each lane's row."""
    found = ir.VectorType(F32, len(rows))(None)
    for lane, row in enumerate(rows):
        found = f.insert_element(found, f.read(F32, row, (at, 4)), I32(lane))
    return found


def _list_visible(
    f: Function, masks: list[Value], keys: Value, scores: Value, places: Value
) -> Value:
    """Note the keys that some lane may see, start their scores at the mask, and count them."""
    lanes, seen = len(masks), f.variable(I64(0))
    with f.loop(0, keys) as key:
        mask, count = _gathered(f, masks, key), f.load(seen)
        f.write(mask, scores, (count, lanes, 4))
        f.write(key, places, (count, 8))
        visible = f.bitcast(
            f.fcmp_ordered(">", mask, mask.type([HIDDEN] * lanes)), ir.IntType(lanes)
        )
        f.store(f.add(count, f.zext(f.icmp_unsigned("!=", visible, visible.type(0)), I64)), seen)
    for spare in range(AT_ONCE):  # The last run of keys reads past the count.
        f.write(I64(0), places, (f.load(seen), 8), spare * 8)
    return f.load(seen)


def _softmax(f: Function, scores: Value, count: Value, lanes: int) -> Value:
    """Replace the scores by their exponentials, and return the sum of those."""
    floats = ir.VectorType(F32, lanes)
    largest, total = f.variable(floats([HIDDEN] * lanes)), f.variable(floats(None))
    with f.loop(0, count) as at:
        f.store(f.larger(f.load(largest), f.read(floats, scores, (at, lanes, 4))), largest)
    with f.loop(0, count) as at:
        weight = _exp(f, f.fsub(f.read(floats, scores, (at, lanes, 4)), f.load(largest)))
        f.write(weight, scores, (at, lanes, 4))
        f.store(f.fadd(f.load(total), weight), total)
    return f.load(total)


@cache
def attention_kernel(isa: InstructionSet, size: int, sharing: int, scaling: float) -> Kernel:
    """For heads of `size` channels, of which `sharing` use the same keys.

    query, out  [token, head, channel]     key, value  [head, key, channel]     mask  [token, key]
    """
    f, lanes = Function(ir.Module(), "attention"), isa.lanes
    query, key, value, mask, out, room, *numbers = f.arguments(*[POINTER] * 6, *[I64] * 7)
    tokens, keys, key_heads, key_stride, value_stride, room_size, threads = numbers
    floats, rows = ir.VectorType(F32, lanes), f.total((tokens, sharing))
    registers = f.sdiv(f.total(rows, lanes - 1), I64(lanes))

    def add_product(total: Value, vector: Value, row: Value, channel: Value) -> None:
        factor = f.broadcast(f.read(F32, row, (channel, 4)), lanes)
        f.store(f.multiply_add(vector, factor, f.load(total)), total)

    with f.parallel_loop(f.total((key_heads, registers)), threads) as (thread, index):
        head, first = f.sdiv(index, registers), f.total((f.srem(index, registers), lanes))
        queries = f.at(room, (thread, room_size))
        scores = f.at(queries, size * lanes * 4)
        places = f.at(scores, (f.total(keys, AT_ONCE), lanes, 4))
        masks, starts = [], []
        for lane in range(lanes):
            # Spare lanes repeat the last query.
            row = f.intrinsic("llvm.smin.i64", I64, f.total(first, lane), f.total(rows, -1))
            token, own = f.sdiv(row, I64(sharing)), f.srem(row, I64(sharing))
            masks.append(f.at(mask, (token, keys, 4)))
            starts.append(f.total((token, key_heads, sharing), (head, sharing), own))
        with f.loop(0, size) as channel:
            one = _gathered(f, [f.at(query, (start, size, 4)) for start in starts], channel)
            f.write(f.fmul(one, floats([scaling] * lanes)), queries, (channel, lanes, 4))
        count = _list_visible(f, masks, keys, scores, places)

        with f.loop(0, count, AT_ONCE) as at:
            run = [f.total(at, step) for step in range(AT_ONCE)]
            listed = [f.read(I64, places, (one, 8)) for one in run]
            key_rows = [f.at(key, (head, key_stride, 4), (place, size, 4)) for place in listed]
            totals = [f.variable(f.read(floats, scores, (one, lanes, 4))) for one in run]
            with f.loop(0, size) as channel:
                one = f.read(floats, queries, (channel, lanes, 4))
                for total, row in zip(totals, key_rows, strict=True):
                    add_product(total, one, row, channel)
            for one, total in zip(run, totals, strict=True):
                f.write(f.load(total), scores, (one, lanes, 4))
        weight_sum = _softmax(f, scores, count, lanes)

        with f.loop(0, size, AT_ONCE) as channel:
            totals = [f.variable(floats(None)) for _ in range(AT_ONCE)]
            with f.loop(0, count) as at:
                row = f.at(value, (head, value_stride, 4), (f.read(I64, places, (at, 8)), size, 4))
                weight = f.read(floats, scores, (at, lanes, 4))
                for step, total in enumerate(totals):
                    add_product(total, weight, row, f.total(channel, step))
            for step, total in enumerate(totals):
                mean = f.fdiv(f.load(total), weight_sum)
                f.write(mean, queries, (f.total(channel, step), lanes, 4))
        with f.loop(0, size) as channel:
            for lane, start in enumerate(starts):
                result = f.read(F32, queries, (channel, lanes, 4), lane * 4)
                f.write(result, out, (start, size, 4), (channel, 4))
    return Kernel(f, isa.features)
