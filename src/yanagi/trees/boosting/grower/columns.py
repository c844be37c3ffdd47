"""Which columns a node tries: of those that its tree drew, those that its path allows, and of these a random share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import random_below, random_bits
from yanagi.jit.decorators import subroutine
from yanagi.trees.boosting.grower.state import END_OF_GROUP, GrowerState


@subroutine
def draw_tree_columns(in_tree: NDArray[np.bool_], wanted: int, root_seed: Any) -> None:
    if wanted < len(in_tree):
        for j in range(len(in_tree)):
            in_tree[j] = True
        _keep_some(in_tree, len(in_tree), wanted, random_bits(root_seed, np.int64(-3)))


@subroutine(inline=True)
def choose_columns(grower: GrowerState, index: int, tried: NDArray[np.bool_]) -> None:
    """Mark in `tried` the columns of the node `index`. Where nothing limits them, all stay marked."""
    rules = grower.rules[0]
    if rules.most_interacting:
        _allow_interacting(grower.nodes, index, grower.groups, rules.most_interacting, grower.on_path, tried)
    elif min(rules.n_tried, rules.n_tree_columns) == len(tried):
        return
    n_allowed = 0
    for j in range(len(tried)):
        tried[j] = grower.in_tree[j] & (tried[j] | (rules.most_interacting == 0))
        n_allowed += tried[j]
    wanted = max((rules.n_tried * n_allowed + len(tried) // 2) // len(tried), 1)
    _keep_some(tried, n_allowed, wanted, grower.nodes[index].seed)


@subroutine
def _keep_some(marks: NDArray[np.bool_], n_marked: int, wanted: int, seed: Any) -> None:
    """Leave `wanted` of the marks, each with the same chance."""
    for j in range(len(marks)):
        if marks[j]:
            marks[j] = random_below(seed, j, n_marked) < wanted
            wanted -= marks[j]
            n_marked -= 1


@subroutine
def _allow_interacting(
    nodes: Any, index: int, groups: NDArray[np.int64], most: int, on_path: NDArray[np.bool_], allowed: NDArray[np.bool_]
) -> None:
    """Allow the columns on the node's path and, while those are fewer than `most`, each group that holds them all."""
    for j in range(len(allowed)):
        on_path[j] = allowed[j] = False
    n_on_path = 0
    while index:
        index = nodes[index].parent
        column = nodes[index].column
        n_on_path += not on_path[column]
        on_path[column] = allowed[column] = True
    first = 0
    n_held = 0
    for at in range(len(groups) if n_on_path < most else 0):
        if groups[at] != END_OF_GROUP:
            n_held += on_path[groups[at]]
            continue
        for member in range(first, at if n_held == n_on_path else first):
            allowed[groups[member]] = True
        first = at + 1
        n_held = 0
