"""Sums that do not depend on how the rows are divided."""

import math
from fractions import Fraction

import numpy as np

from yanagi.core.types import Floats

_LIMB = 2**31


def exact_sum(values: Floats, bound: float) -> Fraction:
    """The sum, with each value rounded to 62 bits of `bound`. Such sums add up the same in any grouping."""
    exponent = math.frexp(bound)[1]
    scaled = np.ldexp(values, 31 - exponent)
    high = np.floor(scaled)
    scaled -= high
    scaled *= _LIMB
    steps = int(high.sum(dtype=np.int64)) * _LIMB + int(np.rint(scaled, out=scaled).sum(dtype=np.int64))
    return steps * Fraction(2) ** (exponent - 62)
