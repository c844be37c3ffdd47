"""Puts a category's levels in the order of their mean outcome, so that it can be cut like a number.

For squared error and for two classes, the best cut in that order is the best of all subsets (Fisher 1958;
Breiman and others 1984). With more classes, the order by each of the commonest few is tried.

Among many levels, the order itself fits noise. So this also measures how much of a split's gain is chance.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import keep_rolled
from yanagi.trees.cart.records import SortedRows, Totals
from yanagi.trees.levels import DIGITS, level_key, sort_keys

MOST_ORDERS = 3
# The chance gains that each level past two is charged, in a column of many levels.
PENALTY_ALONE = 2.0
PENALTY_AMONG_MANY = 1.25  # other trees make up for one tree's lucky split


@subroutine
def common_class(values: Floats, node: Any, place: int) -> int:
    """The class that is at `place` among a node's commonest."""
    chosen = -1
    ceiling = 2.0
    for _ in range(place + 1):
        previous = chosen
        share = -1.0
        for kind in range(values.shape[1]):
            own = np.float64(np.float32(values[node, kind]))  # so that rounding in the sums decides no tie
            if own > share and (own < ceiling or (own == ceiling and kind > previous)):
                chosen = kind
                share = own
        ceiling = share
    return chosen


@subroutine(inline=True)
def _gradient_toward(member: Any, kind: int) -> float:
    # The product with a truth value spares a branch that could not be predicted.
    return float(member.sum_gradients if kind < 0 else member.sum_hessians * (member.target == kind))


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

    Levels are ordered by their share of the class `kind`, or by their mean gradient if that is -1.
    """
    n_levels = U(0)
    n_level_bits = 1
    for k in range(count):
        keep_rolled()
        member = members[k]
        pool = pools[U(keys[k])]
        words[n_levels] = keys[k]
        n_levels += U(pool.size == 0)
        pool.sum_gradients += _gradient_toward(member, kind)
        pool.sum_hessians += member.sum_hessians
        pool.size = 1
    while 1 << n_level_bits <= len(ranked):
        n_level_bits += 1
    for k in range(n_levels):
        keep_rolled()
        pool = pools[U(words[k])]
        words[k] = level_key(pool.sum_gradients / (pool.sum_hessians + 1e-300) + 0.0, words[k], n_level_bits)
        pool.sum_gradients = pool.sum_hessians = pool.size = 0
    room = len(ranked) + DIGITS
    sort_keys(words, n_levels, 0, words[room:], words[2 * room :])
    for k in range(n_levels):
        keep_rolled()
        ranked[k] = words[k] & ((1 << n_level_bits) - 1)
    for k in range(n_levels):
        keep_rolled()
        words[U(ranked[k])] = k
    for k in range(count):
        keep_rolled()
        keys[k] = words[U(keys[k])]
    return int(np.int64(n_levels))


@subroutine(inline=True)
def chance_share(
    sorted_rows: SortedRows, count: Any, kind: int, share: float, totals: Totals, as_copies: bool
) -> tuple[int, float]:
    """The levels in a node, and how much of the spread between their means one level would add by chance.

    A level's chance spread is what its rows would give if their signs were random. So a level of one row, however
    far out, is all chance. `share` is that of the class `kind`. With `as_copies`, a row of size 2 is two rows.
    """
    members = sorted_rows.members
    mean = totals.sum_gradients / totals.sum_hessians if kind < 0 else share
    n_levels = U(0)
    for k in range(count):
        keep_rolled()
        member = members[k]
        pool = sorted_rows.pools[U(sorted_rows.keys[k])]
        sorted_rows.words[n_levels] = sorted_rows.keys[k]
        n_levels += U(pool.size == 0)
        excess = _gradient_toward(member, kind) - member.sum_hessians * mean
        pool.sum_gradients += excess
        pool.sum_hessians += member.sum_hessians
        pool.size = 1
        pool.target += excess * excess / (member.size if as_copies else 1.0)
    spread = 1e-300
    by_chance = 1e-300
    for k in range(n_levels):
        keep_rolled()
        pool = sorted_rows.pools[U(sorted_rows.words[k])]
        spread += pool.sum_gradients * pool.sum_gradients / (pool.sum_hessians + 1e-300)
        by_chance += pool.target / (pool.sum_hessians + 1e-300)
        pool.sum_gradients = pool.sum_hessians = pool.size = pool.target = 0
    return int(np.int64(n_levels)), by_chance / spread / np.float64(n_levels)
