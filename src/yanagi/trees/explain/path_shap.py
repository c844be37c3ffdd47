"""Path-dependent TreeSHAP as an integral, for a block of rows at a time.

With z the share of training weight that follows a player's splits on the way to a leaf, and o whether the row
does, the leaf gives player i  value * (o_i - z_i) * integral over t in [0, 1] of prod_{j != i} (z_j + (o_j - z_j) t).
Gauss-Legendre with half as many points as players is exact. Every factor lies in [0, 1], so depth does no harm.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.native.jit import U, kernel
from yanagi.native.vectors import store, vector_loader, where
from yanagi.trees.predict.walk import goes_right

BLOCK = 128
_WIDTH = 16
_load = vector_loader(_WIDTH)


class Walk(NamedTuple):
    """The state along the path from the root. Level 0 is the root's, and stands for players not yet met."""

    node: NDArray[np.int64]
    turns: NDArray[np.int64]  # how many of the node's children have been entered
    earlier: NDArray[np.int64]  # the last level that the same player's split led to
    share: NDArray[np.float64]  # z
    follows: NDArray[np.float64]  # (levels, BLOCK): o
    right: NDArray[np.float64]  # (levels, BLOCK): 1 where a row goes right at the node
    product: NDArray[np.float64]  # (levels, points, BLOCK): of the factors down to here
    below: NDArray[np.float64]  # (levels, points, BLOCK): value * product, summed over the leaves beneath
    level_of: NDArray[np.int64]  # for each player
    terms: NDArray[np.float64]  # (points, 5)
    live: NDArray[np.bool_]  # for each node of the tree: whether any leaf beneath it is not zero


@kernel
def survey(
    nodes: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    player_of: NDArray[np.int64],
    paths: NDArray[np.int64],
    shares: NDArray[np.float64],
    n_players: NDArray[np.int64],
    mean: NDArray[np.float64],
) -> int:
    """Find the most players on a path of each tree, add the trees' means to `mean`, and return the greatest depth."""
    deepest = 0
    for tree in range(len(tree_outputs)):
        root = tree_starts[tree]
        paths[0, 0], paths[0, 1], paths[0, 2], shares[0] = 0, 0, 0, 1.0
        for k in range(U(tree_starts[tree + 1] - root)):
            node, depth, count, met = U(root) + k, paths[k, 0], paths[k, 1], paths[k, 2]
            if nodes.feature[node] < 0:
                deepest, n_players[tree] = max(deepest, depth), max(n_players[tree], count)
                for j in range(U(nodes.value.shape[1])):
                    mean[U(tree_outputs[tree]) + j] += shares[k] * nodes.value[node, j]
                continue
            player, left = player_of[U(nodes.feature[node])], U(nodes.left[node])
            bit = 1 << player if player < 63 else 0  # later players are counted each time, which is safe
            both = nodes.weight[left] + nodes.weight[left + U(1)]
            for child in range(left - U(root), left - U(root) + U(2)):
                paths[child, 0], paths[child, 1], paths[child, 2] = depth + 1, count + (met & bit == 0), met | bit
                shares[child] = shares[k] * (nodes.weight[U(root) + child] / both if both > 0 else 0.5)
    return deepest


@kernel(reorder=True)
def _walk_tree(
    nodes: Any,
    sets: Any,
    root: int,
    column: int,
    player_of: NDArray[np.int64],
    rule: NDArray[np.float64],
    n_points: int,
    x: NDArray[np.float64],
    n_rows: int,
    walk: Walk,
    phi: NDArray[np.float64],
) -> None:
    """One tree, one column of its values, one block. `x` is (columns, BLOCK), and `phi` is (players, BLOCK)."""
    follows, product, below, terms = walk.follows, walk.product, walk.below, walk.terms
    level, stride = 0, product.shape[1] * BLOCK
    walk.node[0], walk.turns[0] = root, 0
    while level > 0 or walk.turns[0] < 2:
        node, turn = U(walk.node[U(level)]), walk.turns[U(level)]
        entering = turn < 2
        if turn == 0:
            feature, threshold = np.int64(nodes.feature[node]), nodes.threshold[node]
            if nodes.level_set[node] >= 0:
                for r in range(U(n_rows)):
                    walk.right[U(level), r] = goes_right(nodes, sets, node, x[U(feature), r])
            else:
                gap_turn = 0.0 if nodes.gaps_left[node] else 1.0
                for r in range(0, n_rows, _WIDTH):
                    values = _load(x, feature * BLOCK + r)
                    store(
                        walk.right,
                        level * BLOCK + r,
                        where(values == values, where(values > threshold, 1.0, 0.0), gap_turn),
                    )
        if entering:
            walk.turns[U(level)] += 1
            left = U(nodes.left[node])
            child, both = left + U(turn), nodes.weight[left] + nodes.weight[left + U(1)]
            if not walk.live[child - U(root)]:
                continue
            level += 1
            player = player_of[U(nodes.feature[node])]
            walk.node[U(level)], walk.turns[U(level)] = child, 0
            walk.earlier[U(level)], walk.level_of[U(player)] = walk.level_of[U(player)], level
            part = nodes.weight[child] / both if both > 0 else 0.5
            walk.share[U(level)] = walk.share[U(walk.earlier[U(level)])] * part
        else:
            child, part, player = node, 0.0, player_of[U(nodes.feature[U(walk.node[U(level - 1)])])]
        at_leaf, earlier = nodes.feature[child] < 0, walk.earlier[U(level)]
        z, z_before, value = (
            walk.share[U(level)],
            walk.share[U(earlier)],
            nodes.value[child, U(column)] if at_leaf else 1.0,
        )
        # A row follows this split, strays here, or strayed before. Its factor, and its rate (o - z) / factor less
        # the rate that the player's earlier split counts again, are both linear in o and in the earlier o.
        for k in range(U(n_points)):
            t, weight = rule[0, k], rule[1, k]
            factor, inverse_before = z + (1 - z) * t, 1 / (z_before + (1 - z_before) * t)
            stays, strays, rate_before = (
                factor * inverse_before,
                z * (1 - t) * inverse_before,
                (1 - z_before) * inverse_before,
            )
            terms[k, 0], terms[k, 1], terms[k, 2] = value * (stays - strays), value * (strays - part), value * part
            terms[k, 3], terms[k, 4] = weight * ((1 - z) / factor + rule[2, k]), -weight * (rule[2, k] + rate_before)
        here, above = level * stride, (level - 1) * stride
        for r in range(0, n_rows, _WIDTH):
            o_before = _load(follows, earlier * BLOCK + r)
            if entering:
                o = o_before * (_load(walk.right, (level - 1) * BLOCK + r) * (2.0 * turn - 1) + (1.0 - turn))
            else:
                o = _load(follows, level * BLOCK + r)
            if entering and not at_leaf:
                store(follows, level * BLOCK + r, o)
                for k in range(n_points):
                    factors = o * terms[U(k), 0] + (o_before * terms[U(k), 1] + terms[U(k), 2])
                    store(product, here + k * BLOCK + r, _load(product, above + k * BLOCK + r) * factors)
                    store(below, here + k * BLOCK + r, where(o == o, 0.0, 0.0))
                continue
            gain = _load(phi, player * BLOCK + r)
            for k in range(n_points):
                if at_leaf:
                    factors = o * terms[U(k), 0] + (o_before * terms[U(k), 1] + terms[U(k), 2])
                    beneath = _load(product, above + k * BLOCK + r) * factors
                else:
                    beneath = _load(below, here + k * BLOCK + r)
                gain = gain + beneath * (o * terms[U(k), 3] + o_before * terms[U(k), 4])
                store(below, above + k * BLOCK + r, _load(below, above + k * BLOCK + r) + beneath)
            store(phi, player * BLOCK + r, gain)
        if at_leaf or not entering:
            walk.level_of[U(player)], level = earlier, level - 1


@kernel
def add_path_shap(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    player_of: NDArray[np.int64],
    rules: NDArray[np.float64],
    rule_of: NDArray[np.int64],
    n_points: NDArray[np.int64],
    x: NDArray[np.float64],
    n_rows: int,
    walk: Walk,
    phi: NDArray[np.float64],
) -> None:
    """Add the trees to `phi`, (blocks, outputs, players, BLOCK). A rule's rows are t, weights and 1 / (1 - t)."""
    for tree in range(len(tree_outputs)):
        root, rule = tree_starts[tree], rule_of[tree]
        for column in range(nodes.value.shape[1] if nodes.feature[root] >= 0 else 0):
            for k in range(tree_starts[tree + 1] - root - 1, -1, -1):
                node, child = U(root + k), U(nodes.left[U(root + k)] - root)
                is_leaf = nodes.feature[node] < 0
                walk.live[U(k)] = (
                    nodes.value[node, U(column)] != 0 if is_leaf else walk.live[child] | walk.live[child + U(1)]
                )
            for block in range(len(x)):
                count, out = min(BLOCK, n_rows - block * BLOCK), phi[block, tree_outputs[tree] + column]
                _walk_tree(
                    nodes, sets, root, column, player_of, rules[rule], n_points[rule], x[block], count, walk, out
                )
