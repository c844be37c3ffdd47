"""`scale="mean"` is right for sums of new rows, or asks for `calibrate`."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.tree import DecisionTreeRegressor

import yanagi as yg

FORMULA = "log(y) ~ ."


def noise(n_rows, seed, n_columns=4):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.normal(size=(n_rows, n_columns))).with_columns(y=np.exp(rng.normal(size=n_rows)))


TRAIN = noise(1500, 0)
OTHER = noise(5000, 1)
NEW = noise(20_000, 2)


def share_of_the_total(model, rows=NEW):
    return model.predict(rows, scale="mean").sum() / rows["y"].sum()


@pytest.mark.parametrize(
    "model",
    [
        yg.BoostingRegressor(FORMULA, n_estimators=60, learning_rate=0.5),
        yg.TreeRegressor(formula=FORMULA),
        yg.ForestRegressor(5, formula=FORMULA, oob_score=False),
        yg.Blend({"ridge": yg.Ridge(), "tree": yg.TreeRegressor()}, {"ridge": 2, "tree": 1}, formula=FORMULA),
        yg.Workflow(yg.Recipe("y ~ .").log("y"), DecisionTreeRegressor(random_state=0)),
    ],
    ids=["boosting", "tree", "forest", "blend", "workflow"],
)
def test_a_model_with_no_held_out_errors_asks_for_them(model):
    model.fit(TRAIN)
    with pytest.raises(yg.YanagiError, match="calibrate"):
        model.predict(NEW, scale="mean")
    with pytest.raises(yg.YanagiError, match="calibrate"):
        yg.evaluate(model, NEW, scale="mean")
    assert share_of_the_total(model.calibrate(OTHER)) == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize(
    "model",
    [
        yg.LinearRegression(FORMULA),
        yg.Ridge(formula=FORMULA),
        yg.ForestRegressor(40, formula=FORMULA),
        yg.BoostingRegressor(FORMULA, n_estimators=100, validation_fraction=0.9),  # enough rows for 8%
        yg.Blend({"line": yg.LinearRegression(), "forest": yg.ForestRegressor(40)}, formula=FORMULA),
        yg.Workflow(yg.Recipe("y ~ .").log("y").normalize("y"), yg.ForestRegressor(40)),
    ],
    ids=["least squares", "ridge", "forest", "stopped boosting", "blend", "workflow"],
)
def test_sums_of_new_rows_are_right(model, tmp_path):
    model.fit(TRAIN).save(tmp_path / "model")
    assert share_of_the_total(yg.load(tmp_path / "model")) == pytest.approx(1, abs=0.08)


def test_a_blend_has_errors_of_its_own():
    rng = np.random.default_rng(0)
    x = rng.normal(size=600)
    table = pl.DataFrame({"x": x, "y": np.exp(np.sin(4 * x) * 1.5 + rng.normal(size=600) / 10)})
    process = yg.GaussianProcess(yg.kernels.RBF(0.3), noise=0.01, optimize=False)
    blend = yg.Blend({"ridge": yg.Ridge(), "process": process}, formula=FORMULA).fit(table)
    assert share_of_the_total(blend, table) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("outcome", ["log(y)", "sqrt(y)", "log10(y + 1)", "I(-log(y))"])
def test_the_held_out_rows_add_up_with_weights(outcome):
    weights = np.linspace(1, 3, len(OTHER))
    model = yg.TreeRegressor(formula=f"{outcome} ~ .", min_samples_leaf=3).fit(TRAIN).calibrate(OTHER, None, weights)
    assert model.predict(OTHER, scale="mean") @ weights == pytest.approx(OTHER["y"].to_numpy() @ weights, rel=0.01)


def test_one_wild_prediction_does_not_move_the_other_rows():
    model = yg.LinearRegression(FORMULA).fit(TRAIN)
    predictions = model.predict(OTHER)
    predictions[0] = 40
    assert share_of_the_total(model.calibrate(OTHER, predictions=predictions)) == pytest.approx(1, abs=0.06)


def test_least_squares_with_many_terms_asks_too():
    table = noise(60, 0, n_columns=40)
    with pytest.raises(yg.YanagiError, match="calibrate"):
        yg.LinearRegression(FORMULA).fit(table).predict(table, scale="mean")


def test_a_change_of_units_needs_no_errors():
    model = yg.TreeRegressor(formula="I(y / 1000) ~ .", max_depth=2).fit(TRAIN)
    assert_allclose(model.predict(TRAIN, scale="mean"), 1000 * model.predict(TRAIN))
