"""Puts a node's rows in the order of one column, by whichever of three ways is quickest for their number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.addresses import load_word
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import add_into, count_true, keep_rolled
from yanagi.jit.simd import store, vector_loader, where
from yanagi.trees.cart.records import Codes, SortedRows, load_cell

MOST_POOLS = 1 << 15
FEWEST_POOLED = 24  # rows
BLOCK = 32
"""The keys that are compared at once."""
_TAG_BITS = 6  # a member's number within two blocks
_NUMBERS = np.arange(2 * BLOCK, dtype=np.int32)
_DIGIT_BITS = 11
TAG_ROOM = 1 << _DIGIT_BITS
_load_block = vector_loader(BLOCK)


@subroutine(inline=True)
def place_of_column(codes: Codes, column: int, count: Any) -> tuple[int, int]:
    """The address and stride at which a node of `count` rows reads a column."""
    if np.int64(count) < codes.sparse_rows:
        return codes.by_row + column * codes.width, len(codes.columns) * codes.width
    return codes.columns[U(column)].address, codes.width


@subroutine(inline=True)
def read_code(address: int, stride: int, width: int, row: Any) -> int:
    """One cell of a coded column."""
    return load_word(address + np.int64(row) * stride) & ((1 << 8 * width) - 1)


@subroutine(inline=True)
def gather_keys(
    address: int, stride: int, width: int, rows: NDArray[np.uint32], begin: Any, count: Any, keys: NDArray[np.int32]
) -> tuple[Any, Any]:
    """Fetch the rows' codes in one column, and return the lowest and the highest."""
    # as floats, or they are compiled to branches
    low = np.inf
    high = 0.0
    for k in range(count):
        keep_rolled()
        keys[k] = code = read_code(address, stride, width, rows[begin + k])
        number = np.float64(code)
        low = low if low < number else number
        high = high if high > number else number
    return np.int64(low), np.int64(high)


@subroutine
def move_missing_first(keys: NDArray[np.int32], count: Any, missing_code: int, first: int) -> None:
    """Give the missing values the key `first`."""
    for k in range(count):
        keys[k] = first if keys[k] == missing_code else keys[k]


@subroutine(inline=True)
def pool_codes(
    address: int,
    stride: int,
    width: int,
    rows: NDArray[np.uint32],
    begin: Any,
    count: Any,
    sorted_rows: SortedRows,
    n_kinds: int,
) -> None:
    """Add each member to the pool of its code and kind. With one kind all are alike; otherwise it is the target."""
    members = sorted_rows.members
    pools = sorted_rows.pools
    for k in range(count):
        kind = np.int64(members[k].target) if n_kinds > 1 else 0
        add_into(pools, read_code(address, stride, width, rows[begin + k]) * n_kinds + kind, load_cell(members, k))


@subroutine(inline=True)
def sort_rows(
    sorted_rows: SortedRows, count: Any, low: int, high: int, missing_code: int, n_kinds: int, pooled: bool
) -> Any:
    """Fill `cells` and `cell_keys`, from `pools` or else from `members` and `keys`, and count the cells.

    Members of one key and kind may be pooled into a cell, unless there are no kinds.
    """
    members = sorted_rows.members
    keys = sorted_rows.keys
    cells = sorted_rows.cells
    cell_keys = sorted_rows.cell_keys
    order = sorted_rows.order
    pools = sorted_rows.pools
    words = sorted_rows.words
    tags = sorted_rows.tags
    few = count <= 2 * BLOCK and high - low < 1 << (31 - _TAG_BITS)
    pools_for_a_row = np.int64(count >= FEWEST_POOLED) if few else 6
    if pooled or 0 < (high - low + 1) * n_kinds <= min(MOST_POOLS, int(np.int64(count) * pools_for_a_row)):
        for k in range(U(0) if pooled else count):
            keep_rolled()
            kind = np.int64(members[k].target) if n_kinds > 1 else 0
            add_into(pools, (keys[k] - low) * n_kinds + kind, load_cell(members, k))
        return _empty_pools(sorted_rows, U(0), low, high, n_kinds)
    if few:
        # A member's place is known from the number of keys above its own, which takes no branch to mispredict.
        first_block = _tagged(keys, 0, count, low, tags)
        second_block = _tagged(keys, BLOCK, count, low, tags) if count > BLOCK else first_block
        for k in range(count):
            keep_rolled()
            place = count_true(first_block > tags[k])
            if count > BLOCK:
                place += count_true(second_block > tags[k])
            place = count - U(1) - place
            store(cells, place, load_cell(members, k))
            cell_keys[place] = keys[k]
            if n_kinds == 0:
                order[place] = k
        return count
    n_sorted = U(0)
    for k in range(count):
        keep_rolled()
        words[n_sorted] = (keys[k] - low) << 32 | np.int64(k)
        n_sorted += U((keys[k] != missing_code) | (n_kinds == 0))
    for k in range(count if n_sorted < count else U(0)):  # missing values are pooled, to keep them out of the sort
        keep_rolled()
        kind = np.int64(members[k].target) if n_kinds > 1 else 0
        add_into(pools, kind, load_cell(members, k) * np.float64(keys[k] == missing_code))
    n_cells = _empty_pools(sorted_rows, U(0), missing_code, missing_code, n_kinds) if missing_code == low else U(0)
    _radix_sort(members, n_sorted, low, high, cells[n_cells:], cell_keys[n_cells:], order, words, tags)
    return _empty_pools(sorted_rows, n_cells + n_sorted, missing_code, missing_code, n_kinds)


@subroutine(inline=True)
def _empty_pools(sorted_rows: SortedRows, n_cells: Any, low: int, high: int, n_kinds: int) -> Any:
    """Append a cell for each pool that is in use, from the key `low` to `high`. Returns the new count."""
    cells = sorted_rows.cells
    pools = sorted_rows.pools
    at = U(0)
    for key in range(low, high + 1):
        for kind in range(n_kinds):
            keep_rolled()
            store(cells, n_cells, load_cell(pools, at))
            if n_kinds > 1:
                cells[n_cells].target = kind
            sorted_rows.cell_keys[n_cells] = key
            pool = pools[at]
            n_cells += U(pool.size > 0)
            pool.sum_gradients = pool.sum_hessians = pool.size = pool.target = 0
            at += U(1)
    return n_cells


@subroutine(inline=True)
def _tagged(keys: NDArray[np.int32], start: int, count: Any, low: int, tags: NDArray[np.int32]) -> Any:
    """A block of keys, each made distinct by its member's number, with -1 beyond the last. Also kept in `tags`."""
    numbers = _load_block(_NUMBERS, start)
    block = where(numbers > count - U(1), -1, (_load_block(keys, start) - low) * (1 << _TAG_BITS) + numbers)
    store(tags, start, block)
    return block


@subroutine
def _radix_sort(
    members: NDArray[Any],
    count: Any,
    low: int,
    high: int,
    cells: NDArray[Any],
    cell_keys: NDArray[np.int32],
    order: NDArray[np.int32],
    words: NDArray[np.int64],
    places: NDArray[np.int32],
) -> None:
    """Sort `words`, each a key above `low` and a member's number, into cells."""
    n_bits = 1
    most_bits = 6
    while (high - low) >> n_bits:
        n_bits += 1
    while most_bits < _DIGIT_BITS and np.int64(count) >> most_bits:
        most_bits += 1
    n_passes = (n_bits + most_bits - 1) // most_bits
    digit_bits = (n_bits + n_passes - 1) // n_passes
    mask = (1 << digit_bits) - 1
    source = U(0)
    target = count
    for step in range(n_passes):
        shift = 32 + step * digit_bits
        place = 0
        for digit in range(U(mask + 1)):
            places[digit] = 0
        for k in range(count):
            places[U(words[source + k] >> shift & mask)] += 1
        for digit in range(U(mask + 1)):
            n_words = places[digit]
            places[digit] = place
            place += n_words
        for k in range(count):
            word = words[source + k]
            digit = U(word >> shift & mask)
            place = places[digit]
            places[digit] = place + 1
            words[target + U(place)] = word
        source, target = target, source
    for k in range(count):
        word = words[source + k]
        store(cells, k, load_cell(members, word & 0xFFFFFFFF))
        cell_keys[k] = (word >> 32) + low
        order[k] = word & 0xFFFFFFFF
