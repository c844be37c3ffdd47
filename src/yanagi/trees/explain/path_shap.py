"""Path-dependent TreeSHAP as an integral, for a block of rows at a time.

With z the share of training weight that follows a player's splits on the way to a leaf, and o whether the row
does, the leaf gives player i  value * (o_i - z_i) * integral over t in [0, 1] of prod_{j != i} (z_j + (o_j - z_j) t).
Gauss-Legendre with half as many points as players is exact. Every factor lies in [0, 1], so depth does no harm.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.short_loops import keep_rolled
from yanagi.jit.simd import aligned_zeros, store, vector_loader, where
from yanagi.trees.explain.patterns import Patterns, find_patterns, place_of

Size = tuple[int, int]  # points and rows
Turn = tuple[int, int, int]  # where a block's words begin, a split's bit, and its value in the rows that turn this way

BLOCK = 128
WIDTH = 8
SKIPPED = -1
POINTS = BLOCK  # where they begin among a level's lanes
_load = vector_loader(WIDTH)


class Walk(NamedTuple):
    """The state along the path from the root. Level 0 is the root's, and stands for players not yet met.

    `lanes` is one run of memory, in which a lane has a number for each row of a block. Each level has these lanes:
    o; then for each point, the product of the factors down to here, and value * product summed over the leaves beneath.
    """

    player_of: NDArray[np.int64]
    rules: Floats  # (rules, 3, points): t, its weight, and 1 / (1 - t)
    n_points: NDArray[np.int64]
    lanes: Floats
    stride: int  # from one level's lanes to the next's
    gains: Floats  # (players, patterns): one tree's Shapley values; but see `block_walker`
    used: NDArray[np.int64]  # the players that a tree splits on
    is_used: NDArray[np.bool_]
    terms: Floats  # (levels, points, 5)
    level_of: NDArray[np.int64]  # for each player, the last level that its split led to
    share: Floats  # z
    node: NDArray[np.int64]
    turns: NDArray[np.int64]  # how many of the node's children have been entered
    player: NDArray[np.int64]
    earlier: NDArray[np.int64]  # the player's `level_of` before this level

    @staticmethod
    def start(
        player_of: NDArray[np.int64],
        n_players: int,
        rules: Floats,
        n_points: NDArray[np.int64],
        n_levels: int,
        shape: tuple[int, int],
    ) -> "Walk":
        """`shape` is that of `gains`."""
        stride = POINTS + 2 * BLOCK * rules.shape[2] + 8  # the odd cache line keeps levels out of each other's sets
        lanes = aligned_zeros((n_levels * stride,), np.float64)
        gains = aligned_zeros(shape, np.float64)
        lanes[:stride] = 1
        players = gains, np.empty(n_players + 1, np.int64), np.zeros(n_players, np.bool_)
        terms = np.empty((n_levels, rules.shape[2], 5))
        level_of = np.zeros(n_players, np.int64)
        path = np.ones(n_levels), *np.zeros((4, n_levels), np.int64)
        return Walk._make([player_of, rules, n_points, lanes, stride, *players, terms, level_of, *path])


@kernel
def survey(
    nodes: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    player_of: NDArray[np.int64],
    paths: NDArray[np.int64],
    shares: Floats,
    n_players: NDArray[np.int64],
    mean: Floats,
) -> int:
    """Find the most players on a path of each tree, add the trees' means to `mean`, and return the greatest depth."""
    deepest = 0
    for tree in range(len(tree_outputs)):
        root = tree_starts[tree]
        paths[0, 0] = 0
        paths[0, 1] = 0
        paths[0, 2] = 0
        shares[0] = 1.0
        for k in range(U(tree_starts[tree + 1] - root)):
            node = U(root) + k
            depth = paths[k, 0]
            count = paths[k, 1]
            met = paths[k, 2]
            if nodes.feature[node] < 0:
                deepest = max(deepest, depth)
                n_players[tree] = max(n_players[tree], count)
                for j in range(U(nodes.value.shape[1])):
                    mean[U(tree_outputs[tree]) + j] += shares[k] * nodes.value[node, j]
                continue
            player = player_of[U(nodes.feature[node])]
            left = U(nodes.left[node])
            bit = 1 << player if player < 63 else 0  # later players are counted each time, which is safe
            both = nodes.weight[left] + nodes.weight[left + U(1)]
            for child in range(left - U(root), left - U(root) + U(2)):
                paths[child, 0] = depth + 1
                paths[child, 1] = count + (met & bit == 0)
                paths[child, 2] = met | bit
                shares[child] = shares[k] * (nodes.weight[U(root) + child] / both if both > 0 else 0.5)
    return deepest


@subroutine(reorder=True, inline=True)
def _set_terms(rule: Floats, n_points: int, z_before: float, part: float, value: float, terms: Floats) -> None:
    """A row follows a split, strays at it, or strayed before. So its factor is linear in o and the earlier o.

    So is its rate, (o - z) / factor, less the rate that the player's earlier split will count for the same leaves.
    """
    z = z_before * part
    for k in range(U(n_points)):
        t = rule[0, k]
        weight = rule[1, k]
        stray_rate = rule[2, k]
        factor = z + (1 - z) * t
        inverse_before = 1 / (z_before + (1 - z_before) * t)
        stays = factor * inverse_before
        strays = z * (1 - t) * inverse_before
        terms[k, 0] = value * (stays - strays)
        terms[k, 1] = value * (strays - part)
        terms[k, 2] = value * part
        terms[k, 3] = weight * ((1 - z) / factor + stray_rate)
        terms[k, 4] = -weight * (stray_rate + (1 - z_before) * inverse_before)


@subroutine(inline=True)
def _following(words: Any, turn: Turn, r: int, o_before: Any) -> Any:
    return where((_load(words, turn[0] + r) & turn[1]) == turn[2], o_before, 0.0)


@subroutine(reorder=True, inline=True)
def _go_down(
    lanes: Floats, terms: Floats, size: Size, here: int, above: int, earlier: int, words: Any, turn: Turn, sums: bool
) -> None:
    """With `sums`, those of the new level start at 0."""
    n_points, n_rows = size
    for r in range(0, n_rows, WIDTH):
        o_before = _load(lanes, earlier + r)
        o = _following(words, turn, r, o_before)
        store(lanes, here + r, o)
        for k in range(n_points):
            at = POINTS + 2 * BLOCK * k + r
            factors = o * terms[U(k), 0] + (o_before * terms[U(k), 1] + terms[U(k), 2])
            store(lanes, here + at, _load(lanes, above + at) * factors)
            if sums:
                store(lanes, here + at + BLOCK, where(o == o, 0.0, 0.0))


@subroutine(reorder=True, inline=True)
def _gained(gain: Any, move: Any, gains: Floats, by_point: bool, at: int) -> Any:
    """Add a point's move to the sum over the points, or else to the point's own place in `gains`."""
    if by_point:
        store(gains, at, _load(gains, at) + move)
    return gain + move


@subroutine(reorder=True, inline=True)
def _reach_leaf(
    lanes: Floats,
    terms: Floats,
    size: Size,
    gains: Floats,
    by_point: bool,
    above: int,
    earlier: int,
    words: Any,
    turn: Turn,
) -> None:
    n_points, n_rows = size
    for r in range(0, n_rows, WIDTH):
        o_before = _load(lanes, earlier + r)
        gain = _load(gains, r)
        o = _following(words, turn, r, o_before)
        for k in range(n_points):
            at = above + POINTS + 2 * BLOCK * k + r
            beneath = _load(lanes, at) * (o * terms[U(k), 0] + (o_before * terms[U(k), 1] + terms[U(k), 2]))
            move = beneath * (o * terms[U(k), 3] + o_before * terms[U(k), 4])
            gain = _gained(gain, move, gains, by_point, BLOCK * k + r)
            store(lanes, at + BLOCK, _load(lanes, at + BLOCK) + beneath)
        if not by_point:
            store(gains, r, gain)


@subroutine(reorder=True, inline=True)
def _come_up(
    lanes: Floats, terms: Floats, size: Size, gains: Floats, by_point: bool, here: int, above: int, earlier: int
) -> None:
    n_points, n_rows = size
    for r in range(0, n_rows, WIDTH):
        o = _load(lanes, here + r)
        o_before = _load(lanes, earlier + r)
        gain = _load(gains, r)
        for k in range(n_points):
            at = POINTS + 2 * BLOCK * k + BLOCK + r
            beneath = _load(lanes, here + at)
            move = beneath * (o * terms[U(k), 3] + o_before * terms[U(k), 4])
            gain = _gained(gain, move, gains, by_point, BLOCK * k + r)
            store(lanes, above + at, _load(lanes, above + at) + beneath)
        if not by_point:
            store(gains, r, gain)


@kernel
def mark_live(
    feature: NDArray[np.int32], left: NDArray[np.int32], value: Floats, first: int, live: NDArray[np.bool_]
) -> None:
    """`live[column, k]`: whether any leaf beneath node `first + k` is not 0. Pure leaves of many classes mostly are."""
    for column in range(U(len(live))):
        for k in range(live.shape[1] - 1, -1, -1):
            node = U(first + k)
            child = U(left[U(first + k)] - first)
            live[column, U(k)] = (
                value[node, column] != 0 if feature[node] < 0 else live[column, child] | live[column, child + U(1)]
            )


def block_walker(leave_node: Callable[..., None], by_point: bool = False, by_leaf: bool = False) -> Any:
    """The walk through one tree, which calls `leave_node` with its `extra` when both sides of a split are done.

    A split adds to its player's row of `walk.gains`; or `by_point`, to its level's row, with a block for each point.
    A walk `by_leaf` adds nothing itself. It goes down into the leaves too, and calls `leave_node` only there.
    """

    @subroutine(reorder=True, inline=True)
    def walk_block(
        nodes: Any,
        root: int,
        column: int,
        live: Any,
        rule: Floats,
        size: Size,
        words: Any,
        first: int,
        walk: Walk,
        extra: Any,
    ) -> None:
        """Walk for the patterns from `first` on. `live` starts at the root."""
        lanes = walk.lanes
        terms = walk.terms
        stride = walk.stride
        level = 0
        walk.node[0] = root
        walk.turns[0] = 0
        while nodes.feature[root] >= 0:
            node = U(walk.node[U(level)])
            side = walk.turns[U(level)]
            here = level * stride
            in_leaf = by_leaf and nodes.feature[node] < 0
            if side == 2 or in_leaf:
                if in_leaf or not by_leaf:
                    leave_node(walk, extra, rule, size, level, first)
                if level == 0:
                    return
                player = U(walk.player[U(level)])
                earlier = walk.earlier[U(level)]
                gains = walk.gains[level - 1] if by_point else walk.gains[player, first:]
                if not by_leaf:
                    _come_up(lanes, terms[level], size, gains, by_point, here, here - stride, earlier * stride)
                walk.level_of[player] = earlier
                level = level - 1
                continue
            left = U(nodes.left[node])
            walk.turns[U(level)] = side + 1
            child = left + U(side)
            if not live[child - U(root)]:
                continue
            player = U(walk.player_of[U(nodes.feature[node])])
            both = nodes.weight[left] + nodes.weight[left + U(1)]
            earlier = walk.level_of[player]
            part = nodes.weight[child] / both if both > 0 else 0.5
            at_leaf = nodes.feature[child] < 0 and not by_leaf
            own_terms = terms[level + 1]
            word, bit = place_of(nodes.left[node], root)
            turn = (word * words.shape[1] + first, bit, bit * side)
            value = nodes.value[child, U(column)] if at_leaf else 1.0
            _set_terms(rule, size[0], walk.share[U(earlier)], part, value, own_terms)
            if at_leaf:
                gains = walk.gains[level] if by_point else walk.gains[player, first:]
                _reach_leaf(lanes, own_terms, size, gains, by_point, here, earlier * stride, words, turn)
                continue
            _go_down(lanes, own_terms, size, here + stride, here, earlier * stride, words, turn, not by_leaf)
            level += 1
            walk.node[U(level)] = child
            walk.turns[U(level)] = 0
            walk.share[U(level)] = walk.share[U(earlier)] * part
            walk.player[U(level)] = player
            walk.earlier[U(level)] = earlier
            walk.level_of[player] = level

    return walk_block


@subroutine(inline=True)
def _do_nothing(walk: Walk, extra: None, rule: Floats, size: Size, level: int, first: int) -> None:
    pass


_walk_block = block_walker(_do_nothing)


@kernel(reorder=True)
def add_path_shap(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    rule_of: NDArray[np.int64],
    live: NDArray[np.bool_],
    x: Floats,
    patterns: Patterns,
    walk: Walk,
    phi: Floats,
) -> None:
    """Add some trees to `phi[output, player, row]`. `x` is (columns, rows), and `live` starts at the first root.

    A tree whose rule is `SKIPPED` is left out.
    """
    for tree in range(len(tree_outputs)):
        if rule_of[tree] == SKIPPED:
            continue
        root = tree_starts[tree]
        end = tree_starts[tree + 1]
        n_used = 0
        for node in range(U(root), U(end)):
            if nodes.feature[node] >= 0:
                player = walk.player_of[U(nodes.feature[node])]
                walk.used[n_used] = player
                n_used += not walk.is_used[player]
                walk.is_used[player] = True
        n_patterns = find_patterns(nodes, sets, root, end, x, patterns)
        rule = walk.rules[rule_of[tree]]
        n_points = walk.n_points[rule_of[tree]]
        for column in range(len(live)):
            marks = live[column, root - tree_starts[0] :]
            if not marks[0]:
                continue
            for first in range(0, n_patterns, BLOCK):
                size = (n_points, min(BLOCK, n_patterns - first))
                _walk_block(nodes, root, column, marks, rule, size, patterns.words, first, walk, None)
            for k in range(n_used):
                gains = walk.gains[walk.used[k]]
                sums = phi[tree_outputs[tree] + column, walk.used[k]]
                for r in range(U(x.shape[1])):
                    keep_rolled()  # a gather instruction would be slower
                    sums[r] += gains[patterns.of_row[r]]
                for r in range(U(-(-n_patterns // WIDTH) * WIDTH)):
                    gains[r] = 0
        for k in range(n_used):
            walk.is_used[walk.used[k]] = False
