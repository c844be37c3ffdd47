"""Kernels that send two lists down a tree, of rows and of grid points or background rows, and split only as needed.

A list is a range of `members[0]`, and `members[1]` is spare room. Splitting reorders a range within itself, so a
range that waits on the stack still holds the same members when its turn comes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.trees.predict.walk import goes_right, in_set, level_of, past_threshold

Integers = NDArray[np.int64]
Members = NDArray[np.uint32]

_FROM_ROW = 0
_FROM_BACKGROUND = 1
_OPEN = 2


class Path(NamedTuple):
    """The players on which a row and a background row have parted ways so far, in order."""

    choices: Integers  # 2 * player + whom it is taken from
    place_of: Integers  # by player: where it is in `choices`, if it still is
    n_own: Integers  # by the path's length: a, the players taken from the row
    share: Floats  # likewise: a! b! / (a + b)!

    @staticmethod
    def start(n_players: int) -> "Path":
        return Path._make([*np.zeros((3, n_players + 1), np.int64), np.ones(n_players + 1)])


@subroutine(inline=True)
def _split(nodes: Any, sets: Any, node: Any, x: Floats, members: Members, low: int, high: int) -> int:
    """Put the members that go left first, and return where they end. `x` is (columns, members)."""
    feature = U(nodes.feature[node])
    n_left = U(low)
    n_right = U(0)
    threshold = nodes.threshold[node]
    missing_left = nodes.missing_left[node]
    index = nodes.level_set[node]
    first = sets.starts[U(index)] if index >= 0 else 0
    end = sets.starts[U(index + 1)] if index >= 0 else 0
    for k in range(U(low), U(high)):
        member = members[0, k]
        if index >= 0:
            right = in_set(sets.levels, first, end - first, level_of(x[feature, member])) == missing_left
        else:
            right = past_threshold(x[feature, member], threshold, missing_left)
        members[0, n_left] = member
        members[1, n_right] = member
        n_left = n_left + U(1) - U(right)
        n_right = n_right + U(right)
    for k in range(n_right):
        members[0, n_left + k] = members[1, k]
    return int(np.int64(n_left))


@subroutine(inline=True)
def _push(stack: Integers, top: int, node: int, low: int, high: int, other_low: int, other_high: int) -> int:
    """A node with its two lists, unless one is empty. Returns the new top."""
    at = U(top)
    stack[at, 0] = node
    stack[at, 1] = low
    stack[at, 2] = high
    stack[at, 3] = other_low
    stack[at, 4] = other_high
    return top + ((low < high) & (other_low < other_high))


@subroutine(inline=True)
def _entry(stack: Integers, top: int) -> tuple[Any, int, int, int, int]:
    at = U(top)
    return U(stack[at, 0]), stack[at, 1], stack[at, 2], stack[at, 3], stack[at, 4]


@kernel
def add_curve_steps(
    nodes: Any,
    sets: Any,
    tree_starts: Integers,
    tree_outputs: NDArray[np.int32],
    varies: NDArray[np.bool_],
    x: Floats,
    weights: Floats,
    members: Members,
    stack: Integers,
    matters: NDArray[np.bool_],
    present: NDArray[np.bool_],
    steps: Floats,
) -> None:
    """Add to `steps[point, output, row]` the row's score at a grid point less its score at the point before.

    `x` holds the points, for the columns that vary, and then the rows. `steps[0]` is left alone.
    With `weights`, the rows are summed into one. `present` starts all false, with room for the points and two more.
    """
    n_points = len(steps)
    for tree in range(len(tree_outputs)):
        root = tree_starts[tree]
        for k in range(tree_starts[tree + 1] - root - 1, -1, -1):
            feature = nodes.feature[U(root + k)]
            child = U(nodes.left[U(root + k)] - root)
            matters[U(k)] = feature >= 0 and varies[U(feature)] | matters[child] | matters[child + U(1)]
        for member in range(U(x.shape[1] * matters[0])):
            members[0, member] = member
        top = _push(stack, np.int64(0), root, n_points, x.shape[1], np.int64(0), n_points)
        while top > 0:
            top -= 1
            node, low, high, first, last = _entry(stack, top)
            if last - first == n_points and not matters[node - U(root)]:
                continue  # these rows get the same here at every point
            if nodes.feature[node] >= 0:
                left = np.int64(nodes.left[node])
                by_point = varies[U(nodes.feature[node])]
                cut = _split(nodes, sets, node, x, members, first if by_point else low, last if by_point else high)
                top = _push(stack, top, left + 1, low if by_point else cut, high, cut if by_point else first, last)
                top = _push(stack, top, left, low, high if by_point else cut, first, cut if by_point else last)
                continue
            total = 0.0
            n_edges = U(0)
            for k in range(U(low), U(high if len(weights) else low)):
                total += weights[U(members[0, k] - n_points)]
            for k in range(U(first), U(last)):
                present[members[0, k] + U(1)] = True
            for k in range(U(first), U(last)):  # an edge is 2 * point, and 1 more where a run of points has ended
                point = U(members[0, k])
                members[1, n_edges] = U(2) * point
                n_edges += U(not present[point])
                members[1, n_edges] = U(2) * point + U(3)
                n_edges += U(not present[point + U(2)])
            for k in range(U(first), U(last)):
                present[members[0, k] + U(1)] = False
            for edge in range(n_edges):
                point = U(members[1, edge] >> 1)
                sign = 1.0 - 2.0 * (members[1, edge] & 1)
                n_values = nodes.value.shape[1] if U(0) < point < U(n_points) else 0
                for j in range(U(n_values)):
                    output = U(tree_outputs[tree]) + j
                    step = sign * nodes.value[node, j]
                    steps[point, output, 0] += step * total
                    for k in range(U(low), U(low if len(weights) else high)):
                        steps[point, output, U(members[0, k] - n_points)] += step


@subroutine(inline=True)
def _extend(path: Path, length: int, choice: int) -> int:
    n_own = path.n_own[U(length)] + (choice & 1 == _FROM_ROW)
    alike = n_own if choice & 1 == _FROM_ROW else length + 1 - n_own
    path.choices[U(length)] = choice
    path.place_of[U(choice >> 1)] = length
    path.n_own[U(length + 1)] = n_own
    path.share[U(length + 1)] = path.share[U(length)] * (alike / (length + 1))
    return length + 1


@subroutine(inline=True)
def _side(path: Path, length: int, player: int) -> int:
    at = U(path.place_of[U(player)])
    return int(path.choices[at] & 1 if (at < U(length)) & (path.choices[at] >> 1 == player) else _OPEN)


@kernel
def add_background_shap(
    nodes: Any,
    sets: Any,
    tree_starts: Integers,
    tree_outputs: NDArray[np.int32],
    player_of: Integers,
    x: Floats,
    members: Members,
    stack: Integers,
    path: Path,
    phi: Floats,
) -> None:
    """Add to `phi[output, player, row]` the Shapley values against the background, which follows the rows in `x`.

    Where a row and a background row part ways, a mix of the two goes one way if the split's player is taken from
    the row, and the other way if not. A leaf that needs a players from the row and b from the background gives each
    of the former value * (a - 1)! b! / (a + b)!, and takes value * a! (b - 1)! / (a + b)! from each of the latter.
    """
    n_rows = phi.shape[2]
    for tree in range(len(tree_outputs)):
        for member in range(U(x.shape[1])):
            members[0, member] = member
        # the length of the path, and what to add to it
        stack[0, 5] = 0
        stack[0, 6] = -1
        top = _push(stack, np.int64(0), tree_starts[tree], np.int64(0), n_rows, n_rows, x.shape[1])
        while top > 0:
            top -= 1
            node, low, high, first, last = _entry(stack, top)
            length = stack[U(top), 5]
            choice = stack[U(top), 6]
            length = _extend(path, length, choice) if choice >= 0 else length
            while high - low == 1 == last - first and nodes.feature[node] >= 0:  # in deep trees, most lists end so
                feature = U(nodes.feature[node])
                left = np.int64(nodes.left[node])
                right = goes_right(nodes, sets, node, x[feature, members[0, U(low)]])
                if right != goes_right(nodes, sets, node, x[feature, members[0, U(first)]]):
                    choice = 2 * player_of[feature]
                    taken_from = _side(path, length, player_of[feature])
                    if taken_from == _OPEN:
                        stack[U(top), 5] = length
                        stack[U(top), 6] = choice + _FROM_BACKGROUND
                        top = _push(stack, top, left + (not right), low, high, first, last)
                        length = _extend(path, length, choice + _FROM_ROW)
                    right = right != (taken_from == _FROM_BACKGROUND)
                node = U(left + right)
            if nodes.feature[node] < 0:
                share = path.share[U(length)] * (last - first) / (x.shape[1] - n_rows)
                n_own = path.n_own[U(length)]
                shares = share / n_own, share / (n_own - length)
                for j in range(U(nodes.value.shape[1])):
                    for at in range(U(length if nodes.value[node, j] else 0)):
                        gain = nodes.value[node, j] * (shares[1] if path.choices[at] & 1 else shares[0])
                        sums = phi[U(tree_outputs[tree]) + j, U(path.choices[at] >> 1)]
                        sums[members[0, U(low)]] += gain  # apart from the loop, since one row is most often all
                        for k in range(U(low + 1), U(high)):
                            sums[members[0, k]] += gain
                continue
            player = player_of[U(nodes.feature[node])]
            left = np.int64(nodes.left[node])
            side = _side(path, length, player)
            cut = low if side == _FROM_BACKGROUND else _split(nodes, sets, node, x, members, low, high)
            other_cut = first if side == _FROM_ROW else _split(nodes, sets, node, x, members, first, last)
            for case in range(8):  # the way that the rows go, that the background goes, and that the mix goes
                own = case & 1
                other = case >> 1 & 1
                mix = case >> 2
                if (own != other and side != _OPEN) or own == other != mix:
                    continue
                rows = (cut, high) if own or side == _FROM_BACKGROUND else (low, cut)
                others = (other_cut, last) if other or side == _FROM_ROW else (first, other_cut)
                stack[U(top), 5] = length
                stack[U(top), 6] = -1 if own == other else 2 * player + (mix != own)
                top = _push(stack, top, left + mix, rows[0], rows[1], others[0], others[1])
