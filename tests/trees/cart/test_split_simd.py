"""Searching several columns at once finds the trees that the general search does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.trees.binning import learn_bins
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.forest import grow_forest
from yanagi.trees.cart.grower import limits_of
from yanagi.trees.cart.objective import Objective


def random_objective(kind, X, random):
    signal = np.nan_to_num(X[:, :4]).sum(axis=1) + random.normal(size=len(X))
    weights = [None, random.integers(1, 4, len(X)) * 1.0, random.lognormal(size=len(X))][random.integers(3)]
    if kind == "gradients":
        hessians = random.random(len(X)) * (random.random(len(X)) > 0.1)
        return Objective.of_gradients(signal, hessians, weights, l2=random.choice([0.5, 3]))
    if kind == "numbers":
        return Objective.of_outcome(signal.round(random.integers(3)), "squared_error", weights)
    classes = signal.argsort().argsort() * kind // len(X)
    return Objective.of_outcome(classes, "gini", weights, kind)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["numbers", "gradients", 2, 5, 11])
def test_random_forests_are_those_of_the_general_search(kind, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(700, 10))
    X[:, ::3], X[:, 4], X[:, 5] = X[:, ::3].round(), X[:, 1], random.integers(6, size=len(X))
    X[:, 2:4][random.random((len(X), 2)) < random.choice([0, 0.2, 0.8])] = np.nan
    n_levels = np.where(np.arange(10) == 5, random.choice([0, 6]), 0)
    objective = random_objective(kind, X, random)
    limits = limits_of(
        random.integers(1, 11),
        min_samples_leaf=random.choice([0, 0, 3]),
        min_child_weight=random.choice([0, 0, 2]),
        shuffles=True,
    )
    table = CodedTable.of_columns(Columns(X), n_levels)
    if seed % 4:
        bins = learn_bins(Columns(X), n_levels, None, [255, 20, 511][seed % 4 - 1])
        table = CodedTable.of_binned(bins, bins.apply(Columns(X)))
    quick = grow_forest(table, objective, limits, 3, len(X), seed=seed).ensemble.nodes
    table.codes.columns["most_simd_rows"] = 0
    general = grow_forest(table, objective, limits, 3, len(X), seed=seed).ensemble.nodes
    for name in ("feature", "threshold", "left", "missing_left", "level_set", "value"):
        assert_array_equal(getattr(quick, name), getattr(general, name))
    assert_allclose(quick.gain, general.gain, atol=1e-9)


@pytest.mark.parametrize("weight", [1.1, 1.3, 1.7])
def test_rounding_in_a_long_sum_of_weights_does_not_split_off_nothing(weight):
    n_rows, random = 100_000, np.random.default_rng(0)
    X, y = random.integers(3, size=(n_rows, 1)), random.integers(3, size=n_rows)
    tree = yg.TreeClassifier(max_depth=5).fit(X, y, np.full(n_rows, weight))
    assert tree.get_n_leaves() == 3
