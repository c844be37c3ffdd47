import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

from yanagi.arrays.columns import Columns
from yanagi.trees.cart.single import ExactBooster


def problem(n_rows=1500):
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, 5), np.float32)
    y = (X[:, 0] * X[:, 1] + X[:, 2] + random.logistic(size=n_rows) > 0).astype(float)
    X[random.random(X.shape) < 0.1] = np.nan
    return X, y, random.uniform(1, 2, n_rows).astype(np.float32).astype(float)


def test_the_worked_example():
    booster = ExactBooster(Columns(np.array([[0.0], [0], [1], [1]])), np.zeros(1))
    gradients = np.array([1.0, 1, -1, -1])
    tree, leaves = booster.grow(gradients, 1.0, l2_regularization=1, leaf_penalty=1.33)
    assert tree.nodes.gain[0] == pytest.approx(4 / 3)
    assert_allclose(tree.nodes.value[leaves, 0], [-2 / 3, -2 / 3, 2 / 3, 2 / 3])
    assert booster.grow(gradients, 1.0, l2_regularization=1, leaf_penalty=4 / 3)[1].tolist() == [0] * 4


def test_rounds_match_xgboosts_exact_method():
    X, y, weights = problem()
    booster, scores = ExactBooster(Columns(X), np.zeros(5)), np.zeros(len(y))
    for _ in range(10):
        p = 1 / (1 + np.exp(-scores))
        tree, leaves = booster.grow(p - y, p * (1 - p), weights, l2_regularization=2, min_child_weight=3, max_depth=4)
        scores += 0.3 * tree.nodes.value[leaves, 0]
    peer = xgboost.XGBClassifier(
        tree_method="exact", n_estimators=10, max_depth=4, reg_lambda=2, min_child_weight=3, base_score=0.5, n_jobs=1
    )
    assert_allclose(scores, peer.fit(X, y, sample_weight=weights).predict(X, output_margin=True), atol=1e-4)


def test_a_subset_grows_as_it_would_alone_and_every_row_gets_its_leaf():
    X, y, weights = problem()
    X[:, 4], levels = np.floor(X[:, 4] % 1 * 9), np.array([0, 0, 0, 0, 9])
    rows, settings = np.arange(len(y)) % 3 > 0, {"max_leaf_nodes": 40, "min_samples_leaf": 6, "max_features": 3}
    tree, leaves = ExactBooster(Columns(X), levels).grow(0.5 - y, 0.25, weights, rows=rows, **settings)
    alone, _ = ExactBooster(Columns(X[rows]), levels).grow(0.5 - y[rows], 0.25, weights[rows], **settings)
    assert_array_equal(leaves, tree.leaves(Columns(X))[:, 0])
    assert_allclose(tree.scores(Columns(X)), alone.scores(Columns(X)))
    assert len(set(leaves)) == 40 and tree.nodes.weight.min() >= 6
