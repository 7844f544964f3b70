"""Writing small functions in LLVM's IR, and running them on PyTorch's threads.

llvmlite brings LLVM in a wheel, so the code suits the processor and nobody needs a compiler.
"""

import ctypes
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from llvmlite import binding, ir

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F32, POINTER, VOID = ir.FloatType(), ir.PointerType(), ir.VoidType()

Value = Any
"""A value in the IR. llvmlite has no type hints."""

Term = Any
"""An integer, a value, or a tuple of them that stands for their product."""

Job = ctypes.c_int64 * 16
"""What threads share: counts of the threads and of the runs taken, then the arguments."""

RUNS_PER_THREAD = 4


class Function(ir.IRBuilder):
    """A function that is being written. Its one parameter is the address of a `Job`."""

    def __init__(self, module: ir.Module, name: str) -> None:
        function = ir.Function(module, ir.FunctionType(VOID, [POINTER]), name)
        super().__init__(function.append_basic_block())
        self._job = function.args[0]

    def arguments(self, *kinds: ir.Type) -> list[Value]:
        return [self.read(kind, self._job, 8 * at) for at, kind in enumerate(kinds, 2)]

    def total(self, *terms: Term) -> Value:
        """`total((a, 4), b, 1)` is 4a + b + 1."""
        fixed, found = 0, None
        for term in terms:
            factors = term if isinstance(term, tuple) else (term,)
            number = math.prod(factor for factor in factors if isinstance(factor, int))
            values = [factor for factor in factors if not isinstance(factor, int)]
            if not values:
                fixed += number
                continue
            product = values[0] if number == 1 else self.mul(values[0], I64(number))
            for value in values[1:]:
                product = self.mul(product, value)
            found = product if found is None else self.add(found, product)
        if found is None:
            return I64(fixed)
        return self.add(found, I64(fixed)) if fixed else found

    def at(self, pointer: Value, *terms: Term) -> Value:
        """The address that lies `total(*terms)` bytes further on."""
        return self.gep(pointer, [self.total(*terms)], source_etype=I8)

    def read(self, kind: ir.Type, pointer: Value, *terms: Term) -> Value:
        return self.load(self.at(pointer, *terms), typ=kind, align=1)

    def write(self, value: Value, pointer: Value, *terms: Term) -> None:
        self.store(value, self.at(pointer, *terms), align=1)

    def variable(self, start: Value) -> Value:
        """A place to `load` and `store`, which LLVM turns into a register."""
        with self.goto_entry_block():
            place = self.alloca(start.type)
        self.store(start, place)
        return place

    def shuffled(self, vector: Value, order: Sequence[int]) -> Value:
        return self.shuffle_vector(vector, vector, ir.VectorType(I32, len(order))(list(order)))

    def broadcast(self, value: Value, lanes: int) -> Value:
        one = self.insert_element(ir.VectorType(value.type, 1)(None), value, I32(0))
        return self.shuffle_vector(one, one, ir.VectorType(I32, lanes)(None))

    def intrinsic(self, name: str, returns: ir.Type, *values: Value) -> Value:
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(returns, [v.type for v in values]), name)
        return self.call(self.module.globals[name], values)

    def larger(self, a: Value, b: Value) -> Value:
        return self.select(self.fcmp_ordered(">", a, b), a, b)

    def multiply_add(self, a: Value, b: Value, c: Value) -> Value:
        return self.intrinsic(f"llvm.fma.v{a.type.count}f32", a.type, a, b, c)

    @contextmanager
    def _while_below(self, following: Callable[[], Value], stop: Value) -> Iterator[Value]:
        test, body, after = (self.append_basic_block() for _ in range(3))
        self.branch(test)
        self.position_at_end(test)
        index = following()
        self.cbranch(self.icmp_signed("<", index, stop), body, after)
        self.position_at_end(body)
        yield index
        self.branch(test)
        self.position_at_end(after)

    @contextmanager
    def loop(self, start: Term, stop: Term, step: int = 1) -> Iterator[Value]:
        counter = self.variable(self.total(start))
        with self._while_below(lambda: self.load(counter), self.total(stop)) as index:
            yield index
            self.store(self.total(index, step), counter)

    @contextmanager
    def parallel_loop(self, count: Value, threads: Value) -> Iterator[tuple[Value, Value]]:
        """`range(count)`, shared out in runs, so that a slower core can take fewer of them.

        Yields a number below `threads` that is this thread's alone, and the index.
        """

        def take(counter: int) -> Value:
            return self.atomic_rmw("add", self.at(self._job, 8 * counter), I64(1), "monotonic")

        thread, runs = take(0), self.total((threads, RUNS_PER_THREAD))
        # Intel's runtime starts all its threads, however few were asked for.
        with (
            self.if_then(self.icmp_signed("<", thread, threads)),
            self._while_below(lambda: take(1), runs) as run,
        ):
            start = self.sdiv(self.total((run, count)), runs)
            stop = self.sdiv(self.total((run, count), count), runs)
            with self.loop(start, stop) as index:
                yield thread, index


@cache
def _openmp() -> ctypes.CDLL:
    """The runtime that torch has loaded. A second pool of threads would fight with its own."""
    if sys.platform == "win32":
        return ctypes.CDLL(str(Path(torch.__file__).parent / "lib" / "libiomp5md.dll"))
    return ctypes.CDLL(torch._C.__file__)


class Kernel:
    """A finished function, as machine code."""

    def __init__(self, function: Function, features: Sequence[str]) -> None:
        function.ret_void()
        # Intel's runtime passes two more pointers before the job.
        kind = ir.FunctionType(VOID, [POINTER] * 3)
        task = ir.IRBuilder(ir.Function(function.module, kind, "task").append_basic_block())
        task.call(function.function, task.function.args[2:])
        task.ret_void()

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(
            features=",".join(f"+{name}" for name in features), jit=True
        )
        module = binding.parse_assembly(str(function.module))
        module.verify()
        passes, tuning = binding.ModulePassManager(), binding.PipelineTuningOptions()
        passes.add_sroa_pass()
        passes.run(module, binding.PassBuilder(machine, tuning))
        self._engine = binding.create_mcjit_compiler(module, machine)  # It owns the code's memory.
        self._engine.finalize_object()
        self._address, self._task = (
            ctypes.c_void_p(self._engine.get_function_address(name))
            for name in (function.function.name, "task")
        )

    def __call__(self, threads: int, *arguments: int) -> None:
        """Run it on all `threads` at once. Their number is passed as the last argument."""
        job = Job(0, 0, *arguments, threads)
        if sys.platform == "win32":
            _openmp()["__kmpc_fork_call"](None, 1, self._task, job)
        else:
            _openmp().GOMP_parallel(self._address, job, threads, 0)
