"""A tree as CASE expressions."""

from collections.abc import Sequence

import numpy as np

from yanagi.export.targets.sql_pieces import Piece, Speller
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET

_SHALLOW = 2
_DEEPEST_IN_ONE_PIECE = 4  # a piece for every CASE would take twice the time


def tree_cases(speller: Speller, ensemble: TreeEnsemble, output: int, columns: Sequence[Piece]) -> list[str | Piece]:
    """What each tree adds to one output."""
    width = ensemble.nodes.value.shape[1]
    trees = np.flatnonzero((ensemble.tree_outputs <= output) & (output < ensemble.tree_outputs + width))
    cases = []
    for tree in trees.tolist():
        place = output - ensemble.tree_outputs[tree]
        if ensemble.nodes.value[ensemble.tree_starts[tree] : ensemble.tree_starts[tree + 1], place].any():
            cases.append(_tree(speller, ensemble, tree, place, columns))
    return cases


def _tree(speller: Speller, ensemble: TreeEnsemble, tree: int, place: int, columns: Sequence[Piece]) -> str | Piece:
    """One child of a split is nested, and the other carries on in the same CASE. So depth costs few brackets."""
    root, stop = ensemble.tree_starts[tree : tree + 2].tolist()
    nodes = ensemble.nodes
    features, thresholds, lefts, missing_left, level_sets = (part[root:stop].tolist() for part in nodes[:5])
    values = nodes.value[root:stop, place].tolist()
    # For each node, from the last: its branches in reverse, what is left after them, and how deeply it nests.
    chains: dict[int, tuple[list, str, int]] = {}

    def closed(node: int) -> str | Piece:
        branches, otherwise, depth = chains.pop(node)
        if not branches:
            return otherwise
        return speller.case(branches[::-1], otherwise, depth if depth <= _DEEPEST_IN_ONE_PIECE else 1)

    for node in reversed(range(stop - root)):
        if features[node] == LEAF:
            chains[node] = ([], speller.number(values[node], is_exact=False), 0)
            continue
        left = lefts[node] - root
        # A comparison with NULL fails, so the side without the missing values has the shorter condition.
        nested, following = (left + 1, left) if missing_left[node] else (left, left + 1)
        is_swapped = chains[nested][2] > max(chains[following][2], _SHALLOW)
        if is_swapped:
            nested, following = following, nested
        x = columns[features[node]]
        condition: list[str | Piece]
        if level_sets[node] == NO_SET:
            condition = [x, f" {'<=' if nested == left else '>'} {speller.number(thresholds[node])}"]
        else:
            first, last = ensemble.level_sets.starts[level_sets[node] : level_sets[node] + 2]
            condition = speller.is_among(x, ensemble.level_sets.levels[first:last].tolist() or [-1])
            condition = ["NOT ", *condition] if is_swapped else condition
        if is_swapped:
            condition += [" OR ", x, " IS NULL"]
        depth = max(chains[nested][2] + 1, chains[following][2])
        branches, otherwise, _ = chains.pop(following)
        branches.append((condition, closed(nested)))
        chains[node] = (branches, otherwise, depth)
    return closed(0)
