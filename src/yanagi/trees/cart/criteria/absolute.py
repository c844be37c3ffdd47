"""Absolute error about the weighted median.

The tree's rows start in the order of their targets, and splits keep that order. So a sweep links them
into a list and takes them out one by one, while the median moves a step or so each time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U
from yanagi.trees.cart.criteria.criterion import Summary, summarise, sweep
from yanagi.trees.cart.records import Lineup, Totals

_HALF_MARGIN = 1e-13


class AbsoluteError(NamedTuple):
    """Room for a list of a node's members, counted from 1, with a stop at each end."""

    below: NDArray[np.uint32]
    above: NDArray[np.uint32]


@summarise.register(AbsoluteError)
def _summarise(
    criterion: AbsoluteError, members: NDArray[Any], count: Any, totals: Totals, values: Floats, node: Any
) -> Summary:
    middle = U(0)
    mass = members[0].mass
    while mass < (0.5 - _HALF_MARGIN) * totals.mass:
        middle += U(1)
        mass += members[middle].mass
    median = members[middle].target
    if mass <= (0.5 + _HALF_MARGIN) * totals.mass:
        median = median / 2 + members[middle + U(1)].target / 2
    values[node, 0] = median
    impurity = 0.0
    for k in range(count):
        impurity += members[k].mass * abs(members[k].target - median)
    base = impurity + totals.pull
    return Summary(impurity=impurity, base=base, ceiling=base + impurity, unit=1.0, weight=totals.mass)


@sweep.register(AbsoluteError)
def _sweep(criterion: AbsoluteError, lineup: Lineup, count: Any, totals: Totals, backward: bool) -> None:
    below, above = criterion
    members = lineup.members
    order = lineup.order
    scores = lineup.scores
    for k in range(count + U(1)):
        above[k] = k + U(1)
        below[k + U(1)] = k
    # Each is the sum up to and including the median, less the sum beyond it.
    median = U(0)
    mass_excess = -totals.mass
    pull_excess = -totals.pull
    at = 0 if backward else np.int64(count) - 1
    step = 1 if backward else -1
    for _ in range(count - U(1)):
        leaving = U(order[U(at)]) + U(1)
        member = members[leaving - U(1)]
        sign = np.float64(2 * np.int64(leaving > median) - 1)
        mass_excess += sign * member.mass
        pull_excess += sign * member.pull
        lower = below[leaving]
        upper = above[leaving]
        above[lower] = upper
        below[upper] = lower
        median = U(lower) if leaving == median else median
        while (mass_excess < 0 or median == 0) and above[median] <= count:
            median = U(above[median])
            mass_excess += 2 * members[median - U(1)].mass
            pull_excess += 2 * members[median - U(1)].pull
        while mass_excess > 2 * members[median - U(1)].mass and below[median] > 0:
            mass_excess -= 2 * members[median - U(1)].mass
            pull_excess -= 2 * members[median - U(1)].pull
            median = U(below[median])
        distance = members[median - U(1)].target - totals.origin
        scores[U(at - 1 + backward)] -= distance * mass_excess - pull_excess
        at += step
