"""Puts a node's rows in the order of one column, by whichever of three ways is quickest for their number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.addresses import load_word
from yanagi.native.jit import U, subroutine
from yanagi.native.lanes import BLOCK, add_quad, copy_quad, count_below
from yanagi.trees.cart.records import Lineup

MOST_POOLS = 1 << 15
_TAG_BITS = 6  # a member's number within two blocks
_DIGIT_BITS = 11
TAG_ROOM = 1 << _DIGIT_BITS


@subroutine(inline=True)
def read_code(address: int, width: int, row: Any) -> int:
    """One cell of a coded column."""
    return load_word(address + np.int64(row) * width) & ((1 << 8 * width) - 1)


@subroutine(inline=True)
def gather_keys(
    address: int, width: int, rows: NDArray[np.uint32], begin: Any, count: Any, keys: NDArray[np.int32]
) -> tuple[int, int]:
    """Fetch the rows' codes in one column, and return the lowest and the highest."""
    low, high = 1 << 32, 0
    for k in range(count):
        code = read_code(address, width, rows[begin + k])
        keys[k] = code
        low, high = min(low, code), max(high, code)
    return low, high


@subroutine
def move_gaps_first(keys: NDArray[np.int32], count: Any, gap: int, first: int) -> None:
    """Give the gaps the key `first`."""
    for k in range(count):
        keys[k] = first if keys[k] == gap else keys[k]


@subroutine(inline=True)
def line_up(lineup: Lineup, count: Any, low: int, high: int, n_kinds: int) -> Any:
    """Fill `cells` and `cell_keys` from `members` and `keys`, and return how many cells there are.

    Members of one key and one kind may be pooled into a cell. With one kind all are alike, with several
    the target tells the kind, and with none they are never pooled.
    """
    members, keys, cells, cell_keys, order, _, pools, words, tags, _ = lineup
    n_pools = (high - low + 1) * n_kinds
    few = count <= 2 * BLOCK and high - low < 1 << (31 - _TAG_BITS)
    if 0 < n_pools <= min(MOST_POOLS, np.int64(count) * (1 if few else 6)):
        for k in range(count):
            kind = np.int64(members[k].target) if n_kinds > 1 else 0
            add_quad(pools, (keys[k] - low) * n_kinds + kind, members, k)
        n_cells, at = U(0), U(0)
        for key in range(low, high + 1):
            for kind in range(n_kinds):
                copy_quad(cells, n_cells, pools, at)
                if n_kinds > 1:
                    cells[n_cells].target = kind
                cell_keys[n_cells] = key
                pool = pools[at]
                n_cells += U(pool.size > 0)
                pool.pull = pool.mass = pool.size = pool.target = 0
                at += U(1)
        return n_cells
    if few:
        # A member's place is the number of keys below its own, which takes no branch to mispredict.
        for k in range(U(BLOCK if count <= BLOCK else 2 * BLOCK)):
            tags[k] = (keys[k] - low) << _TAG_BITS | np.int64(k) if np.int32(k) < np.int32(count) else 2**31 - 1
        for k in range(count):
            place = count_below(tags, 0, tags[k])
            if count > BLOCK:
                place += count_below(tags, BLOCK, tags[k])
            copy_quad(cells, place, members, k)
            cell_keys[place], order[place] = keys[k], k
    else:
        _radix_sort(members, keys, count, low, high, cells, cell_keys, order, words, tags)
    return count


@subroutine
def _radix_sort(
    members: NDArray[Any],
    keys: NDArray[np.int32],
    count: Any,
    low: int,
    high: int,
    cells: NDArray[Any],
    cell_keys: NDArray[np.int32],
    order: NDArray[np.int32],
    words: NDArray[np.int64],
    places: NDArray[np.int32],
) -> None:
    n_bits, most_bits = 1, 6
    while (high - low) >> n_bits:
        n_bits += 1
    while most_bits < _DIGIT_BITS and np.int64(count) >> most_bits:
        most_bits += 1
    n_passes = (n_bits + most_bits - 1) // most_bits
    digit_bits = (n_bits + n_passes - 1) // n_passes
    mask, source, target = (1 << digit_bits) - 1, U(0), count
    for k in range(count):
        words[k] = (keys[k] - low) << 32 | np.int64(k)
    for step in range(n_passes):
        shift, place = 32 + step * digit_bits, 0
        for digit in range(U(mask + 1)):
            places[digit] = 0
        for k in range(count):
            places[U(words[source + k] >> shift & mask)] += 1
        for digit in range(U(mask + 1)):
            places[digit], place = place, place + places[digit]
        for k in range(count):
            word = words[source + k]
            digit = U(word >> shift & mask)
            place = places[digit]
            places[digit] = place + 1
            words[target + U(place)] = word
        source, target = target, source
    for k in range(count):
        word = words[source + k]
        copy_quad(cells, k, members, word & 0xFFFFFFFF)
        cell_keys[k], order[k] = (word >> 32) + low, word & 0xFFFFFFFF
