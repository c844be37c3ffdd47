"""Puts a category's levels in the order of their mean outcome, so that it can be cut like a number.

For squared error and for two classes, the best cut in that order is the best of all subsets (Fisher 1958;
Breiman and others 1984). With more classes, the order by each of the commonest few is tried.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.jit import U, subroutine

MOST_ORDERS = 3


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
    ranked: NDArray[np.int32],
) -> int:
    """List the levels that are present in `ranked`, replace each key by its place there, and count them.

    Levels are ordered by their share of the class `kind`, or by their mean pull if that is -1.
    """
    n_levels = 0
    for k in range(count):
        member, pool = members[k], pools[U(keys[k])]
        ranked[U(n_levels)] = keys[k]
        n_levels += pool.size == 0
        pool.pull += member.pull if kind < 0 else member.mass * (member.target == kind)
        pool.mass += member.mass
        pool.size += member.size
    for k in range(U(n_levels)):
        pool = pools[U(ranked[k])]
        pool.pull /= pool.mass + 1e-300
    stride = n_levels
    while stride > 1:  # Shell sort
        stride = stride * 3 // 7 | 1
        for start in range(stride, n_levels):
            level, at = ranked[U(start)], start
            mean = pools[U(level)].pull
            while at >= stride:
                other = ranked[U(at - stride)]
                if pools[U(other)].pull < mean or (pools[U(other)].pull == mean and other < level):
                    break
                ranked[U(at)] = other
                at -= stride
            ranked[U(at)] = level
    for k in range(U(n_levels)):
        pools[U(ranked[k])].target = k
    for k in range(count):
        keys[k] = pools[U(keys[k])].target
    for k in range(U(n_levels)):
        pool = pools[U(ranked[k])]
        pool.pull = pool.mass = pool.size = pool.target = 0
    return n_levels
