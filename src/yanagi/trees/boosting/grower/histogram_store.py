"""Reads the running sums that the grower stores for each leaf, in one word a bin or two."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.arithmetic import small_to_float
from yanagi.jit.decorators import U, subroutine


@subroutine(inline=True)
def sums_up_to(store: NDArray[np.int64], slot: int, at: int, order: Any) -> tuple[int, int]:
    """A stored running sum, as whole steps of gradient and hessian."""
    word = store[0, slot, at]
    if order.words == 2:
        return word, store[1, slot, at]
    return word >> order.h_bits, word & ((1 << order.h_bits) - 1)


@subroutine(inline=True)
def unpack(store: NDArray[np.int64], slot: int, start: int, first: int, last: int, order: Any, sums: Floats) -> None:
    """Some of a column's running sums, as floats: gradients in `sums[0]` and hessians in `sums[1]`."""
    g = sums[0]
    h = sums[1]
    words = store[0, slot, start:]
    if order.words == 1:
        h_bits = U(order.h_bits)
        mask = (U(1) << h_bits) - U(1)
        bias = np.int64(U(1) << (U(63) - h_bits))
        for b in range(first, last):  # flipping the sign bit makes do with a logical shift, which vectorises
            g[b] = small_to_float(np.int64((U(words[b]) ^ (U(1) << U(63))) >> h_bits) - bias)
            h[b] = small_to_float(np.int64(U(words[b]) & mask))
    else:
        for b in range(first, last):
            g[b] = words[b]
            h[b] = store[1, slot, U(start) + b]
