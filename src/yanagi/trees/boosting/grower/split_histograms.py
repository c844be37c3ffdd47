"""Finds each new leaf's best split, from the shards' histograms.

In the formulas, `g` is a sum of gradients and `h` a sum of hessians.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import random_below
from yanagi.core.types import Floats
from yanagi.jit.across_lanes import running_sums
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits
from yanagi.jit.short_loops import keep_rolled, picker
from yanagi.jit.simd import store as store_vector
from yanagi.jit.simd import vector_loader
from yanagi.trees.boosting.grower.histogram_store import sums_up_to, unpack
from yanagi.trees.boosting.grower.levels import sort_levels
from yanagi.trees.boosting.grower.state import GrowerState, shrunk
from yanagi.trees.boosting.shards.messages import BINS_AT_ONCE, SPLIT, Message, Reply, share_of_columns
from yanagi.trees.levels import levels_charged

# A cut's key is its gain's bits with the lowest ones replaced by the cut, counted down.
# One integer maximum then finds the best cut, and the first of equals.
_CUT_BITS = 0xFFFF
_ROUNDING_NOISE = 2.0**-46
_load = vector_loader(BINS_AT_ONCE)
_last_in_all_lanes = picker(*[BINS_AT_ONCE - 1] * BINS_AT_ONCE)


@kernel
def search(grower: GrowerState, message: Message, reply: Reply, task: int) -> None:
    """Add up the replies, and find the best candidate for each new leaf, in one task's share of the columns."""
    order = message.order[0]
    rules = grower.rules[0]
    store = grower.store
    sums = grower.sums[task]
    first_column, last_column = share_of_columns(grower.columns, task, len(grower.candidates))
    ranks = grower.ranks[task]
    for s in range(order.count):
        small = grower.nodes[grower.searched[2 * s]]
        large = grower.nodes[grower.searched[2 * s + 1]]
        for side in range(2):
            grower.candidates[task, 2 * s + side].merit = 0.0
        if not (small.may_split or large.may_split):
            continue
        for j in range(first_column, last_column):
            if not grower.in_tree[j]:
                continue
            column = grower.columns[j]
            for word in range(order.words):
                own = store[word, small.slot, column.in_store :]
                sibling = store[word, large.slot, column.in_store :]  # it has taken over the parent's slot
                _store_sums(reply.histograms[word], s, column, own, sibling, order.kind == SPLIT and large.may_split)
            for index in range(2 * s, 2 * s + (2 if order.kind == SPLIT else 1)):
                node = grower.nodes[grower.searched[index]]
                if node.may_split and grower.tried[index, j]:
                    if column.is_category:
                        first = 0
                        last = sort_levels(store, node, column, order, sums, ranks)
                        g_missing = 0
                        h_missing = 0
                    else:
                        first, last, g_missing, h_missing = _numeric_cuts(store, node, column, j, order, rules, sums)
                    best = grower.candidates[task, index]
                    _try_cuts(
                        sums, U(first), U(last), float(g_missing), float(h_missing), node, column, j, order, rules, best
                    )


@subroutine(inline=True)
def _store_sums(
    histograms: NDArray[np.int64],
    s: int,
    column: Any,
    own: NDArray[np.int64],
    sibling: NDArray[np.int64],
    subtracts: bool,
) -> None:
    """Store the running sums of the parts' histograms of split `s` in `own`, and take them from `sibling`."""
    first_part = histograms[0, s]
    before = _load(first_part, 0) * 0
    for b in range(0, column.n_bins, BINS_AT_ONCE):
        total = _load(first_part, column.in_reply + b)
        for part in range(1, len(histograms)):
            keep_rolled()
            total = total + _load(histograms[part, s], column.in_reply + b)
        within = running_sums(total)
        store_vector(own, b, before + within)
        if subtracts:
            store_vector(sibling, b, _load(sibling, b) - (before + within))
        before = before + _last_in_all_lanes(within)


@subroutine
def try_numeric_column(
    store: NDArray[np.int64], node: Any, column: Any, j: int, order: Any, rules: Any, sums: Floats, best: Any
) -> None:
    """Improve `best` with a cut of one column, whose running sums are in the store."""
    first, last, g_missing, h_missing = _numeric_cuts(store, node, column, j, order, rules, sums)
    _try_cuts(sums, U(first), U(last), float(g_missing), float(h_missing), node, column, j, order, rules, best)


@subroutine(inline=True)
def _numeric_cuts(
    store: NDArray[np.int64], node: Any, column: Any, j: int, order: Any, rules: Any, sums: Floats
) -> tuple[int, int, int, int]:
    """The range of cuts that leave enough on both sides, unpacked into `sums`, and the missing values' sums."""
    n_cuts = column.n_bins - 1
    start = column.in_store
    g_present, h_present = sums_up_to(store, node.slot, start + n_cuts - 1, order)
    g_missing = node.sum_gradients - g_present
    h_missing = node.sum_hessians - h_present
    too_few = max(node.least - h_missing, 1)
    too_many = min(node.sum_hessians - node.least + 1, h_present)
    words = store[order.words - 1, node.slot, start:]
    mask = (1 << order.h_bits) - 1 if order.words == 1 else -1
    first = U(0)
    last = U(0)
    for b in range(U(column.n_bins)):  # counting vectorises, and is faster than a binary search's wrong guesses
        first += U(words[b] & mask < too_few)
        last += U(words[b] & mask < too_many)
    last = min(last + U(h_missing >= node.least), U(n_cuts))  # all values against the missing values
    if rules.random_thresholds and last > first:
        first += U(random_below(~node.seed, j, last - first))
        last = first + U(1)
    unpack(store, node.slot, start, first, last, order, sums)
    return np.int64(first), np.int64(last), g_missing, h_missing  # type: ignore[return-value]


@subroutine(inline=True)
def _try_cuts(
    sums: Floats,
    first: int,
    last: int,
    g_missing: float,
    h_missing: float,
    node: Any,
    column: Any,
    j: int,
    order: Any,
    rules: Any,
    best: Any,
) -> None:
    """Improve `best` with one of these cuts, with the missing values on the right and then on the left."""
    sum_gradients = sums[0]
    sum_hessians = sums[1]
    g = float(node.sum_gradients)
    h = float(node.sum_hessians)
    l2 = rules.l2 * order.h_scale
    least = float(node.least)
    parent = g * g / (h + l2)
    l1 = rules.l1 * order.g_scale
    lowest = -np.inf
    highest = np.inf
    if rules.is_monotonic:
        to_step = -order.g_scale / (rules.learning_rate * order.h_scale)
        lowest = node.highest * to_step
        highest = node.lowest * to_step
    is_plain = not rules.is_monotonic and l1 == 0
    if not is_plain:
        parent = _score(g, h + l2, l1, min(max(shrunk(g, l1) / (h + l2), lowest), highest))
    luck = 0.0
    if column.is_category:
        luck = order.chance_gain * levels_charged(np.int64(last) + 1, rules.level_penalty, node.depth, node.weight)
    for missing_left in range(2 if h_missing > 0 else 1):
        extra_g = g_missing * missing_left
        extra_h = h_missing * missing_left
        key = np.int64(0)
        if not is_plain:
            for k in range(first, last):
                g_left = sum_gradients[k] + extra_g
                h_left = sum_hessians[k] + extra_h
                g_right = g - g_left
                h_right = h - h_left
                left = min(max(shrunk(g_left, l1) / (h_left + l2), lowest), highest)
                right = min(max(shrunk(g_right, l1) / (h_right + l2), lowest), highest)
                gain = _score(g_left, h_left + l2, l1, left) + _score(g_right, h_right + l2, l1, right) - parent
                if h_left >= least and h_right >= least and (left - right) * column.direction >= 0:
                    key = max(key, (float_bits(gain) | _CUT_BITS) - np.int64(k))
        else:
            for k in range(first, last):
                g_left = sum_gradients[k] + extra_g
                h_left = sum_hessians[k] + extra_h
                g_right = g - g_left
                h_right = h - h_left
                gain = (g_left * g_left * (h_right + l2) + g_right * g_right * (h_left + l2)) / (
                    (h_left + l2) * (h_right + l2)
                ) - parent
                allowed = (h_left >= least) & (h_right >= least)
                key = max(key, (float_bits(gain if allowed else 0.0) | _CUT_BITS) - np.int64(k))
        gain = float_from_bits(key & ~_CUT_BITS)
        if gain - luck > best.merit and gain > abs(parent) * _ROUNDING_NOISE:
            best.merit = gain - luck
            best.gain = gain
            best.column = j
            best.missing_left = missing_left
            best.cut = _CUT_BITS - (key & _CUT_BITS)


@subroutine
def _score(g: float, h: float, l1: float, step: float) -> float:
    """Twice the fall in the objective from a step against the gradient. Without L1, it is at best g² / h."""
    return step * (2 * g - h * step) - 2 * l1 * abs(step)
