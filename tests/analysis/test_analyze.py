import datetime as dt
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import yanagi as yg

QUICK = {"settings": {"n_estimators": 20}}


def shops(n=300, seed=0):
    random = np.random.default_rng(seed)
    x, z, shop = random.normal(size=n), random.normal(size=n), random.choice(["a", "b", "c"], n)
    y = np.sin(2 * x) + z * (shop == "a") + 0.3 * random.normal(size=n)
    return pl.DataFrame({"x": x, "z": np.where(random.random(n) < 0.1, np.nan, z), "shop": shop, "y": y})


def said(analysis, words):
    return any(words in note for note in analysis.notes)


@pytest.fixture(scope="module")
def analysis():
    return yg.analyze(shops(150), "y", **QUICK)


def test_every_kind_of_model_is_compared_and_predicts_every_row(analysis):
    board = analysis.leaderboard
    assert set(board["model"]) >= {"linear", "splines", "tree", "forest", "boosting", "gp", "baseline"}
    assert board["mean"].is_sorted() and board["model"][-1] == "baseline"
    assert all(np.isfinite(result.out_of_fold).all() for result in analysis.comparison.results.values())
    assert analysis.out_of_fold.shape == (len(analysis.compared),)


def test_the_metrics_are_the_tested_models_on_the_test_rows(analysis):
    truth, scores = analysis.test["y"], dict(analysis.metrics.select("metric", "estimate").rows())
    assert (len(analysis.train), len(truth), analysis.tested_model.n_rows_, analysis.model.n_rows_) == (
        120,
        30,
        120,
        150,
    )
    assert scores["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(truth, analysis.tested_model.predict(analysis.test))
    )
    constant = np.full(30, analysis.train["y"].mean())
    assert analysis.baseline["estimate"][0] == pytest.approx(metrics.root_mean_squared_error(truth, constant))
    assert "regression" in repr(analysis) and "<- chosen" in repr(analysis)


def test_the_test_rows_decide_nothing():
    table = shops().with_columns(kind=pl.col("y") > 0).drop("y").with_row_index("row")
    first = yg.analyze(table, "kind", drop="row", **QUICK)
    held = pl.col("row").is_in(first.test["row"].to_list())
    second = yg.analyze(
        table.with_columns(x=pl.when(held).then(pl.col("x") + 1e9).otherwise("x")), "kind", drop="row", **QUICK
    )
    assert second.leaderboard["model", "mean"].equals(first.leaderboard["model", "mean"])
    np.testing.assert_array_equal(first.tested_model.predict_proba(table), second.tested_model.predict_proba(table))


def test_the_same_seed_gives_the_same_answer_from_any_frame_on_any_threads():
    table = shops(120).with_columns(y=pl.when(pl.col("y") > 0).then(pl.lit("yes")).otherwise(pl.lit("no")))
    runs = [yg.analyze(table, "y", n_jobs=1, **QUICK), yg.analyze(table.to_pandas(), "y", n_jobs=3, **QUICK)]
    assert json.dumps(runs[0].to_dict()) == json.dumps(runs[1].to_dict())
    assert yg.analyze(table, "y", model="tree", random_state=1).test["x"][0] != runs[0].test["x"][0]


@pytest.mark.parametrize("model", ["boosting", "forest", "tree", "linear", "ridge", "gp"])
def test_one_model_by_name_predicts_every_row_after_loading(model, tmp_path):
    table = shops(80)
    analysis = yg.analyze(table, formula="y ~ x + I(x^2) + z * shop", model=model)
    analysis.model.save(tmp_path / "model.yanagi")
    assert set(analysis.leaderboard["model"]) == {model, "baseline"}
    assert np.isfinite(yg.load(tmp_path / "model.yanagi").predict(table)).all()


def test_the_task_and_the_positive_class_can_be_chosen():
    table = shops().with_columns(y=(pl.col("y") > 0).cast(int))
    assert yg.analyze(table, "y", model="tree").task == "classification"
    assert yg.analyze(table, "y", model="tree", task="regression").task == "regression"
    chosen = yg.analyze(table, "y", model="tree", positive="0")
    assert chosen.model.outcome_.positive_class == 0 and set(chosen.metrics["positive"]) == {"0"}


def test_a_class_of_one_row_stops_nothing():
    table = shops(60).with_columns(y=pl.Series(["a"] * 30 + ["b"] + ["c"] * 29))
    assert yg.analyze(table, "y", **QUICK).model.classes_.tolist() == ["a", "b", "c"]


def test_trees_and_forests_are_never_certain_of_a_rare_class():
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(800, 4)))
    table = table.with_columns(y=random.random(800) < 0.08 / (1 + np.exp(-2 * table["column_0"].to_numpy())))
    for name in ("tree", "forest"):
        board = dict(yg.analyze(table, "y", model=name).leaderboard["model", "mean"].rows())
        assert board[name] < 1.1 * board["baseline"]


def test_copies_do_not_flatter_the_score():
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(150, 3)), ["a", "b", "y"])
    analysis = yg.analyze(pl.concat([noise] * 3).with_row_index("id"), "y", model="forest")
    assert not set(analysis.train["a"]) & set(analysis.test["a"])
    assert analysis.metrics["estimate"][2] < 0.1 and analysis.leaderboard["model"][0] == "baseline"
    assert said(analysis, "300 exact repeats") and said(analysis, "no better than the baseline")


def test_rows_that_agree_by_chance_are_split_freely():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 4, (2, 600))
    analysis = yg.analyze({"a": a, "b": b, "y": random.random(600) < (a + b) / 6}, "y", model="tree")
    assert not said(analysis, "repeat") and len(analysis.test) == 120


def test_ids_are_left_out_unless_named():
    random = np.random.default_rng(0)
    table = shops(100).with_columns(
        name=pl.Series([f"n{k}" for k in range(100)]),
        serial=random.permutation(100) + 5000,
        OrderID=random.choice(10**9, 100),
        income=random.choice(10**9, 100),
        year=np.arange(1920, 2020),
    )
    analysis = yg.analyze(table, "y", model="tree")
    assert analysis.model.schema_.names == ["x", "z", "shop", "income", "year"]
    assert said(analysis, "'name', 'serial', 'OrderID'")
    assert "serial" in yg.analyze(table, formula="y ~ . + serial", model="tree").model.schema_.names
    assert "serial" in yg.analyze(table, "y", keep="serial", model="tree").model.schema_.names


def test_a_column_that_gives_the_outcome_away_is_named(analysis):
    table = shops().with_columns(taxed=pl.col("y").exp(), sold=pl.col("y") > 0.4)
    assert said(yg.analyze(table, "y", model="tree"), "'taxed' gives the outcome away")
    assert said(yg.analyze(table.drop("y"), "sold", model="tree"), "'taxed' gives the outcome away")
    assert not said(analysis, "gives the outcome away")


def test_a_log_is_suggested_but_never_taken():
    table = shops().with_columns(y=(1.5 * pl.col("y")).exp())
    analysis = yg.analyze(table, "y", model="tree")
    assert said(analysis, "log(y) ~ .") and set(analysis.metrics["outcome"]) == {"y"}


def test_the_mean_of_a_logged_outcome_comes_from_held_out_errors():
    random = np.random.default_rng(0)
    table = pl.DataFrame({"x": random.random(4000), "y": random.lognormal(0, 0.7, 4000)})
    analysis = yg.analyze(table, formula="log(y) ~ x", model="ridge")
    errors = np.log(analysis.compared["y"].to_numpy()) - analysis.out_of_fold
    ratio = analysis.model.predict(table, scale="mean") / analysis.model.predict(table, scale="original")
    np.testing.assert_allclose(ratio, np.exp(errors).mean(), rtol=1e-3)


@pytest.fixture
def drifting():
    days = np.random.default_rng(0).permutation(300)
    dates = [dt.date(2024, 1, 1) + dt.timedelta(int(day)) for day in days]
    return shops().with_columns(day=pl.Series(dates), y=pl.col("y") + days / 10)


def test_a_date_column_adds_the_score_on_the_latest_rows(drifting):
    analysis = yg.analyze(drifting, "y", model="tree")
    assert analysis.latest_metrics["estimate"][0] > 2 * analysis.metrics["estimate"][0]
    assert said(analysis, "On the latest rows by 'day'") and "latest rows" in repr(analysis)
    assert "Latest rows: the " in repr(analysis)


def test_time_tests_on_the_future(drifting):
    analysis = yg.analyze(drifting, "y", time="day", **QUICK)
    assert analysis.train["day"].max() < analysis.test["day"].min() and analysis.latest_metrics is None
    days = analysis.compared["day"]
    assert all(days[fit].max() < days[held].min() for fit, held in analysis.comparison.scoring.folds)


def test_groups_stay_whole_and_are_no_predictor():
    table = shops().with_columns(customer_id=np.arange(300) % 25)
    analysis = yg.analyze(table, "y", group="customer_id", model="tree")
    assert not set(analysis.train["customer_id"]) & set(analysis.test["customer_id"])
    groups = analysis.compared["customer_id"]
    assert not any(set(groups[fit]) & set(groups[held]) for fit, held in analysis.comparison.scoring.folds)
    assert "customer_id" not in analysis.model.schema_.names
    assert said(yg.analyze(table, "y", model="tree"), "--group")


def test_weights_count_and_rows_without_an_outcome_are_left_out_once():
    table = shops().with_columns(w=np.arange(300) % 3, y=pl.when(pl.int_range(300) != 1).then("y"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        analysis = yg.analyze(table, "y", weights="w", model="ridge")
    assert len(caught) == 1 and said(analysis, "101 rows") and "w" not in analysis.model.schema_.names
    assert analysis.metrics.equals(yg.evaluate(analysis.tested_model, analysis.test, sample_weight="w"))


def test_an_infinite_cell_is_named_by_its_row_and_left_to_the_trees():
    table = shops(100).with_columns(x=pl.when(pl.int_range(100) == 89).then(np.inf).otherwise("x"))
    analysis = yg.analyze(table, "y", **QUICK)
    assert "linear" not in analysis.leaderboard["model"] and said(analysis, "'x' is infinite in 1 row, first in row 90")
    with pytest.raises(yg.YanagiError, match="first in row 90"):
        yg.analyze(table, "y", model="ridge")


def test_a_very_long_table_is_compared_on_a_sample():
    analysis = yg.analyze(shops(130_000), "y", model="ridge")
    assert len(analysis.compared) == pytest.approx(80_000, abs=5) and analysis.tested_model.n_rows_ == 104_000


def test_a_forest_draws_as_many_rows_from_the_sample_as_from_the_table():
    analysis = yg.analyze(shops(130_000), "y", model="forest", settings={"n_estimators": 1})
    assert analysis.model.max_samples == 12_000


def test_a_skipped_model_is_told_with_its_true_cause():
    table = shops(140).with_columns(street=pl.Series(np.arange(140) % 70).cast(str))
    note = "only up to 60 columns; there are 70 columns (counting each level"
    assert said(yg.analyze(table, "y", keep="street", **QUICK), note)


def test_intervals_narrow_as_the_model_learns_from_more_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(2400, 130))
    table = pl.DataFrame(X).with_columns(y=X.sum(axis=1) + random.normal(size=2400))
    analysis = yg.analyze(table[:300], "y", model="ridge")
    ends = [model.predict_interval(table[300:]).T for model in (analysis.tested_model, analysis.model)]
    assert np.diff(ends[1], axis=0).mean() < 0.95 * np.diff(ends[0], axis=0).mean()
    assert 0.87 < table["y"][300:].is_between(*map(pl.Series, ends[1])).mean() < 0.96


def test_a_pandas_category_keeps_the_order_of_its_levels():
    table = shops(60).drop("z").to_pandas().astype({"shop": pd.CategoricalDtype(["c", "a", "b"])})
    table.loc[3, "y"] = np.nan
    with pytest.warns(yg.YanagiWarning, match="1 row"):
        found = yg.analyze(table, "y", model="linear").model.tidy()
    expected = yg.LinearRegression(formula="y ~ .").fit(table.dropna()).tidy()
    assert found["term"].to_list() == ["Intercept", "x", "shop[a]", "shop[b]"]
    np.testing.assert_allclose(found["estimate"], expected["estimate"])


def test_tuning_enters_the_leaderboard_and_keeps_given_settings():
    analysis = yg.analyze(shops(), "y", model="tree", settings={"max_depth": 1, "min_samples_leaf": 100}, tune=3)
    assert said(analysis, "Nothing was tuned")
    analysis = yg.analyze(shops(), "y", model="tree", settings={"max_depth": 4}, tune=6)
    assert "tuned tree" in analysis.leaderboard["model"] and analysis.model.max_depth == 4


def test_boosting_stands_on_its_own_folds_on_a_long_table_and_the_gp_is_skipped():
    analysis = yg.analyze(shops(6500), "y", settings={"learning_rate": 0.5})
    assert said(analysis, "Skipped gp") and said(analysis, "own folds")
    assert analysis.leaderboard["mean"][0] == pytest.approx(analysis.metrics["estimate"][0], rel=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either a target"),
        ({"target": "y", "formula": "y ~ ."}, "not both"),
        ({"target": "shops"}, "Did you mean 'shop'"),
        ({"formula": "~ x"}, "names no outcome"),
        ({"formula": "log(y) ~ ."}, "infinite or undefined"),
        ({"target": "y", "drop": "y"}, "is the outcome"),
        ({"target": "y", "drop": ["x", "z", "shop"]}, "No column is left"),
        ({"target": "y", "model": "xgboost"}, "model must be one of"),
        ({"target": "y", "model": "tree", "settings": {"depth": 2}}, "'max_depth'"),
        ({"target": "y", "model": "tree", "settings": {"max_depth": -2}}, "max_depth must be"),
        ({"target": "y", "settings": {"learning_rate": -2}}, "learning_rate must be"),
        ({"target": "y", "group": "shop", "time": "x"}, "not by both"),
        ({"target": "y", "group": "shop"}, "more than 3 groups"),
        ({"target": "y", "positive": 1}, "two classes"),
        ({"target": "shop", "model": "gp"}, "needs a numeric outcome"),
        ({"target": "shop", "task": "regression"}, "needs a numeric outcome"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.analyze(shops(40), **options)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (shops(5), "at least 10 rows"),
        (shops().clear(), "no rows"),
        (shops().with_columns(y=1.0), "the same in every row"),
        (shops().with_columns(pl.col("y").cast(str)), "looks like an id"),
    ],
)
def test_a_hopeless_table_is_refused(table, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.analyze(table, "y")


@pytest.mark.parametrize("ordered", [False, True])
def test_a_pandas_category_of_numbers_keeps_its_labels(ordered):
    x = np.random.default_rng(0).normal(size=60)
    data = pd.DataFrame({"x": x, "stars": pd.Categorical(np.digitize(x, [-0.5, 0.5]) * 10, ordered=ordered)})
    found = yg.analyze(data, "stars", model="tree")
    assert found.task == "classification" and set(found.model.predict(data).tolist()) == {0, 10, 20}
