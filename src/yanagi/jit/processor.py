"""What the processor that kernels are compiled for can do."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import intrinsic
from yanagi.jit.numba_internals.processors import own_processor


def has_avx512() -> bool:
    """Whether it has 32 registers of eight float64 each, and can pick from two of them by a vector of indices."""
    return "+avx512bw" in own_processor().features.split(",")


@intrinsic
def compiled_for_avx512(_: Any) -> Any:
    """`has_avx512` as a constant in a kernel. One that was loaded from a portable cache says no on any processor."""
    return types.boolean(), lambda context, builder, signature, args: ir.IntType(1)(has_avx512())
