"""Arithmetic that vectorises where the built-in form does not, with the same bits in every lane."""

from yanagi.jit.decorators import subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits

# Floats near this one are spaced one apart, so their low bits are a whole number.
ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = 0x4338000000000000


@subroutine
def round_small(number: float) -> int:
    """The nearest whole number, for a size under 2⁵¹."""
    return int(float_bits(number + ROUNDER) - _ROUNDER_BITS)


@subroutine
def small_to_float(whole: int) -> float:
    """A whole number as a float, for a size under 2⁵¹."""
    return float(float_from_bits(whole + _ROUNDER_BITS) - ROUNDER)


@subroutine(inline=True)
def sortable_bits(number: float) -> int:
    """A whole number that sorts as the float does, with -0.0 just below 0.0."""
    bits = float_bits(number)
    return int(bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF))
