"""Lays a `Sweep` out for the kernel in `bit_sweep`, and runs it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.simd import aligned_zeros
from yanagi.trees.predict.bit_sweep import BATCH, EVERY_ROW, NO_ROW, WORDS, sweep_bits
from yanagi.trees.predict.sweep import CUT, HERE, MASK, MOST_LEAVES, RIGHT
from yanagi.trees.predict.sweep_layout import ByteLanes, Sweep

_STEPS_IN_A_STAGE = MOST_LEAVES  # their bits stay in the first-level cache
_PLACES = 2 + _STEPS_IN_A_STAGE
_MOST_TESTS_KEPT = 12_000  # and these in the second


class Stages(NamedTuple):
    """Runs of a few trees, whose steps are taken level by level so that none waits for the one before it."""

    first_trees: NDArray[np.int64]  # of each stage, then the number of trees
    first_tests: NDArray[np.int64]
    tests: NDArray[np.int32]
    """Those that a stage needs and does not find kept: the place in `_Room.passes`, the lane, the mask and the cut."""
    rules: NDArray[np.uint16]
    """For each step: its test's place, then three places in `_Room.from_leaf`, counted in words.

    They are those of the split's first leaf, of the one after its last, and of its right child's first.
    """


class _Room(NamedTuple):
    """One thread's working memory for a batch of rows."""

    passes: NDArray[np.int64]  # (test, WORDS): the rows that go right
    from_leaf: NDArray[np.int64]  # (leaf, WORDS): the rows that end at this leaf or a later one of its tree
    positions: NDArray[np.int8]  # each row's leaf


@kernel
def _plan(
    sweep: Sweep, numbers: NDArray[np.int32], depths: NDArray[np.int64], drafts: NDArray[np.uint16], stages: Stages
) -> int:
    """Fill `stages`, and count them. `numbers` is room for each lane's tests, and holds -1."""
    starts = sweep.starts
    n_stages = n_tests = oldest_test = tree = 0
    while tree < len(sweep.outputs):
        first_step = starts[tree]
        if n_tests - oldest_test > _MOST_TESTS_KEPT:
            oldest_test = n_tests
        while tree < len(sweep.outputs) and starts[tree + 1] - first_step <= _STEPS_IN_A_STAGE:
            origin = NO_ROW + starts[tree] - first_step
            for step in range(U(starts[tree]), U(starts[tree + 1])):
                lane = U(sweep.lane[step])
                mask = sweep.steps[step, MASK]
                key = np.uint8(sweep.steps[step, CUT] if mask < 0 else mask)  # a lane has thresholds or sets, not both
                if numbers[lane, key] < oldest_test:
                    numbers[lane, key] = n_tests
                    stages.tests[n_tests, 0] = n_tests - oldest_test
                    stages.tests[n_tests, 1] = lane
                    stages.tests[n_tests, 2] = mask
                    stages.tests[n_tests, 3] = sweep.steps[step, CUT]
                    n_tests += 1
                here = np.int64(np.uint8(sweep.steps[step, HERE]))
                end = here + sweep.extent[step] + 1
                reached = origin + here if here else EVERY_ROW
                beyond = origin + end if end <= starts[tree + 1] - starts[tree] else NO_ROW
                right = origin + np.uint8(sweep.steps[step, RIGHT])
                depths[right] = 1 + max(depths[reached], depths[beyond])
                drafts[right, 0] = numbers[lane, key] - oldest_test
                drafts[right, 1] = reached * WORDS
                drafts[right, 2] = beyond * WORDS
                drafts[right, 3] = right * WORDS
            tree += 1
        _sort_by_depth(drafts, depths, starts[tree] - first_step, stages.rules[first_step:])
        n_stages += 1
        stages.first_trees[n_stages] = tree
        stages.first_tests[n_stages] = n_tests
    return n_stages


@subroutine
def _sort_by_depth(drafts: NDArray[np.uint16], depths: NDArray[np.int64], count: int, rules: Any) -> None:
    """A counting sort, for which the second half of `depths` is room."""
    places = depths[len(drafts) :]
    for depth in range(len(places)):
        places[depth] = 0
    for k in range(U(NO_ROW + 1), U(NO_ROW + 1 + count)):
        places[U(depths[k] + 1)] += 1
    for depth in range(1, len(places)):
        places[depth] += places[depth - 1]
    for k in range(U(NO_ROW + 1), U(NO_ROW + 1 + count)):
        for field in range(4):
            rules[U(places[U(depths[k])]), field] = drafts[k, field]
        places[U(depths[k])] += 1


def stages_of(lanes: ByteLanes, sweep: Sweep) -> Stages:
    first_trees, first_tests = np.zeros((2, len(sweep.starts)), np.int64)
    tests = np.empty((len(sweep.lane), 4), np.int32)
    rules = np.empty((len(sweep.lane), 4), np.uint16)
    n_stages = _plan(
        sweep,
        numbers=np.full((lanes.n_lanes, 256), -1, np.int32),
        depths=np.zeros(2 * _PLACES, np.int64),
        drafts=np.empty((_PLACES, 4), np.uint16),
        stages=Stages(first_trees, first_tests, tests, rules),
    )
    return Stages(
        first_trees[: n_stages + 1], first_tests[: n_stages + 1], tests[: first_tests[n_stages]].copy(), rules
    )


class Sweeper:
    """Turns lanes into scores. It is for one thread."""

    def __init__(self, sweep: Sweep, stages: Stages, baseline: Floats) -> None:
        self._sweep = sweep
        self._stages = stages
        self._baseline = baseline
        self._room = _Room(
            passes=aligned_zeros((min(len(stages.tests), _MOST_TESTS_KEPT + _STEPS_IN_A_STAGE), WORDS), np.int64),
            from_leaf=aligned_zeros((_PLACES, WORDS), np.int64),
            positions=aligned_zeros((BATCH,), np.int8),
        )
        self._room.from_leaf[EVERY_ROW] = -1

    def fill(self, codes: NDArray[np.int8], scores: Floats) -> None:
        """Overwrite `scores`, (rows, outputs), from what an `Encoder` made of those rows."""
        totals = aligned_zeros((-(-len(scores) // BATCH), scores.shape[1], BATCH), np.float64)
        totals[:] = self._baseline[:, None]
        sweep_bits(self._sweep, self._stages, codes, self._room, totals.ravel())
        scores[:] = totals.transpose(0, 2, 1).reshape(-1, scores.shape[1])[: len(scores)]
