"""Several quantiles in one fit."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg

LEVELS = [0.1, 0.5, 0.9]


def skewed(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2, n_rows)
    return pl.DataFrame({"x": x, "shop": rng.choice(list("abc"), n_rows), "y": np.exp(x * rng.normal(1, 0.5, n_rows))})


TABLE = skewed(600)


def booster(quantile, formula="y ~ .", **settings):
    return yg.BoostingRegressor(formula, loss="quantile", quantile=quantile, **{"n_estimators": 8} | settings)


def test_the_columns_are_the_single_models_sorted_so_that_they_never_cross():
    levels = [0.45, 0.5, 0.55]
    weights = np.arange(600) % 3
    singles = np.column_stack([booster(level).fit(TABLE, sample_weight=weights).predict(TABLE) for level in levels])
    assert (np.diff(singles) < 0).any()
    model = booster(np.array(levels)).fit(TABLE, sample_weight=weights)
    assert_array_equal(model.predict(TABLE), np.sort(singles))
    assert_array_equal(model.by_quantile_[0.55].predict(TABLE), singles[:, 2])


def test_the_default_model_covers_what_it_says_and_is_saved_whole(tmp_path):
    model = booster(LEVELS, "log(y) ~ .", n_estimators="auto").fit(TABLE)
    new = skewed(3000, seed=1)
    predictions = model.predict(new, scale="original")
    assert_allclose((new["y"].to_numpy()[:, None] <= predictions).mean(axis=0), LEVELS, atol=0.05)
    assert model.augment(new).columns[-3:] == ["fitted_0.1", "fitted_0.5", "fitted_0.9"]
    assert model.glance()["quantile"].to_list() == model.tidy()["quantile"].unique().sort().to_list() == LEVELS
    model.save(tmp_path / "model.yanagi")
    loaded = yg.load(tmp_path / "model.yanagi")
    assert_array_equal(loaded.predict(new, scale="original"), predictions)
    assert loaded.history_.equals(model.history_)


def test_each_level_stops_by_itself_and_the_stages_end_at_the_prediction():
    model = booster(LEVELS, "y ~ shop + offset(x)", n_estimators=99, n_iter_no_change=2).fit(TABLE, X_val=skewed(99, 1))
    assert len({member.n_estimators_ for member in model.by_quantile_.values()}) > 1
    assert model.history_["metric"].unique().sort().to_list() == ["pinball_0.1", "pinball_0.5", "pinball_0.9"]
    stages = list(model.staged_predict(TABLE))
    assert len(stages) == model.n_estimators_
    assert_array_equal(stages[-1], model.predict(TABLE))


def test_a_warm_start_goes_on_with_each_level():
    model = booster(LEVELS, n_estimators=3, warm_start=True).fit(TABLE)
    before = model.predict(TABLE)
    assert_array_equal(list(model.set_params(n_estimators=5).fit(TABLE).staged_predict(TABLE))[2], before)
    with pytest.raises(yg.YanagiError, match="earlier fit's list of quantiles"):
        model.set_params(n_estimators=9, quantile=0.5).fit(TABLE)


@pytest.mark.parametrize(
    "use",
    [
        lambda model: model.score(TABLE),
        lambda model: model.apply(TABLE),
        lambda model: model.calibrate(TABLE),
        lambda model: model.predict_interval(TABLE),
        lambda model: model.plot_learning_curve(),
        lambda model: yg.evaluate(model, TABLE),
        lambda model: yg.shap_values(model, TABLE),
        lambda model: yg.partial_dependence(model, TABLE, "x"),
        lambda model: yg.permutation_importance(model, TABLE),
        lambda model: yg.cross_validate(model, TABLE),
        lambda model: yg.Blend({"a": model.set_params(formula=None), "b": yg.Ridge()}).fit(TABLE, "y").predict(TABLE),
        lambda model: yg.analyze(TABLE, "y", model=model.set_params(formula=None)),
    ],
)
def test_what_needs_one_prediction_a_row_is_refused_by_name(use):
    with pytest.raises(yg.YanagiError, match="quantile"):
        use(booster(LEVELS, n_estimators=2).fit(TABLE))


@pytest.mark.parametrize("levels", [[], [0.9, 0.1], [0.5, 0.5], [0.1, 1], [0.1, "auto"]])
def test_a_bad_list_is_refused(levels):
    with pytest.raises(yg.YanagiError, match="quantile"):
        booster(levels).fit(TABLE)


def test_a_list_needs_its_loss():
    with pytest.raises(yg.YanagiError, match="quantile belongs to loss='quantile'"):
        yg.BoostingRegressor("y ~ .", quantile=LEVELS).fit(TABLE)


@pytest.mark.parametrize("loss", ["squared_error", "gamma", "quantile"])
def test_rare_levels_show_where_a_new_level_belongs(loss):
    """Every dear make is rare, and most rows are cheap, so the heavier side would be wrong for a new make."""
    makes = [f"common {k % 15}" for k in range(300)] + [f"rare {k}" for k in range(100)]
    table = {"make": makes, "price": [10.0] * 300 + [30.0] * 100}
    model = yg.BoostingRegressor("price ~ C(make)", loss=loss, n_estimators=60).fit(table)
    with pytest.warns(UserWarning, match="make"):
        assert_allclose(model.predict({"make": ["common 0", "rare 0", "new"]}), [10, 30, 30], rtol=0.02)


def test_a_model_of_an_array_is_saved_and_opened(tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 60))
    model = booster(LEVELS, formula=None).fit(X, TABLE["y"])
    model.save(tmp_path / "band.yanagi")
    assert_array_equal(yg.load(tmp_path / "band.yanagi").predict(X), model.predict(X))
