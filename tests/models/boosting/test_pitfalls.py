import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg

ONE_TREE = {"n_estimators": 1, "learning_rate": 1, "l2_regularization": 0}


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.parametrize(
    "x",
    [
        [1e-9, 2e-9, 3e-9, 4e-9],
        1700000000 + np.arange(4),
        [1, 1, np.nextafter(1, 2), np.nextafter(1, 2)],
        [1e308, 1e308, 1.7e308, 1.7e308],
        [-np.inf, 2, 5, np.inf],
        [5, np.inf, np.nan, np.nan],
        [np.nan, np.nan, -np.inf, 0],
    ],
)
def test_any_two_values_can_be_split(x, tmp_path):
    yg.BoostingRegressor(**ONE_TREE).fit(column(*x), [0, 0, 1, 1]).save(tmp_path / "model")
    assert_allclose(yg.load(tmp_path / "model").predict(column(*x)), [0, 0, 1, 1], atol=1e-12)
    assert list(yg.BoostingClassifier().fit(column(*x), [0, 0, 1, 1]).predict(column(*x))) == [0, 0, 1, 1]


@pytest.mark.parametrize(("times", "plus"), [(1e-12, 0), (1e12, 0), (1, 1e12), (1e-150, 0), (1e90, 0)])
def test_the_outcomes_units_do_not_change_the_split(times, plus):
    y = np.array([1, 1, 1, 2, 2, 2]) * times + plus
    model = yg.BoostingRegressor(**ONE_TREE).fit(column(*range(6)), y)
    assert list(model.ensemble_.nodes.threshold[:1]) == [2.5]
    assert_allclose(model.predict(column(*range(6))), y, rtol=1e-13)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("outlier", [1e6, 1e10])
def test_one_huge_outcome_does_not_round_the_rest_away(outlier, weighted):
    x = np.arange(20_000) % 100
    y = np.sin(x / 5)
    x[0], y[0] = -1, outlier
    weights = np.linspace(1, 2, 20_000) if weighted else None
    model = yg.BoostingRegressor(**ONE_TREE, max_leaf_nodes=None).set_params(n_estimators=3).fit(column(*x), y, weights)
    assert_allclose(model.predict(column(*x))[1:], y[1:], atol=1e-4)


def test_light_rows_are_fitted_beside_heavy_ones():
    x = np.arange(260) % 13
    model = yg.BoostingRegressor(**ONE_TREE, min_child_weight=0).set_params(n_estimators=3)
    assert_allclose(model.fit(column(*x), np.sin(x), 10.0 ** (x - 6)).predict(column(*x)), np.sin(x), atol=1e-3)


def test_a_row_of_weight_0_leaves_no_trace():
    new = column(*np.linspace(0, 5, 101))
    weighted = yg.BoostingRegressor().fit(column(1, 2, 2.9, 3, 4), [0, 0, 999, 1, 1], [1, 1, 0, 1, 1])
    assert_array_equal(weighted.predict(new), yg.BoostingRegressor().fit(column(1, 2, 3, 4), [0, 0, 1, 1]).predict(new))


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson"])
def test_weight_2_is_the_row_twice(loss):
    rng = np.random.default_rng(0)
    X, y, repeats = rng.normal(size=(600, 3)), rng.gamma(2, size=600), rng.integers(1, 4, 600)
    model = yg.BoostingRegressor(loss=loss, n_estimators=10, min_samples_leaf=9)
    expected = model.fit(X.repeat(repeats, axis=0), y.repeat(repeats)).predict(X)
    assert_allclose(model.fit(X, y, repeats).predict(X), expected, rtol=1e-9)


@pytest.mark.parametrize("y", [[5, 5, 5, 9], [9, 5, 5, 5]])
def test_a_new_gap_goes_to_the_heavier_child(y):
    assert yg.BoostingRegressor(**ONE_TREE).fit(column(-1, 1, 2, 3), y).predict(column(np.nan)) == pytest.approx([5])


@pytest.mark.parametrize("n_rows", [1, 7, 70])
def test_nothing_to_learn_predicts_the_constant(n_rows):
    X = np.c_[np.arange(n_rows), np.ones(n_rows), np.full(n_rows, np.nan)]
    model = yg.BoostingRegressor(l2_regularization=0).fit(X, np.full(n_rows, 0.1), np.linspace(1, 2.3, n_rows))
    assert_array_equal(model.predict(X), 0.1)
    assert_array_equal(model.feature_importances_, 0)
    assert list(yg.BoostingClassifier().fit(X, ["a"] * n_rows).predict(X[:1])) == ["a"]
    data = pl.DataFrame({"y": np.arange(n_rows), "x": 1})
    assert yg.BoostingRegressor("y ~ 1", n_estimators=3).fit(data).predict(data)[0] == pytest.approx((n_rows - 1) / 2)


@pytest.mark.parametrize("n_rows", [12, 20, 30])
def test_defaults_learn_a_trend_from_a_few_rows(n_rows):
    x = np.arange(1.0, n_rows + 1)
    assert yg.BoostingRegressor().fit(column(*x), 2 * x).score(column(*x), 2 * x) > 0.95


@pytest.mark.parametrize("n_estimators", [60, "auto"])
def test_thousands_of_levels_are_learned(n_estimators):
    rng = np.random.default_rng(0)
    effects, level = rng.normal(size=3000), rng.integers(3000, size=40_000)
    data = pl.DataFrame({"level": level.astype(str), "y": effects[level] + rng.normal(size=40_000) / 5})
    model = yg.BoostingRegressor("y ~ level", n_estimators=n_estimators, max_leaf_nodes=4, learning_rate=0.3).fit(data)
    assert np.std(model.predict(data) - effects[level]) < 0.1


def test_ctrl_c_stops_a_long_fit_and_keeps_the_earlier_model(monkeypatch):
    X = np.random.default_rng(0).normal(size=(20_000, 5))
    model = yg.BoostingRegressor(n_estimators=2).fit(X, X[:, 0])
    before = model.predict(X)
    pauses = []

    def interrupt_at_the_third():
        pauses.append(None)
        if len(pauses) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("yanagi.trees.boosting.booster.checkpoint", interrupt_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(n_estimators=1_000_000).fit(X, X[:, 1])
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    "setting",
    [
        {"n_estimators": 0}, {"n_estimators": 2.5}, {"learning_rate": 0}, {"learning_rate": np.nan},
        {"max_leaf_nodes": 1}, {"max_depth": -1}, {"min_samples_leaf": 0}, {"min_child_weight": -1},
        {"l2_regularization": -1}, {"leaf_penalty": -1}, {"subsample": 1.5}, {"max_features": 0}, {"max_bins": 1},
        {"loss": "cubic"}, {"quantile": 1}, {"tweedie_power": 3}, {"monotonic_cst": [1, 1]}, {"random_state": -1},
        {"monotonic_cst": {"z": 1}}, {"early_stopping": "yes"}, {"validation_fraction": 1}, {"n_jobs": 0},
    ],
    ids=str,
)  # fmt: skip
def test_a_setting_out_of_range_is_named(setting):
    with pytest.raises(yg.YanagiError, match=next(iter(setting))):
        yg.BoostingRegressor(**setting).fit(column(1, 2, 3), [1, 2, 3])


@pytest.mark.parametrize(("loss", "y"), [("poisson", [-1, 1, 2]), ("poisson", [0, 0, 0]), ("gamma", [0, 1, 2])])
def test_an_outcome_outside_the_losss_range_is_refused(loss, y):
    with pytest.raises(yg.YanagiError, match="needs outcomes"):
        yg.BoostingRegressor(loss=loss).fit(column(1, 2, 3), y)


def test_a_column_of_many_meaningless_levels_does_little_harm():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=8000), rng.integers(500, size=8000)
    data = pl.DataFrame({"x": x, "code": noise.astype(str), "y": x + rng.normal(size=8000)})
    scores = [
        yg.BoostingRegressor(formula, n_estimators=40, max_leaf_nodes=8).fit(data[:4000]).score(data[4000:])
        for formula in ("y ~ x", "y ~ .")
    ]
    assert scores[1] > scores[0] - 0.02


def test_weights_act_as_repeats_among_many_levels():
    rng = np.random.default_rng(0)
    level, repeats = rng.integers(60, size=900), rng.integers(1, 4, 900)
    data = pl.DataFrame({"x": rng.random(900), "level": level.astype(str), "y": level % 3 + rng.normal(size=900)})
    model = yg.BoostingRegressor("y ~ .", n_estimators=20, max_leaf_nodes=6)
    weighted = model.fit(data, sample_weight=repeats).predict(data)
    np.testing.assert_allclose(weighted, model.fit(data[np.repeat(np.arange(900), repeats)]).predict(data), atol=1e-6)
