"""Leaf values that are whole numbers of one unit, which is a power of two.

Their sums are exact in any order, so they can be added as small integers. They also take less room in a file.
"""

import math

import numpy as np

from yanagi.core.types import Floats

_FIRST_LOOK = 64


def _unit_of_all(values: Floats) -> float | None:
    """The values are scaled to just fit in 31 bits. They must then be whole, and their lowest bit gives the unit."""
    largest = float(np.abs(values).max(initial=0))
    if not 1e-280 < largest < 1e280:
        return None
    finest = math.ldexp(1, math.frexp(largest)[1] - 31)
    whole = (values / finest).astype(np.int32)
    if not np.array_equal(whole * finest, values):
        return None
    bits = int(np.bitwise_or.reduce(whole))
    return finest * (bits & -bits)


def unit_of(values: Floats) -> float | None:
    """The largest unit of which every value is a whole number that fits in 32 bits, if there is one."""
    first = values[:_FIRST_LOOK]
    return None if first.any() and _unit_of_all(first) is None else _unit_of_all(values)


def exact_step(baseline: Floats, reach: float) -> float:
    """Sums of its multiples are not rounded, as long as they stay within `reach` of the baseline."""
    return math.ulp(2 * (float(np.abs(baseline).max()) + reach))


def sums_are_exact(unit: float, baseline: Floats, reach: float) -> bool:
    """Whether whole numbers of the unit, whose sizes add up to `reach`, can be added to the baseline in any order."""
    step = exact_step(baseline, reach)
    return step <= unit and not np.fmod(baseline, step).any()
