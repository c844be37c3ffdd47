from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.arrays.holdouts import folds, one_holdout
from yanagi.arrays.row_set import RowSet


def noisy(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4)).astype("f4")
    return X, X[:, 0] + np.sin(3 * X[:, 1]) + rng.normal(size=n_rows)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@pytest.mark.parametrize("classify", [False, True])
def test_exact_greedy_matches_xgboost(classify):
    X, y = noisy(1000)
    y = (y > 0) * 1 if classify else y
    ours = (yg.BoostingClassifier if classify else yg.BoostingRegressor)(
        n_estimators=15, max_bins=None, max_depth=4, min_child_weight=1
    ).fit(X, y)
    peer = (xgboost.XGBClassifier if classify else xgboost.XGBRegressor)(
        n_estimators=15, tree_method="exact", max_depth=4, learning_rate=0.1, base_score=y.mean()
    ).fit(X, y)
    method = "predict_proba" if classify else "predict"
    assert_allclose(getattr(ours, method)(X), getattr(peer, method)(X), atol=1e-4)


def test_exact_greedy_chooses_its_trees_and_takes_many_classes():
    X, y = noisy(300)
    assert rmse(yg.BoostingRegressor(max_bins=None, learning_rate=0.2).fit(X, y), *noisy(2000, 1)) < 1.25
    coarse, classes = X.round(1), np.digitize(y, [-1, 1])
    exact, binned = (yg.BoostingClassifier(n_estimators=4, max_depth=2, max_bins=bins) for bins in (None, 255))
    found, expected = (model.fit(coarse, classes).predict_proba(coarse) for model in (exact, binned))
    assert_allclose(found, expected, atol=1e-6)


def test_the_default_beats_the_textbook_and_knows_its_own_error():
    (X, y), new = noisy(1000), noisy(5000, 1)
    model = yg.BoostingRegressor().fit(X, y)
    assert rmse(model, *new) < min(1.08, rmse(yg.BoostingRegressor(n_estimators=100).fit(X, y), *new))
    assert np.std(y - model.oof_prediction_) == pytest.approx(rmse(model, *new), rel=0.06)


def test_early_stopping_refits_the_best_number_on_all_rows(tmp_path):
    X, y = noisy(1000)
    model = yg.BoostingRegressor(n_estimators=500, early_stopping=True, n_iter_no_change=7).fit(X, y)
    assert model.n_estimators_ == model.validation_loss_.argmin() + 1 == len(model.validation_loss_) - 7
    plain = yg.BoostingRegressor(n_estimators=model.n_estimators_).fit(X, y)
    model.save(tmp_path / "model")
    for same in (model, yg.load(tmp_path / "model")):
        assert_array_equal(same.predict(X), plain.predict(X))
        assert_array_equal(same.feature_importances_, plain.feature_importances_)
        assert "<svg" in same.plot_learning_curve().to_svg()


@pytest.mark.parametrize(
    ("loss", "metric"),
    [
        ("squared_error", lambda y, p: (y - p) ** 2 / 2),
        ("absolute_error", lambda y, p: abs(y - p) / 2),
        ("poisson", lambda y, p: y * np.log(y / p) - y + p),
        ("gamma", lambda y, p: np.log(p / y) + y / p - 1),
    ],
)
def test_a_validation_set_is_scored_and_never_learned_from(loss, metric):
    (X, y), (X_val, y_val) = noisy(500), noisy(300, 1)
    y, y_val, weights = y + 9, y_val + 9, np.linspace(1, 2, 300)
    model = yg.BoostingRegressor(loss=loss, n_estimators=12, early_stopping=False)
    expected = model.fit(X, y).predict(X_val)
    assert_array_equal(model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights).predict(X_val), expected)
    assert model.validation_loss_[-1] == pytest.approx(np.average(metric(y_val, expected), weights=weights))


def test_a_validation_frame_stops_the_default_model():
    train, valid = (pl.DataFrame(X).with_columns(y=np.digitize(y, [-1, 1])) for X, y in (noisy(600), noisy(400, 1)))
    model = yg.BoostingClassifier("y ~ .").fit(train, X_val=valid)
    log_loss = yg.evaluate(model, valid).filter(metric="log_loss")["estimate"].item()
    assert model.glance()["validation_loss"].item() == pytest.approx(log_loss)


def test_inner_folds_keep_groups_and_copies_whole_and_share_out_classes():
    X, y = noisy(120)
    groups, numbers = np.arange(120) // 7, np.arange(120)
    grouped = RowSet(features=Columns(X), outcome=y, groups=groups, numbers=numbers)
    copied = RowSet(features=Columns(X[groups]), outcome=y[groups], numbers=numbers)
    for holdout in [*folds(grouped, 6, 0, False), *folds(replace(copied, groups=groups), 6, 0, False)]:
        assert not set(groups[holdout(grouped)]) & set(groups[~holdout(grouped)])
    pairs = RowSet(features=Columns(X[numbers // 2]), outcome=y[numbers // 2], numbers=numbers)
    for holdout in [*folds(pairs, 6, 0, False), one_holdout(pairs, 0.2, 0)]:
        assert_array_equal(holdout(pairs)[::2], holdout(pairs)[1::2])
    rare = RowSet(features=Columns(X), outcome=(numbers < 6) * 1.0, numbers=numbers)
    assert [fold(rare)[:6].sum() for fold in folds(rare, 6, 0, True)] == [1] * 6


def test_copied_rows_do_not_flatter_the_number_of_trees():
    X, y = noisy(300)
    assert rmse(yg.BoostingRegressor().fit(X.repeat(4, axis=0), y.repeat(4)), *noisy(3000, 1)) < 1.2


def test_with_time_the_latest_rows_judge_and_then_are_learned_from():
    time = np.random.default_rng(0).permutation(500) * 1.0
    rows = RowSet(features=Columns([time]), outcome=time, time=time)
    assert_array_equal(one_holdout(rows, 0.2, 0)(rows), time >= 400)
    model = yg.BoostingRegressor().fit(time[:, None], time, time=time)
    assert model.predict([[499]])[0] > 450
    assert model.oof_prediction_ is None


@pytest.mark.parametrize("n_estimators", [40, "auto"])
def test_monotonic_constraints_hold_for_every_row(n_estimators):
    X, y = noisy(800)
    X[::9, 1] = np.nan
    grid = np.repeat(X[:40], 50, axis=0)
    regressor = yg.BoostingRegressor(n_estimators=n_estimators, monotonic_cst=[1, -1, 0, 0]).fit(X, y)
    classifier = yg.BoostingClassifier(n_estimators=n_estimators, monotonic_cst=[-1, 1, 0, 0], positive=False)
    classifier.fit(X, y > 0)
    for column, sign in ((0, 1), (1, -1)):
        varied = grid.copy()
        varied[:, column] = np.tile(np.linspace(-3, 3, 50), 40)
        for predictions in (regressor.predict(varied), classifier.predict_proba(varied)[:, 1]):
            assert (sign * np.diff(predictions.reshape(40, 50))).min() > -1e-12
    assert regressor.score(*noisy(1000, 1)) > 0.3


def test_class_weights_multiply_row_weights():
    X, y = noisy(300)
    labels = np.where(y > 1, "rare", "common")
    weighted = yg.BoostingClassifier(n_estimators=10, class_weight={"rare": 3}).fit(X, labels)
    by_row = yg.BoostingClassifier(n_estimators=10).fit(X, labels, np.where(y > 1, 3, 1))
    assert_array_equal(weighted.predict_proba(X), by_row.predict_proba(X))


def test_sampling_follows_the_seed_and_its_shares():
    X, y = noisy(4000)
    first, again, other = (
        yg.BoostingRegressor(n_estimators=40, subsample=0.5, max_features=1, random_state=seed).fit(X, y)
        for seed in (0, 0, 1)
    )
    assert_array_equal(first.predict(X), again.predict(X))
    assert not np.array_equal(first.predict(X), other.predict(X))
    roots = first.ensemble_.tree_starts[:-1]
    assert first.ensemble_.nodes.weight[roots].mean() == pytest.approx(2000, rel=0.02)
    assert set(first.ensemble_.nodes.feature[roots]) == {0, 1, 2, 3}


def test_limits_on_leaves_hold():
    X, y = noisy(2000)
    model = yg.BoostingRegressor(n_estimators=3, max_leaf_nodes=17, min_samples_leaf=60).fit(X, y)
    for leaves in model.apply(X).T:
        sizes = np.unique(leaves, return_counts=True)[1]
        assert len(sizes) == 17
        assert sizes.min() >= 60
    assert model.tidy()["splits"].sum() == 3 * 16


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "quantile", "monotonic_cst": [1, 0, 0, 0]},
        {"loss": "quantile", "max_bins": None},
        {"loss": lambda y, scores: scores - y},
        {"loss": lambda y, scores: (scores - y, -1)},
    ],
)
def test_what_cannot_work_is_refused(settings):
    with pytest.raises(yg.YanagiError, match="loss"):
        yg.BoostingRegressor(**settings).fit(*noisy(50))
