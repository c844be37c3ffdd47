"""The kernel's gains, beside a search that tries every cut on the rows themselves."""

import itertools

import numpy as np
import pytest

from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import RowSet
from yanagi.losses.regression import HalfSquaredError
from yanagi.trees.additive.booster import _PENALTY_ROWS, FoldBooster
from yanagi.trees.additive.terms import Term, learn_axes
from yanagi.trees.additive.writing import short_number_between


def test_gains_are_those_of_the_best_cut_in_each_fold():
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(400, 2)).astype(float)
    y = (X[:, 0] > 1) * X[:, 1] + rng.normal(size=400)
    weights = rng.uniform(0.5, 2, 400)
    weights /= weights.mean()
    learns = rng.random((400, 8)) < 0.8
    learns[:, 0] = True
    axes = learn_axes(Columns(X), np.zeros(2), weights, ordered=(), max_bins=32, seed=0, n_jobs=1)
    terms = [Term((axes[0],)), Term(tuple(axes))]
    booster = FoldBooster(RowSet(features=Columns(X), outcome=y, weights=weights), HalfSquaredError(), terms, learns, 1)
    residuals = (y - np.average(y, weights=weights)) / booster.unit

    def gain(parts, own):
        worth = np.bincount(parts, own * residuals) ** 2 / (np.bincount(parts, own) + _PENALTY_ROWS)
        return worth.sum() - (own @ residuals) ** 2 / (own.sum() + _PENALTY_ROWS)

    halves = [(X[:, 0] > i).astype(int) for i in range(6)]
    quarters = [half + 2 * (X[:, 1] > j) for half, j in itertools.product(halves, range(6))]
    expected = [
        np.mean([max(gain(parts, weights * fold) for parts in cuts) for fold in learns.T])
        for cuts in (halves, quarters)
    ]
    assert booster.gains() == pytest.approx(expected, rel=1e-4)


def test_a_short_threshold_divides_the_same_rows():
    rng = np.random.default_rng(0)
    for size, closeness in zip(rng.uniform(-300, 300, 500), rng.uniform(-17, 1, 500), strict=True):
        low = float(rng.normal() * 10**size)
        high = float(max(low + abs(low) * 10**closeness, np.nextafter(low, np.inf)))
        assert low <= short_number_between(low, high, low) < high
    assert [short_number_between(*ends, 0) for ends in [(3.0, 4.0), (0.123, 0.2), (1870.0, 2210.0)]] == [3, 0.16, 2000]
