"""Cost-complexity pruning: the subtree that minimises its mean impurity plus alpha for each leaf."""

import heapq

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import kernel
from yanagi.trees.cart.records import TreeState
from yanagi.trees.nodes import LEAF, Nodes

_ROUNDING = 1e-12  # an alpha from the path prunes its branch


def prune(state: TreeState, alpha: float) -> None:
    """Cut a grown tree back, in place."""
    count = state.progress["n_nodes"][0]
    price = alpha * state.nodes["weight"][0] * (1 + _ROUNDING)
    worth = np.zeros(count)
    reached = np.zeros(count, np.int32)
    _cut_branches(state.nodes, price, worth, reached)
    kept = np.flatnonzero(reached)
    nodes = state.nodes[kept]
    nodes["left"] = np.searchsorted(kept, nodes["left"])
    state.nodes[: len(kept)] = nodes
    state.values[: len(kept)] = state.values[kept]
    state.progress["n_nodes"] = len(kept)


@kernel
def _cut_branches(nodes: NDArray[np.void], price: float, worth: Floats, kept: NDArray[np.int32]) -> None:
    for index in range(len(worth) - 1, -1, -1):
        left = nodes[index].left
        if left:
            worth[index] = max(0.0, nodes[index].gain - price + worth[left] + worth[left + 1])
            nodes[index].left = left if worth[index] > 0 else 0
    kept[0] = 1
    for index in range(len(worth)):
        left = nodes[index].left
        if left and kept[index]:
            kept[left] = kept[left + 1] = 1


def pruning_path(nodes: Nodes) -> tuple[Floats, Floats, NDArray[np.int64]]:
    """The alphas at which one tree's branches fall, from 0 up, with the impurity added and leaves lost by then."""
    heaps: dict[int, list[tuple[float, float, int]]] = {}  # of a subtree's branches: (-alpha, gain, splits)
    gains = (nodes.gain / nodes.weight[0]).tolist()
    lefts = nodes.left.tolist()
    for index in np.flatnonzero(nodes.feature != LEAF)[::-1].tolist():
        smaller, heap = sorted((heaps.pop(lefts[index] + side, []) for side in (0, 1)), key=len)
        for branch in smaller:
            heapq.heappush(heap, branch)
        gain = gains[index]
        splits = 1
        while heap and -heap[0][0] >= gain / splits:  # a stronger branch beneath falls only with this one
            _, more_gain, more_splits = heapq.heappop(heap)
            gain = gain + more_gain
            splits = splits + more_splits
        heapq.heappush(heap, (-gain / splits, gain, splits))
        heaps[index] = heap
    alphas, added, lost = np.array([(0.0, 0.0, 0), *sorted(heaps.get(0, []), reverse=True)]).T
    alphas = np.maximum(np.abs(alphas), np.finfo(float).tiny)  # at exactly 0, nothing is pruned
    alphas[0] = 0
    last_of_equals = np.append(alphas[1:] > alphas[:-1] * (1 + _ROUNDING), True)
    return alphas[last_of_equals], added.cumsum()[last_of_equals], lost.cumsum().astype(np.int64)[last_of_equals]
