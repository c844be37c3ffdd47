"""Puts another library's nodes in the order of a `TreeEnsemble`, and checks them before any kernel sees them."""

import numpy as np

from yanagi.arrays.runs import bounds_of
from yanagi.core.types import Floats, Indices
from yanagi.interop.source import Source, SourceTrees
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes


def assemble(source: Source, codes: dict[int, Indices]) -> TreeEnsemble:
    """`codes` has, for each category, the source's code of each of our levels, in ascending order.

    A damaged model raises ValueError or LookupError.
    """
    trees = source.trees
    starts = bounds_of(trees.sizes)
    tree_of = np.repeat(np.arange(len(trees.sizes)), trees.sizes)
    _check(source, tree_of)
    left = trees.left + starts[tree_of]
    right = trees.right + starts[tree_of]
    is_split = trees.left >= 0
    depths = _by_depth(starts[:-1], left, right, is_split)
    weight, value, gain = _summed_upward(trees, depths, left, right, is_split)

    order = np.concatenate(depths)
    order = order[np.argsort(tree_of[order], kind="stable")]  # siblings stay side by side
    place = np.full(len(left), LEAF)
    place[order] = np.arange(len(order))
    with_sets = [node for node in trees.sets if is_split[node] and place[node] != LEAF]
    sets = [_level_set(source, node, codes[trees.feature[node]]) for node in with_sets]
    level_set = np.full(len(left), NO_SET, np.int32)
    level_set[with_sets] = np.arange(len(with_sets))
    threshold = np.where(is_split & (level_set == NO_SET), trees.threshold, 0.0)
    if np.isnan(threshold).any() or not (np.isfinite(value[order]).all() and np.isfinite(weight[order]).all()):
        raise ValueError("a number is not finite")
    nodes = Nodes(
        feature=np.where(is_split, trees.feature, LEAF)[order],
        threshold=threshold[order],
        left=np.where(is_split, place[left], LEAF)[order],
        missing_left=(trees.missing_left & is_split)[order],
        level_set=level_set[order],
        weight=weight[order],
        gain=gain[order],
        value=value[order],
    )
    return TreeEnsemble(
        nodes=nodes,
        level_sets=LevelSets(bounds_of([len(each) for each in sets]), np.concatenate([np.empty(0, np.int32), *sets])),
        tree_starts=np.append(place[starts[:-1]], len(order)),
        tree_outputs=trees.outputs.astype(np.int32),
        baseline=source.baseline,
        link=source.link,
        n_features=source.n_features,
    )


def _check(source: Source, tree_of: Indices) -> None:
    trees = source.trees
    fields = (trees.left, trees.right, trees.feature, trees.threshold, trees.missing_left, trees.weight, trees.value)
    if any(len(array) != len(tree_of) for array in fields) or len(trees.outputs) != len(trees.sizes):
        raise ValueError("the nodes' fields differ in length")
    splits = np.flatnonzero(trees.left >= 0)
    sizes = trees.sizes[tree_of[splits]]
    bounded = (
        (trees.left[splits], sizes),
        (trees.right[splits], sizes),
        (trees.outputs, len(source.baseline) - trees.value.shape[1] + 1),
    )
    if any(((indices < 0) | (indices >= end)).any() for indices, end in bounded) or (trees.sizes < 1).any():
        raise ValueError("an index is out of range")
    if ((trees.feature[splits] < 0) | (trees.feature[splits] >= source.n_features)).any():
        raise ValueError("a split names an unknown column")
    if not np.isfinite(source.baseline).all():
        raise ValueError("the base score is not finite")


def _by_depth(roots: Indices, left: Indices, right: Indices, is_split: np.ndarray) -> list[Indices]:
    """The nodes at each depth, in all trees at once. Those that pruning has cut off are never reached."""
    depths = [roots]
    n_reached = len(roots)
    while True:
        splits = depths[-1][is_split[depths[-1]]]
        if not len(splits):
            return depths
        n_reached += 2 * len(splits)
        if n_reached > len(left):
            raise ValueError("a node has two parents")
        depths.append(np.column_stack([left[splits], right[splits]]).ravel())


def _summed_upward(
    trees: SourceTrees, depths: list[Indices], left: Indices, right: Indices, is_split: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """Each node's weight, mean value and gain. Where the library keeps no gain, it is the spread that a split makes."""
    weight = np.maximum(trees.weight, 0, dtype=np.float64)
    value = trees.value.astype(np.float64)
    gain = np.zeros(len(weight)) if trees.gain is None else np.where(is_split, np.nan_to_num(trees.gain), 0.0)
    for nodes in reversed(depths):
        splits = nodes[is_split[nodes]]
        lefts = left[splits]
        rights = right[splits]
        both = weight[lefts] + weight[rights]
        share = np.divide(weight[rights], both, out=np.full(len(both), 0.5), where=both > 0)
        step = value[rights] - value[lefts]
        weight[splits] = both
        value[splits] = value[lefts] + share[:, None] * step
        if trees.gain is None:
            gain[splits] = weight[lefts] * share * (step**2).sum(axis=1)
    return weight, value, gain


def _level_set(source: Source, node: int, codes: Indices) -> Indices:
    """The levels that go the way that missing values do not."""
    trees = source.trees
    is_member = np.zeros(len(codes), np.bool_)
    is_member[codes.searchsorted(trees.sets[node])] = True
    return (~is_member if trees.missing_left[node] == trees.sets_go_left else is_member).nonzero()[0]
