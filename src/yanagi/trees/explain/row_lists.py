"""Kernels that send whole lists of rows down a tree, and split a list only where its rows part ways.

A list is a range of an array of row numbers. Splitting reorders a range within itself, so a range that waits
on the stack still holds the same rows when its turn comes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.intrinsics import trailing_zeros
from yanagi.native.jit import U, kernel, subroutine
from yanagi.trees.predict.walk import goes_right

POINTS_IN_A_PASS = 64
_FROM_ROW, _FROM_BACKGROUND, _OPEN = 0, 1, 2


@kernel
def split_list(
    nodes: Any, sets: Any, node: Any, x: NDArray[np.float64], rows: NDArray[np.uint32], low: int, high: int
) -> int:
    """Put the rows of `rows[0, low:high]` that go left first, and return their end. `x` is (columns, rows)."""
    feature, n_left, n_right = U(nodes.feature[node]), U(low), U(0)
    threshold, gaps_right, has_set = nodes.threshold[node], not nodes.gaps_left[node], nodes.level_set[node] >= 0
    for k in range(U(low), U(high)):
        row = rows[0, k]
        value = x[feature, row]
        right = (
            goes_right(nodes, sets, node, value) if has_set else (value > threshold) | ((value != value) & gaps_right)
        )
        rows[0, n_left], rows[1, n_right] = row, row
        n_left, n_right = n_left + U(1) - U(right), n_right + U(right)
    for k in range(n_right):
        rows[0, n_left + k] = rows[1, k]
    return int(np.int64(n_left))


@kernel
def add_curve_steps(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    x: NDArray[np.float64],
    weights: NDArray[np.float64],
    grid: NDArray[np.float64],
    grid_row: NDArray[np.int64],
    rows: NDArray[np.uint32],
    stack: NDArray[np.int64],
    matters: NDArray[np.bool_],
    steps: NDArray[np.float64],
) -> None:
    """Add to `steps[point, output, row]` the row's score at a grid point less its score at the point before.

    A column takes its values from row `grid_row[column]` of `grid`, or from `x` where that is -1. With `weights`,
    the rows are summed into one. The points that reach a node travel with its rows, as the bits of a word.
    """
    n_points = grid.shape[1]
    every_point = np.int64(~U(0) >> U(POINTS_IN_A_PASS - n_points))
    for tree in range(len(tree_outputs)):
        root = tree_starts[tree]
        for k in range(tree_starts[tree + 1] - root - 1, -1, -1):
            feature, child = nodes.feature[U(root + k)], U(nodes.left[U(root + k)] - root)
            matters[U(k)] = feature >= 0 and (grid_row[U(feature)] >= 0) | matters[child] | matters[child + U(1)]
        for row in range(U(x.shape[1] * matters[0])):
            rows[0, row] = row
        top = _push(stack, 0, root, 0, x.shape[1], every_point, 0)
        while top > 0:
            top -= 1
            node, low, high, points = U(stack[top, 0]), stack[top, 1], stack[top, 2], stack[top, 3]
            if low == high or points == 0 or (points == every_point and not matters[node - U(root)]):
                continue
            if nodes.feature[node] >= 0:
                source, left = grid_row[U(nodes.feature[node])], np.int64(nodes.left[node])
                left_end, right_start, left_points, right_points = high, low, points, points
                if source < 0:
                    left_end = right_start = split_list(nodes, sets, node, x, rows, low, high)
                else:
                    unseen = points
                    while unseen:
                        point = trailing_zeros(U(unseen))
                        left_points ^= np.int64(U(goes_right(nodes, sets, node, grid[U(source), point])) << point)
                        unseen = np.int64(U(unseen) & U(unseen) - U(1))
                    right_points = points ^ left_points
                top = _push(stack, top, left + 1, right_start, high, right_points, 0)
                top = _push(stack, top, left, low, left_end, left_points, 0)
                continue
            total = 0.0
            for k in range(U(low), U(high if len(weights) else low)):
                total += weights[rows[0, k]]
            edges = U(points ^ points << 1) & U(every_point - 1)
            while edges:
                point = trailing_zeros(edges)
                edges &= edges - U(1)
                for j in range(U(nodes.value.shape[1])):
                    output, step = U(tree_outputs[tree]) + j, nodes.value[node, j] * (U(points) >> point & U(1) or -1.0)
                    if len(weights):
                        steps[point, output, 0] += step * total
                    else:
                        for k in range(U(low), U(high)):
                            steps[point, output, rows[0, k]] += step


@subroutine
def _push(stack: NDArray[np.int64], top: int, node: int, low: int, high: int, first: int, second: int) -> int:
    at = U(top)
    stack[at, 0], stack[at, 1], stack[at, 2], stack[at, 3], stack[at, 4] = node, low, high, first, second
    return top + 1


@kernel
def add_background_shap(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    player_of: NDArray[np.int64],
    x: NDArray[np.float64],
    n_rows: int,
    rows: NDArray[np.uint32],
    stack: NDArray[np.int64],
    path: NDArray[np.int64],
    phi: NDArray[np.float64],
) -> None:
    """Add to `phi[output, player, row]` the Shapley values against the background, which follows `n_rows` in `x`.

    Where a row and a background row part ways, a mix of the two goes one way if the split's player is taken from
    the row, and the other way if not. A leaf that needs a players from the row and b from the background gives each
    of the former value * (a - 1)! b! / (a + b)!, and takes value * a! (b - 1)! / (a + b)! from each of the latter.
    """
    for tree in range(len(tree_outputs)):
        for row in range(U(x.shape[1])):
            rows[0, row] = row
        top = _push(stack, 0, tree_starts[tree], 0, n_rows, n_rows, x.shape[1])
        stack[0, 5], stack[0, 6] = 0, -1
        while top > 0:
            top -= 1
            node, low, high, other_low, other_high = (
                stack[top, 0],
                stack[top, 1],
                stack[top, 2],
                stack[top, 3],
                stack[top, 4],
            )
            length = stack[top, 5]
            if stack[top, 6] >= 0:
                path[length], length = stack[top, 6], length + 1  # 2 * player + side
            if nodes.feature[node] < 0:
                share, n_own = (other_high - other_low) / (x.shape[1] - n_rows), 0
                for at in range(length):
                    n_own += path[at] & 1 == _FROM_ROW
                    share *= (n_own if path[at] & 1 == _FROM_ROW else at + 1 - n_own) / (at + 1)
                for j in range(nodes.value.shape[1]):
                    for at in range(length if nodes.value[node, j] else 0):
                        gain = nodes.value[node, j] * share / (n_own if path[at] & 1 == _FROM_ROW else n_own - length)
                        for k in range(U(low), U(high)):
                            phi[U(tree_outputs[tree] + j), U(path[at] >> 1), rows[0, k]] += gain
                continue
            player, side = player_of[nodes.feature[node]], _OPEN
            for at in range(length):
                side = path[at] & 1 if path[at] >> 1 == player else side
            cut = low if side == _FROM_BACKGROUND else split_list(nodes, sets, U(node), x, rows, low, high)
            other_cut = (
                other_low if side == _FROM_ROW else split_list(nodes, sets, U(node), x, rows, other_low, other_high)
            )
            for case in range(8):  # the way that the rows go, that the background goes, and that the mix goes
                own, other, mix = case & 1, case >> 1 & 1, case >> 2
                if (own != other and side != _OPEN) or own == other != mix:
                    continue
                first, last = (cut, high) if own or side == _FROM_BACKGROUND else (low, cut)
                other_first, other_last = (
                    (other_cut, other_high) if other or side == _FROM_ROW else (other_low, other_cut)
                )
                if first < last and other_first < other_last:
                    stack[top, 5], stack[top, 6] = length, -1 if own == other else 2 * player + (mix != own)
                    top = _push(stack, top, np.int64(nodes.left[node]) + mix, first, last, other_first, other_last)
