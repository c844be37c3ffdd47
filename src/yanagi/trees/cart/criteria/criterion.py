"""What the grower asks of a criterion, which is a `NamedTuple` that registers its answers here."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.dispatch import by_type
from yanagi.jit.intrinsics import float_bits, float_from_bits
from yanagi.trees.cart.records import SortedRows, Totals, load_cell

LANES = 4
"""The columns that are searched at once."""
WIDEST_SLOT = 8 * LANES
NO_SCORE = -1  # the bits of a NaN, and less than those of any score
TIE = 2.0**-42
"""Scores this close are equal and the earlier cut wins, so the order in which rows were summed decides nothing."""


class NodeSummary(NamedTuple):
    """A cut's score is `base` plus its gain over `unit`. It is never negative, so its bits keep its order."""

    impurity: float  # the node's, times its weight, in the units of a score
    base: float
    ceiling: float  # the score of a cut that none can beat
    unit: float
    weight: float


class Summing(NamedTuple):
    """How a node's cuts are scored from sums, in slots that each hold one key's rows for every lane.

    A side's excess is its sum of gradients less its share of the node's. With L and R the sides' sums of hessians,
    each raised by `l2`, a cut scores `offset` + excess² × (L + R) / (L × R).
    """

    width: int  # the numbers in a slot; 0 if the node cannot be scored so
    l2: float
    offset: float
    share: float  # of the gradients, for a unit of hessian


@subroutine(inline=True)
def tie_margin(score: float, summary: NodeSummary) -> float:
    return TIE * (score + abs(summary.impurity))


@by_type
def origin_at(criterion: Any, target: float) -> float:
    """What a node measures its targets from, given one of them. That keeps the digits of large, close targets."""
    return target


@by_type
def pooled_kinds(criterion: Any) -> int:
    """The kinds of row that `sort_rows` has to keep apart when it pools them; 0 if it must not pool."""
    return 0


@by_type
def summarise(
    criterion: Any, members: NDArray[Any], count: Any, totals: Totals, values: Floats, node: Any
) -> NodeSummary:
    """Write a node's prediction to `values[node]`."""
    raise NotImplementedError


@by_type
def summing_of(criterion: Any, totals: Totals, summary: NodeSummary) -> Summing:
    """For the node just summarised. Only a criterion that gives a width needs the next three."""
    return Summing(width=0, l2=0.0, offset=0.0, share=0.0)


@by_type
def contribution(criterion: Any, members: NDArray[Any], k: Any) -> tuple[Any, Any]:
    """Where in its slot a member is added, for each lane, and the vector to add."""
    return (0, 0, 0, 0), load_cell(members, k)


@by_type
def first_sums(criterion: Any, slots: Floats, summing: Summing) -> Any:
    """What `through_slot` starts from."""
    return load_cell(slots, 0)


@by_type
def through_slot(criterion: Any, slots: Floats, at: Any, summing: Summing, sums: Any) -> Any:
    """Take in the slot at `slots[at]`. Returns the new sums, and each lane's hessians and squared excess so far."""
    return sums, sums, sums


@by_type
def sweep(criterion: Any, sorted_rows: SortedRows, count: Any, totals: Totals, backward: bool) -> None:
    """Take from each cut's score the weighted impurity of the cells before it, or of those after it."""
    raise NotImplementedError


@by_type
def score_cuts(
    criterion: Any, sorted_rows: SortedRows, count: Any, first: Any, stop: Any, totals: Totals, summary: NodeSummary
) -> float:
    """Score the cuts after the cells from `first` to before `stop`, and return the best score, or NaN."""
    scores = sorted_rows.scores
    keys = sorted_rows.cell_keys
    for k in range(count):
        scores[k] = summary.base + summary.impurity
    for side in range(2):
        sweep(criterion, sorted_rows, count, totals, side == 1)
    best = NO_SCORE
    for k in range(first, stop):
        best = max(best, counted_bits(scores[k], keys, k))
    return float_from_bits(best)


@subroutine(inline=True)
def counted_bits(score: float, keys: NDArray[np.int32], k: Any) -> int:
    """A score's bits, or NO_SCORE for a cut between equal keys. A branch here would often be mispredicted."""
    return float_bits(score) | -np.int64(keys[k] == keys[k + U(1)])
