"""Brings a small node's codes close together, for four columns at once, so that few slots lie empty between them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import keep_rolled, largest, picker
from yanagi.jit.simd import store, vector_loader, where
from yanagi.trees.cart.criteria.criterion import LANES
from yanagi.trees.cart.records import SimdBuffers
from yanagi.trees.cart.splits.sort_rows import read_code

MOST_RANKED = 48  # rows; ranking takes their square
RANKED_AT_ONCE = 8
_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
_load = vector_loader(LANES)
_load_rows = vector_loader(RANKED_AT_ONCE * LANES)
_for_each_row = picker(*[*range(LANES)] * RANKED_AT_ONCE)


class Keys(NamedTuple):
    """Where to read the slot of each of a node's rows, for each lane."""

    addresses: tuple[int, int, int, int]
    stride: int
    width: int
    rows: NDArray[np.uint32]


@subroutine(inline=True)
def closer_keys(room: SimdBuffers, codes: Keys) -> tuple[Keys, int]:
    """Keys in the order of the codes, and the slots that they need. Both are left in the room."""
    count = len(codes.rows)
    numbers = _load(_LANE_NUMBERS, 0)
    for k in range(U(count)):
        keep_rolled()
        own = numbers
        for lane in range(LANES):
            own = where(numbers == lane, read_code(codes.addresses[lane], codes.stride, 4, codes.rows[k]), own)
        store(room.codes, k * U(LANES), own & ((1 << 8 * codes.width) - 1))
    n_slots = _rank(room, count) if count <= MOST_RANKED else _start_from_zero(room, count)
    first = int(np.int64(room.keys.ctypes.data))
    return Keys((first, first + 4, first + 8, first + 12), 4 * LANES, 4, room.row_numbers[:count]), n_slots


@subroutine(inline=True)
def _rank(room: SimdBuffers, count: int) -> int:
    for start in range(0, count * LANES, RANKED_AT_ONCE * LANES):
        keep_rolled()
        block = _load_rows(room.codes, start)
        ranks = zeros = block - block
        for k in range(U(count)):
            keep_rolled()
            ranks = ranks + where(block > _for_each_row(_load(room.codes, k * U(LANES))), 1, zeros)
        store(room.keys, start, ranks)
    return count


@subroutine(inline=True)
def _start_from_zero(room: SimdBuffers, count: int) -> int:
    lows = highs = _load(room.codes, 0)
    for k in range(U(count)):
        keep_rolled()
        own = _load(room.codes, k * U(LANES))
        lows = where(own > lows, lows, own)
        highs = where(own > highs, own, highs)
    for k in range(U(count)):
        keep_rolled()
        store(room.keys, k * U(LANES), _load(room.codes, k * U(LANES)) - lows)
    return int(largest(highs - lows) + 1)
