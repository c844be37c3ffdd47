import itertools
import math

import numpy as np
import pytest
import shap
import xgboost
from sklearn.ensemble import RandomForestRegressor

import yanagi as yg
from tests.trees.random_trees import goes_left, random_ensemble, random_rows
from yanagi.arrays.columns import Columns
from yanagi.trees.explain.curves import curves
from yanagi.trees.explain.shap import background_shap, path_shap
from yanagi.trees.explain.shuffling import Shuffler
from yanagi.trees.explain.walks import walk_scores
from yanagi.trees.nodes import LEAF

LEVELS = [0, 0, 5, 0, 200]
SHAPES = {
    "single leaves": {"n_trees": 2, "n_leaves": 1},
    "a tree for each class": {"n_trees": 6, "n_leaves": 25, "n_outputs": 3},
    "vector leaves": {"n_trees": 3, "n_leaves": 20, "n_outputs": 3, "width": 2},
    "many classes": {"n_trees": 6, "n_leaves": 40, "n_outputs": 8, "width": 7},
    "256 leaves": {"n_trees": 1, "n_leaves": 256},
    "deep": {"n_trees": 2, "n_leaves": 300, "n_outputs": 2, "width": 2},
}
PLAYERS = {"columns": np.arange(5), "groups": np.array([0, 1, 0, 2, 1])}


@pytest.fixture(params=SHAPES.values(), ids=SHAPES)
def ensemble(request):
    ensemble = random_ensemble(LEVELS, **request.param)
    ensemble.nodes.value[ensemble.nodes.value < -0.5] = 0
    return ensemble


def shapley(worth, player_of):
    """By the definition. `worth` takes a mask of the columns that are known."""
    n = player_of.max() + 1
    worths = {known: worth(np.array(known)[player_of]) for known in itertools.product([False, True], repeat=n)}

    def value(i):
        return sum(
            (worths[(*known[:i], True, *known[i + 1 :])] - without) / (n * math.comb(n - 1, sum(known)))
            for known, without in worths.items()
            if not known[i]
        )

    return np.stack([value(i) for i in range(n)], axis=1), worths[(False,) * n][0]


@pytest.mark.parametrize("player_of", PLAYERS.values(), ids=PLAYERS)
def test_path_shap_equals_the_definition(ensemble, player_of):
    X, nodes = random_rows(150, LEVELS), ensemble.nodes
    left = {
        node: goes_left(ensemble, node, X[:, nodes.feature[node]])[:, None]
        for node in np.flatnonzero(nodes.feature != LEAF)
    }

    def expected(node, known):
        if nodes.feature[node] == LEAF:
            return nodes.value[node]
        child = nodes.left[node]
        share = left[node] if known[nodes.feature[node]] else nodes.weight[child] / nodes.weight[node]
        return share * expected(child, known) + (1 - share) * expected(child + 1, known)

    def worth(known):
        scores = np.tile(ensemble.baseline, (len(X), 1))
        for root, output in zip(ensemble.tree_starts[:-1], ensemble.tree_outputs, strict=True):
            scores[:, output : output + nodes.value.shape[1]] += expected(root, known)
        return scores

    found = path_shap(ensemble, Columns(X), player_of, player_of.max() + 1, n_jobs=1)
    for ours, twin in zip(found, shapley(worth, player_of), strict=True):
        np.testing.assert_allclose(ours, twin, atol=1e-12)
    np.testing.assert_array_equal(
        path_shap(ensemble, Columns(X[7:]), player_of, player_of.max() + 1, 3)[0], found[0][7:]
    )


@pytest.mark.parametrize("player_of", PLAYERS.values(), ids=PLAYERS)
def test_background_shap_equals_the_definition(ensemble, player_of):
    X, background = random_rows(40, LEVELS), random_rows(9, LEVELS, seed=1)

    def worth(known):
        return np.mean([ensemble.scores(Columns(np.where(known, X, other))) for other in background], axis=0)

    found = background_shap(ensemble, Columns(X), Columns(background), player_of, player_of.max() + 1)
    for ours, twin in zip(found, shapley(worth, player_of), strict=True):
        np.testing.assert_allclose(ours, twin, atol=1e-12)


@pytest.mark.parametrize(("varied", "n_points"), [([0], 1), ([1], 64), ([4], 65), ([0, 2], 140)])
def test_curves_equal_a_prediction_for_each_point(ensemble, varied, n_points):
    columns, points = Columns(random_rows(150, LEVELS)), random_rows(n_points, LEVELS, seed=1)
    expected = np.stack(
        [ensemble.scores(columns.replace({j: np.full(150, at[j]) for j in varied})) for at in points], 1
    )
    grid, weights = {j: points[:, j] for j in varied}, np.linspace(0, 1, 150)
    np.testing.assert_allclose(curves(ensemble, columns, grid), expected, atol=1e-12)
    np.testing.assert_allclose(
        curves(ensemble, columns, grid, weights)[0], np.tensordot(weights, expected, 1), atol=1e-10
    )


@pytest.mark.parametrize("groups", [[[4], [0, 2], [1]], [[2]]])
def test_score_changes_equal_a_prediction_for_each_group(ensemble, groups):
    columns, rng = Columns(random_rows(600, LEVELS)), np.random.default_rng(0)
    orders = [rng.permutation(600), rng.permutation(600)]
    expected = [
        [ensemble.scores(columns.replace({j: columns.column(j)[order] for j in group})) for order in orders]
        for group in groups
    ]
    found = ensemble.scores(columns) + Shuffler(ensemble, groups).changes(columns, orders, n_jobs=2)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_walks_equal_a_prediction_for_each_step(ensemble):
    X, others = random_rows(20, LEVELS), random_rows(3, LEVELS, seed=1)
    turns = np.array([[0, 1, 2, 3, 4], [4, 2, 0, 3, 1], [1, 1, 4, 0, 0]])
    expected = [
        [ensemble.scores(Columns(np.where(turn < step, X, other))) for step in range(6)]
        for other, turn in zip(others, turns, strict=True)
    ]
    np.testing.assert_allclose(walk_scores(ensemble, Columns(X), Columns(others), turns, 6), expected, atol=1e-12)


def test_scores_and_shap_match_peers_on_their_trees():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 70), np.float32)
    y = X[:, 0] * X[:, 65] + X[:, 2:].sum(axis=1)
    X[rng.random(X.shape) < 0.1] = np.nan
    columns, players = Columns(X), np.arange(70)

    booster = xgboost.train({"max_depth": 5, "nthread": 1}, xgboost.DMatrix(X, y), 10)
    np.testing.assert_allclose(
        yg.from_model(booster).ensemble_.scores(columns)[:, 0], booster.inplace_predict(X), atol=1e-4
    )
    values, base = path_shap(yg.from_model(booster).ensemble_, columns, players, 70)
    expected = booster.predict(xgboost.DMatrix(X), pred_contribs=True)
    np.testing.assert_allclose(np.insert(values[..., 0], 70, base, axis=1), expected, atol=1e-4)

    forest = RandomForestRegressor(2, max_features=5, random_state=0).fit(X, y)
    np.testing.assert_allclose(yg.from_model(forest).ensemble_.scores(columns)[:, 0], forest.predict(X), atol=1e-12)
    values, _ = path_shap(yg.from_model(forest).ensemble_, columns, players, 70)
    np.testing.assert_allclose(values[:50, :, 0], shap.TreeExplainer(forest).shap_values(X[:50]), atol=1e-6)
