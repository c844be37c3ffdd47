import numpy as np
import pytest
from scipy import sparse

import yanagi as yg
from tests.sparse_tables import assert_same_trees, never_filled, sparse_table  # noqa: F401

pytestmark = pytest.mark.usefixtures("never_filled")

SETTINGS = {
    "plain": {},
    "no penalty": {"l2_regularization": 0, "min_samples_leaf": 1},
    "large leaves": {"min_samples_leaf": 15, "l2_regularization": 30},
    "deep": {"max_leaf_nodes": None, "max_depth": 40, "n_estimators": 2},
    "few bins": {"max_bins": 3},
    "drawn": {"subsample": 0.6, "max_features": 0.5, "max_features_per_tree": 0.7},
    "L1": {"l1_regularization": 0.7, "leaf_penalty": 0.1},
    "monotone": {"monotonic_cst": {"x0": 1, "x7": -1, "x30": 1}},
    "stopped": {"early_stopping": True},
}


def fitted_pair(model, X, y, weights=None, **settings):
    settings = {"n_estimators": 8, "learning_rate": 0.4, "random_state": 0} | settings
    return model(**settings).fit(X, y, weights), model(**settings).fit(X.toarray(), y, weights)


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.parametrize("model", [yg.BoostingRegressor, yg.BoostingClassifier])
def test_the_trees_are_the_dense_ones(name, model):
    X, y = sparse_table(1500, 400, missing=0.002, seed=len(name))
    X.data[::2] *= np.random.default_rng(0).random(len(X.data[::2])) + 0.5
    y = y > 1 if model is yg.BoostingClassifier else y
    ours, dense = fitted_pair(model, X, y, **SETTINGS[name])
    assert_same_trees(ours, dense)
    np.testing.assert_array_equal(ours.predict(X.tocsc()), dense.predict(X.toarray()))
    np.testing.assert_array_equal(ours.apply(X[:3]), dense.apply(X[:3].toarray()))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson", lambda y, s: (s - y, np.ones(len(y)))])
@pytest.mark.parametrize("spread", [0, 20])
def test_losses_and_weights(loss, spread):
    X, y = sparse_table(1000, 300)
    random = np.random.default_rng(0)
    weights = random.integers(0, 4, 1000) * 2.0 ** random.integers(0, spread + 1, 1000)  # a wide spread takes two words
    assert_same_trees(*fitted_pair(yg.BoostingRegressor, X, np.abs(y), weights, loss=loss))


def test_the_first_of_equal_columns_wins_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr("yanagi.trees.boosting.sparse.layout._CELLS_IN_A_SHARE", 100)
    X, y = sparse_table(1500, 200)
    X = sparse.hstack([X[:, ::-1], -X, X], format="csr")
    classes = np.digitize(y, [-1, 1])
    for n_jobs in (1, 2):
        assert_same_trees(*fitted_pair(yg.BoostingClassifier, X, classes, n_jobs=n_jobs))


def test_the_default_model_of_many_classes_is_the_dense_one():
    X, y = sparse_table(400, 100)
    classes = np.digitize(y, [-3, -1, 0, 1, 3])
    model = yg.BoostingClassifier(random_state=0, derive=False, learning_rate=0.4)
    np.testing.assert_array_equal(
        model.fit(X, classes).predict_proba(X), model.fit(X.toarray(), classes).predict_proba(X.toarray())
    )


def test_the_default_model_is_the_dense_one_without_derived_columns():
    X, y = sparse_table(500, 100)
    ours = yg.BoostingRegressor(random_state=0).fit(X, y)
    dense = yg.BoostingRegressor(random_state=0, derive=False).fit(X.toarray(), y)
    assert_same_trees(ours, dense)
    np.testing.assert_allclose(ours.predict_interval(X), dense.predict_interval(X.toarray()))


@pytest.mark.parametrize("kind", [sparse.csc_matrix, sparse.csr_array.toarray])
def test_validation_rows(kind):
    X, y = sparse_table(1200, 300)
    model = yg.BoostingRegressor(n_estimators=30)
    curve = model.fit(X[:900].toarray(), y[:900], X_val=X[900:].toarray(), y_val=y[900:]).validation_loss_
    ours = model.fit(X[:900], y[:900], X_val=kind(X[900:]), y_val=y[900:])
    np.testing.assert_array_equal(ours.validation_loss_, curve)


def test_a_matrix_too_large_to_fill_is_fitted_and_saved(tmp_path):
    X, y = sparse_table(3000, 120_000)
    model = yg.BoostingRegressor(n_estimators=20).fit(X, y)
    assert model.score(X, y) > 0.3
    model.save(tmp_path / "model.yanagi")
    np.testing.assert_array_equal(yg.load(tmp_path / "model.yanagi").predict(X), model.predict(X))
    with pytest.raises(yg.YanagiError, match="max_bins=None takes a sparse matrix only up to"):
        yg.BoostingRegressor(n_estimators=2, max_bins=None).fit(X, y)


def test_columns_are_drawn_in_a_matrix_wider_than_any_dense_one():
    X, y = sparse_table(500, 120_000)
    y = y + 20 * X[:, [0]].toarray()[:, 0]
    model = yg.BoostingRegressor(n_estimators=200, learning_rate=1e-4, max_depth=1, max_features=0.25, random_state=0)
    assert 30 < model.fit(X, y).ensemble_.importance("splits")[0] < 70


def test_a_matrix_of_zeros_gives_the_mean():
    X = sparse.csr_array((50, 9))
    np.testing.assert_allclose(yg.BoostingRegressor(n_estimators=2).fit(X, np.arange(50.0)).predict(X), 24.5)
