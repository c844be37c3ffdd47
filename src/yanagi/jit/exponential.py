"""An exponential that is right to rounding and, unlike the library's, vectorises."""

import math

from yanagi.jit.decorators import subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits

_NEGLIGIBLE = -300.0  # lower exponents give 0, so that products in LAPACK do not crawl through subnormal numbers
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
_LN2_HIGH = 6.93147180369123816490e-01
_LN2_LOW = 1.90821492927058770002e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))


@subroutine(reorder=True, inline=True)
def _series(r: float) -> float:
    """Apart, so that its products fuse with its sums, and grouped so that few of them wait on one another."""
    c = _TAYLOR
    r2 = r * r
    r4 = r2 * r2
    high = (c[8] + r * c[9]) + r2 * (c[10] + r * c[11]) + r4 * c[12]
    middle = (c[4] + r * c[5]) + r2 * (c[6] + r * c[7]) + r4 * high
    return (c[0] + r * c[1]) + r2 * (c[2] + r * c[3]) + r4 * middle


@subroutine(inline=True)
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0."""
    rounded = x * (1 / _LN2_HIGH) + _ROUNDER
    twos = rounded - _ROUNDER
    value = _series(x - twos * _LN2_HIGH - twos * _LN2_LOW) * float_from_bits((float_bits(rounded) + 1023) << 52)
    return float(value) if x > _NEGLIGIBLE else 0.0
