import numpy as np
import pytest

import yanagi as yg
from tests.sparse_tables import assert_same_trees, never_filled, sparse_table  # noqa: F401

pytestmark = pytest.mark.usefixtures("never_filled")

CASES = {
    "tree": (yg.TreeRegressor, 0, {}),
    "tree of leaves": (yg.TreeClassifier, 2, {"max_leaf_nodes": 20, "min_samples_leaf": 4}),
    "forest": (yg.ForestRegressor, 0, {"n_estimators": 3, "max_features": 0.3}),
    "exact forest": (yg.ForestRegressor, 0, {"n_estimators": 3, "max_features": 2, "max_bins": None}),
    "two classes": (yg.ForestClassifier, 2, {"n_estimators": 3, "max_bins": 4, "class_weight": "balanced"}),
    "three classes": (yg.ForestClassifier, 3, {"n_estimators": 3, "n_jobs": 2}),
    "entropy": (yg.ForestClassifier, 4, {"n_estimators": 3, "criterion": "entropy", "min_samples_leaf": 3}),
    "random": (yg.ForestRegressor, 0, {"n_estimators": 3, "splitter": "random"}),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("weighted", [False, True])
def test_the_trees_are_the_dense_ones(name, weighted):
    model, n_classes, settings = CASES[name]
    X, y = sparse_table(1500, 300, missing=0.01)
    random = np.random.default_rng(0)
    X.data[::2] *= random.random(len(X.data[::2])) + 0.5
    y = np.digitize(y, np.arange(n_classes - 1)) if n_classes else y
    weights = random.integers(0, 5, len(y)) / 2 if weighted else None
    ours = model(random_state=0, **settings).fit(X, y, weights)
    dense = model(random_state=0, **settings).fit(X.toarray(), y, weights)
    assert_same_trees(ours, dense)
    np.testing.assert_array_equal(ours.apply(X), dense.apply(X.toarray()))
    if "n_estimators" in settings:
        np.testing.assert_allclose(ours.oob_prediction_, dense.oob_prediction_, atol=1e-12)


def test_a_matrix_too_large_to_fill_is_fitted_or_refused_by_name(tmp_path):
    X, y = sparse_table(1000, 120_000)
    model = yg.ForestRegressor(5, max_features="sqrt", random_state=0).fit(X, y)
    assert model.score(X, y) > 0.6
    model.save(tmp_path / "model.yanagi")
    np.testing.assert_array_equal(yg.load(tmp_path / "model.yanagi").predict_interval(X), model.predict_interval(X))
    with pytest.raises(yg.YanagiError, match="with criterion='absolute_error' takes a sparse matrix only up to"):
        yg.TreeRegressor(criterion="absolute_error").fit(X, y)
    with pytest.raises(yg.YanagiError, match="with oob_importance=True takes a sparse matrix only up to"):
        yg.ForestRegressor(oob_importance=True).fit(X, y)
