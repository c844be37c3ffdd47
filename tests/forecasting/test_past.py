import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from yanagi.forecasting.past import Past, median_of
from yanagi.forecasting.smoothing import Smoothed


@pytest.mark.parametrize("n_columns", range(1, 8))
def test_medians_pass_over_missing_values(n_columns):
    rng = np.random.default_rng(n_columns)
    columns = np.where(rng.random((n_columns, 500)) < 0.4, np.nan, rng.integers(9, size=(n_columns, 500)))
    with warnings.catch_warnings(action="ignore"):  # of rows with no value
        expected = np.nanmedian(columns, axis=0)
    assert_array_equal(median_of(list(columns)), expected)


def test_only_cells_from_the_start_to_the_origin_are_read():
    values = np.random.default_rng(0).normal(size=(3, 10))
    nothing = np.zeros(0, np.float32)
    smoothed = Smoothed(
        filled=values.ravel(), totals=values.cumsum(axis=1).ravel(), adjusted=nothing, surprises=nothing
    )
    cells = np.arange(-5, 35)
    past = Past(smoothed, np.full(len(cells), 10), np.full(len(cells), 16))
    known = values[1, :7]
    means = [known[max(end - 3, 0) : end].mean() for end in range(1, 8)]
    assert_array_equal(past.value(cells), np.pad(known, (15, 18), constant_values=np.nan))
    assert_allclose(past.mean(cells, 3), np.pad(means, (15, 18), constant_values=np.nan))
