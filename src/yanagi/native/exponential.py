"""An exponential that is right to rounding and, unlike the library's, vectorises."""

import math

from yanagi.native.intrinsics import float_bits, float_from_bits
from yanagi.native.jit import subroutine

_NEGLIGIBLE = -300.0  # lower exponents give 0, so that products in LAPACK do not crawl through subnormal numbers
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@subroutine
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0."""
    rounded = x * (1 / _LN2_HIGH) + _ROUNDER
    twos = rounded - _ROUNDER
    r = x - twos * _LN2_HIGH - twos * _LN2_LOW
    c, r2 = _TAYLOR, r * r
    even = (((((c[0] * r2 + c[2]) * r2 + c[4]) * r2 + c[6]) * r2 + c[8]) * r2 + c[10]) * r2 + c[12]
    odd = ((((c[1] * r2 + c[3]) * r2 + c[5]) * r2 + c[7]) * r2 + c[9]) * r2 + c[11]
    value = (even + r * odd) * float_from_bits((float_bits(rounded) + 1023) << 52)
    return value if x > _NEGLIGIBLE else 0.0
