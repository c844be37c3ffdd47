import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge

import yanagi as yg


def fanning_out(n_rows, seed):
    rng = np.random.default_rng(seed)
    x, other = rng.uniform(0, 3, n_rows), rng.normal(size=n_rows)
    return pl.DataFrame({"x": x, "other": other, "y": other + (0.2 + x) * rng.normal(size=n_rows)})


TRAIN, SPARE, TEST = fanning_out(3000, 0), fanning_out(3000, 1), fanning_out(9000, 2)


def assert_covers_each_third(model, level=0.9):
    low, high = model.predict_interval(TEST, level).T
    inside, third = (low <= TEST["y"].to_numpy()) & (TEST["y"].to_numpy() <= high), TEST["x"].to_numpy().astype(int)
    assert inside.mean() == pytest.approx(level, abs=0.03)
    assert [inside[third == k].mean() for k in range(3)] == pytest.approx([level] * 3, abs=0.05)


@pytest.mark.parametrize("make", [yg.BoostingRegressor, partial(yg.ForestRegressor, n_estimators=40), yg.Ridge])
def test_held_out_errors_give_intervals_that_follow_the_noise_and_are_saved(make, tmp_path):
    model = make(formula="y ~ .").fit(TRAIN)
    model.save(tmp_path / "model")
    assert_covers_each_third(model)
    for copy in (yg.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_interval(TEST), model.predict_interval(TEST))
    assert_array_equal(model.predict_interval(TEST[5:6]), model.predict_interval(TEST)[5:6])


@pytest.mark.parametrize(
    "model",
    [
        yg.TreeRegressor(formula="y ~ .", max_depth=5),
        yg.BoostingRegressor("y ~ .", n_estimators=30),
        yg.Workflow(yg.Recipe("y ~ ."), Ridge()),
        yg.Blend({"tree": yg.TreeRegressor(max_depth=3), "line": yg.LinearRegression()}, formula="y ~ ."),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_with_no_held_out_errors_asks_for_calibration(model):
    with pytest.raises(yg.YanagiError, match=r"calibrate\(data\)"):
        model.fit(TRAIN).predict_interval(TEST)
    assert_covers_each_third(model.calibrate(SPARE))
    with pytest.raises(yg.YanagiError, match="calibrate"):
        model.fit(TRAIN).predict_interval(TEST)


def test_calibration_replaces_a_linear_models_exact_interval_for_new_rows_only():
    model = yg.LinearRegression(formula="y ~ .").fit(TRAIN)
    of_the_mean = model.predict_interval(TEST, kind="confidence")
    assert_covers_each_third(model.calibrate(SPARE))
    assert_array_equal(model.predict_interval(TEST, kind="confidence"), of_the_mean)


def test_rows_that_share_a_group_do_not_count_as_held_out():
    assert yg.Ridge(formula="y ~ .").fit(TRAIN, groups=np.arange(3000) // 10).calibration_ is None
    for model in (yg.ForestRegressor(formula="y ~ .", min_samples_leaf=5), yg.BoostingRegressor("y ~ .")):
        assert_covers_each_third(model.fit(TRAIN, groups=np.arange(3000) // 10))


def test_ridges_held_out_errors_are_those_of_refitting():
    X, y = TRAIN[:25].drop("y").to_numpy(), TRAIN["y"][:25].to_numpy()
    refits = [Ridge(2.0).fit(np.delete(X, k, 0), np.delete(y, k)).predict(X[[k]])[0] for k in range(25)]
    assert_allclose(yg.Ridge(2.0, standardize=False).fit(X, y).calibration_.ratios, np.sort(y - refits))


def test_few_rows_give_the_conformal_ranks_or_say_how_many_are_needed():
    model = yg.TreeRegressor().fit([[0], [0]], [-1, 1]).calibrate(np.zeros((19, 1)), np.arange(-9, 10))
    assert model.predict_interval([[0]], 0.9).tolist() == [[-9, 9]]
    assert model.predict_interval([[0]], 0.5).tolist() == [[-5, 5]]
    with pytest.raises(yg.YanagiError, match="needs 39 held-out rows"):
        model.predict_interval([[0]], 0.95)
    with pytest.raises(yg.YanagiError, match="level"):
        model.predict_interval([[0]], 90)
    assert not hasattr(yg.BoostingClassifier(), "predict_interval")


def test_analyze_calibrates_and_the_command_writes_the_outcomes_own_units(tmp_path, monkeypatch):
    from typer.testing import CliRunner

    from yanagi.cli.app import app

    monkeypatch.chdir(tmp_path)
    train, test = (table.with_columns(price=pl.col("y").exp()).drop("y") for table in (TRAIN, TEST))
    analysis = yg.analyze(train, formula="log(price) ~ .", model="tree", progress=False)
    analysis.save_report("report.html")
    assert "90% prediction intervals hold the true value" in (tmp_path / "report.html").read_text()
    analysis.model.save("model")
    test.write_csv("new.csv")
    assert (
        CliRunner().invoke(app, ["predict", "model", "new.csv", "--interval", "0.9", "--out", "o.csv"]).exit_code == 0
    )
    scored = pl.read_csv("o.csv")
    assert_allclose(scored["pred_price_low", "pred_price_high"], np.exp(analysis.model.predict_interval(test)))
    inside = scored.select(pl.col("price").is_between("pred_price_low", "pred_price_high").mean()).item()
    assert inside == pytest.approx(0.9, abs=0.03)
