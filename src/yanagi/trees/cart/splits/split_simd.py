"""Searches four columns at once, one in each lane of a vector. It finds the split that the general search would.

It serves criteria that need only sums, and thresholds. Rows are summed into slots in the column's order:
a slot for each code in a large node, and fewer in a small one. Nothing is sorted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.intrinsics import float_bits
from yanagi.jit.short_loops import add_into, first_true, keep_rolled, largest, quotient
from yanagi.jit.simd import aligned_zeros, store, vector_loader, where
from yanagi.trees.cart.criteria.criterion import (
    LANES,
    WIDEST_SLOT,
    NodeSummary,
    Summing,
    contribution,
    first_sums,
    summing_of,
    through_slot,
    tie_margin,
)
from yanagi.trees.cart.records import (
    MISSING_LEFT,
    MISSING_RIGHT,
    MISSING_UNSEEN,
    Codes,
    Limits,
    SimdBuffers,
    SortedRows,
    Totals,
    TreeState,
)
from yanagi.trees.cart.splits.draws import drawn_column
from yanagi.trees.cart.splits.keys import MOST_RANKED, RANKED_AT_ONCE, Keys, closer_keys
from yanagi.trees.cart.splits.sort_rows import place_of_column, read_code
from yanagi.trees.cart.splits.sparse_columns import is_dense

_MOST_SLOTS = 512
_ZEROS = np.zeros(LANES)
_load = vector_loader(LANES)


class Found(NamedTuple):
    """The best cut in those of a node's first `max_features` columns that suit this search."""

    score: float  # -1 if there is none
    draw: int
    is_twin: bool
    low: int  # the last code on the left


_NOTHING = Found(score=-1.0, draw=0, is_twin=False, low=0)


def simd_buffers() -> SimdBuffers:
    n_keys = (_MOST_SLOTS + RANKED_AT_ONCE) * LANES
    return SimdBuffers(
        slots=aligned_zeros(((_MOST_SLOTS + 1) * WIDEST_SLOT,), np.float64),
        gains=aligned_zeros((_MOST_SLOTS * LANES,), np.float64),
        codes=aligned_zeros((n_keys,), np.int32),
        keys=aligned_zeros((n_keys,), np.int32),
        row_numbers=np.arange(_MOST_SLOTS, dtype=np.uint32),
        addresses=aligned_zeros((LANES,), np.int64),
        draws=aligned_zeros((LANES,), np.int64),
        is_twin=aligned_zeros((LANES,), np.bool_),
    )


def most_simd_rows(n_codes: NDArray[np.int64], has_thresholds: NDArray[np.bool_]) -> NDArray[np.int64]:
    """For each column, the largest node in which it can be searched here."""
    return np.where(has_thresholds, np.where(n_codes <= _MOST_SLOTS, 2**32, MOST_RANKED), 0)


@subroutine(inline=True)
def search_simd(
    criterion: Any,
    codes: Codes,
    limits: Limits,
    sorted_rows: SortedRows,
    state: TreeState,
    node: Any,
    totals: Totals,
    summary: NodeSummary,
    min_hessians: float,
) -> tuple[Found, bool]:
    """The best cut, and whether no column is left for the general search. A tie goes to the first, as it does there."""
    room = sorted_rows.simd
    summing = summing_of(criterion, totals, summary)
    rows = state.rows[node.begin : node.end]
    scale = totals.sum_hessians + 2 * summing.l2
    found = _NOTHING
    to_beat = -1.0
    draw = 0
    is_complete = True
    while is_dense(codes) and summing.width and draw < limits.max_features and to_beat < summary.ceiling:
        draw, n_lanes, n_codes, columns, took_all = _next_columns(codes, limits, state, room, rows, draw)
        is_complete &= took_all
        if not n_lanes:
            break
        keys = columns
        n_slots = n_codes
        is_sparse = len(rows) < n_codes
        if is_sparse:
            keys, n_slots = closer_keys(room, columns)
            _fill(criterion, sorted_rows, summing, keys, n_slots, LANES)
        elif n_lanes == LANES:
            _fill(criterion, sorted_rows, summing, keys, n_slots, LANES)
        else:
            _fill(criterion, sorted_rows, summing, keys, n_slots, LANES - 1)
        tops = _weigh_cuts(criterion, room, summing, U(n_slots), totals.sum_hessians, min_hessians)
        if limits.min_leaf_size > 0:
            tops = _forbid_small_leaves(sorted_rows, keys, n_slots, limits.min_leaf_size, totals.size)
        top = largest(tops)
        score = summing.offset + scale * top
        if (top >= 0) & (score > to_beat):
            margin = tie_margin(score, summary)
            to_beat = score + margin
            least = top - margin * (1 / scale)
            least = least if least > 0 else 0.0
            lane = first_true(_load(_ZEROS, 0) + least <= tops)
            low = _lowest_code(room, lane, least, U(len(rows))) if is_sparse else _first_slot(room.gains, lane, least)
            # In a long sum, rounding can leave some weight on a side that has no rows.
            if len(rows) > MOST_RANKED and not _any_above(room.addresses[lane], columns.stride, codes.width, rows, low):
                return _NOTHING, False
            found = Found(score=score, draw=room.draws[lane], is_twin=room.is_twin[lane], low=low)
    return found, is_complete


@subroutine(inline=True)
def _any_above(address: int, stride: int, width: int, rows: NDArray[np.uint32], code: int) -> bool:
    k = 0
    while k < len(rows) and read_code(address, stride, width, rows[U(k)]) <= code:
        k += 1
    return k < len(rows)


@subroutine(inline=True)
def _next_columns(
    codes: Codes, limits: Limits, state: TreeState, room: SimdBuffers, rows: NDArray[np.uint32], draw: int
) -> tuple[int, int, int, Keys, bool]:
    """Draw until the lanes are full. A column with missing values takes a second lane for its twin.

    Returns the next draw, the lanes in use, their most codes, their keys, and whether every column suited.
    """
    n_lanes = 0
    n_codes = 0
    stride = 0
    at = room.addresses
    took_all = True
    while n_lanes < LANES and draw < limits.max_features:
        keep_rolled()
        feature = drawn_column(limits, state, draw)
        column = codes.columns[U(feature)]
        if len(rows) > column.most_simd_rows:
            took_all = False
        elif column.twin and n_lanes == LANES - 1:
            break
        else:
            took_all &= not column.is_category  # its sets are still to be tried
            n_codes = max(n_codes, column.missing_code + (column.twin > 0))
            for copy in range(2):
                if copy == 0 or column.twin:
                    at[U(n_lanes)], stride = place_of_column(codes, column.twin if copy else feature, len(rows))
                    room.draws[U(n_lanes)] = draw
                    room.is_twin[U(n_lanes)] = copy
                    n_lanes += 1
        draw += 1
    last = U(max(n_lanes - 1, 0))  # a spare lane repeats the last column, and so cannot win
    columns = Keys((at[0], at[min(U(1), last)], at[min(U(2), last)], at[last]), stride, codes.width, rows)
    return draw, n_lanes, n_codes, columns, took_all


@subroutine(inline=True)
def keep_found(codes: Codes, state: TreeState, node: Any, found: Found) -> None:
    """Record the cut in the node."""
    node.feature = feature = state.column_order[U(found.draw)]
    node.missing_side = MISSING_UNSEEN
    node.low = found.low
    column = codes.columns[U(feature)]
    node.by_set = False
    if found.is_twin:
        node.missing_side = MISSING_LEFT if found.low else MISSING_RIGHT
        node.low = found.low - 1 if found.low else column.missing_code - 1
    elif column.twin:
        address, stride = place_of_column(codes, feature, node.end - node.begin)
        if _any_above(address, stride, codes.width, state.rows[node.begin : node.end], column.missing_code - 1):
            node.missing_side = MISSING_RIGHT


@subroutine(inline=True)
def _clear(array: Floats, length: int) -> None:
    for pair in range(U(length) // U(2 * LANES) + U(1)):
        keep_rolled()
        store(array, pair * U(2 * LANES), _load(_ZEROS, 0))
        store(array, pair * U(2 * LANES) + U(LANES), _load(_ZEROS, 0))


@subroutine(inline=True)
def _fill(criterion: Any, sorted_rows: SortedRows, summing: Summing, keys: Keys, n_slots: int, n_lanes: int) -> None:
    """Sum the members into slots. It is called in several places so that each loop is compiled for its constants."""
    _clear(sorted_rows.simd.slots, n_slots * summing.width)
    for k in range(U(len(keys.rows))):
        keep_rolled()
        row = keys.rows[k]
        places, amount = contribution(criterion, sorted_rows.members, k)
        for lane in range(LANES):
            if lane < n_lanes:
                slot = read_code(keys.addresses[lane], keys.stride, keys.width, row)
                add_into(sorted_rows.simd.slots, slot * summing.width + places[lane], amount)


@subroutine(inline=True)
def _weigh_cuts(
    criterion: Any, room: SimdBuffers, summing: Summing, n_slots: Any, total: float, min_hessians: float
) -> Any:
    """Write the gain of the cut after each slot, or -1 where it is not allowed, and return each lane's best."""
    zeros = _load(_ZEROS, 0)
    sums = first_sums(criterion, room.slots, summing)
    tops = zeros - 1
    last = n_slots - U(1)
    for slot in range(last):
        keep_rolled()
        sums, left_hessians, squares = through_slot(criterion, room.slots, slot * U(summing.width), summing, sums)
        right_hessians = zeros + total - left_hessians
        gains = quotient(squares, left_hessians * right_hessians + summing.l2 * (total + summing.l2))
        gains = where(where(right_hessians > left_hessians, left_hessians, right_hessians) > min_hessians, gains, -1.0)
        store(room.gains, slot * U(LANES), gains)
        tops = where(gains > tops, gains, tops)
    store(room.gains, last * U(LANES), zeros - 1)
    return tops


@subroutine(inline=True)
def _forbid_small_leaves(sorted_rows: SortedRows, keys: Keys, n_slots: int, least: float, total: float) -> Any:
    """Returns each lane's best gain among the cuts that remain."""
    sizes = sorted_rows.simd.slots
    gains = sorted_rows.simd.gains
    size = _load(_ZEROS, 0)
    _clear(sizes, n_slots * LANES)
    for k in range(U(len(keys.rows))):
        keep_rolled()
        row = keys.rows[k]
        own_size = sorted_rows.members[k].size
        for lane in range(LANES):
            sizes[U(read_code(keys.addresses[lane], keys.stride, keys.width, row) * LANES + lane)] += own_size
    tops = size - 1
    for slot in range(U(n_slots)):
        keep_rolled()
        size = size + _load(sizes, slot * U(LANES))
        kept = where((size > least) & (size <= total - least), _load(gains, slot * U(LANES)), -1.0)
        store(gains, slot * U(LANES), kept)
        tops = where(kept > tops, kept, tops)
    return tops


@subroutine(inline=True)
def _first_slot(gains: Floats, lane: Any, least: float) -> int:
    slot = 0
    while gains[U(slot * LANES) + lane] < least:
        slot += 1
    return slot


@subroutine(inline=True)
def _lowest_code(room: SimdBuffers, lane: Any, least: float, count: Any) -> int:
    lowest = 1 << 32
    for k in range(count):
        keep_rolled()
        at = k * U(LANES) + lane
        falls_short = float_bits(room.gains[U(room.keys[at]) * U(LANES) + lane] - least) >> 63  # without a branch
        lowest = min(lowest, (room.codes[at] | falls_short) & 0xFFFFFFFF)
    return lowest
