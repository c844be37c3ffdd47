"""What the grower knows: its rules, the nodes so far, and a histogram for each leaf that may still split."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import subroutine
from yanagi.trees.boosting.shards.messages import record

NO_SPLIT = -1
END_OF_GROUP = -1
_QUICKEST_RATE = 0.5

RULES = record(
    most_leaves=np.int64,
    best_first=np.bool_,  # the limit on leaves can bind, so the order of splitting matters
    most_depth=np.int64,
    least_leaf_weight=np.float64,
    least_leaf_hessian=np.float64,
    l1=np.float64,
    l2=np.float64,
    leaf_penalty=np.float64,
    learning_rate=np.float64,  # of this round
    first_rate=np.float64,
    quickening=np.float64,
    n_tried=np.int64,  # columns a node, if all are allowed
    chance_tried=np.float64,  # in place of `n_tried`, for a sparse matrix too wide to go through at each node
    n_tree_columns=np.int64,
    most_interacting=np.int64,  # columns on a path; 0 if interactions are free
    random_thresholds=np.bool_,
    level_penalty=np.float64,
    seed=np.uint64,
    is_monotonic=np.bool_,
    largest_value=np.float64,
    counts_rows=np.bool_,  # a hessian is exactly a number of rows, and needs no scale
    tallies_weight=np.bool_,
    weight_scale=np.float64,
    bounded_gradients=np.bool_,
    pauses_at_leaves=np.bool_,  # the loss sets leaf values itself
)
PROGRESS = record(
    stage=np.int64,
    pause=np.int64,
    last_round=np.int64,  # stop before this one
    n_finished=np.int64,
    n_leaves=np.int64,  # counting kept splits only
    n_nodes=np.int64,
    n_open=np.int64,
    n_free=np.int64,
    n_levels=np.int64,
    n_searched=np.int64,  # nodes whose candidates wait to be collected
)
_SPLIT_FIELDS = {
    "gain": np.float64,  # twice the fall in the objective, in steps; in a FINISHED node, the fall itself
    "column": np.int32,
    "cut": np.int32,  # the last bin on the left; for a category, its place in the sorted levels
    "missing_left": np.bool_,
}
CANDIDATE = record(**_SPLIT_FIELDS, merit=np.float64)  # the gain, less what luck would give
_NODE_FIELDS = {
    **_SPLIT_FIELDS,
    "left": np.int32,  # 0 for a leaf
    "weight": np.float64,
    "value": np.float64,
    "first_level": np.int64,  # of its set, in `levels`
    "n_levels": np.int32,
}
NODE = record(
    **_NODE_FIELDS,
    depth=np.int32,
    parent=np.int32,
    merit=np.float64,
    least=np.int64,  # hessian in a child
    sum_gradients=np.int64,  # in whole steps
    sum_hessians=np.int64,
    weight_steps=np.int64,
    lowest=np.float64,  # the bounds on the value
    highest=np.float64,
    seed=np.uint64,
    slot=np.int32,
    may_split=np.bool_,
    is_kept=np.bool_,  # its split has had its turn
)
FINISHED = record(**_NODE_FIELDS, source=np.int32, held_out_loss=np.int64)  # a root's source is 0


class GrowerState(NamedTuple):
    rules: NDArray[Any]  # one RULES
    progress: NDArray[Any]  # one PROGRESS
    columns: NDArray[Any]
    scales: Floats  # (output, 2): the steps per unit of gradient and hessian that last fitted
    nodes: NDArray[Any]  # of the tree that is growing
    finished: NDArray[Any]
    levels: NDArray[np.int32]  # the bins in the nodes' sets
    open_leaves: NDArray[np.int64]
    free_slots: NDArray[np.int64]
    store: NDArray[np.int64]  # (word, slot, bin): running sums over each column's bins
    searched: NDArray[np.int64]  # the small and the large child of each split in the batch
    tried: NDArray[np.bool_]  # (searched node, column)
    in_tree: NDArray[np.bool_]  # the columns that the growing tree drew
    groups: NDArray[np.int64]  # of columns that may interact, each followed by END_OF_GROUP
    on_path: NDArray[np.bool_]  # scratch: by column
    candidates: NDArray[Any]  # (task, searched node)
    sums: Floats  # scratch: (task, 4, bin)
    ranks: NDArray[np.int64]  # scratch: (task, 3, bin)


@subroutine
def rate_in(round_number: int, first_rate: float, quickening: float) -> float:
    rate = first_rate * (1 + quickening * round_number)
    return rate if rate < _QUICKEST_RATE else (_QUICKEST_RATE if first_rate < _QUICKEST_RATE else first_rate)


@subroutine(inline=True)
def shrunk(gradients: Any, l1: float) -> Any:
    """A sum of gradients, moved toward 0 by the L1 penalty."""
    return gradients - min(max(gradients, -l1), l1)
