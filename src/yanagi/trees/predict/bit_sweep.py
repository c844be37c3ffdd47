"""Shallow trees, with one bit a row: a split costs a single instruction for 512 rows.

Each distinct test is made once, however many splits share it. A tree's leaves are numbered left to right, and for
each leaf a vector of bits says which rows end there or further right. A split's right child starts at such a leaf:
its rows are those from the split's first leaf on that pass the test, and all those beyond the split's last leaf.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.lookups import (
    LOOKED_UP,
    look_up,
    look_up_by_quarters,
    look_up_in_memory,
    truth_loader,
)
from yanagi.jit.processor import compiled_for_avx512
from yanagi.jit.short_loops import add_into, keep_rolled
from yanagi.jit.simd import as_bits, store, vector_loader, where
from yanagi.trees.predict.sweep import BLOCK, MOST_LEAVES, load_block

BATCH = 2 * BLOCK
WORDS = BATCH // 64
EVERY_ROW, NO_ROW = range(2)
"""The first places in `from_leaf`, which stand for each tree's first leaf and for the one after its last."""
MOST_IN_REGISTERS = 64
"""Of a tree's leaf values. So many are read whatever the tree's size."""

_load_bits = vector_loader(WORDS)
_load_codes = vector_loader(64)
_load_truths = truth_loader(BLOCK)
_load_indices = vector_loader(LOOKED_UP)
_load_16 = vector_loader(16)
_load_32 = vector_loader(32)
_load_64 = vector_loader(MOST_IN_REGISTERS)


@subroutine(inline=True)
def _make_tests(tests: NDArray[np.int32], codes: NDArray[np.int8], block: int, passes: NDArray[np.int64]) -> None:
    """A last block without a partner is read twice."""
    for test in range(U(len(tests))):
        place = U(tests[test, 0])
        mask = tests[test, 2]
        cut = tests[test, 3]
        for half in range(2):
            lane = (min(block + half, len(codes) - 1) * codes.shape[1] + tests[test, 1]) * BLOCK
            for word in range(WORDS // 2):
                bits = as_bits((_load_codes(codes, lane + 64 * word) & mask) > cut)
                passes[place, U(half * (WORDS // 2) + word)] = bits


@subroutine(inline=True)
def _number_leaves(from_leaf: NDArray[np.int64], origin: int, n_leaves: int) -> None:
    """Leave binary digit `d` of each row's leaf in the place of leaf 2**d. It flips at every multiple of that leaf."""
    digit = _load_bits(from_leaf, 0) & 0
    step = MOST_LEAVES // 2 if n_leaves > 16 else 8
    while step:
        keep_rolled()
        leaf = step
        while leaf < n_leaves:
            keep_rolled()
            digit = digit ^ _load_bits(from_leaf, (origin + leaf) * WORDS)
            leaf += 2 * step
        if step < n_leaves:
            store(from_leaf, (origin + step) * WORDS, digit)
        step >>= 1


@subroutine(inline=True)
def _spell_leaves(digits: NDArray[np.int64], origin: int, n_leaves: int, positions: NDArray[np.int8]) -> None:
    """Each row's leaf as a byte, from what `_number_leaves` left."""
    left = right = load_block(positions, 0) & 0
    step = 1
    while step < n_leaves:
        keep_rolled()
        first = (origin + step) * WORDS
        left = where(_load_truths(digits, first), left + step, left)
        right = where(_load_truths(digits, first + WORDS // 2), right + step, right)
        step *= 2
    store(positions, 0, left)
    store(positions, BLOCK, right)


@subroutine(inline=True)
def _add_from_registers(table: Any, positions: NDArray[np.int8], totals: Floats, first: int) -> None:
    for row in range(0, BATCH, LOOKED_UP):
        add_into(totals, first + row, look_up(table, _load_indices(positions, row)))


@subroutine(inline=True)
def _add_leaves(values: Floats, leaf: int, n_leaves: int, positions: Any, totals: Floats, total: int) -> None:
    """`leaf` and `total` are where the tree's values and the batch's totals start, counted through the whole array."""
    if n_leaves > MOST_IN_REGISTERS or not compiled_for_avx512():
        for row in range(0, BATCH, LOOKED_UP):
            keep_rolled()
            add_into(totals, total + row, look_up_in_memory(values, leaf, positions, row))
    elif n_leaves <= 16:
        _add_from_registers(_load_16(values, leaf), positions, totals, total)
    elif n_leaves <= 32:
        _add_from_registers(_load_32(values, leaf), positions, totals, total)
    else:
        table = _load_64(values, leaf)
        for row in range(0, BATCH, 32):
            add_into(totals, total + row, look_up_by_quarters(table, _load_32(positions, row)))


@kernel
def sweep_bits(sweep: Any, stages: Any, codes: NDArray[np.int8], room: Any, totals: Floats) -> None:
    """Add the trees to `totals`, which is (batches, outputs, BATCH), flattened."""
    from_leaf = room.from_leaf
    rules = stages.rules
    starts = sweep.starts
    n_batches = (len(codes) + 1) // 2
    n_outputs = len(totals) // (n_batches * BATCH)
    for batch in range(n_batches):
        for stage in range(U(len(stages.first_trees) - 1)):
            first_tree = U(stages.first_trees[stage])
            last_tree = U(stages.first_trees[stage + U(1)])
            tests = stages.tests[stages.first_tests[stage] : stages.first_tests[stage + U(1)]]
            _make_tests(tests, codes, 2 * batch, room.passes)
            for step in range(U(starts[first_tree]), U(starts[last_tree])):
                passed = _load_bits(room.passes, np.int64(rules[step, 0]) * WORDS)
                reached = _load_bits(from_leaf, rules[step, 1])
                beyond = _load_bits(from_leaf, rules[step, 2])
                store(from_leaf, rules[step, 3], passed & reached | beyond)
            for tree in range(first_tree, last_tree):
                origin = NO_ROW + starts[tree] - starts[first_tree]
                _number_leaves(from_leaf, origin, starts[tree + U(1)] - starts[tree] + 1)
            for tree in range(first_tree, last_tree):
                n_leaves = starts[tree + U(1)] - starts[tree] + 1
                _spell_leaves(from_leaf, NO_ROW + starts[tree] - starts[first_tree], n_leaves, room.positions)
                for k in range(len(sweep.values)):
                    leaf = k * sweep.values.shape[1] + starts[tree] + np.int64(tree)
                    total = (batch * n_outputs + sweep.outputs[tree] + k) * BATCH
                    _add_leaves(sweep.values, leaf, n_leaves, room.positions, totals, total)
