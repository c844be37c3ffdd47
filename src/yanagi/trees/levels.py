"""What both growers do with a category: sort its levels, and charge for the choice among their subsets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.arithmetic import sortable_bits
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import keep_rolled
from yanagi.jit.simd import store, vector_loader, where

FEW_LEVELS = 12
MOST_REPEATS = 2**20
"""Whole weights act exactly as repeated rows, up to this total."""
DIGITS = 256
_BLOCK = 16
_MOST_COUNTED = 128  # levels
_load_block = vector_loader(_BLOCK)


@subroutine(inline=True)
def level_key(mean: float, level: int, n_level_bits: int) -> int:
    """A whole number that sorts as the mean does. Its lowest bits are the level, which breaks ties."""
    return int(sortable_bits(mean) >> n_level_bits << n_level_bits | level)


@subroutine(inline=True)
def sort_keys(
    keys: NDArray[np.int64], count: Any, n_sorted_bits: int, spare: NDArray[np.int64], places: NDArray[np.int64]
) -> None:
    """Sort distinct keys, whose lowest `n_sorted_bits`, a multiple of 16, already ascend.

    Each array has room for `DIGITS` numbers, or `count` if that is more. Neither method has a branch to mispredict.
    """
    if count > U(_MOST_COUNTED):
        _sort_by_digits(keys, count, n_sorted_bits, spare, places)
        return
    for start in range(0, np.int64(count), _BLOCK):  # a key's place is the number of keys below it
        block = _load_block(keys, start)
        zeros = block - block
        below = zeros
        for k in range(count):
            keep_rolled()
            below = below + where(block > keys[k], 1, zeros)
        store(places, start, below)
        store(spare, start, block)
    for k in range(count):
        keep_rolled()
        keys[U(places[k])] = spare[k]


@subroutine
def _sort_by_digits(
    keys: NDArray[np.int64], count: Any, first_bit: int, spare: NDArray[np.int64], starts: NDArray[np.int64]
) -> None:
    """An even number of passes, so that the keys end where they began."""
    for shift in range(first_bit, 64, 8):
        flip = 128 if shift == 56 else 0  # the sign
        for digit in range(U(DIGITS)):
            starts[digit] = 0
        for k in range(count):
            starts[U(((keys[k] >> shift) & 255) ^ flip)] += 1
        running = 0
        for digit in range(U(DIGITS)):
            n_keys = starts[digit]
            starts[digit] = running
            running += n_keys
        for k in range(count):
            digit = U(((keys[k] >> shift) & 255) ^ flip)
            spare[U(starts[digit])] = keys[k]
            starts[digit] += 1
        keys, spare = spare, keys


@subroutine
def levels_charged(n_levels: int, least: float, depth: int, weight: float) -> float:
    """How many chance gains a split of a node's levels is charged, as some subset of many always looks good by chance.

    Each level past two pays `least`, and each past a few pays at least a whole one. There a root pays less the more
    rows its levels have: all of boosting's roots see the same rows, and can fit their noise only once.
    """
    rate = 1.0
    if depth == 0 and 2 * n_levels < weight:
        rate = np.sqrt(2 * n_levels / weight)
    extra = (rate - least) * (n_levels - FEW_LEVELS) if n_levels > FEW_LEVELS and rate > least else 0.0
    return float(least * (n_levels - 2) + extra)
