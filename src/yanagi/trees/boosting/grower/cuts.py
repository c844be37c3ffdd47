"""Finds the best cut of one column in one leaf, from the stored running sums.

In the formulas, `g` is a sum of gradients and `h` a sum of hessians, both in steps.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import random_below
from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits, multiply_add
from yanagi.trees.boosting.grower.histogram_store import as_floats, bins_under, sums_up_to, unpack
from yanagi.trees.boosting.grower.levels import sort_levels
from yanagi.trees.boosting.grower.state import shrunk
from yanagi.trees.levels import levels_charged

CUTS_AT_ONCE = 16
"""A slot in the store must have so many words to spare at its end."""

# A cut's key is its gain's bits with the lowest ones replaced by the cut, counted down.
# One integer maximum then finds the best cut, and the first of equals.
_CUT_BITS = 0xFFFF
_ROUNDING_NOISE = 2.0**-46
_BENEFIT_OF_DOUBT = 1e-5  # far more than two formulas for one gain can differ by rounding


class _Parent(NamedTuple):
    """The leaf that is to be cut."""

    g: float
    h: float
    score: float
    least: float  # hessian in a child
    l1: float
    l2: float
    lowest: float  # the bounds on a child's step
    highest: float


@subroutine(inline=True)
def try_column(
    store: NDArray[np.int64],
    node: Any,
    column: Any,
    j: int,
    order: Any,
    rules: Any,
    sums: Floats,
    ranks: NDArray[np.int64],
    best: Any,
) -> None:
    """Improve `best` with a cut of column `j`, with the missing values on the right and then on the left."""
    is_plain = not rules.is_monotonic and rules.l1 == 0
    reads_store = is_plain and order.words == 1 and not column.is_category
    words = store[0, node.slot, column.in_store :]
    h_bits = order.h_bits
    parent = _parent(node, order, rules, is_plain)
    luck = 0.0
    if column.is_category:
        n_cuts = sort_levels(store, node, column, order, sums, ranks)
        luck = order.chance_gain * levels_charged(n_cuts + 1, rules.level_penalty, node.depth, node.weight)
        first = U(0)
        last = U(n_cuts)
        g_missing = 0
        h_missing = 0
    else:
        g_present, h_present = sums_up_to(store, node.slot, column.in_store + column.n_bins - 2, order)
        g_missing = node.sum_gradients - g_present
        h_missing = node.sum_hessians - h_present
        is_screened = reads_store and best.merit > 0 and not rules.random_thresholds
        if is_screened and not _may_beat(best.merit, parent, words, column.n_bins, h_bits, g_missing, h_missing):
            return
        first, last = _numeric_cuts(store, node, column, j, order, rules, h_missing)
    if not (reads_store or column.is_category):
        unpack(store, node.slot, column.in_store, first, last, order, sums)
    for missing_left in range(2 if h_missing > 0 else 1):
        extra_g = float(g_missing * missing_left)
        extra_h = float(h_missing * missing_left)
        key = np.int64(0)
        if reads_store:
            for k in range(first, _in_whole_steps(first, last)):
                g_left, h_left = as_floats(words[k], h_bits)
                key = max(key, _plain_key(parent, g_left + extra_g, h_left + extra_h, k) & -np.int64(k < last))
        elif is_plain:
            for k in range(first, last):
                key = max(key, _plain_key(parent, sums[0, k] + extra_g, sums[1, k] + extra_h, k))
        else:
            direction = column.direction
            for k in range(first, last):
                key = max(key, _constrained_key(parent, sums[0, k] + extra_g, sums[1, k] + extra_h, direction, k))
        gain = float_from_bits(key & ~_CUT_BITS)
        if gain - luck > best.merit and gain > abs(parent.score) * _ROUNDING_NOISE:
            best.merit = gain - luck
            best.gain = gain
            best.column = j
            best.missing_left = missing_left
            best.cut = _CUT_BITS - (key & _CUT_BITS)


@subroutine(inline=True)
def _may_beat(
    gain: float, parent: _Parent, words: NDArray[np.int64], n_bins: int, h_bits: int, g_missing: int, h_missing: int
) -> bool:
    """False only if no cut gains so much. That holds for most columns, and is told without a division.

    With L and R the sides' curvatures and S their sum, their scores add up to g² / S + (g_left S - g L)² / (L R S).
    It may read some words past the column, which can only turn the answer to True.
    """
    curvature = parent.h + 2 * parent.l2
    bar = (gain + parent.score) * (1 - _BENEFIT_OF_DOUBT) * curvature - parent.g * parent.g
    found = False
    for missing_left in range(2 if h_missing > 0 else 1):
        # What each term is before the first bin. A cut's sums then move it by a multiply and an add.
        extra_h = float(h_missing * missing_left)
        left = extra_h + parent.l2
        right = parent.h - extra_h + parent.l2
        first_contrast = float(g_missing * missing_left) * curvature - parent.g * left
        fewest = np.int64(parent.least - extra_h)
        most = np.int64(parent.h - parent.least - extra_h)
        for k in range(_in_whole_steps(U(0), U(n_bins))):
            g, h = as_floats(words[k], h_bits)
            contrast = multiply_add(g, curvature, multiply_add(h, -parent.g, first_contrast))
            is_enough = contrast * contrast >= multiply_add(h, bar, left * bar) * (right - h)
            steps = words[k] & ((1 << h_bits) - 1)
            found |= is_enough & (steps >= fewest) & (steps <= most)
    return found


@subroutine(inline=True)
def _numeric_cuts(
    store: NDArray[np.int64], node: Any, column: Any, j: int, order: Any, rules: Any, h_missing: int
) -> tuple[int, int]:
    """The range of cuts that leave enough on both sides."""
    n_cuts = column.n_bins - 1
    h_present = node.sum_hessians - h_missing
    too_few = max(node.least - h_missing, 1)
    too_many = min(node.sum_hessians - node.least + 1, h_present)
    first, last = bins_under(store, node.slot, column, order, too_few, too_many)
    last = min(last + U(h_missing >= node.least), U(n_cuts))  # all values against the missing values
    if rules.random_thresholds and last > first:
        first += U(random_below(~node.seed, j, last - first))
        last = first + U(1)
    return first, last


@subroutine(inline=True)
def _in_whole_steps(first: int, last: int) -> int:
    """An end at or past `last`, which spares a vectorised loop its slow last turns. A single cut is left alone."""
    return last + (first - last) % U(CUTS_AT_ONCE) if last > first + U(1) else last


@subroutine(inline=True)
def _parent(node: Any, order: Any, rules: Any, is_plain: bool) -> _Parent:
    g = float(node.sum_gradients)
    h = float(node.sum_hessians)
    l1 = rules.l1 * order.g_scale
    l2 = rules.l2 * order.h_scale
    lowest = -np.inf
    highest = np.inf
    if rules.is_monotonic:
        to_step = -order.g_scale / (rules.learning_rate * order.h_scale)
        lowest = node.highest * to_step
        highest = node.lowest * to_step
    score = g * g / (h + l2)
    if not is_plain:
        score = _score(g, h + l2, l1, min(max(shrunk(g, l1) / (h + l2), lowest), highest))
    return _Parent(g, h, score, float(node.least), l1, l2, lowest, highest)


@subroutine(inline=True)
def _plain_key(parent: _Parent, g_left: float, h_left: float, cut: int) -> int:
    g_right = parent.g - g_left
    h_right = parent.h - h_left
    left_curvature = h_left + parent.l2
    right_curvature = h_right + parent.l2
    # The sum of both sides' g² / h, with one division.
    numerator = g_left * g_left * right_curvature + g_right * g_right * left_curvature
    gain = numerator / (left_curvature * right_curvature) - parent.score
    return _key(gain, (h_left >= parent.least) & (h_right >= parent.least), cut)


@subroutine(inline=True)
def _constrained_key(parent: _Parent, g_left: float, h_left: float, direction: int, cut: int) -> int:
    """With an L1 penalty or monotonic constraints."""
    l1 = parent.l1
    l2 = parent.l2
    g_right = parent.g - g_left
    h_right = parent.h - h_left
    left = min(max(shrunk(g_left, l1) / (h_left + l2), parent.lowest), parent.highest)
    right = min(max(shrunk(g_right, l1) / (h_right + l2), parent.lowest), parent.highest)
    gain = _score(g_left, h_left + l2, l1, left) + _score(g_right, h_right + l2, l1, right) - parent.score
    return _key(gain, (h_left >= parent.least) & (h_right >= parent.least) & ((left - right) * direction >= 0), cut)


@subroutine(inline=True)
def _key(gain: float, is_allowed: bool, cut: int) -> int:
    return int((float_bits(gain if is_allowed else 0.0) | _CUT_BITS) - np.int64(cut))


@subroutine
def _score(g: float, h: float, l1: float, step: float) -> float:
    """Twice the fall in the objective from a step against the gradient. Without L1, it is at best g² / h."""
    return step * (2 * g - h * step) - 2 * l1 * abs(step)
