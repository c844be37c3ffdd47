"""An exponential that is right to rounding and, unlike the library's, vectorises."""

import math

from yanagi.jit.arithmetic import ROUNDER
from yanagi.jit.decorators import subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits, multiply_add

_LIMIT = 700.0
_NEGLIGIBLE = -300.0
_LN2_HIGH = 6.93147180369123816490e-01
_LN2_LOW = 1.90821492927058770002e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))


@subroutine(inline=True)
def _exp(x: float) -> float:
    """2ⁿ exp(r), for a whole n and a small r.

    The series is grouped so that few steps wait on one another. It is grouped and fused by hand, since the compiler
    might do that differently for the last rows of a loop, and a row's bits would then depend on the sharding.
    """
    rounded = multiply_add(x, 1 / _LN2_HIGH, ROUNDER)
    n = rounded - ROUNDER
    r = multiply_add(n, -_LN2_LOW, multiply_add(n, -_LN2_HIGH, x))
    r2 = r * r
    r4 = r2 * r2
    series = _TAYLOR[12]
    for k in (8, 4, 0):
        low = multiply_add(r, _TAYLOR[k + 1], _TAYLOR[k])
        high = multiply_add(r, _TAYLOR[k + 3], _TAYLOR[k + 2])
        series = multiply_add(r4, series, multiply_add(r2, high, low))
    return float(series * float_from_bits((float_bits(rounded) + 1023) << 52))


@subroutine(inline=True)
def bounded_exp(x: float) -> float:
    """exp(x), with x held between -700 and 700, so that the result is neither 0 nor infinite."""
    return float(_exp(-_LIMIT if x < -_LIMIT else (_LIMIT if x > _LIMIT else x)))


@subroutine(inline=True)
def exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0. A negligible result is 0, so that LAPACK does not crawl through subnormal products."""
    value = _exp(x)
    return float(value) if x > _NEGLIGIBLE else 0.0
