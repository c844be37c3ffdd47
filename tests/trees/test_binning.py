import numpy as np
import pytest

from yanagi.arrays.columns import Columns
from yanagi.trees.binning import MOST_BINS, SAMPLE_ROWS, learn_bins, sample_rows


def bins_of(column, max_bins=255, weights=None, n_levels=0):
    columns = Columns([np.asarray(column, float)])
    bins = learn_bins(columns, np.array([n_levels]), weights, max_bins)
    narrow, wide = bins.apply(columns)
    return bins.edges[0], (narrow if len(narrow) else wide)[0]


@pytest.mark.parametrize("max_bins", [2, 16, 17, 255, 256, 257, 1000, 4096, 4097])
def test_bins_agree_with_a_plain_search(max_bins):
    rng = np.random.default_rng(max_bins)
    column = np.where(rng.random(5000) < 0.1, np.nan, rng.standard_cauchy(5000))
    edges, found = bins_of(column, max_bins)
    assert len(edges) == max_bins
    np.testing.assert_array_equal(found, np.where(np.isnan(column), len(edges), np.searchsorted(edges, column)))


@pytest.mark.parametrize("column", [[1.0, np.nextafter(1, 2)], [1e308, 1.7e308], [-np.inf, np.inf], [0, 5e-324]])
def test_any_two_values_are_told_apart(column):
    assert list(bins_of(column)[1]) == [0, 1]


def test_a_common_value_leaves_the_bins_to_the_rest():
    edges, found = bins_of(np.r_[np.zeros(97_000), np.arange(1, 3001)])
    assert len(edges) > 250
    assert found[97_000] == 1


def test_weights_act_as_repeats():
    rng = np.random.default_rng(0)
    column, repeats = rng.normal(size=2000), rng.integers(1, 5, 2000)
    np.testing.assert_array_equal(bins_of(column, weights=repeats * 1.0)[0], bins_of(np.repeat(column, repeats))[0])


def test_the_commonest_levels_get_bins_and_the_rest_count_as_gaps():
    edges, found = bins_of(np.r_[np.arange(70_000), 69_999], n_levels=70_000)
    assert len(edges) == MOST_BINS
    assert edges[found[-1]] == 69_999
    assert found[69_998] == MOST_BINS


def test_the_sample_has_distinct_rows_from_the_whole_table():
    rows = sample_rows(250_001, seed=3)
    assert len(np.unique(rows)) == SAMPLE_ROWS
    assert 249_990 < rows.max() <= 250_000
