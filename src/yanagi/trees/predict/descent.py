"""Deep trees: many rows step down one tree together, so that their waits for memory overlap.

Just before its turn, a tree is rewritten with two words a node. That brings it into the cache, and nothing has
to be kept. Values become integer keys of the same order, so that missing values cost a step no branch.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import read_value
from yanagi.core.types import Floats
from yanagi.jit.arithmetic import sortable_bits
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.trees.predict.walk import in_set, level_of

_WALKERS = 48
_STEPS_BETWEEN_CHECKS = 4
MOST_KEYS_FETCHED = 128  # of a wider row, a walk reads too few
_MISSING = U(2**64 - 1)  # the largest key; adding 1 makes it the smallest
_LOW_HALF = U(2**32 - 1)
# A node's first word is its left child in the low half, and above that its lane and these flags.
_MISSING_LEFT = U(63)
_MAPPED = U(62)
_LISTED = U(61)
_LANE = U(2**29 - 1)
# Its second is a threshold's key, or the place and size of a set: in `bitmaps` if mapped, in the levels if listed.
_COUNT_BITS = U(28)
_COUNT = U(2**28 - 1)
_BITMAP_WORDS = 2**20
_MOST_WORDS_A_LEVEL = 96  # a sparser set is searched sooner than its bitmap is cleared


class Descent(NamedTuple):
    """One thread's rows and working memory."""

    lane_of: NDArray[np.int64]  # at 2 * column, its lane for thresholds; after that, its lane for sets
    keys: NDArray[np.uint64]  # (rows, lanes)
    tree: NDArray[np.uint64]  # (nodes, 2)
    bitmaps: NDArray[np.uint64]  # a bit for each level of the tree's sets; an empty word ends each
    walkers: NDArray[np.uint64]  # (3, _WALKERS): a walker's node, the place of its row's keys, and its row
    at: NDArray[np.uint32]  # each row's node, counted from the root

    @staticmethod
    def make(tests: NDArray[np.int64], layout: NDArray[np.int64], span: tuple[int, int], n_nodes: int) -> "Descent":
        """`tests` are the entries of `lane_of` that some split needs."""
        lane_of = np.zeros(2 * len(layout), np.int64)
        n_rows = span[1] - span[0]
        lane_of[tests] = np.arange(len(tests))
        keys = np.empty((n_rows, len(tests)), U)
        fill_keys(tests, layout, span[0], keys)
        return Descent(
            lane_of=lane_of,
            keys=keys,
            tree=np.empty((n_nodes, 2), U),
            bitmaps=np.empty(_BITMAP_WORDS, U),
            walkers=np.empty((3, _WALKERS), U),
            at=np.empty(n_rows, np.uint32),
        )

    def from_root(self, nodes: Any, sets: Any, root: int, end: int) -> bool:
        """Take up a tree, and leave each row's leaf in `at`. Returns whether the tree splits on any set."""
        has_sets = rewrite_tree(
            nodes, sets, root=root, end=end, lane_of=self.lane_of, tree=self.tree, bitmaps=self.bitmaps
        )
        self.at[:] = 0
        descend(sets.levels, has_sets, self)
        return has_sets


@subroutine
def _key(x: float) -> Any:
    return U(sortable_bits(x + 0.0)) ^ U(2**63)  # adding zero makes -0.0 and 0.0 one


@kernel
def fill_keys(tests: NDArray[np.int64], layout: NDArray[np.int64], first_row: int, keys: NDArray[np.uint64]) -> None:
    """A number's key keeps its order. A level's key is the level."""
    for row in range(U(len(keys))):
        for lane in range(U(len(tests))):
            x = read_value(layout, U(tests[lane] >> 1), first_row + np.int64(row))
            if tests[lane] & 1:
                keys[row, lane] = level_of(x)
            else:
                keys[row, lane] = _key(x) if x == x else _MISSING


@kernel
def rewrite_tree(
    nodes: Any, sets: Any, root: int, end: int, lane_of: NDArray[np.int64], tree: Any, bitmaps: Any
) -> bool:
    """Returns whether the tree splits on any set. A leaf is its own left child, and sends every row left."""
    has_sets = False
    n_used = U(0)
    for k in range(U(end - root)):
        node = U(root) + k
        feature = nodes.feature[node]
        missing_left = U(nodes.missing_left[node])
        index = nodes.level_set[node]
        at_split = U(~np.int64(feature >> 31))  # all ones or all zeros: a branch here could not be predicted
        test = U(2 * feature) & at_split
        word = U(nodes.left[node] - root) | U(lane_of[test]) << U(32) | missing_left << _MISSING_LEFT
        tree[k, 0] = word & at_split | k & ~at_split
        tree[k, 1] = _key(nodes.threshold[node]) + missing_left | ~at_split
        if (index >= 0) & (feature >= 0):
            first = U(sets.starts[U(index)])
            last = U(sets.starts[U(index) + U(1)])
            has_sets = True
            kind = _LISTED
            limit = first << _COUNT_BITS | last - first
            n_words = U(sets.levels[last - U(1)] >> 6) + U(1) if last > first else U(0)
            if n_words <= U(_MOST_WORDS_A_LEVEL) * (last - first) and n_used + n_words < U(len(bitmaps)):
                for place in range(n_used, n_used + n_words + U(1)):
                    bitmaps[place] = 0
                for member in range(first, last):
                    bitmaps[n_used + U(sets.levels[member] >> 6)] |= U(1) << U(sets.levels[member] & 63)
                kind = _MAPPED
                limit = n_used << _COUNT_BITS | n_words
                n_used = n_used + n_words + U(1)
            tree[k, 0] = word & ~(_LANE << U(32)) | U(lane_of[test + U(1)]) << U(32) | U(1) << kind
            tree[k, 1] = limit
    return has_sets


@kernel
def descend(levels: NDArray[np.int32], has_sets: bool, work: Descent) -> None:
    """Move each row in `work.at` from its node down to its leaf."""
    tree = work.tree
    walkers = work.walkers
    at = work.at
    keys = work.keys
    n_walking = U(0)
    next_row = U(0)
    n_fetched = U(keys.shape[1] if keys.shape[1] <= MOST_KEYS_FETCHED else 0)
    while n_walking > U(0) or next_row < U(len(at)):
        while n_walking < U(_WALKERS) and next_row < U(len(at)):
            walkers[0, n_walking] = at[next_row]
            walkers[1, n_walking] = next_row * U(keys.shape[1])
            walkers[2, n_walking] = next_row
            for lane in range(U(0), n_fetched, U(8)):  # keys are read in no order that the processor could foresee
                prefetch(keys, (next_row + U(_WALKERS // 2)) * U(keys.shape[1]) + lane)
            n_walking = n_walking + U(1)
            next_row = next_row + U(1)
        for _ in range(_STEPS_BETWEEN_CHECKS):
            if not has_sets:
                for k in range(n_walking):
                    word = tree[walkers[0, k], 0]
                    limit = tree[walkers[0, k], 1]
                    key = keys[0, walkers[1, k] + (word >> U(32) & _LANE)]
                    walkers[0, k] = (word & _LOW_HALF) + U(key + (word >> _MISSING_LEFT) > limit)
                continue
            for k in range(n_walking):
                word = tree[walkers[0, k], 0]
                limit = tree[walkers[0, k], 1]
                key = keys[0, walkers[1, k] + (word >> U(32) & _LANE)]
                missing_left = word >> _MISSING_LEFT
                mapped = word >> _MAPPED & U(1)
                first = limit >> _COUNT_BITS
                count = limit & _COUNT
                place = first + (key >> U(6) if key >> U(6) < count else count) & U(0) - mapped
                is_in = work.bitmaps[place] >> (key & U(63))
                right = mapped & ~(is_in ^ missing_left) | ~mapped & U(key + missing_left > limit)
                if word >> _LISTED & U(1):
                    right = U(U(in_set(levels, np.int64(first), np.int64(count), np.int64(key))) == missing_left)
                walkers[0, k] = (word & _LOW_HALF) + right
        kept = U(0)
        for k in range(n_walking):
            node = walkers[0, k]
            place = walkers[1, k]
            row = walkers[2, k]
            at[row] = node
            walkers[0, kept] = node
            walkers[1, kept] = place
            walkers[2, kept] = row
            kept += U(tree[node, 0] != node)
        n_walking = kept


@kernel
def add_leaves(values: Floats, at: NDArray[np.uint32], output: int, scores: Floats) -> None:
    """Add one tree's `values` to the scores of the rows that are `at` its leaves."""
    if values.shape[1] == 1:
        for row in range(U(len(at))):
            scores[row, U(output)] += values[at[row], 0]
        return
    for row in range(U(len(at))):
        for k in range(U(values.shape[1])):
            scores[row, U(output) + k] += values[at[row], k]
