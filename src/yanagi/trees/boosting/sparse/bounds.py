"""Bounds on what a rare column can gain in a leaf, so that most are never looked at.

Let a leaf have the sums G and H, and the mean step m = G / (H + 2 λ). A cut sets some of the column's cells apart
from its zeros. If they have the sums g and h, their excess is e = g - m (h + λ), and the two children score

    G m + e² / (h + λ) × (H + 2 λ) / (H - h + λ).

A column's reach is the largest |e| / √max(h + λ, floor) of any cut, where the floor is the root's least hessian plus
λ. A leaf's slot holds an upper bound on each reach in its first word, and on the column's hessians in its second.
A split mostly takes few rows away, so the larger child's bounds follow from the parent's and the cells that left.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits, prefetch
from yanagi.trees.boosting.grower.state import GrowerState
from yanagi.trees.boosting.sparse.layout import SparseReply

LOOK_AHEAD = 6
_MARGIN = 1e-9  # for rounding
_LEAST_HESSIAN = 1e-30


class Bar(NamedTuple):
    """What decides whether a column could beat a leaf's best split so far."""

    mean: float
    l2: float
    floor: float
    least: float  # hessian in a child
    hessians: float
    head_start: float  # the leaf's own score, less G m
    scale: float  # of a squared reach


@subroutine(inline=True)
def _mean_step(node: Any, l2: float) -> float:
    return float(node.sum_gradients / (node.sum_hessians + 2 * l2 + _LEAST_HESSIAN))


@subroutine(inline=True)
def _unpacked(first: int, second: int, order: Any) -> tuple[float, float]:
    """A gradient and a hessian, or their sums, from one word or two."""
    if order.words == 2:
        return float(first), float(second)
    return float(first >> order.h_bits), float(first & ((1 << order.h_bits) - 1))


@subroutine
def bar_of(grower: GrowerState, node: Any, order: Any) -> Bar:
    rules = grower.rules[0]
    l2 = rules.l2 * order.h_scale
    mean = _mean_step(node, l2)
    floor = grower.nodes[0].least + l2
    # Constraints and an L1 penalty only lower the children's scores, so just the leaf's own must heed them.
    step = -node.value * order.g_scale / (rules.learning_rate * order.h_scale)
    score = step * (2.0 * node.sum_gradients - (node.sum_hessians + l2) * step)
    score -= 2 * rules.l1 * order.g_scale * abs(step)
    return Bar(
        mean=mean,
        l2=l2,
        floor=floor,
        least=float(node.least),
        hessians=float(node.sum_hessians),
        head_start=score - node.sum_gradients * mean * (1 + _MARGIN),
        scale=(node.sum_hessians + 2 * l2) * max(floor / (node.least + l2), 1.0) * (1 + _MARGIN),
    )


@subroutine(inline=True)
def may_beat(bar: Bar, merit: float, reach_bits: int, hessian_bits: int) -> bool:
    reach = float_from_bits(reach_bits)
    hessians = float_from_bits(hessian_bits)
    other_side = max(bar.hessians - hessians, bar.least) + bar.l2
    return bool((hessians >= bar.least) & (reach * reach * bar.scale >= (merit + bar.head_start) * other_side))


@subroutine
def open_bounds(store: NDArray[np.int64], root: Any, first: Any, last: Any) -> None:
    """Nothing is known of a new tree's columns."""
    for k in range(first, last):
        store[0, root.slot, k] = float_bits(np.inf)
        store[1, root.slot, k] = float_bits(float(root.sum_hessians))


@subroutine
def divide_bounds(grower: GrowerState, reply: SparseReply, order: Any, parent: Any, share: int) -> None:
    """From the parent's bounds, which lie in the larger child's slot, to both children's."""
    small = grower.nodes[grower.searched[0]]
    large = grower.nodes[grower.searched[1]]
    l2 = grower.rules[0].l2 * order.h_scale
    parent_mean = _mean_step(parent, l2)
    small_mean = _mean_step(small, l2)
    _add_departed(reply, order, grower.searched[0], share, parent_mean, small_mean)
    first = reply.layout.rare_by_row.shares[share]
    departed = reply.departed[first : reply.layout.rare_by_row.shares[share + 1]]
    small_reaches = grower.store[0, small.slot, first:]
    small_hessians = grower.store[1, small.slot, first:]
    large_reaches = grower.store[0, large.slot, first:]
    large_hessians = grower.store[1, large.slot, first:]
    over_floor = 1 / (grower.nodes[0].least + l2)
    over_root = np.sqrt(over_floor)
    drift = abs(_mean_step(large, l2) - parent_mean)
    of_penalty = small_mean * small_mean * l2
    for k in range(U(len(departed))):
        hessians = departed[k, 0]
        remaining = max(float_from_bits(large_hessians[k]) * (1 + _MARGIN) - hessians, 0.0)
        reach = float_from_bits(large_reaches[k]) * np.sqrt(1 + hessians * over_floor) + departed[k, 1] * over_root
        large_reaches[k] = float_bits(reach + drift * np.sqrt(remaining + l2))
        large_hessians[k] = float_bits(remaining)
        small_reaches[k] = float_bits(np.sqrt(departed[k, 2] + of_penalty))  # by Cauchy and Schwarz
        small_hessians[k] = float_bits(hessians * (1 + _MARGIN))
    for k in range(U(len(departed))):
        for lane in range(4):
            departed[k, lane] = 0.0


@subroutine
def _add_departed(
    reply: SparseReply, order: Any, small: int, share: int, parent_mean: float, small_mean: float
) -> None:
    """By column: the smaller child's hessians, the sizes of its excesses in the parent, and its own squared ones."""
    rows = reply.rows
    starts = reply.layout.rare_by_row.starts[share]
    places = reply.layout.rare_by_row.places
    departed = reply.departed
    for k in range(U(rows.ranges[0, small, 0]), U(rows.ranges[0, small, 1])):
        row = rows.sample_indices[k]
        prefetch(starts, rows.sample_indices[k + U(2 * LOOK_AHEAD)])
        prefetch(places, starts[rows.sample_indices[k + U(LOOK_AHEAD)]])
        g, h = _unpacked(rows.packed[0, row], rows.packed[order.words - 1, row], order)
        size = abs(g - parent_mean * h)
        square = (g - small_mean * h) ** 2 / (h + _LEAST_HESSIAN)
        for cell in range(U(starts[row]), U(starts[U(row) + U(1)])):
            place = places[cell]
            departed[place, 0] += h
            departed[place, 1] += size
            departed[place, 2] += square


@subroutine
def measure(reply: SparseReply, order: Any, bar: Bar, label: int, rare: Any) -> tuple[int, int]:
    """A rare column's true reach and hessians in a leaf, from its cells."""
    cells = reply.layout.cells
    firsts = reply.rows.packed[0]
    seconds = reply.rows.packed[order.words - 1]
    labels = reply.row_labels
    largest = 0.0
    hessians = 0.0
    for step in range(1, -2, -2):  # from the lowest bin toward the zeros, and then from the highest
        at = cells.starts[rare.column] if step > 0 else cells.starts[rare.column + 1] - 1
        count = rare.below_zero - at if step > 0 else at + 1 - rare.above_zero
        first = np.int64(0)
        second = np.int64(0)
        h = 0.0
        for left in range(count - 1, -1, -1):
            row = cells.rows[U(at)]
            is_inside = -np.int64(labels[row] == label)
            first += firsts[row] & is_inside
            second += seconds[row] & is_inside
            g, h = _unpacked(first, second, order)
            square = (g - bar.mean * (h + bar.l2)) ** 2 / max(h + bar.l2, bar.floor)
            ends_bin = (left == 0) | (cells.codes[U(at)] != cells.codes[U(at + step * (left > 0))])
            largest = max(largest, square * ends_bin)
            at += step
        hessians += h
    return float_bits(np.sqrt(largest)), float_bits(hessians * (1 + _MARGIN))
