import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import yanagi as yg
from benchmarks.tables import synthetic
from yanagi.models.tree.ensemble_model import EnsembleModel
from yanagi.trees.explain import changes, path_shap, row_lists
from yanagi.trees.predict import bit_sweep, descent, sweep, walk

TABLE = synthetic(2000, 6, n_test=0)


@pytest.mark.parametrize("n_classes", [0, 2, 10])
def test_a_forests_file_is_under_a_quarter_of_scikit_learns_pickle(n_classes, tmp_path):
    X, y = synthetic(2000, 20, n_classes, n_test=0)[:2]
    peer = (RandomForestClassifier if n_classes else RandomForestRegressor)(8, max_features=3, random_state=0).fit(X, y)
    model = (yg.ForestClassifier if n_classes else yg.ForestRegressor)(n_estimators=1).fit(X, y)
    model.ensemble_ = yg.from_model(peer).ensemble_
    model.save(path := tmp_path / "forest.yanagi")
    assert path.stat().st_size < len(pickle.dumps(peer)) / 4
    assert pickle.dumps(yg.load(path).ensemble_.nodes.value) == pickle.dumps(model.ensemble_.nodes.value)


class GivenTrees(EnsembleModel, yg.Regressor):
    """A yanagi regressor whose trees are given, and not grown."""

    def __init__(self, trees=None, n_jobs=None):
        self.trees = trees
        self.n_jobs = n_jobs

    def _fit(self, training):
        self.ensemble_ = self.trees


def test_any_model_of_trees_is_explained_by_its_trees():
    forest = yg.ForestRegressor(3, max_depth=3).fit(TABLE.X, TABLE.y)
    given = GivenTrees(forest.ensemble_).fit(TABLE.X, TABLE.y)
    found = yg.shap_values(given, TABLE.X[:5])
    expected = yg.shap_values(forest, TABLE.X[:5])
    assert found.method == expected.method
    np.testing.assert_array_equal(found.values, expected.values)


def test_apply_numbers_leaves_within_each_tree():
    model = yg.BoostingRegressor(n_estimators=5).fit(TABLE.X, TABLE.y)
    trees = model.ensemble_
    leaves = model.apply(TABLE.X) + trees.tree_starts[:-1]
    np.testing.assert_allclose(trees.baseline + trees.nodes.value[leaves, 0].sum(axis=1), model.predict(TABLE.X))


def test_threads_may_share_a_model_at_its_first_prediction():
    model = yg.BoostingRegressor(n_estimators=20).fit(TABLE.X, TABLE.y)
    expected = copy.deepcopy(model).predict(TABLE.X)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(model.predict, [TABLE.X] * 8):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("header", [0, 9, 1], "another number of columns"),
        ("header", [2, 1, 1], "another kind of outcome"),
        ("set_levels", [2**30], "unknown level"),
    ],
)
def test_trees_must_suit_the_model(name, change, message):
    model = yg.TreeRegressor().fit(pl.DataFrame({"shop": list("abcc")}), [5.0, 0, 0, 0])
    state = model._to_state()
    state["fitted"]["ensemble"][name] = np.array(change)
    with pytest.raises(ValueError, match=message):
        yg.TreeRegressor._from_state(state)


def test_each_kernel_has_one_signature():
    frozen = TABLE.X.astype(np.float64)
    frozen.flags.writeable = False
    for model in (yg.BoostingRegressor(n_estimators=5), yg.ForestRegressor(n_estimators=3)):
        model.fit(TABLE.X, TABLE.y)
        for X in (TABLE.X, frozen, np.asfortranarray(frozen)[::2], pl.DataFrame(frozen)[:1], TABLE.X.astype(int)):
            model.apply(X)
            yg.shap_values(model, X[:20])
            yg.shap_values(model, X[:20], X[:5])
            yg.partial_dependence(model, X, 0, ice=len(X) == 1)
            yg.permutation_importance(model, X, TABLE.y[: len(X)], n_repeats=1)
    for module in (walk, sweep, bit_sweep, descent, changes, path_shap, row_lists):
        for name, kernel in vars(module).items():
            assert len(getattr(kernel, "signatures", [None])) == 1, name
