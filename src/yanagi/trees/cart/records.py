"""What the grower's kernels work on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.simd import vector_loader

CELL = np.dtype([("sum_gradients", "f8"), ("sum_hessians", "f8"), ("size", "f8"), ("target", "f8")], align=True)
"""A row, or a pool of rows that a criterion cannot tell apart.

A leaf's step is `sum_gradients / sum_hessians`, so the gradients are those of minus the loss. Outside boosting,
that loss is squared error: a row's gradient is its weighted distance from the node's origin, and its hessian is its
weight. `size` is what counts toward the size limits.
"""

load_cell = vector_loader(4)

WEIGHTS = np.dtype([("gradient_scale", "f8"), ("sum_hessians", "f8"), ("size", "f8")], align=True)
"""A row's hessian and size, and what its distance from the origin is multiplied by to give its gradient."""

COLUMN = np.dtype(
    [
        ("address", "i8"),
        ("marks", "i8"),
        ("most_simd_rows", "i8"),
        ("missing_code", "i4"),
        ("twin", "i4"),
        ("is_category", "?"),  # it is split into sets of levels
        ("has_many_levels", "?"),
        ("has_thresholds", "?"),  # it is cut in the order of its codes: a number, or a category of many levels
    ],
    align=True,
)
"""Where a column's codes and marks begin, and the code of its missing values, which is its highest.

A column with thresholds and missing values has a twin after the table's own columns, in which the missing
values are 0 and the other codes are 1 higher; otherwise `twin` is 0.
"""

NODE = np.dtype(
    [
        ("left", "i4"),  # 0 for a leaf
        ("feature", "i4"),
        ("begin", "u4"),  # the node's span of the rows
        ("end", "u4"),
        ("depth", "i4"),
        ("missing_side", "i2"),
        ("by_set", "?"),  # or by a threshold
        ("seed", "u8"),  # follows from the path to the node, so a tree under tighter limits is a cut of this one
        ("low", "i4"),  # the last code on the left and the first on the right, or a span of the pool of levels
        ("high", "i4"),
        ("threshold", "f8"),
        ("gain", "f8"),
        ("weight", "f8"),
        ("size", "f8"),
        ("impurity", "f8"),  # times the weight
    ],
    align=True,
)
MISSING_RIGHT = 0
MISSING_LEFT = 1
MISSING_UNSEEN = 2

_COUNTERS = ("n_nodes", "n_waiting", "n_pooled", "n_unseen", "last_split", "n_drawn")
PROGRESS = np.dtype([*((name, "i8") for name in _COUNTERS), ("random", "u8")], align=True)


class Codes(NamedTuple):
    """A table of whole numbers in the order of its values."""

    columns: NDArray[Any]  # COLUMN
    marks: Floats  # each code's level or value, or its upper edge if the table is not exact
    width: int  # of a code, in bytes
    exact: bool
    by_row: int  # the address of a copy in which each row's codes lie together
    sparse_rows: int  # a node with fewer rows reads that copy


class Samples(NamedTuple):
    """What a tree is fitted to."""

    targets: Floats
    weights: NDArray[Any]  # WEIGHTS for each row, or just one for all


class Limits(NamedTuple):
    """When a node stays a leaf. Sizes are sums of the rows' weights."""

    max_depth: int
    max_leaves: int  # 0 for any number; otherwise the best split is made first
    min_split_size: float
    min_leaf_size: float
    min_leaf_hessians: float
    min_gain: float
    max_features: int
    shuffles: bool  # or columns are tried in order, and the first wins a tie
    level_penalty: float  # the chance gains that each level past two is charged, in a column of many levels
    as_copies: bool  # whether a row of size 2 is as much evidence as two rows


class RandomLimits(Limits):
    """The same, for a tree in which each column offers one random cut."""


class Totals(NamedTuple):
    """Sums over a node's cells."""

    origin: float
    sum_gradients: float
    sum_hessians: float
    size: float
    squares: float


class SimdBuffers(NamedTuple):
    """Room for searching several columns at once, each in a lane."""

    slots: Floats  # laid out by the criterion
    gains: Floats  # (slots, lanes)
    codes: NDArray[np.int32]  # (rows, lanes)
    keys: NDArray[np.int32]  # the slot of each of those
    row_numbers: NDArray[np.uint32]
    addresses: NDArray[np.int64]
    draws: NDArray[np.int64]
    is_twin: NDArray[np.bool_]


class SortedRows(NamedTuple):
    """A node's rows, and the same in the order of one column."""

    members: NDArray[Any]  # CELL for each row
    keys: NDArray[np.int32]  # each member's code
    cells: NDArray[Any]  # CELL, in the order of the keys
    cell_keys: NDArray[np.int32]
    order: NDArray[np.int32]  # each cell's member, for a criterion that never pools them
    scores: Floats  # of the cut after each cell
    pools: NDArray[Any]  # CELL, all zero between uses
    words: NDArray[np.int64]  # room for sorting
    tags: NDArray[np.int32]  # likewise
    ranked: NDArray[np.int32]  # the codes of a category, in the order of its keys
    simd: SimdBuffers


class TreeState(NamedTuple):
    """A tree as it grows."""

    nodes: NDArray[Any]  # NODE
    values: Floats  # (nodes, width)
    levels: NDArray[np.int32]  # the codes in all category splits
    rows: NDArray[np.uint32]
    spare_rows: NDArray[np.uint32]
    draws: NDArray[np.uint8]  # how often each row of the table was drawn
    drawn: NDArray[Any]  # CELL for each such row, times its draws, with its gradient at 1 from the origin
    unseen: NDArray[np.int32]  # nodes that are yet to be assessed, the next one last
    waiting: NDArray[np.int32]  # when growing best first, nodes whose split is yet to be made, the best last
    column_order: NDArray[np.int32]
    in_set: NDArray[np.uint8]  # for each code, all zero between uses
    progress: NDArray[Any]  # one PROGRESS
