"""The criterion of squared error, of Gini on two classes, and of second-order boosting."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.intrinsics import float_from_bits
from yanagi.jit.short_loops import keep_rolled, picker
from yanagi.jit.simd import vector_loader
from yanagi.trees.cart.criteria.criterion import (
    LANES,
    NO_SCORE,
    NodeSummary,
    Summing,
    contribution,
    counted_bits,
    first_sums,
    origin_at,
    pooled_kinds,
    score_cuts,
    summarise,
    summing_of,
    through_slot,
)
from yanagi.trees.cart.records import SortedRows, Totals


class Moments(NamedTuple):
    """From the sums G of gradients and H of hessians, a leaf's value is `G / (H + l2)`.

    A split gains `unit` times the rise in `G² / (H + l2)`.
    """

    unit: float
    l2: float
    is_mean: bool  # of the targets, and not a Newton step from gradients


SQUARED_ERROR = Moments(unit=1.0, l2=0.0, is_mean=True)
TWO_CLASS_GINI = Moments(unit=2.0, l2=0.0, is_mean=True)

_PAIRS = (0, 4, 2, 6)  # where a slot holds each lane's two sums; in this order they are quickest to part
_GRADIENTS = np.tile([1.0, 0.0], LANES)
_gradients = picker(*_PAIRS)
_hessians = picker(*(at + 1 for at in _PAIRS))
_load_pair = vector_loader(2)
_load_slot = vector_loader(2 * LANES)


@origin_at.register(Moments)
def _origin_at(criterion: Moments, target: float) -> float:
    return target if criterion.is_mean else 0.0


@pooled_kinds.register(Moments)
def _pooled_kinds(criterion: Moments) -> int:
    return 1


@summarise.register(Moments)
def _summarise(
    criterion: Moments, members: NDArray[Any], count: Any, totals: Totals, values: Floats, node: Any
) -> NodeSummary:
    hessians = totals.sum_hessians + criterion.l2
    step = totals.sum_gradients / hessians if hessians > 0 else 0.0
    values[node, 0] = totals.origin + step
    base = totals.sum_gradients * step
    if criterion.is_mean:
        return NodeSummary(
            impurity=max(totals.squares - base, 0.0),
            base=base,
            ceiling=totals.squares,
            unit=criterion.unit,
            weight=totals.sum_hessians,
        )
    return NodeSummary(impurity=0.0, base=base, ceiling=np.inf, unit=criterion.unit, weight=totals.size)


@score_cuts.register(Moments)
def _score_cuts(
    criterion: Moments, sorted_rows: SortedRows, count: Any, first: Any, stop: Any, totals: Totals, summary: NodeSummary
) -> float:
    cells = sorted_rows.cells
    keys = sorted_rows.cell_keys
    scores = sorted_rows.scores
    gradients = 0.0
    hessians = criterion.l2
    both_hessians = totals.sum_hessians + 2 * criterion.l2
    best = NO_SCORE
    for k in range(stop):
        keep_rolled()
        gradients += cells[k].sum_gradients
        hessians += cells[k].sum_hessians
        if k >= first:
            right_gradients = totals.sum_gradients - gradients
            right_hessians = both_hessians - hessians
            score = (gradients * gradients * right_hessians + right_gradients * right_gradients * hessians) / (
                hessians * right_hessians
            )
            scores[k] = score
            best = max(best, counted_bits(score, keys, k))
    return float_from_bits(best)


@summing_of.register(Moments)
def _summing_of(criterion: Moments, totals: Totals, summary: NodeSummary) -> Summing:
    share = totals.sum_gradients / (totals.sum_hessians + 2 * criterion.l2)
    return Summing(width=2 * LANES, l2=criterion.l2, offset=totals.sum_gradients * share, share=share)


@contribution.register(Moments)
def _contribution(criterion: Moments, members: NDArray[Any], k: Any) -> tuple[Any, Any]:
    return _PAIRS, _load_pair(members, k)


@first_sums.register(Moments)
def _first_sums(criterion: Moments, slots: Floats, summing: Summing) -> Any:
    return _load_slot(_GRADIENTS, 0) * -(summing.l2 * summing.share)


@through_slot.register(Moments)
def _through_slot(criterion: Moments, slots: Floats, at: Any, summing: Summing, sums: Any) -> Any:
    sums = sums + _load_slot(slots, at)
    excess = _gradients(sums) - _hessians(sums) * summing.share
    return sums, _hessians(sums), excess * excess
