import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_pinball_loss

import yanagi as yg
from tests.trees.boosting import naive


def table(seed, n_rows=200, gaps=0.1):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [50, 20, 6, 5], (n_rows, 4)).astype(float)
    signal = np.sin(X[:, 0] / 8) + X[:, 1] / 10 * (X[:, 2] > 2) + X[:, 3] % 2 + rng.normal(size=n_rows) / 2
    X[rng.random(X.shape) < gaps] = np.nan
    return X, signal, rng.uniform(1, 3, n_rows)


def test_the_worked_example():
    X, y = [[0], [0], [1], [1]], [-1, -1, 1, 1]
    model = yg.BoostingRegressor(n_estimators=1, learning_rate=1, leaf_penalty=1.33).fit(X, y)
    assert_allclose(model.predict(X), [-2 / 3, -2 / 3, 2 / 3, 2 / 3], rtol=1e-14)
    assert model.ensemble_.importance("gain") == pytest.approx([4 / 3])
    assert not model.set_params(leaf_penalty=1.34).fit(X, y).predict(X).any()


@pytest.mark.parametrize("seed", range(8))
def test_trees_equal_a_naive_growers(seed):
    X, y, weights = table(seed, 120)
    classify, (max_depth, max_leaves) = seed % 2, [(3, None), (None, 7), (4, 9), (2, 30)][seed // 2]
    y, gamma = (y > np.median(y)) * 1.0 if classify else y, seed / 40
    frame = pd.DataFrame(X).astype({3: "category"}).rename(columns=str)
    model = (yg.BoostingClassifier if classify else yg.BoostingRegressor)(
        n_estimators=3, learning_rate=0.5, l2_regularization=2, leaf_penalty=gamma, max_depth=max_depth
    )
    model.set_params(max_leaf_nodes=max_leaves).fit(frame, y, weights)
    expected = naive.boost(
        X, y, weights, classify, 3, 0.5, 2, categories=[3], gamma=gamma, max_depth=max_depth, max_leaves=max_leaves
    )
    assert_allclose(model.ensemble_.scores(model.features(frame))[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_training_predictions_match_xgboost(seed, n_classes):
    X, y, weights = table(seed, 400)
    y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)) if n_classes else y
    ours = (yg.BoostingClassifier if n_classes else yg.BoostingRegressor)(
        n_estimators=20, learning_rate=0.2, max_depth=4, l2_regularization=1.5, leaf_penalty=0.1, min_child_weight=2
    ).fit(X, y, weights)
    double = 2 if n_classes > 2 else 1  # XGBoost doubles the hessians of many classes
    objective = {0: "reg:squarederror", 2: "binary:logistic", 3: "multi:softprob"}[n_classes]
    settings = {"eta": 0.2 * double, "lambda": 1.5 * double, "gamma": 0.2 / double, "min_child_weight": 2 * double}
    matrix = xgboost.DMatrix(X, y, weight=weights, base_margin=np.tile(ours.ensemble_.baseline, (400, 1)))
    settings |= {"objective": objective, "max_depth": 4, "num_class": 3 * (n_classes > 2), "nthread": 1}
    found = ours.ensemble_.predict(ours.features(X)).squeeze()
    assert_allclose(found, xgboost.train(settings, matrix, 20).predict(matrix), atol=1e-4)


def test_a_limit_on_leaves_grows_lightgbms_trees():
    X, y, _ = table(0, 2000, gaps=0)
    ours = yg.BoostingRegressor(n_estimators=20, max_leaf_nodes=20, min_samples_leaf=20).fit(X, y)
    peer = lightgbm.LGBMRegressor(n_estimators=20, num_leaves=20, reg_lambda=1, verbose=-1, n_jobs=1).fit(X, y)
    assert_allclose(ours.predict(X), peer.predict(X), atol=1e-5)


@pytest.mark.parametrize("loss", ["poisson", "gamma"])
def test_log_link_losses_match_scikit_learn(loss):
    X, y, weights = table(1, 500, gaps=0)
    y = np.exp(y / 2) if loss == "gamma" else np.random.default_rng(0).poisson(np.exp(y / 2))
    shared = {"loss": loss, "max_depth": 3, "min_samples_leaf": 1, "l2_regularization": 1.0}
    ours = yg.BoostingRegressor(n_estimators=20, **shared).fit(X, y, weights)
    peer = HistGradientBoostingRegressor(max_iter=20, **shared).fit(X, y, weights)
    assert_allclose(ours.predict(X), peer.predict(X), rtol=1e-4)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"loss": "tweedie", "tweedie_power": 1.3}, {"objective": "tweedie", "tweedie_variance_power": 1.3}),
        ({"loss": "huber", "huber_delta": 0.7}, {"objective": "huber", "alpha": 0.7}),
    ],
)
def test_tweedie_and_huber_match_lightgbm(ours, theirs):
    X, y, _ = table(2, 500, gaps=0)
    y = np.maximum(y, 0)
    model = yg.BoostingRegressor(n_estimators=20, max_depth=3, **ours).fit(X, y)
    start = np.full(500, model.ensemble_.baseline[0])
    settings = {"max_depth": 3, "min_data_in_leaf": 0, "lambda_l2": 1, "verbose": -1, "num_threads": 1, **theirs}
    peer = lightgbm.train(settings, lightgbm.Dataset(X, y, init_score=start), 20)
    assert_allclose(model.ensemble_.scores(model.features(X))[:, 0], start + peer.predict(X, raw_score=True), atol=1e-4)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_quantiles_are_as_good_as_scikit_learns(level):
    (X, y, weights), (X_new, y_new, _) = table(3, 4000), table(4, 4000)
    shared = {"loss": "quantile", "quantile": level, "max_leaf_nodes": 8, "min_samples_leaf": 20}
    ours = yg.BoostingRegressor(n_estimators=80, **shared).fit(X, y, weights).predict(X_new)
    peer = HistGradientBoostingRegressor(max_iter=80, **shared).fit(X, y).predict(X_new)
    assert np.mean(y_new <= ours) == pytest.approx(level, abs=0.025)
    assert mean_pinball_loss(y_new, ours, alpha=level) < 1.02 * mean_pinball_loss(y_new, peer, alpha=level)


def test_absolute_error_puts_weighted_medians_in_the_leaves():
    X, y, weights = table(5)
    model = yg.BoostingRegressor(loss="absolute_error", n_estimators=1, learning_rate=1, max_depth=3).fit(X, y, weights)
    leaves, predictions = model.apply(X)[:, 0], model.predict(X)
    for rows in (leaves == leaf for leaf in np.unique(leaves)):
        assert_allclose(predictions[rows], np.quantile(y[rows], 0.5, weights=weights[rows], method="inverted_cdf"))


def test_a_users_loss_equals_its_built_in_twin_and_stops_at_the_same_round():
    X, y, weights = table(6)
    built_in = yg.BoostingRegressor(n_estimators=200, max_depth=2, early_stopping=True).fit(X, y, weights)
    own = clone(built_in).set_params(loss=lambda y, scores: (scores - y, 1)).fit(X, y, weights)
    assert_allclose(np.diff(own.validation_loss_), np.diff(built_in.validation_loss_), atol=1e-6)
    assert_allclose(own.predict(X), built_in.predict(X), atol=1e-6)
    assert own.set_params(n_estimators="auto").fit(X, y).score(*table(7)[:2]) > 0.5


def test_a_users_loss_for_many_classes(tmp_path):
    def log_loss(codes, scores):
        p = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return p - np.eye(3)[codes], p * (1 - p)

    X, y, _ = table(7)
    y = np.digitize(y, [0.5, 1.5])
    yg.BoostingClassifier(loss=log_loss, n_estimators=5, max_depth=2).fit(X, y).save(tmp_path / "own.yanagi")
    built_in = yg.BoostingClassifier(n_estimators=5, max_depth=2).fit(X, y)
    assert_allclose(yg.load(tmp_path / "own.yanagi").predict_proba(X), built_in.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(("n_jobs", "n_rows"), [(1, 500), (3, 2000), (1, 9000)])
def test_columns_that_share_a_lane_split_as_they_would_alone(n_jobs, n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(rng.choice([1, 2, 2, 2, 3, 7, 12, 300], 60), size=(n_rows, 60)).astype(float)
    y = (X / (1 + X.max(axis=0))) @ rng.normal(size=60) + rng.normal(size=n_rows)
    X[:, ::3][rng.random((n_rows, 20)) < 0.1] = np.nan
    binned, exact = (
        yg.BoostingRegressor(n_estimators=3, max_depth=4, max_bins=max_bins, n_jobs=n_jobs).fit(X, y).predict(X)
        for max_bins in (1000, None)
    )
    np.testing.assert_allclose(binned, exact, atol=1e-6)


@pytest.mark.parametrize("kind", [yg.BoostingRegressor, yg.BoostingClassifier])
@pytest.mark.parametrize(
    "settings", [{}, {"min_samples_leaf": 15}, {"l2_regularization": 0}, {"l2_regularization": 50}]
)
def test_no_column_is_passed_over_that_has_the_best_cut(kind, settings):
    """The order of the columns decides which are passed over, but not what the best cut gains."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(1500, 1)) + 0.05 * rng.normal(size=(1500, 24))  # close rivals
    y = np.sin(2 * X[:, 0]) + rng.normal(size=1500)
    y = y > 0 if kind is yg.BoostingClassifier else y
    X[:, ::2][rng.random((1500, 12)) < 0.05 + 0.1 * (y > 0)[:, None]] = np.nan
    forward, backward = (
        kind(n_estimators=4, max_leaf_nodes=8, n_jobs=1, **settings).fit(table, y).ensemble_.nodes.gain
        for table in (X, X[:, ::-1])
    )
    assert_allclose(forward, backward, rtol=1e-9)
