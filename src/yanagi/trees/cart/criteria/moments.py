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
    Summary,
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
from yanagi.trees.cart.records import Lineup, Totals


class Moments(NamedTuple):
    """A leaf's value is `pull / (mass + l2)`, and a split gains `unit` times the rise in `pull² / (mass + l2)`."""

    unit: float
    l2: float
    is_mean: bool  # of the targets, and not a Newton step from gradients


SQUARED_ERROR = Moments(unit=1.0, l2=0.0, is_mean=True)
TWO_CLASS_GINI = Moments(unit=2.0, l2=0.0, is_mean=True)

_PAIRS = (0, 4, 2, 6)  # where a slot holds each lane's pull and mass; in this order they are quickest to part
_PULLS = np.tile([1.0, 0.0], LANES)
_pulls = picker(*_PAIRS)
_masses = picker(*(at + 1 for at in _PAIRS))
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
) -> Summary:
    mass = totals.mass + criterion.l2
    step = totals.pull / mass if mass > 0 else 0.0
    values[node, 0] = totals.origin + step
    base = totals.pull * step
    if criterion.is_mean:
        return Summary(
            impurity=max(totals.squares - base, 0.0),
            base=base,
            ceiling=totals.squares,
            unit=criterion.unit,
            weight=totals.mass,
        )
    return Summary(impurity=0.0, base=base, ceiling=np.inf, unit=criterion.unit, weight=totals.size)


@score_cuts.register(Moments)
def _score_cuts(
    criterion: Moments, lineup: Lineup, count: Any, first: Any, stop: Any, totals: Totals, summary: Summary
) -> float:
    cells = lineup.cells
    keys = lineup.cell_keys
    scores = lineup.scores
    pull = 0.0
    mass = criterion.l2
    both_masses = totals.mass + 2 * criterion.l2
    best = NO_SCORE
    for k in range(stop):
        keep_rolled()
        pull += cells[k].pull
        mass += cells[k].mass
        if k >= first:
            other_pull = totals.pull - pull
            other_mass = both_masses - mass
            score = (pull * pull * other_mass + other_pull * other_pull * mass) / (mass * other_mass)
            scores[k] = score
            best = max(best, counted_bits(score, keys, k))
    return float_from_bits(best)


@summing_of.register(Moments)
def _summing_of(criterion: Moments, totals: Totals, summary: Summary) -> Summing:
    share = totals.pull / (totals.mass + 2 * criterion.l2)
    return Summing(width=2 * LANES, l2=criterion.l2, offset=totals.pull * share, share=share)


@contribution.register(Moments)
def _contribution(criterion: Moments, members: NDArray[Any], k: Any) -> tuple[Any, Any]:
    return _PAIRS, _load_pair(members, k)


@first_sums.register(Moments)
def _first_sums(criterion: Moments, slots: Floats, summing: Summing) -> Any:
    return _load_slot(_PULLS, 0) * -(summing.l2 * summing.share)


@through_slot.register(Moments)
def _through_slot(criterion: Moments, slots: Floats, at: Any, summing: Summing, sums: Any) -> Any:
    sums = sums + _load_slot(slots, at)
    excess = _pulls(sums) - _masses(sums) * summing.share
    return sums, _masses(sums), excess * excess
