"""All that passes between the grower and the shards of rows.

A tree takes one START (again if its scales need changing), a SPLIT for each batch of leaves, and one
FINISH. Every number in a reply is a whole-number sum over rows, so replies add up to the same total
however the rows are sharded.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import starts_of
from yanagi.core.types import Floats
from yanagi.jit.decorators import subroutine
from yanagi.jit.simd import aligned_zeros
from yanagi.trees.binning import Bins
from yanagi.trees.boosting.shards.lanes import LANES_A_GROUP, deal_lanes

START, SPLIT, FINISH = range(3)

LANE_STRIDE = 264
"""Words between lanes' histograms in a reply. 256 would put all first bins in the same cache sets."""

BINS_AT_ONCE = 8
"""The search reads and stores whole vectors of bins, so a reply and each column in the store have room to spare."""

FULL = 2**32
"""The tally of room used when the sizes of all rows' gradients add up to as much as a sum can hold."""

SQUARES_UNIT = 2.0**14
MOST_LOSS = 2**54

# The tallies of a START. A SPLIT tallies each small child's weight, and a FINISH the held-out loss.
G_USED, H_USED, ROWS, WEIGHT, COARSE_ROWS, LIGHT_ROWS, SUM_GRADIENTS, SUM_HESSIANS, G_SQUARES = range(9)


def record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


ORDER = record(
    kind=np.int64,
    round=np.int64,
    output=np.int64,
    count=np.int64,  # of splits in a SPLIT, of nodes in a FINISH
    words=np.int64,  # 1: gradient << h_bits | hessian. 2: a word each
    h_bits=np.int64,
    g_scale=np.float64,  # steps per unit
    h_scale=np.float64,
    g_room=np.float64,  # the most steps that a sum can hold
    h_room=np.float64,
    chance_gain=np.float64,  # the mean gain, in steps, of a split that knows nothing
    rare_weight=np.float64,  # a level with less in a node goes with the missing values
)
LEAF_SPLIT = record(
    node=np.int64,
    column=np.int64,
    left=np.int64,
    small=np.int64,  # the child to report on; the other follows by subtraction
    wants_histogram=np.bool_,
)
COLUMN = record(
    n_bins=np.int64,
    is_narrow=np.bool_,
    is_category=np.bool_,
    direction=np.int8,  # of a monotonic constraint, which only the grower knows
    place=np.int64,  # in the binned table
    lane=np.int64,
    worth=np.int64,  # of its digit in the lane
    opens_group=np.bool_,
    in_reply=np.int64,  # where its histogram starts
    in_store=np.int64,
)


class Message(NamedTuple):
    order: NDArray[Any]  # one ORDER
    splits: NDArray[Any]  # LEAF_SPLITs
    goes_left: NDArray[np.uint8]  # (split, bin)
    leaf_values: Floats  # by node; NaN for an inner one

    def __reduce__(self) -> tuple[Any, ...]:
        """Numba knows a record type by its address, so it would work out each unpickled one afresh, and keep it."""
        return _unpickled, (self.order.view(np.uint8), self.splits.view(np.uint8), *self[2:])


def _unpickled(order: NDArray[np.uint8], splits: NDArray[np.uint8], *others: Any) -> Message:
    return Message(order.view(ORDER), splits.view(LEAF_SPLIT), *others)


class Reply(NamedTuple):
    tallies: NDArray[np.int64]  # (part, tally)
    histograms: NDArray[np.int64]  # (word, part, split, bin)


def describe_columns(bins: Bins, n_rows: int) -> NDArray[Any]:
    """A COLUMN for each column of a shard of so many rows."""
    columns = np.zeros(len(bins.edges), COLUMN)
    columns["n_bins"] = bins.counts
    columns["is_narrow"] = bins.is_narrow
    columns["is_category"] = bins.is_category
    columns["place"] = bins.places
    lane, worth = deal_lanes(bins, n_rows)
    columns["lane"] = lane
    columns["worth"] = worth
    columns["opens_group"] = (worth == 1) & (lane % LANES_A_GROUP == 0)
    apart = np.where(worth == 1, 0, bins.counts)  # a lane's first column keeps the lane's histogram
    columns["in_reply"] = np.where(worth == 1, lane * LANE_STRIDE, _lanes_size(columns) + starts_of(apart))
    columns["in_store"] = starts_of(in_whole_vectors(bins.counts))
    return columns


def in_whole_vectors(n_bins: Any) -> Any:
    return -(-n_bins // BINS_AT_ONCE) * BINS_AT_ONCE


def _lanes_size(columns: NDArray[Any]) -> int:
    return int(columns["opens_group"].sum()) * LANES_A_GROUP * LANE_STRIDE


def new_message(columns: NDArray[Any], most_nodes: int, batch: int) -> Message:
    goes_left = np.zeros((batch, columns["n_bins"].max(initial=1)), np.uint8)
    return Message(np.zeros(1, ORDER), np.zeros(batch, LEAF_SPLIT), goes_left, np.empty(most_nodes))


def new_reply(columns: NDArray[Any], n_parts: int, batch: int) -> Reply:
    size = _lanes_size(columns) + columns["n_bins"][columns["worth"] != 1].sum()
    shape = 2, n_parts, batch, in_whole_vectors(size) + BINS_AT_ONCE
    return Reply(aligned_zeros((n_parts, 16), np.int64), aligned_zeros(shape, np.int64))


@subroutine
def share_of_columns(columns: NDArray[Any], task: int, n_tasks: int) -> tuple[int, int]:
    """A task's first column and the one past its last. Columns that share a group of lanes stay together."""
    return _next_boundary(columns, task, n_tasks), _next_boundary(columns, task + 1, n_tasks)


@subroutine
def _next_boundary(columns: NDArray[Any], task: int, n_tasks: int) -> int:
    j = len(columns) if task == n_tasks else max(len(columns) * task // n_tasks - 1, 0)
    while task and j < len(columns) and not columns[j].opens_group:
        j += 1
    return j
