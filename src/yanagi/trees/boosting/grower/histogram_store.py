"""Reads the running sums that the grower stores for each leaf, in one word a bin or two."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.arithmetic import small_to_float
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.processor import compiled_for_avx512


@subroutine(inline=True)
def sums_up_to(store: NDArray[np.int64], slot: int, at: int, order: Any) -> tuple[int, int]:
    """A stored running sum, as whole steps of gradient and hessian."""
    word = store[0, slot, at]
    if order.words == 2:
        return word, store[1, slot, at]
    return word >> order.h_bits, word & ((1 << order.h_bits) - 1)


@subroutine(inline=True)
def bins_under(store: NDArray[np.int64], slot: int, column: Any, order: Any, low: int, high: int) -> tuple[int, int]:
    """How many of a column's running sums of hessians are under each of two limits."""
    words = store[order.words - 1, slot, column.in_store :]
    mask = (1 << order.h_bits) - 1 if order.words == 1 else -1
    under_low = U(0)
    under_high = U(0)
    for b in range(U(column.n_bins)):  # counting vectorises, while a binary search guesses half of its branches wrong
        under_low += U(words[b] & mask < low)
        under_high += U(words[b] & mask < high)
    return under_low, under_high


@subroutine(inline=True)
def as_floats(word: int, h_bits: int) -> tuple[float, float]:
    """The sums of gradients and of hessians that share a word."""
    if compiled_for_avx512():
        return float(word >> h_bits), float(word & ((1 << h_bits) - 1))
    bits = U(h_bits)
    # Flipping the sign bit makes do with a logical shift, which vectorises on older processors too.
    g = np.int64((U(word) ^ (U(1) << U(63))) >> bits) - np.int64(U(1) << (U(63) - bits))
    h = np.int64(U(word) & ((U(1) << bits) - U(1)))
    return small_to_float(g), small_to_float(h)


@subroutine(inline=True)
def unpack(store: NDArray[np.int64], slot: int, start: int, first: int, last: int, order: Any, sums: Floats) -> None:
    """Some of a column's running sums, as floats: gradients in `sums[0]` and hessians in `sums[1]`."""
    g = sums[0]
    h = sums[1]
    words = store[0, slot, start:]
    if order.words == 1:
        h_bits = order.h_bits
        for b in range(first, last):
            g[b], h[b] = as_floats(words[b], h_bits)
    else:
        for b in range(first, last):
            g[b] = words[b]
            h[b] = store[1, slot, U(start) + b]
