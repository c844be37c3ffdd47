"""The way that a row would go at every split of a tree. Rows that agree in it have the same SHAP values there."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.simd import aligned_zeros
from yanagi.trees.predict.walk import level_of, past_threshold

MOST_MERGED_NODES = 129  # a pattern is then one word
_SCATTER = U(0x9E3779B97F4A7C15)  # Fibonacci hashing


class Patterns(NamedTuple):
    """Room for one tree's patterns."""

    words: NDArray[np.int64]  # (words, patterns): a bit for each split, which is 1 to go right
    of_row: NDArray[np.uint32]
    slots: NDArray[np.int32]  # a hash table of the patterns so far, each as its number plus 1
    in_set: NDArray[np.bool_]  # by level, and all false between splits

    @staticmethod
    def room(n_rows: int, padded: int, most_nodes: int, highest_level: int) -> "Patterns":
        words = aligned_zeros((1 + most_nodes // 128, padded), np.int64)
        slots = np.empty(4 << n_rows.bit_length(), np.int32)
        return Patterns(words, np.empty(n_rows, np.uint32), slots, np.zeros(highest_level + 2, np.bool_))


@subroutine(inline=True)
def place_of(left: int, root: int) -> tuple[int, int]:
    """The word and the bit of the split whose left child this is."""
    split = (left - root) >> 1
    return split >> 6, 1 << (split & 63)


@subroutine(inline=True)
def find_turns(nodes: Any, sets: Any, root: int, end: int, x: Floats, patterns: Patterns) -> None:
    """Fill in `words` with each row's own pattern. `x` is (columns, rows)."""
    words = patterns.words
    n_rows = U(x.shape[1])
    no_level = len(patterns.in_set) - 1
    for word in range(U(1 + (end - root) // 128)):
        for r in range(n_rows):
            words[word, r] = 0
    for node in range(U(root), U(end)):
        if nodes.feature[node] < 0:
            continue
        word, bit = place_of(nodes.left[node], root)
        index = nodes.level_set[node]
        missing_left = nodes.missing_left[node]
        values = x[U(nodes.feature[node])]
        bits = words[U(word)]
        if index < 0:  # here and below, a product with a truth value lets the loop vectorise
            threshold = nodes.threshold[node]
            for r in range(n_rows):
                bits[r] |= bit * past_threshold(values[r], threshold, missing_left)
            continue
        for member in range(U(sets.starts[U(index)]), U(sets.starts[U(index + 1)])):
            patterns.in_set[U(sets.levels[member])] = True
        for r in range(n_rows):
            level = level_of(values[r])
            bits[r] |= bit * (patterns.in_set[U(level if level < no_level else no_level)] == missing_left)
        for member in range(U(sets.starts[U(index)]), U(sets.starts[U(index + 1)])):
            patterns.in_set[U(sets.levels[member])] = False


@subroutine(inline=True)
def find_patterns(nodes: Any, sets: Any, root: int, end: int, x: Floats, patterns: Patterns) -> int:
    """Fill in `words` with the distinct patterns, and `of_row`. Returns their number."""
    find_turns(nodes, sets, root, end, x, patterns)
    words = patterns.words
    n_rows = U(x.shape[1])
    if end - root > MOST_MERGED_NODES:
        for r in range(n_rows):
            patterns.of_row[r] = r
        return x.shape[1]
    slots = patterns.slots
    count = 0
    for slot in range(U(len(slots))):
        slots[slot] = 0
    for r in range(n_rows):
        pattern = words[0, r]
        slot = (U(pattern) * _SCATTER >> U(32)) * U(len(slots)) >> U(32)
        while slots[slot] and words[0, U(slots[slot] - 1)] != pattern:
            slot = (slot + U(1)) & U(len(slots) - 1)
        is_new = slots[slot] == 0  # it counts as 0 or 1, since a branch could not be predicted
        words[0, U(count)] = pattern
        count += is_new
        slots[slot] += count * is_new
        patterns.of_row[r] = slots[slot] - 1
    return count
