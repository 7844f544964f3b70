"""The instructions that this processor has for integer products."""

import platform
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class InstructionSet:
    features: tuple[str, ...]
    """As LLVM names them."""
    lanes: int
    """32-bit numbers in a register."""
    tile_rows: int
    """Rows of a product whose sums fit in the registers at once."""
    vnni: bool


# The fastest comes first.
INSTRUCTION_SETS = (
    InstructionSet(("avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni"), 16, 12, True),
    InstructionSet(("avx2", "fma", "avxvnni"), 8, 4, True),
    InstructionSet(("avx512f", "avx512bw", "avx512dq", "avx512vl"), 16, 5, False),
    InstructionSet(("avx2", "fma"), 8, 5, False),
)


@cache
def instruction_sets() -> list[InstructionSet]:
    """Those that the kernels can use here. None, on Arm and on x86 without AVX2."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return []
    from llvmlite.binding import get_host_cpu_features

    present = get_host_cpu_features()
    return [one for one in INSTRUCTION_SETS if all(map(present.get, one.features))]
