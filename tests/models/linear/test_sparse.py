import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.metrics import log_loss

import yanagi as yg
from tests.sparse_tables import sparse_table


def outcome_of(signal, n_classes):
    if not n_classes:
        return signal
    return np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


def penalised(n_classes, **settings):
    return yg.LogisticRegression(impute=True, **settings) if n_classes else yg.Ridge(**settings)


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("shape", [(300, 40), (50, 200)])
@pytest.mark.parametrize(("standardize", "intercept"), [(True, True), (False, True), (True, False)])
def test_sparse_equals_dense(n_classes, shape, standardize, intercept):
    X, signal = sparse_table(*shape, missing=0.01)
    y = outcome_of(signal, n_classes)
    weights = np.random.default_rng(0).integers(0, 4, len(y)) / 5
    settings = {"alpha": 2.0, "standardize": standardize, "fit_intercept": intercept}
    dense = penalised(n_classes, **settings).fit(X.toarray(), y, weights)
    model = penalised(n_classes, **settings).fit(X.tocsc(), y, weights)
    np.testing.assert_allclose(model.coef_, dense.coef_, atol=1e-4)
    np.testing.assert_allclose(answers(model, X), answers(dense, X.toarray()), atol=1e-5)
    np.testing.assert_allclose(answers(dense, X), answers(dense, X.toarray()), atol=1e-12)
    assert model.glance()["deviance"][0] == pytest.approx(dense.glance()["deviance"][0], rel=1e-4)
    assert model.tidy()["term"].equals(dense.tidy()["term"])


def test_a_column_far_from_zero_keeps_its_digits():
    X, y = sparse_table(200, 10)
    X = sparse.hstack([X, (1e7 + y + np.cos(np.arange(200)))[:, None], np.ones((200, 1))], format="csr")
    np.testing.assert_allclose(yg.Ridge(1.0).fit(X, y).coef_, yg.Ridge(1.0).fit(X.toarray(), y).coef_, atol=1e-6)


def test_the_limit_on_coefficients_is_lifted(tmp_path):
    X, signal = sparse_table(6000, 150_000, cells_a_row=8)
    y = signal > np.median(signal)
    model = yg.LogisticRegression(alpha=0.5, standardize=False).fit(X, y)
    peer = linear_model.LogisticRegression(C=2, tol=1e-10, solver="newton-cg").fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=1e-5)
    model.save(tmp_path / "model.yanagi")
    np.testing.assert_array_equal(yg.load(tmp_path / "model.yanagi").predict_proba(X), model.predict_proba(X))
    with pytest.raises(yg.YanagiError, match="Too many coefficients"):
        yg.LogisticRegression().fit(X, y)


def test_a_list_of_alphas_has_the_dense_errors_on_the_same_folds():
    X, y = sparse_table(300, 60)
    model = yg.Ridge([0.1, 30, 3000], folds=3).fit(X, y)
    dense = yg.Ridge([0.1, 30, 3000], folds=3).fit(X.toarray(), y)
    assert model.alpha_ == dense.alpha_
    np.testing.assert_allclose(model.cv_errors_, dense.cv_errors_, rtol=1e-6)
    np.testing.assert_allclose(model.coef_path_, dense.coef_path_, atol=1e-6)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_auto_is_about_as_good_as_the_best_alpha(n_classes):
    X, signal = sparse_table(4000, 500)
    y = outcome_of(signal, n_classes)

    def error(alpha):
        predicted = answers(penalised(n_classes, alpha=alpha).fit(X[:1000], y[:1000]), X[1000:])
        return log_loss(y[1000:], predicted) if n_classes else np.mean((predicted - y[1000:]) ** 2)

    assert error("auto") < 1.03 * min(map(error, 4.0 ** np.arange(-1, 7)))


def test_ridge_on_folds_has_intervals_and_survives_saving(tmp_path):
    X, y = sparse_table(1500, 3000)
    model = yg.Ridge().fit(X[:1000], y[:1000])
    model.save(tmp_path / "model.yanagi")
    low, high = yg.load(tmp_path / "model.yanagi").predict_interval(X[1000:]).T
    assert 0.85 < np.mean((low <= y[1000:]) & (y[1000:] <= high)) < 0.96
    assert "effective" not in model.summary().to_text()


def test_an_infinite_cell_is_refused_by_column_and_row():
    X = sparse.csr_array(([1.0, np.inf], ([0, 2], [0, 1])), shape=(4, 2))
    with pytest.raises(yg.YanagiError, match=r"'x1' is infinite in 1 row, first in row 3"):
        yg.Ridge(1.0).fit(X, np.arange(4.0))


def test_the_usual_search_tries_no_splines():
    X, signal = sparse_table(100, 20)
    search = yg.tune(yg.Ridge(), X, signal, n_trials=4, folds=2)
    assert "alpha" in search.table.columns and "splines" not in search.table.columns
