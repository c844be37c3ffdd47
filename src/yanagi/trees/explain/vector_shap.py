"""Path-dependent SHAP values of leaves with a value for each of many outputs, in one walk of `path_shap`.

What a leaf that holds 1 gives a player on its path is found once, and then multiplied by each of its values.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.short_loops import keep_rolled
from yanagi.jit.simd import store, vector_loader
from yanagi.trees.explain.path_shap import BLOCK, POINTS, SKIPPED, Size, Walk, block_walker
from yanagi.trees.explain.patterns import Patterns, find_turns

_ROWS = 64  # in one walk: few, so that their sums for every output stay in the cache
_load = vector_loader(_ROWS)


@subroutine(reorder=True, inline=True)
def _share_out(walk: Walk, target: tuple[Floats, Floats], rule: Floats, size: Size, level: int, first: int) -> None:
    """Give the leaf at `level` to the players on its path. `target` is the nodes' values, and the sums to add to."""
    values, phi = target
    n_points = size[0]
    leaf = U(walk.node[U(level)])
    products = level * walk.stride + POINTS
    straying = _load(walk.lanes, products) * 0.0  # what any player gets from a row that strays at its splits
    for k in range(n_points):
        keep_rolled()
        straying = straying - _load(walk.lanes, products + 2 * BLOCK * k) * (rule[1, U(k)] * rule[2, U(k)])
    for above in range(1, level + 1):
        player = walk.player[U(above)]
        if walk.level_of[U(player)] != above:  # its last split speaks for it
            continue
        following = _load(walk.lanes, products) * walk.terms[U(above), 0, 3]
        for k in range(1, n_points):
            keep_rolled()
            following = following + _load(walk.lanes, products + 2 * BLOCK * k) * walk.terms[U(above), U(k), 3]
        gain = straying + _load(walk.lanes, above * walk.stride) * following
        for output in range(values.shape[1]):
            keep_rolled()
            at = (output * phi.shape[1] + player) * phi.shape[2] + first
            store(phi, at, _load(phi, at) + gain * values[leaf, U(output)])


_walk_block = block_walker(_share_out, by_leaf=True)


@kernel(reorder=True)
def add_vector_shap(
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
    """As `add_path_shap`, but the rows of `phi` are padded to a whole block, and `live` is for any output."""
    for tree in range(len(tree_outputs)):
        if rule_of[tree] == SKIPPED:
            continue
        root = tree_starts[tree]
        find_turns(nodes, sets, root, tree_starts[tree + 1], x, patterns)
        rule = walk.rules[rule_of[tree]]
        marks = live[root - tree_starts[0] :]
        target = (nodes.value, phi[tree_outputs[tree] :])
        for first in range(0, x.shape[1], _ROWS):
            size = (walk.n_points[rule_of[tree]], min(_ROWS, x.shape[1] - first))
            _walk_block(nodes, root, 0, marks, rule, size, patterns.words, first, walk, target)
