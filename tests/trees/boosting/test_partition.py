"""The dividing of a leaf's rows, against NumPy."""

import numpy as np
import pytest

from yanagi.jit.decorators import U, kernel
from yanagi.trees.boosting.shards.partition import ROWS_TO_SPARE, partition


@kernel
def divided(bins, goes_left, rows, spare, begin, end):
    return partition(bins, goes_left, rows, spare, U(begin), U(end))


@pytest.mark.parametrize("n_rows", [1000, 50_000])
@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 64, 65, 333])
def test_both_sides_keep_their_order_and_other_leaves_are_untouched(count, share, n_rows):
    rng = np.random.default_rng(count)
    bins = rng.integers(200, size=n_rows, dtype=np.uint8)
    goes_left = (rng.random(200) < share).astype(np.uint8)
    rows = np.sort(rng.permutation(n_rows)[: 400 + ROWS_TO_SPARE]).astype(np.uint32)
    spare = np.zeros(1000, np.uint32)
    begin, end = 37, 37 + count
    own = rows[begin:end]
    is_left = goes_left[bins[own]] == 1
    expected = np.concatenate([rows[:begin], own[is_left], own[~is_left], rows[end:]])
    assert divided(bins, goes_left, rows, spare, begin, end) == begin + is_left.sum()
    np.testing.assert_array_equal(rows, expected)
    assert not spare[count:].any()
