"""The dividing of a leaf's rows, against NumPy."""

import numpy as np
import pytest

from yanagi.jit.decorators import U, kernel
from yanagi.trees.boosting.shards.partition import partition


@kernel
def divided(bins, goes_left, rows, spare, flags, begin, end):
    return partition(bins, goes_left, rows, spare, flags, U(begin), U(end))


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 64, 65, 333])
def test_both_sides_keep_their_order_and_other_leaves_are_untouched(count, share):
    rng = np.random.default_rng(count)
    bins = rng.integers(200, size=1000, dtype=np.uint8)
    goes_left = (rng.random(200) < share).astype(np.uint8)
    rows = rng.permutation(1000).astype(np.uint32)
    spare = np.zeros(1000, np.uint32)
    begin, end = 37, 37 + count
    own = rows[begin:end]
    is_left = goes_left[bins[own]] == 1
    expected = np.concatenate([rows[:begin], own[is_left], own[~is_left], rows[end:]])
    assert divided(bins, goes_left, rows, spare, np.empty(64, np.uint8), begin, end) == begin + is_left.sum()
    np.testing.assert_array_equal(rows, expected)
    assert not spare[:begin].any() and not spare[end:].any()
