"""The L1 penalty, columns drawn for each tree, and limits on interactions."""

import itertools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor

import yanagi as yg
from tests.trees.boosting.test_oracles import table


def paths_of(ensemble):
    """For each tree, the set of columns on the way to each leaf."""
    nodes = ensemble.nodes

    def below(node, path):
        if nodes.feature[node] < 0:
            return [path]
        path = path | {int(nodes.feature[node])}
        return below(nodes.left[node], path) + below(nodes.left[node] + 1, path)

    return [below(root, frozenset()) for root in ensemble.tree_starts[:-1]]


def tangled(n_rows=600):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef"))
    return X, X.sum(axis=1) + X.a * X.b + X.a * X.c + X.d * X.e + (X.a - X.f > 0)


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"l1_regularization": 3.0}, {"alpha": 3.0}),
        ({"interaction_cst": [[0, 2], [1]]}, {"interaction_constraints": "[[0, 2], [1], [3]]"}),
    ],
)
def test_training_predictions_match_xgboost(classify, ours, theirs):
    X, y, weights = table(0, 400)
    y = y > np.median(y) if classify else y
    model = (yg.BoostingClassifier if classify else yg.BoostingRegressor)(
        n_estimators=20, learning_rate=0.3, max_depth=4, min_child_weight=2, **ours
    ).fit(X, y, weights)
    matrix = xgboost.DMatrix(X, y, weight=weights, base_margin=np.full(400, model.ensemble_.baseline[0]))
    objective = "binary:logistic" if classify else "reg:squarederror"
    peer = xgboost.train(
        {"objective": objective, "max_depth": 4, "min_child_weight": 2, "nthread": 1, **theirs}, matrix, 20
    )
    assert_allclose(model.ensemble_.predict(model.features(X))[:, 0], peer.predict(matrix), atol=1e-4)


def test_l1_and_overlapping_groups_grow_lightgbms_trees():
    X, y, _ = table(0, 2000, gaps=0)
    groups = [[0, 1], [1, 2, 3], [0, 3]]
    shared = {"n_estimators": 20, "n_jobs": 1}
    ours = yg.BoostingRegressor(
        max_leaf_nodes=8, min_samples_leaf=20, l1_regularization=4, interaction_cst=groups, **shared
    )
    peer = lightgbm.LGBMRegressor(
        num_leaves=8, reg_lambda=1, reg_alpha=4, interaction_constraints=groups, verbose=-1, **shared
    )
    assert_allclose(ours.fit(X, y).predict(X), peer.fit(X, y).predict(X), atol=1e-5)


@pytest.mark.parametrize("given", ["pairwise", "no_interactions", [{1, 2}], [[0, 1], [1, 2, 3], [0, 3]]])
def test_constraints_mean_what_they_do_in_scikit_learn(given):
    X, y, _ = table(1, 500, gaps=0)
    shared = {"max_depth": 4, "min_samples_leaf": 5, "l2_regularization": 1.0, "interaction_cst": given}
    ours = yg.BoostingRegressor(n_estimators=10, **shared).fit(X, y)
    peer = HistGradientBoostingRegressor(max_iter=10, **shared).fit(X, y)
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-5)


def test_l1_beside_a_monotone_constraint_and_light_weights():
    X, y = tangled()
    model = yg.BoostingRegressor(n_estimators=30, l1_regularization=2, l2_regularization=1, monotonic_cst={"a": 1})
    found = model.fit(X, y).predict(X)
    assert (model.predict(X.assign(a=X.a + 0.3)) >= found).all()
    model.set_params(l1_regularization=2 / 8, l2_regularization=1 / 8).fit(X, y, np.full(len(X), 1 / 8))
    assert_allclose(model.predict(X), found, atol=1e-6)


def test_the_default_model_keeps_groups_apart(tmp_path):
    X, y = tangled()
    yg.BoostingRegressor(interaction_cst=[["a", "b"], {"c"}]).fit(X, y).save(tmp_path / "model.yanagi")
    model = yg.load(tmp_path / "model.yanagi")
    for moved in "cdef":  # what `a` adds must not depend on these
        other = X.assign(**{moved: -X[moved]})
        effects = [model.predict(rows.assign(a=-rows.a)) - model.predict(rows) for rows in (X, other)]
        assert_allclose(*effects, atol=1e-9)
    assert model.score(X, y) > 0.7


@pytest.mark.parametrize(("given", "count"), [(0.5, 3), (1, 1), ("sqrt", 2)])
@pytest.mark.parametrize("max_features", [None, 0.5])
def test_each_tree_draws_its_own_columns(given, count, max_features):
    model = yg.BoostingRegressor(n_estimators=120, max_features_per_tree=given, max_features=max_features)
    trees = [frozenset().union(*paths) for paths in paths_of(model.fit(*tangled()).ensemble_)]
    assert {len(columns) for columns in trees} == {count}
    assert np.bincount(list(itertools.chain(*trees))).min() > 10 * count


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"interaction_cst": ["a", "b"]}, "list of lists"),
        ({"interaction_cst": "[[0, 1]]"}, "list of lists"),
        ({"interaction_cst": [["a", "z"]]}, "names 'z'"),
        ({"interaction_cst": [[0, 6]]}, "holds 6"),
        ({"interaction_cst": [["a"]], "formula": "y ~ a + I(a^2) + b"}, "also enters"),
        ({"interaction_cst": "pairwise", "max_bins": None}, "interaction_cst"),
        ({"l1_regularization": 1, "max_bins": None}, "l1_regularization"),
        ({"l1_regularization": -1}, "l1_regularization"),
        ({"max_features_per_tree": 0.5, "max_bins": None}, "max_features_per_tree"),
        ({"max_features_per_tree": 1.5}, "max_features_per_tree"),
    ],
)
def test_refusals(settings, words):
    X, y = tangled(30)
    table = (X.assign(y=y),) if "formula" in settings else (X, y)
    with pytest.raises(yg.YanagiError, match=words):
        yg.BoostingRegressor(n_estimators=1, **settings).fit(*table)
