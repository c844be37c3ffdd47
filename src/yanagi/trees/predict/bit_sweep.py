"""Shallow trees, with one bit a row: a split costs a single instruction for 512 rows.

Each distinct test is made once, however many splits share it. A tree's leaves are numbered left to right, and for
each leaf a vector of bits says which rows end there or further right. A split's right child starts at such a leaf:
its rows are those from the split's first leaf on that pass the test, and all those beyond the split's last leaf.

That is a *rule*, `a & b | c`. Tests are made by rules too, from the binary digits of a lane's bytes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.bit_planes import store_transposed_bits
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.lookups import (
    LOOKED_UP,
    can_look_up_shorts,
    look_up,
    look_up_by_quarters,
    look_up_in_memory,
    look_up_shorts,
)
from yanagi.jit.processor import compiled_for_avx512
from yanagi.jit.short_loops import add_into, keep_rolled
from yanagi.jit.simd import store, vector_loader
from yanagi.trees.predict.sweep import BLOCK, MOST_LEAVES

Rules = NDArray[np.int64]
"""Each is four places in `Room.bits`, of 16 bits each: those of a, b and c, and that of the result."""

BATCH = 2 * BLOCK
WORDS = BATCH // 64
MOST_IN_REGISTERS = 64
"""Of a tree's leaf values. So many are read whatever the tree's size."""
MOST_UNITS = 2**15 - 1

# The places in `Room.bits`.
EVERY_ROW = 0  # it stands for each tree's first leaf
NO_ROW = 1  # and this for the one after its last. The other leaves of a stage's trees follow.
DIGITS = NO_ROW + 1 + MOST_LEAVES  # the eight binary digits of the lane that is being read
LOW_HALF = DIGITS + 8  # the rows in which the low four of them make at least 0, 1, ... 16
HIGH_HALF = LOW_HALF + 17
TESTS = HIGH_HALF + 17  # for each test that is kept, the rows that go right

_load_bits = vector_loader(WORDS)
_load_16 = vector_loader(16)
_load_32 = vector_loader(32)
_load_64 = vector_loader(64)
_load_indices = vector_loader(LOOKED_UP)


class Stages(NamedTuple):
    """Runs of a few trees, whose splits are taken level by level so that none waits for the one before it."""

    first_trees: NDArray[np.int64]  # of each stage, then the number of trees
    first_reads: NDArray[np.int64]  # likewise. A read makes some tests of one lane.
    read_lanes: NDArray[np.int32]
    first_tests: NDArray[np.int64]  # of each read, then the number of tests
    half_rules: Rules  # with which every read begins
    test_rules: Rules
    split_rules: Rules


class Addends(NamedTuple):
    """How each tree is added. Leaves that are small whole numbers of one unit take a quarter of the instructions."""

    sizes: NDArray[np.int32]
    """(trees, width): the largest leaf in units. It is over `MOST_UNITS` where the floats must be added."""
    units: NDArray[np.int16]  # `Sweep.values` in units
    unit: float


class Room(NamedTuple):
    """One thread's working memory for a batch of rows."""

    bits: NDArray[np.int64]  # (places, WORDS)
    positions: NDArray[np.int8]  # each row's leaf
    units: NDArray[np.int16]
    """(outputs, BATCH): sums that are not yet in `totals`. Of each 64 rows, the even come first."""
    most_units: NDArray[np.int64]  # by output: how large those may be by now
    totals: Floats  # (outputs, BATCH)


@subroutine(inline=True)
def _apply(rules: Rules, first: int, last: int, bits: NDArray[np.int64]) -> None:
    for k in range(U(first), U(last)):
        rule = rules[k]
        a = _load_bits(bits, (rule & 0xFFFF) * WORDS)
        b = _load_bits(bits, (rule >> 16 & 0xFFFF) * WORDS)
        c = _load_bits(bits, (rule >> 32 & 0xFFFF) * WORDS)
        store(bits, (rule >> 48) * WORDS, a & b | c)


@subroutine(inline=True)
def _read_digits(codes: NDArray[np.int8], block: int, lane: int, bits: NDArray[np.int64]) -> None:
    """Of the bytes counted from 0. A last block without a partner is read twice."""
    first = (block * codes.shape[1] + lane) * BLOCK
    second = first + codes.shape[1] * BLOCK * (block + 1 < len(codes))
    lines = (
        _load_64(codes, first) ^ -128,
        _load_64(codes, first + 64) ^ -128,
        _load_64(codes, first + 128) ^ -128,
        _load_64(codes, first + 192) ^ -128,
        _load_64(codes, second) ^ -128,
        _load_64(codes, second + 64) ^ -128,
        _load_64(codes, second + 128) ^ -128,
        _load_64(codes, second + 192) ^ -128,
    )
    store_transposed_bits(bits, DIGITS * WORDS, lines)


@subroutine(inline=True)
def _from_leaf(bits: NDArray[np.int64], place: int, end: int) -> Any:
    return _load_bits(bits, place if place < end else NO_ROW * WORDS)


@subroutine(inline=True)
def _flips(bits: NDArray[np.int64], origin: int, end: int, step: int) -> tuple[Any, Any, Any]:
    """The rows that are past an odd number of the odd multiples of `step`, of twice that, and of four times that."""
    ones = twos = fours = _load_bits(bits, 0) & 0
    while origin + step < end:
        keep_rolled()
        ones = ones ^ _load_bits(bits, origin + step) ^ _from_leaf(bits, origin + 3 * step, end)
        ones = ones ^ _from_leaf(bits, origin + 5 * step, end) ^ _from_leaf(bits, origin + 7 * step, end)
        twos = twos ^ _from_leaf(bits, origin + 2 * step, end) ^ _from_leaf(bits, origin + 6 * step, end)
        fours = fours ^ _from_leaf(bits, origin + 4 * step, end)
        origin += 8 * step
    return ones, twos, fours


@subroutine(inline=True)
def _find_positions(bits: NDArray[np.int64], origin: int, end: int, positions: NDArray[np.int8]) -> None:
    """Write the number of each row's leaf. The tree's places, from `origin` until `end`, are counted in words.

    Binary digit `d` of that number flips at every multiple of 2**d. The even multiples are those at which the digit
    above flips, so each digit follows from that one and the odd multiples.
    """
    low = _flips(bits, origin, end, np.int64(WORDS))
    middle = _flips(bits, origin, end, np.int64(8 * WORDS))
    high = _flips(bits, origin, end, np.int64(64 * WORDS))
    d7 = high[1]
    d6 = high[0] ^ d7
    d5 = middle[2] ^ d6
    d4 = middle[1] ^ d5
    d3 = middle[0] ^ d4
    d2 = low[2] ^ d3
    d1 = low[1] ^ d2
    d0 = low[0] ^ d1
    store_transposed_bits(positions, 0, (d0, d1, d2, d3, d4, d5, d6, d7))


@subroutine(inline=True)
def _add_from_registers(table: Any, positions: NDArray[np.int8], totals: Floats, first: int) -> None:
    for row in range(0, BATCH, LOOKED_UP):
        add_into(totals, first + row, look_up(table, _load_indices(positions, row)))


@subroutine(inline=True)
def _add_floats(values: Floats, leaf: int, n_leaves: int, positions: Any, totals: Floats, total: int) -> None:
    """`leaf` and `total` are where the tree's values and the output's totals start, counted through the whole array."""
    if n_leaves > MOST_IN_REGISTERS or not compiled_for_avx512():
        for row in range(0, BATCH, LOOKED_UP):
            keep_rolled()
            add_into(totals, total + row, look_up_in_memory(values, leaf, positions, row))
    elif n_leaves <= 16:
        _add_from_registers(_load_16(values, leaf), positions, totals, total)
    else:
        table = _load_64(values, leaf)
        for row in range(0, BATCH, 32):
            add_into(totals, total + row, look_up_by_quarters(table, _load_32(positions, row)))


@subroutine
def _carry(units: NDArray[np.int16], unit: float, totals: Floats) -> None:
    """Move one output's whole numbers into its totals."""
    for first in range(U(0), U(BATCH), U(64)):
        keep_rolled()
        for pair in range(U(32)):
            totals[first + U(2) * pair] += unit * units[first + pair]
            totals[first + U(2) * pair + U(1)] += unit * units[first + U(32) + pair]
        store(units, first, _load_64(units, first) & 0)


@kernel
def sweep_bits(
    sweep: Any, stages: Stages, addends: Addends, baseline: Floats, codes: NDArray[np.int8], room: Room, scores: Floats
) -> None:
    """Overwrite `scores`, (rows, outputs)."""
    bits = room.bits
    starts = sweep.starts
    for first_row in range(0, len(scores), BATCH):
        for output in range(U(len(baseline))):
            for row in range(U(BATCH)):
                room.totals[output, row] = baseline[output]
        for stage in range(U(len(stages.first_trees) - 1)):
            for read in range(U(stages.first_reads[stage]), U(stages.first_reads[stage + U(1)])):
                _read_digits(codes, first_row // BLOCK, stages.read_lanes[read], bits)
                _apply(stages.half_rules, np.int64(0), len(stages.half_rules), bits)
                _apply(stages.test_rules, stages.first_tests[read], stages.first_tests[read + U(1)], bits)
            first_tree = U(stages.first_trees[stage])
            last_tree = U(stages.first_trees[stage + U(1)])
            _apply(stages.split_rules, starts[first_tree], starts[last_tree], bits)
            for tree in range(first_tree, last_tree):
                origin = NO_ROW + starts[tree] - starts[first_tree]
                n_leaves = starts[tree + U(1)] - starts[tree] + 1
                _find_positions(bits, origin * WORDS, (origin + n_leaves) * WORDS, room.positions)
                for k in range(len(sweep.values)):
                    size = addends.sizes[tree, U(k)]
                    if size == 0:
                        continue
                    leaf = k * sweep.values.shape[1] + starts[tree] + np.int64(tree)
                    output = U(sweep.outputs[tree] + k)
                    total = np.int64(output) * BATCH
                    if size > MOST_UNITS or not can_look_up_shorts():
                        _add_floats(sweep.values, leaf, n_leaves, room.positions, room.totals, total)
                        continue
                    if room.most_units[output] + size > MOST_UNITS:
                        _carry(room.units[output], addends.unit, room.totals[output])
                        room.most_units[output] = 0
                    room.most_units[output] += size
                    table = _load_64(addends.units, leaf)
                    for row in range(0, BATCH, 64):
                        found = look_up_shorts(table, _load_64(room.positions, row))
                        store(room.units, total + row, _load_64(room.units, total + row) + found)
        for output in range(U(len(baseline))):
            _carry(room.units[output], addends.unit, room.totals[output])
            room.most_units[output] = 0
            for row in range(U(min(BATCH, len(scores) - first_row))):
                keep_rolled()
                scores[U(first_row) + row, output] = room.totals[output, row]
