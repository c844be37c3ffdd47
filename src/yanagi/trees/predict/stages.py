"""Lays a `Sweep` out for the kernel in `bit_sweep`, and runs it."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.simd import aligned_zeros
from yanagi.trees.grid import sums_are_exact, unit_of
from yanagi.trees.predict.bit_sweep import (
    BATCH,
    DIGITS,
    EVERY_ROW,
    HIGH_HALF,
    LOW_HALF,
    MOST_IN_REGISTERS,
    MOST_UNITS,
    NO_ROW,
    TESTS,
    WORDS,
    Addends,
    Room,
    Rules,
    Stages,
    sweep_bits,
)
from yanagi.trees.predict.sweep import CUT, HERE, MASK, MOST_LEAVES, RIGHT
from yanagi.trees.predict.sweep_layout import ByteLanes, Sweep

_STEPS_IN_A_STAGE = MOST_LEAVES  # their bits stay in the first-level cache
_PLACES = 2 + _STEPS_IN_A_STAGE
_MOST_TESTS_KEPT = 12_000  # and these in the second
_PLACE, _LANE, _MASK, _CUT = range(4)


class _Plan(NamedTuple):
    """What `_plan` fills in."""

    first_trees: NDArray[np.int64]  # of each stage, then the number of trees
    first_tests: NDArray[np.int64]
    tests: NDArray[np.int32]  # those that a stage needs and does not find kept
    rules: NDArray[np.uint16]


@kernel
def _plan(
    sweep: Sweep, numbers: NDArray[np.int32], depths: NDArray[np.int64], drafts: NDArray[np.uint16], plan: _Plan
) -> int:
    """Fill `plan`, and count its stages. `numbers` is room for each lane's tests, and holds -1."""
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
                    plan.tests[n_tests, _PLACE] = TESTS + n_tests - oldest_test
                    plan.tests[n_tests, _LANE] = lane
                    plan.tests[n_tests, _MASK] = mask
                    plan.tests[n_tests, _CUT] = sweep.steps[step, CUT]
                    n_tests += 1
                here = np.int64(np.uint8(sweep.steps[step, HERE]))
                end = here + sweep.extent[step] + 1
                reached = origin + here if here else EVERY_ROW
                beyond = origin + end if end <= starts[tree + 1] - starts[tree] else NO_ROW
                right = origin + np.uint8(sweep.steps[step, RIGHT])
                depths[right] = 1 + max(depths[reached], depths[beyond])
                drafts[right, 0] = TESTS + numbers[lane, key] - oldest_test
                drafts[right, 1] = reached
                drafts[right, 2] = beyond
                drafts[right, 3] = right
            tree += 1
        _sort_by_depth(drafts, depths, starts[tree] - first_step, plan.rules[first_step:])
        n_stages += 1
        plan.first_trees[n_stages] = tree
        plan.first_tests[n_stages] = n_tests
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


def _as_rules(places: NDArray[np.uint16]) -> Rules:
    """From (rules, 4), on a little-endian machine."""
    return places.view(np.int64).ravel()


def _half_rules() -> Rules:
    """From a lane's digits, the rows in which each half of the byte is at least 1, 2, ... 15: a binary search."""
    rules = []
    for digit in (3, 2, 1, 0):
        step = 1 << digit
        for least in range(step, 16, 2 * step):
            for half, first_digit in ((LOW_HALF, DIGITS), (HIGH_HALF, DIGITS + 4)):
                rules.append([first_digit + digit, half + least - step, half + least + step, half + least])
    return _as_rules(np.array(rules, np.uint16))


_HALF_RULES = _half_rules()


def _test_rules(tests: NDArray[np.int32]) -> Rules:
    """A threshold's test compares the high half of the byte, and then the low. A set's test is one of the digits."""
    is_set = tests[:, _MASK] > 0
    least = tests[:, _CUT] + 129  # of the bytes that pass, counted from 0
    rules = np.empty((len(tests), 4), np.uint16)
    rules[:, 0] = np.where(is_set, DIGITS + np.frexp(tests[:, _MASK])[1] - 1, LOW_HALF + (least & 15))
    rules[:, 1] = np.where(is_set, EVERY_ROW, HIGH_HALF + (least >> 4))
    rules[:, 2] = np.where(is_set, NO_ROW, HIGH_HALF + (least >> 4) + 1)
    rules[:, 3] = tests[:, _PLACE]
    return _as_rules(rules)


def stages_of(lanes: ByteLanes, sweep: Sweep) -> Stages:
    first_trees, first_tests = np.zeros((2, len(sweep.starts)), np.int64)
    tests = np.empty((len(sweep.lane), 4), np.int32)
    rules = np.empty((len(sweep.lane), 4), np.uint16)
    n_stages = _plan(
        sweep,
        numbers=np.full((lanes.n_lanes, 256), -1, np.int32),
        depths=np.zeros(2 * _PLACES, np.int64),
        drafts=np.empty((_PLACES, 4), np.uint16),
        plan=_Plan(first_trees, first_tests, tests, rules),
    )
    tests = tests[: first_tests[n_stages]]
    # Tests that are kept together are all made by the first stage that needs one, so that a lane is read once for them.
    is_oldest = tests[:, _PLACE] == TESTS
    oldest = np.append(np.flatnonzero(is_oldest), len(tests))
    first_tests = oldest[oldest.searchsorted(first_tests[: n_stages + 1])]
    keys = np.cumsum(is_oldest) * lanes.n_lanes + tests[:, _LANE]
    order = np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")
    read_starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    return Stages(
        first_trees=first_trees[: n_stages + 1],
        first_reads=read_starts.searchsorted(first_tests),
        read_lanes=tests[order[read_starts], _LANE],
        first_tests=np.append(read_starts, len(tests)),
        half_rules=_HALF_RULES,
        test_rules=_test_rules(tests)[order],
        split_rules=_as_rules(rules),
    )


def addends_of(sweep: Sweep, baseline: Floats) -> Addends:
    """Leaves are added as whole numbers only if that cannot change a bit of any score."""
    values = sweep.values
    first_leaves = sweep.starts[:-1] + np.arange(len(sweep.outputs))
    largest = np.maximum.reduceat(np.abs(values), first_leaves, axis=1).T
    unit = unit_of(values.ravel())
    if unit is None or not sums_are_exact(unit, baseline, largest.sum()):
        sizes = np.where(largest == 0, 0, MOST_UNITS + 1)
        return Addends(np.ascontiguousarray(sizes, np.int32), np.empty((0, 0), np.int16), 1.0)
    sizes = np.minimum(largest / unit, MOST_UNITS + 1)
    has_too_many_leaves = np.diff(sweep.starts)[:, None] + 1 > MOST_IN_REGISTERS
    sizes[has_too_many_leaves & (sizes > 0)] = MOST_UNITS + 1
    units = (values / unit).astype(np.int32).astype(np.int16)  # those that overflow are never read
    return Addends(np.ascontiguousarray(sizes, np.int32), units, unit)


class _Scratch(threading.local):
    """The part of a `Room` that suits any trees. Each thread keeps it, as a short call could not repay its making."""

    def __init__(self) -> None:
        self.bits = aligned_zeros((TESTS + _MOST_TESTS_KEPT + _STEPS_IN_A_STAGE, WORDS), np.int64)
        self.bits[[EVERY_ROW, LOW_HALF, HIGH_HALF]] = -1
        self.positions = aligned_zeros((BATCH,), np.int8)


_OF_THREAD = _Scratch()


class Sweeper:
    """Turns lanes into scores. It is for the thread that makes it."""

    def __init__(self, sweep: Sweep, stages: Stages, addends: Addends, baseline: Floats) -> None:
        self._layout = sweep, stages, addends
        self._baseline = baseline
        self._room = Room(
            bits=_OF_THREAD.bits,
            positions=_OF_THREAD.positions,
            units=aligned_zeros((len(baseline), BATCH), np.int16),
            most_units=np.zeros(len(baseline), np.int64),
            totals=aligned_zeros((len(baseline), BATCH), np.float64),
        )

    def fill(self, codes: NDArray[np.int8], scores: Floats) -> None:
        """Overwrite `scores`, (rows, outputs), from what an `Encoder` made of those rows."""
        sweep_bits(*self._layout, self._baseline, codes, self._room, scores)
