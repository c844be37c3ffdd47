"""Absolute error about the weighted median.

The tree's rows start in the order of their targets, and splits keep that order. So a sweep links them
into a list and takes them out one by one, while the median moves a step or so each time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U
from yanagi.trees.cart.criteria.criterion import NodeSummary, summarise, sweep
from yanagi.trees.cart.records import SortedRows, Totals

_HALF_MARGIN = 1e-13


class AbsoluteError(NamedTuple):
    """Room for a list of a node's members, counted from 1, with a stop at each end."""

    below: NDArray[np.uint32]
    above: NDArray[np.uint32]


@summarise.register(AbsoluteError)
def _summarise(
    criterion: AbsoluteError, members: NDArray[Any], count: Any, totals: Totals, values: Floats, node: Any
) -> NodeSummary:
    middle = U(0)
    weight = members[0].sum_hessians
    while weight < (0.5 - _HALF_MARGIN) * totals.sum_hessians:
        middle += U(1)
        weight += members[middle].sum_hessians
    median = members[middle].target
    if weight <= (0.5 + _HALF_MARGIN) * totals.sum_hessians:
        median = median / 2 + members[middle + U(1)].target / 2
    values[node, 0] = median
    impurity = 0.0
    for k in range(count):
        impurity += members[k].sum_hessians * abs(members[k].target - median)
    base = impurity + totals.sum_gradients
    return NodeSummary(impurity=impurity, base=base, ceiling=base + impurity, unit=1.0, weight=totals.sum_hessians)


@sweep.register(AbsoluteError)
def _sweep(criterion: AbsoluteError, sorted_rows: SortedRows, count: Any, totals: Totals, backward: bool) -> None:
    below, above = criterion
    members = sorted_rows.members
    order = sorted_rows.order
    scores = sorted_rows.scores
    for k in range(count + U(1)):
        above[k] = k + U(1)
        below[k + U(1)] = k
    # Each is the sum up to and including the median, less the sum beyond it.
    median = U(0)
    weight_excess = -totals.sum_hessians
    gradient_excess = -totals.sum_gradients
    at = 0 if backward else np.int64(count) - 1
    step = 1 if backward else -1
    for _ in range(count - U(1)):
        leaving = U(order[U(at)]) + U(1)
        member = members[leaving - U(1)]
        sign = np.float64(2 * np.int64(leaving > median) - 1)
        weight_excess += sign * member.sum_hessians
        gradient_excess += sign * member.sum_gradients
        lower = below[leaving]
        upper = above[leaving]
        above[lower] = upper
        below[upper] = lower
        median = U(lower) if leaving == median else median
        while (weight_excess < 0 or median == 0) and above[median] <= count:
            median = U(above[median])
            weight_excess += 2 * members[median - U(1)].sum_hessians
            gradient_excess += 2 * members[median - U(1)].sum_gradients
        while weight_excess > 2 * members[median - U(1)].sum_hessians and below[median] > 0:
            weight_excess -= 2 * members[median - U(1)].sum_hessians
            gradient_excess -= 2 * members[median - U(1)].sum_gradients
            median = U(below[median])
        distance = members[median - U(1)].target - totals.origin
        scores[U(at - 1 + backward)] -= distance * weight_excess - gradient_excess
        at += step
