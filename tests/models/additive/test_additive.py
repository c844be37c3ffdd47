import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg


def truth_of(X):
    return np.sin(2 * X[:, 0]) + (X[:, 1] > 0.5) + np.sign(X[:, 2]) * np.sign(X[:, 3])


def make(seed, n_rows=4000):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, truth_of(X) + rng.normal(size=n_rows) / 2


def test_it_finds_the_curves_and_a_pair_that_has_no_curves():
    X, y = make(0)
    model = yg.AdditiveRegressor().fit(X, y)
    new = make(1)[0]
    assert np.mean((model.predict(new) - truth_of(new)) ** 2) < 0.1
    assert model.tidy().filter(kind="surface")["term"].to_list() == ["x2 & x3"]


def test_noise_gets_no_surfaces_and_an_honest_held_out_loss():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(600, 20))).with_columns(code=rng.integers(80, size=600).astype(str))
    y = rng.normal(size=600)
    model = yg.AdditiveRegressor().fit(table, y)
    assert model.glance()["n_surfaces"][0] == 0
    assert np.mean((model.oof_prediction_ - y) ** 2) > 0.98 * y.var()


def test_interactions_as_none_and_by_name():
    X, y = make(0, 1000)
    assert yg.AdditiveRegressor(interactions=0).fit(X, y).glance()["n_surfaces"][0] == 0
    named = yg.AdditiveRegressor(interactions=[("x3", 2)]).fit(X, y)
    assert named.tidy().filter(kind="surface")["term"].to_list() == ["x2 & x3"]


@pytest.mark.parametrize(
    "settings",
    [
        {"interactions": -1},
        {"interactions": ["x0", "x1"]},
        {"interactions": [("x0", "x0")]},
        {"interactions": [("x0", "nope")]},
        {"interactions": [(0, 1)], "monotonic_cst": {"x0": 1}},
        {"max_lines": 1},
        {"max_bins": 1},
        {"loss": "poisson"},
        {"quantile": 0.2},
    ],
)
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(yg.YanagiError, match=next(iter(settings))):
        yg.AdditiveRegressor(**settings).fit(*make(0, 50))


@pytest.mark.parametrize("direction", [1, -1])
def test_monotone_constraints_hold_everywhere(direction):
    X, y = make(0, 2000)
    X[::9, 0] = np.nan
    rows = np.repeat(make(1, 10)[0], 400, axis=0)
    rows[:, 0] = np.tile(np.linspace(-4, 4, 400), 10)
    held = {"monotonic_cst": {"x0": direction}}
    numbers = yg.AdditiveRegressor(**held).fit(X, direction * y).predict(rows)
    chances = yg.AdditiveClassifier(positive=False, **held).fit(X, direction * y < 0).predict_proba(rows)[:, 0]
    for values in (numbers, chances):
        assert (direction * np.diff(values.reshape(10, 400)) >= 0).all()
    assert np.ptp(numbers[:400]) > 0.5


def test_threads_change_no_bit():
    X, y = make(0, 9000)
    classes = np.digitize(y, [-0.5, 1])
    one, two = (yg.AdditiveClassifier(n_jobs=n_jobs, max_lines=100).fit(X, classes) for n_jobs in (1, 2))
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))


@pytest.mark.parametrize("factor", [2.0**-200, 2.0**200])
def test_the_outcomes_units_do_not_matter(factor):
    X, y = make(0, 500)
    rows = np.arange(500)  # as groups, since folds are otherwise dealt by a hash that includes the outcome
    usual = yg.AdditiveRegressor().fit(X, y, groups=rows).predict(X)
    assert np.abs(yg.AdditiveRegressor().fit(X, y * factor, groups=rows).predict(X) / factor - usual).mean() < 0.005


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_rates_agree_with_each_levels_own_total(loss):
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=6000)
    years = rng.uniform(0.1, 3, 6000)
    table = pl.DataFrame({"kind": level.astype(str), "known": np.log(years)})
    claims = rng.poisson(years * np.array([0.1, 0.5, 3])[level])
    model = yg.AdditiveRegressor(loss=loss).fit(table, claims, offset="known")
    assert_allclose(np.bincount(level, model.predict(table)), np.bincount(level, claims), rtol=0.1)
    assert_allclose(model.predict(table, offset=0.0) * years, model.predict(table))


@pytest.mark.parametrize(
    ("settings", "shift"),
    [({"loss": "quantile", "quantile": 0.9}, 0.64), ({"loss": "absolute_error"}, 0), ({"loss": "huber"}, 0)],
)
def test_other_losses_find_their_own_target(settings, shift):
    X, y = make(0)
    model = yg.AdditiveRegressor(**settings).fit(X, 100 * y)
    assert np.median(np.abs(model.predict(X) / 100 - truth_of(X) - shift)) < 0.15


def test_weights_decide_between_rows_that_disagree():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 1))
    is_heavy = rng.random(2000) < 0.5
    model = yg.AdditiveRegressor().fit(x, np.where(is_heavy, 1, -1) * x[:, 0], np.where(is_heavy, 9, 1))
    assert_allclose(model.predict([[-1.0], [1.0]]), [-0.8, 0.8], atol=0.15)


def test_standard_errors_are_those_of_a_mean():
    rng = np.random.default_rng(0)
    level = rng.integers(10, size=5000)
    model = yg.AdditiveRegressor().fit({"kind": level.astype(str)}, 3 * level + rng.normal(size=5000))
    errors = model.scorecard().filter(pl.col("share").is_between(0.05, 0.15))["std_error"]
    assert errors.mean() == pytest.approx(np.sqrt(0.9 / 500), rel=0.35)


def test_with_time_the_latest_rows_judge_and_are_then_learned_from():
    X, y = make(0, 2000)
    X[-300:, 5] = 10
    y[-300:] += 3
    model = yg.AdditiveRegressor().fit(X, y, time=np.arange(2000))
    assert model.oof_prediction_ is None
    assert np.mean(model.predict(X[-300:]) - y[-300:]) > -1


def test_a_group_stays_out_of_its_own_folds_model():
    rng = np.random.default_rng(0)
    group = rng.integers(40, size=2000)
    y = rng.normal(size=40)[group] + rng.normal(size=2000) / 10
    model = yg.AdditiveRegressor().fit({"x": rng.normal(size=40)[group]}, y, groups=group)
    assert np.mean((model.oof_prediction_ - y) ** 2) > 0.6 * y.var()


def test_shap_values_of_curves_are_their_points():
    X, y = make(0, 1000)
    model = yg.AdditiveRegressor(interactions=0).fit(X, y)
    found = yg.shap_values(model, X[:50])
    assert found.method.startswith("exact")
    moved = X[:50].copy()
    moved[:, 0] = np.nan  # no training row was missing, so that line has no points
    assert_allclose(np.asarray(found.values)[:, 0], model.predict(X[:50]) - model.predict(moved), atol=0.01)


def test_validation_rows_and_callbacks_are_refused_by_name():
    X, y = make(0, 50)
    with pytest.raises(yg.YanagiError, match="X_val"):
        yg.AdditiveRegressor().fit(X, y, X_val=X, y_val=y)
    with pytest.raises(yg.YanagiError, match="callbacks"):
        yg.AdditiveRegressor().fit(X, y, callbacks=[print])


def test_the_decision_function_is_the_log_odds():
    x = np.random.default_rng(0).normal(size=(200, 1))
    model = yg.AdditiveClassifier(positive=False).fit(x, x[:, 0] + np.sin(np.arange(200)) > 0)
    probabilities = model.predict_proba(x)
    assert np.allclose(model.decision_function(x), np.log(probabilities[:, 1] / probabilities[:, 0]))
