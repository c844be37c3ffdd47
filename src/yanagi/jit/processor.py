"""What the processor that kernels are compiled for can do."""

from numba.core.registry import cpu_target


def has_avx512() -> bool:
    """Whether it has 32 registers of eight float64 each, and can pick from two of them by a vector of indices."""
    return "+avx512bw" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")
