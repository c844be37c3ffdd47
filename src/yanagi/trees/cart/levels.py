"""Puts a category's levels in the order of their mean outcome, so that it can be cut like a number.

For squared error and for two classes, the best cut in that order is the best of all subsets (Fisher 1958;
Breiman and others 1984). With more classes, the order by each of the commonest few is tried.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.arithmetic import sortable_bits
from yanagi.native.jit import U, subroutine
from yanagi.native.lanes import keep_rolled
from yanagi.native.vectors import store, vector_loader, where

MOST_ORDERS = 3
_BLOCK = 16
_MOST_COUNTED = 768  # levels
_load_block = vector_loader(_BLOCK)


@subroutine
def common_class(values: NDArray[np.float64], node: Any, place: int) -> int:
    """The class that is at `place` among a node's commonest."""
    chosen, ceiling = -1, 2.0
    for _ in range(place + 1):
        previous, share = chosen, -1.0
        for kind in range(values.shape[1]):
            own = np.float64(np.float32(values[node, kind]))  # so that rounding in the sums decides no tie
            if own > share and (own < ceiling or (own == ceiling and kind > previous)):
                chosen, share = kind, own
        ceiling = share
    return chosen


@subroutine
def rank_levels(
    members: NDArray[Any],
    keys: NDArray[np.int32],
    count: Any,
    kind: int,
    pools: NDArray[Any],
    words: NDArray[np.int64],
    ranked: NDArray[np.int32],
) -> int:
    """List the levels that are present in `ranked`, replace each key by its place there, and count them.

    Levels are ordered by their share of the class `kind`, or by their mean pull if that is -1.
    """
    n_levels, level_bits = U(0), 1
    for k in range(count):
        keep_rolled()
        member, pool = members[k], pools[U(keys[k])]
        words[n_levels] = keys[k]
        n_levels += U(pool.size == 0)
        pool.pull += member.pull if kind < 0 else member.mass * (member.target == kind)
        pool.mass += member.mass
        pool.size = 1
    while level_bits < len(ranked):
        level_bits = 2 * level_bits + 1
    for k in range(n_levels):  # a word sorts as its mean does, and its lowest bits are the level, which breaks ties
        keep_rolled()
        pool = pools[U(words[k])]
        words[k] |= sortable_bits(pool.pull / (pool.mass + 1e-300) + 0.0) & ~level_bits
        pool.pull = pool.mass = pool.size = 0
    if n_levels <= U(_MOST_COUNTED):
        _sort_by_counting(words, n_levels, ranked, level_bits)
    else:
        _shell_sort(words, np.int64(n_levels), ranked, level_bits)
    for k in range(n_levels):
        keep_rolled()
        words[U(ranked[k])] = k
    for k in range(count):
        keep_rolled()
        keys[k] = words[U(keys[k])]
    return int(np.int64(n_levels))


@subroutine(inline=True)
def _sort_by_counting(words: NDArray[np.int64], count: Any, ranked: NDArray[np.int32], level_bits: int) -> None:
    """A word's place is the number of words below it, which takes no branch to mispredict."""
    for start in range(0, np.int64(count), _BLOCK):
        block = _load_block(words, start)
        places = zeros = block - block
        for k in range(count):
            keep_rolled()
            places = places + where(block > words[k], 1, zeros)
        store(words, np.int64(count) + start, places)
    for k in range(count):
        keep_rolled()
        ranked[U(words[count + k])] = words[k] & level_bits


@subroutine(inline=True)
def _shell_sort(words: NDArray[np.int64], count: int, ranked: NDArray[np.int32], level_bits: int) -> None:
    stride = count
    while stride > 1:
        stride = stride * 3 // 7 | 1
        for start in range(stride, count):
            word, at = words[U(start)], start
            while at >= stride and words[U(at - stride)] > word:
                words[U(at)] = words[U(at - stride)]
                at -= stride
            words[U(at)] = word
    for k in range(U(count)):
        keep_rolled()
        ranked[k] = words[k] & level_bits
