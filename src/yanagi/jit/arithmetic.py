"""Arithmetic that vectorises where the built-in form does not, with the same bits in every lane."""

import numpy as np

from yanagi.jit.decorators import subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits

# Floats near this one are spaced one apart, so their low bits are a whole number.
_WHOLE = 1.5 * 2.0**52
_WHOLE_BITS = 0x4338000000000000


@subroutine
def round_small(number: float) -> int:
    """The nearest whole number, for a size under 2⁵¹."""
    return int(float_bits(number + _WHOLE) - _WHOLE_BITS)


@subroutine
def small_to_float(whole: int) -> float:
    """A whole number as a float, for a size under 2⁵¹."""
    return float(float_from_bits(whole + _WHOLE_BITS) - _WHOLE)


@subroutine(inline=True)
def sortable_bits(number: float) -> int:
    """A whole number that sorts as the float does, with -0.0 just below 0.0."""
    bits = float_bits(number)
    return int(bits ^ (bits >> 63 & 0x7FFFFFFFFFFFFFFF))


@subroutine
def quick_exp(x: float) -> float:
    """exp(x) to ten digits, with x held between -700 and 700."""
    x = -700.0 if x < -700.0 else (700.0 if x > 700.0 else x)
    shifted = x * (1 / np.log(2.0)) + _WHOLE
    r = x - (shifted - _WHOLE) * np.log(2.0)
    r2 = r * r
    high = (1 / 24 + r * (1 / 120)) + r2 * ((1 / 720 + r * (1 / 5040)) + r2 * (1 / 40320))
    series = (1 + r) + r2 * ((1 / 2 + r * (1 / 6)) + r2 * high)
    return float(series * float_from_bits((float_bits(shifted) + 1023) << 52))
