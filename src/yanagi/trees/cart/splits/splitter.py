"""Chooses between the best split and a random one, by the class of the limits. Only the one in use is compiled."""

from typing import Any

from yanagi.jit.dispatch import by_type
from yanagi.trees.cart.criteria.criterion import NodeSummary
from yanagi.trees.cart.records import Codes, Limits, RandomLimits, SortedRows, Totals, TreeState
from yanagi.trees.cart.splits.best_split import find_split
from yanagi.trees.cart.splits.random_split import find_random_split


@by_type
def choose_split(
    limits: Limits,
    criterion: Any,
    codes: Codes,
    sorted_rows: SortedRows,
    state: TreeState,
    index: Any,
    totals: Totals,
    summary: NodeSummary,
) -> float:
    """Record a cut in the node and return its score, or -1 if no cut is allowed."""
    return float(find_split(criterion, codes, limits, sorted_rows, state, index, totals, summary))


@choose_split.register(RandomLimits)
def _choose_random_split(
    limits: Limits,
    criterion: Any,
    codes: Codes,
    sorted_rows: SortedRows,
    state: TreeState,
    index: Any,
    totals: Totals,
    summary: NodeSummary,
) -> float:
    return float(find_random_split(criterion, codes, limits, sorted_rows, state, index, totals, summary))


@by_type
def first_on_right(limits: Limits, last_on_left: int, nearest: int) -> int:
    """A threshold lies halfway to this code. `nearest` is the lowest that the node's rows have on the right."""
    return nearest


@first_on_right.register(RandomLimits)
def _first_on_right(limits: Limits, last_on_left: int, nearest: int) -> int:
    return last_on_left + 1  # a random cut stays where it fell
