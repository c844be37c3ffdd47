"""Path-dependent SHAP interaction values, from the walk of `path_shap`.

With f_i the factor of player i and r_i = (o_i - z_i) / f_i its rate, a leaf gives players i and j together
value * integral of r_i r_j prod_k f_k. A rate is the sum of its changes at the player's splits. So each split gives the
pair of its player and any player above it what it adds to its own player's value, times the other's rate.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.simd import aligned_zeros, store, vector_loader
from yanagi.trees.explain.path_shap import BLOCK, WIDTH, Size, Walk, block_walker
from yanagi.trees.explain.patterns import Patterns, find_patterns

_FEWEST_ROWS_A_PATTERN = 2  # with fewer, handing each row its sums costs more than merging saves
_load = vector_loader(WIDTH)


class Pairs(NamedTuple):
    """One tree's sums for the pairs that meet on its paths. A player paired with itself stands for its own value."""

    total: Floats  # (BLOCK): what a split gives a pair, where the row has strayed at the other player
    rates: Floats  # (points): by how much a rate is higher where the row follows
    gains: Floats  # (slots, patterns)
    slot_of: NDArray[np.int64]  # for each pair, its slot plus 1, or 0 if the tree has not met it
    in_slot: NDArray[np.int64]  # for each slot, its pair
    n_slots: NDArray[np.int64]  # (1)

    @staticmethod
    def start(n_players: int, most_nodes: int, n_levels: int, n_points: int, padded: int) -> "Pairs":
        n_pairs = count_pairs(n_players)
        most_slots = min(n_pairs, most_nodes // 2 * min(n_levels, n_players))
        return Pairs(
            total=aligned_zeros((BLOCK,), np.float64),
            rates=np.empty(n_points),
            gains=aligned_zeros((most_slots, padded + WIDTH), np.float64),  # the odd cache line keeps slots apart
            slot_of=np.zeros(n_pairs, np.int64),
            in_slot=np.empty(most_slots, np.int64),
            n_slots=np.zeros(1, np.int64),
        )


Target = tuple[Pairs, Floats, bool, NDArray[np.int32]]
"""Where a walk adds: to `pairs.gains` if it is of merged patterns, and else straight to (pairs, rows).

The last is each node's feature.
"""


def count_pairs(n_players: int) -> int:
    """Pairs are numbered as `np.tril_indices` lists them."""
    return n_players * (n_players + 1) // 2


@subroutine(inline=True)
def _slot(pairs: Pairs, one: int, other: int, is_merged: bool) -> int:
    high = max(one, other)
    pair = U(high * (high + 1) // 2 + min(one, other))
    if not is_merged:
        return pair
    if pairs.slot_of[pair] == 0:
        pairs.in_slot[U(pairs.n_slots[0])] = pair
        pairs.n_slots[0] += 1
        pairs.slot_of[pair] = pairs.n_slots[0]
    return U(pairs.slot_of[pair] - 1)


@subroutine(reorder=True, inline=True)
def _share_out(walk: Walk, target: Target, rule: Floats, size: Size, level: int, first: int) -> None:
    """Both sides of the split at `level` are done. Give its moves to its player, and to the pairs with those above."""
    pairs, sums, is_merged, feature = target
    player = walk.player_of[U(feature[U(walk.node[U(level)])])]
    n_points, n_rows = size
    moves = walk.gains[U(level)]  # what the split adds to its player's value, at each point
    gains = sums[_slot(pairs, player, player, is_merged), first:]
    for r in range(0, n_rows, WIDTH):
        own = _load(gains, r)
        straying = own * 0.0  # the rate of a row that has strayed is the same for every player
        for k in range(n_points):
            move = _load(moves, BLOCK * k + r)
            own = own + move
            straying = straying - move * rule[2, U(k)]
        store(gains, r, own)
        store(pairs.total, r, straying)
    for above in range(1, level + 1):
        other = walk.player[U(above)]
        if other == player or walk.level_of[U(other)] != above:
            continue
        z = walk.share[U(above)]
        for k in range(n_points):
            pairs.rates[U(k)] = (1 - z) / (z + (1 - z) * rule[0, U(k)]) + rule[2, U(k)]
        gains = sums[_slot(pairs, player, other, is_merged), first:]
        for r in range(0, n_rows, WIDTH):
            following = _load(moves, r) * pairs.rates[0]
            for k in range(1, n_points):
                following = following + _load(moves, BLOCK * k + r) * pairs.rates[U(k)]
            o = _load(walk.lanes, above * walk.stride + r)
            store(gains, r, _load(gains, r) + _load(pairs.total, r) + o * following)
    for at in range(U(n_points * BLOCK)):
        moves[at] = 0


_walk_block = block_walker(_share_out, by_point=True)


@kernel(reorder=True)
def add_path_interactions(
    nodes: Any,
    sets: Any,
    tree_starts: NDArray[np.int64],
    tree_outputs: NDArray[np.int32],
    rule_of: NDArray[np.int64],
    live: NDArray[np.bool_],
    x: Floats,
    patterns: Patterns,
    walk: Walk,
    pairs: Pairs,
    phi: Floats,
) -> None:
    """Add some trees to `phi[output, pair, row]`, whose rows are padded to a whole block. Else as `add_path_shap`."""
    for tree in range(len(tree_outputs)):
        root = tree_starts[tree]
        n_patterns = find_patterns(nodes, sets, root, tree_starts[tree + 1], x, patterns)
        is_merged = _FEWEST_ROWS_A_PATTERN * n_patterns <= x.shape[1]
        if not is_merged:
            n_patterns = x.shape[1]
            for r in range(n_patterns - 1, -1, -1):  # a row's pattern is never further on than the row
                patterns.words[0, U(r)] = patterns.words[0, patterns.of_row[U(r)]]
        rule = walk.rules[rule_of[tree]]
        n_points = walk.n_points[rule_of[tree]]
        for column in range(len(live)):
            marks = live[column, root - tree_starts[0] :]
            target = (pairs, pairs.gains if is_merged else phi[tree_outputs[tree] + column], is_merged, nodes.feature)
            for first in range(0, n_patterns, BLOCK):
                size = (n_points, min(BLOCK, n_patterns - first))
                _walk_block(nodes, root, column, marks, rule, size, patterns.words, first, walk, target)
            for slot in range(U(pairs.n_slots[0])):
                gains = pairs.gains[slot]
                sums = phi[tree_outputs[tree] + column, pairs.in_slot[slot]]
                for r in range(U(x.shape[1])):
                    sums[r] += gains[patterns.of_row[r]]
                for r in range(U(-(-n_patterns // WIDTH) * WIDTH)):
                    gains[r] = 0
                pairs.slot_of[U(pairs.in_slot[slot])] = 0
            pairs.n_slots[0] = 0
