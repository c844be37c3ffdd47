"""One round of additive boosting, for all folds at once.

Every number here is a vector with a lane for each fold, so eight models cost about as much as one. Within a round the
loss is taken to be quadratic: a row's gradient is `anchor + hessian * score`. So these kernels serve every loss.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.short_loops import add_into, largest, quotient
from yanagi.jit.simd import store, vector_loader, where

N_FOLDS = 8

Lanes = NDArray[np.float32]
"""Flat, with `N_FOLDS` numbers for each row or cell."""

LAYOUT = np.dtype(
    [("start", np.int64), ("height", np.int64), ("width", np.int64), ("n_apart", np.int64), ("direction", np.int64)]
)
"""A term's cells: a grid of ordered ones, and then `n_apart` that have no order, such as levels or missing values."""

_WORK_VECTORS = 11
WORK_PER_CELL = _WORK_VECTORS * N_FOLDS

_load = vector_loader(N_FOLDS)
_TINY = 1e-30
_LEAST_WEIGHT = 0.1  # of a cut, beside the best one


@kernel
def expand(
    gradients: Floats,
    hessians: Floats,
    weights: Lanes,
    scores: Lanes,
    unit: float,
    largest_step: float,
    anchors: Lanes,
    curvatures: Lanes,
) -> None:
    """Weigh the loss's derivatives. Hessians are raised where a Newton step would be longer than `largest_step`."""
    for k in range(U(len(scores))):
        gradient = gradients[k] * (1 / unit)
        least = abs(gradient) * (1 / largest_step)
        curvatures[k] = weights[k] * (hessians[k] if hessians[k] > least else least)
        anchors[k] = weights[k] * gradient - np.float64(curvatures[k]) * scores[k]


@subroutine(inline=True)
def _share_of_step(gain: Any, threshold: float) -> Any:
    """Near 1 for a gain far above the threshold, and falling to 0 below it."""
    share = quotient(gain, gain + threshold)
    return share * share


@subroutine
def _step_apart(sums: Lanes, steps: Lanes, first: int, stop: int, threshold: float, penalty: float) -> Any:
    """Move each cell by itself. Returns the largest gain."""
    best = _load(steps, 0) * 0
    for at in range(first * N_FOLDS, stop * N_FOLDS, N_FOLDS):
        gradient = _load(sums, 2 * at)
        value = quotient(gradient, _load(sums, 2 * at + N_FOLDS) + penalty)
        gain = gradient * value
        best = where(gain > best, gain, best)
        store(steps, at, value * _share_of_step(gain, threshold) * -1)
    return best


@subroutine
def _find_gains(sums: Lanes, corners: Lanes, cuts: Lanes, term: Any, penalty: float) -> Any:
    """Cut the grid after each cell: a surface into quarters, and a curve into halves. Returns the best gain.

    `cuts` gets five vectors for each: its gain, its first corner's Newton step, and what is added to that below the
    cut, beside it, and both.
    """
    zero = _load(sums, 0) * 0
    line = 2 * N_FOLDS * term.width
    for i in range(term.height):  # the sums of all cells up to each one
        gradient = zero
        hessian = zero
        for at in range(i * line, (i + 1) * line, 2 * N_FOLDS):
            gradient = gradient + _load(sums, at)
            hessian = hessian + _load(sums, at + N_FOLDS)
            store(corners, at, gradient + _load(corners, at - line) if i else gradient)
            store(corners, at + N_FOLDS, hessian + _load(corners, at - line + N_FOLDS) if i else hessian)
    last_line = (term.height - 1) * line
    all_g = _load(corners, last_line + line - 2 * N_FOLDS)
    all_h = _load(corners, last_line + line - N_FOLDS)
    uncut = quotient(all_g * all_g, all_h + penalty)
    best = zero
    out = 0
    for i in range(term.height):
        top_g = _load(corners, (i + 1) * line - 2 * N_FOLDS)
        top_h = _load(corners, (i + 1) * line - N_FOLDS)
        for at in range(0, line, 2 * N_FOLDS):
            corner_g = _load(corners, i * line + at)
            corner_h = _load(corners, i * line + at + N_FOLDS)
            under_g = _load(corners, last_line + at) - corner_g
            under_h = _load(corners, last_line + at + N_FOLDS) - corner_h
            corner = quotient(corner_g, corner_h + penalty)
            under = quotient(under_g, under_h + penalty)
            gain = corner * corner_g + under * under_g - uncut
            beside = corner
            opposite = under
            if term.width > 1:
                beside_g = top_g - corner_g
                opposite_g = all_g - top_g - under_g
                beside = quotient(beside_g, top_h - corner_h + penalty)
                opposite = quotient(opposite_g, all_h - top_h - under_h + penalty)
                gain = gain + beside * beside_g + opposite * opposite_g
            gain = where((under - corner) * term.direction <= 0, where(gain > 0, gain, zero), zero)
            best = where(gain > best, gain, best)
            store(cuts, out, gain)
            store(cuts, out + N_FOLDS, corner)
            store(cuts, out + 2 * N_FOLDS, under - corner)
            store(cuts, out + 3 * N_FOLDS, beside - corner)
            store(cuts, out + 4 * N_FOLDS, opposite - under - (beside - corner))
            out += 5 * N_FOLDS
    return best


@subroutine
def _mix_cuts(cuts: Lanes, steps: Lanes, term: Any, best: Any, share: Any) -> None:
    """The step is an average of all cuts' trees, each weighed by its gain, which is smoother than the best alone.

    A cut changes the step from one cell on, so the changes are laid down first and then added up.
    """
    zero = best * 0
    inverse = quotient(zero + 1, best + _TINY)
    total = zero + _TINY
    line = N_FOLDS * term.width
    for at in range(0, term.height * line, N_FOLDS):
        store(steps, at, zero)
    first = zero
    cut = 0
    for i in range(1, term.height + 1):
        for j in range(1, term.width + 1):
            weight = _load(cuts, cut) * inverse
            weight = where(weight > _LEAST_WEIGHT, weight, zero)
            total = total + weight
            first = first + weight * _load(cuts, cut + N_FOLDS)
            if i < term.height:
                add_into(steps, i * line, weight * _load(cuts, cut + 2 * N_FOLDS))
            if j < term.width:
                add_into(steps, j * N_FOLDS, weight * _load(cuts, cut + 3 * N_FOLDS))
                if i < term.height:
                    store(steps, i * line + j * N_FOLDS, weight * _load(cuts, cut + 4 * N_FOLDS))
            cut += 5 * N_FOLDS
    store(steps, 0, first)
    scale = quotient(share, total) * -1
    for i in range(term.height):
        running = zero
        for at in range(i * line, (i + 1) * line, N_FOLDS):
            running = running + _load(steps, at) * scale
            store(steps, at, running + _load(steps, at - line) if i else running)


@kernel
def boost_terms(
    layouts: NDArray[Any],
    codes: NDArray[np.uint16],
    visited: NDArray[np.int64],
    anchors: Lanes,
    hessians: Lanes,
    scores: Lanes,
    values: Lanes,
    thresholds: Floats,
    penalty: float,
    most_steps: int,
    work: Lanes,
    gains: Lanes,
) -> None:
    """For each term in turn, sum its rows by cell, and boost on those sums while a fold gains more than the threshold.

    `gains` gets each term's best gain before its first step. With no steps, nothing else changes.
    """
    size = len(work) // _WORK_VECTORS
    sums = work[: 2 * size]
    corners = work[2 * size : 4 * size]
    cuts = work[4 * size : 9 * size]
    steps = work[9 * size : 10 * size]
    change = work[10 * size : 11 * size]
    zero = where(_load(scores, 0) > 0, 0, np.float32(0))
    for at in range(0, size, N_FOLDS):
        store(change, at, zero)
        store(steps, at, zero)
    previous = codes[visited[0]]
    for t in visited:
        term = layouts[t]
        n_ordered = term.height * term.width
        end = (n_ordered + term.n_apart) * N_FOLDS
        for at in range(0, 2 * end, N_FOLDS):
            store(sums, at, zero)
        cells = codes[t]
        for row in range(U(len(cells))):  # the previous term's change reaches the scores in the same pass
            lanes = np.int64(row) * N_FOLDS
            score = _load(scores, lanes) + _load(change, np.int64(previous[row]) * N_FOLDS)
            store(scores, lanes, score)
            hessian = _load(hessians, lanes)
            cell = np.int64(cells[row]) * 2 * N_FOLDS
            add_into(sums, cell, _load(anchors, lanes) + hessian * score)
            add_into(sums, cell + N_FOLDS, hessian)
        previous = cells
        for at in range(0, end, N_FOLDS):
            store(change, at, zero)
        threshold = thresholds[t]
        for step in range(max(most_steps, 1)):
            best = zero
            if n_ordered:
                best = _find_gains(sums, corners, cuts, term, penalty)
                if most_steps:
                    _mix_cuts(cuts, steps, term, best, _share_of_step(best, threshold))
            apart = _step_apart(sums, steps, n_ordered, n_ordered + term.n_apart, threshold, penalty)
            if step == 0:
                store(gains, t * N_FOLDS, where(apart > best, apart, best))
            for at in range(0, end if most_steps else 0, N_FOLDS):
                moved = _load(steps, at) if step == 0 or at < n_ordered * N_FOLDS else zero
                add_into(sums, 2 * at, _load(sums, 2 * at + N_FOLDS) * moved)
                add_into(change, at, moved)
                add_into(values, term.start * N_FOLDS + at, moved)
            if largest(best) < threshold:
                break
    for row in range(U(len(previous))):
        add_into(scores, np.int64(row) * N_FOLDS, _load(change, np.int64(previous[row]) * N_FOLDS))
