import datetime as dt
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from polars.testing import assert_frame_equal
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import TargetEncoder
from xgboost import XGBRegressor

import yanagi as yg
from tests.contract import ModelContract, messages
from tests.storage.damage import damaged, load_and_use, pack, unpack
from yanagi.models.family import family_of

GRADE = pl.Enum(["low", "mid", "high"])


@pytest.fixture
def mixed():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "a.b": rng.lognormal(size=90),
            "^n$": rng.integers(9, size=90),
            "shop": rng.choice(["p", "q", "r", "s"], 90, p=[0.5, 0.4, 0.05, 0.05]),
            "town": rng.choice(["u", "v"], 90),
            "grade": pl.Series(rng.choice(["low", "mid", "high"], 90), dtype=GRADE),
            "day": [dt.date(2020, 1, 1) + dt.timedelta(int(k)) for k in rng.integers(900, size=90)],
            "open": rng.random(90) < 0.7,
            "same": 1.0,
        }
    )
    with_gaps = [series.scatter([k, k + 20], None) if k < 7 else series for k, series in enumerate(table)]
    return pl.DataFrame(with_gaps).with_columns(price=rng.lognormal(size=90))


def every_step(target_encode=True):
    recipe = yg.Recipe("price ~ .").impute(indicator=True).log("a.b", "price", offset=1).lump("shop", threshold=0.1)
    recipe = recipe.ordinal_score().date_parts().interact("a.b", ["^n$", "grade"]).drop_constant()
    return (recipe.target_encode("town") if target_encode else recipe).dummy().drop_correlated().normalize()


def baked(recipe, train, new=None):
    return recipe.prep(pl.DataFrame(train)).bake(pl.DataFrame(new or train)).to_dict(as_series=False)


def test_a_recipe_is_immutable_and_prints_as_it_was_written():
    start = yg.Recipe("y ~ .")
    assert (
        repr(start.log("y", base=2).lump(yg.nominal() - "a"))
        == "Recipe('y ~ .').log('y', base=2).lump(nominal() - 'a')"
    )
    assert start.steps == ()


def test_selectors_leave_the_outcome_alone_unless_it_is_named(mixed):
    def picked(*columns):
        return set(mixed.columns) - set(yg.Recipe("price ~ .").drop(*columns).prep(mixed).bake(mixed).columns)

    assert picked(yg.numeric()) == {"a.b", "^n$", "same"}
    assert picked(yg.nominal() - yg.ordered(), "open") == {"shop", "town", "open"}
    assert picked(yg.matches("e$") & yg.numeric() | yg.dates()) == {"same", "day"}
    assert picked(~yg.contains("o") - ["day", "price"]) == {"a.b", "^n$", "grade", "same"}
    assert picked(yg.starts_with("s"), yg.ends_with("n")) == {"shop", "same", "town", "open"}
    with pytest.warns(yg.YanagiWarning, match="matches no predictor"):
        assert picked(yg.starts_with("pri")) == set()


def test_normalize():
    assert baked(yg.Recipe().normalize(), {"c": [0.1] * 7}) == {"c": [0] * 7}
    for unit in (1e-15, 1e300):
        assert baked(yg.Recipe().normalize(), {"s": [unit, 2 * unit, 3 * unit]})["s"] == pytest.approx([-1, 0, 1])
    assert baked(yg.Recipe("y ~ .").normalize("y"), {"x": [1, 2, 3], "y": [2, 4, 6]}) == {
        "x": [1, 2, 3],
        "y": [-1, 0, 1],
    }


def test_log():
    found = baked(yg.Recipe("y ~ .").log("x", "y", base=3, offset=-1), {"x": [2, 10], "y": [4, 28]})
    assert found == {"x": pytest.approx([0, 2]), "y": pytest.approx([1, 3])}
    with pytest.warns(yg.YanagiWarning, match="'x' is 0 or less in 2 rows"):
        assert baked(yg.Recipe().log("x"), {"x": [1, 0, -1]}) == {"x": [0, -np.inf, None]}


def test_ordinal_scores_follow_the_training_order():
    train = {"g": pl.Series(["high", "low"], dtype=GRADE)}
    assert baked(yg.Recipe().ordinal_score(), train, {"g": ["mid", None, "high"]}) == {"g": [2, None, 3]}
    assert baked(yg.Recipe().ordinal_score("g", order=["s", "m", "l"]), {"g": ["l", "s"]}) == {"g": [3, 1]}


def test_dummies_have_unique_names_and_a_new_level_is_not_the_reference():
    train = {"car": ["a", "top_red"], "car_top": ["a", "red"]}
    new = {"car": ["top_red", "a", "new"], "car_top": ["a", "a", None]}
    found, said = messages(lambda: baked(yg.Recipe().dummy(), train, new))
    assert found == {"car_top_red": [1, 0, None], "car_top_red_2": [0, 0, None]}
    assert len(said) == 1
    assert baked(yg.Recipe().dummy("n", one_hot=True), {"n": [10, 2]}) == {"n_2": [0, 1], "n_10": [1, 0]}


def test_a_declared_order_sets_the_reference_level():
    data = pd.DataFrame(
        {"g": pd.Categorical(list("abcabc"), list("cab")), "y": [1.0, 2, 4, 2, 3, 5]}, index=[7, 7, 3, 1, 9, 2]
    )
    found = yg.Recipe("y ~ .").impute().dummy().prep(data).bake(data)
    assert (list(found.columns), list(found.index)) == (["g_a", "g_b", "y"], list(data.index))
    flow = yg.Workflow(yg.Recipe("y ~ .").impute(), yg.LinearRegression()).fit(data)
    assert flow.tidy()["term"].to_list() == ["Intercept", "g[a]", "g[b]"]


def test_impute():
    day = dt.date(2020, 1, 5)
    train = {
        "x": [1, 2, 9, None],
        "t": ["b", "a", "b", None],
        "on": [True, False, False, None],
        "d": [day, day, None, None],
    }
    assert [cells[3] for cells in baked(yg.Recipe().impute(), train).values()] == [2, "b", False, day]
    found = baked(yg.Recipe().impute("x", strategy="mean", indicator=True).impute("t", value="none"), train)
    assert (found["x"][3], found["x_missing"], found["t"][3]) == (4, [0, 0, 0, 1], "none")


@pytest.mark.filterwarnings("ignore:Column 'g'")
def test_lump_takes_in_new_levels_and_keeps_gaps():
    train, new = {"g": ["other"] * 5 + ["a"] * 3 + ["b", "c"]}, {"g": ["a", "b", "new", None, "other"]}
    for threshold in (0.3, 3):
        assert baked(yg.Recipe().lump(threshold=threshold), train, new) == {
            "g": ["a", "other_2", "other_2", None, "other"]
        }


def test_filters_dates_and_interactions():
    train = {"a": [1, 2, 3, 5], "b": [-2, -4, -6, -10], "c": [1, 0, 0, 1], "k": [7] * 4}
    prepared = yg.Recipe().drop_constant().drop_correlated().interact(yg.numeric()).prep(train)
    assert prepared.bake(train).to_dict(as_series=False) == {"a": train["a"], "c": train["c"], "a_x_c": [1, 0, 0, 5]}
    assert prepared.tidy().row(1) == (2, "drop_correlated", "b", "dropped", "a", pytest.approx(-1))
    found = baked(yg.Recipe().date_parts(parts=["month", "weekday", "hour"]), {"t": [dt.datetime(2024, 3, 4, 7)]})
    assert found == {"t_month": [3], "t_weekday": [1], "t_hour": [7]}


@pytest.mark.parametrize(("n_rows", "n_columns", "n_days"), [(3, 1100, 9000), (3000, 2, 800), (20, 2, 9000)])
def test_date_parts_equal_those_of_polars_on_wide_and_long_tables(n_rows, n_columns, n_days):
    parts = ["year", "quarter", "month", "week", "day", "weekday", "ordinal_day", "hour", "minute"]
    seconds = np.random.default_rng(0).integers(-n_days * 43_200, n_days * 43_200, (n_rows, n_columns))
    table = pl.from_numpy(seconds * 1_000_000, orient="row").cast(pl.Datetime("us"))
    table = table.with_columns(pl.nth(0).shift(1), pl.nth(1).dt.convert_time_zone("Asia/Tokyo"))
    found = yg.Recipe().date_parts(parts=parts).prep(table).bake(table)
    wanted = table.select(getattr(pl.all().dt, part)().name.suffix(f"_{part}") for part in parts)
    assert found.width == wanted.width
    assert found[:, wanted.columns].equals(wanted)
    assert dict(found.schema) == dict(wanted.schema)


def test_columns_that_are_batched_come_out_as_they_do_alone():
    rng = np.random.default_rng(0)
    columns = {}
    for k, scale in enumerate([["a", "b", "c"], ["c", "b", "a"], ["a", "b", "c"], ["c", "b", "a"]]):
        columns[f"grade{k}"] = pl.Series(rng.choice(scale, 30), dtype=pl.Enum(scale)).shift(k)
        columns[f"size{k}"] = pl.Series(rng.random(30) + 0.5, dtype=[pl.Float32, pl.Float64][k % 2]).shift(k)
        columns[f"count{k}"] = pl.Series(rng.integers(1, 9, 30))
        columns[f"flag{k}"] = pl.Series(rng.random(30) < 0.5).shift(k)
    table = pl.DataFrame(columns)
    recipe = yg.Recipe().log(yg.numeric(), base=2).ordinal_score()
    prepared = recipe.prep(table)
    together = prepared.bake(table)
    assert together.columns == table.columns
    for name in table.columns:
        assert together[name].equals(recipe.prep(table[[name]]).bake()[name], check_dtypes=True)
    assert prepared.bake(table.clear()).schema == together.schema
    with pytest.warns(yg.YanagiWarning, match="size2") as caught:
        prepared.bake(table.with_columns(-pl.col("size2")))
    assert len(caught) == 1


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_target_encoding_equals_scikit_learns_and_is_cross_fitted(n_classes):
    rng = np.random.default_rng(0)
    y = rng.choice(list("abc")[:n_classes], 200) if n_classes else rng.normal(size=200)
    X = pl.DataFrame({"g": rng.choice(list("pqrstu"), 200), "id": [f"n{k}" for k in range(200)]})
    prepared = yg.Recipe().target_encode(smoothing=4).prep(X, y)
    assert prepared.bake(X).to_numpy() == pytest.approx(TargetEncoder(smooth=4).fit(X, y).transform(X))
    assert prepared.bake()[:, -1].n_unique() == 1


def test_a_step_of_ones_own(mixed, tmp_path):
    def capped(frame, limit):
        return frame.select(pl.all().clip(upper_bound=limit))

    recipe = yg.Recipe("price ~ `a.b` + same").impute().step(capped, "a.b", learn=lambda frame: frame["a.b"].median())
    assert recipe.prep(mixed).bake({"a.b": [99.0], "same": [1]})["a.b"][0] == mixed["a.b"].median()
    assert recipe.step(PCA(1)).prep(mixed).bake(mixed).columns == ["pca0", "price"]
    flow = yg.Workflow(recipe, yg.BoostingRegressor(n_estimators=2)).fit(mixed)
    assert family_of(flow).handover().sources == [{"same"}, None]
    with pytest.raises(yg.YanagiError, match="Cannot save capped"):
        flow.save(tmp_path / "model.yanagi")
    assert not list(tmp_path.iterdir())


def test_every_step_gives_one_result_for_any_frame_and_any_batch(mixed):
    prepared = every_step().prep(mixed)
    whole = prepared.bake(mixed)
    assert whole.null_count().sum_horizontal()[0] == 0
    assert_frame_equal(pl.concat(prepared.bake(mixed[k]) for k in range(8)), whole[:8])
    assert_frame_equal(pl.from_pandas(every_step().prep(mixed.to_pandas()).bake(mixed.to_pandas())), whole)
    assert set(every_step().tidy()["step"]) - set(prepared.tidy()["step"]) == {"drop_correlated"}


@pytest.mark.parametrize("name", ["*", "^x$", "mass [kg]", ""])
def test_any_name_passes_through_any_step(mixed, name):
    recipe = yg.Recipe().impute(indicator=True).date_parts().ordinal_score().lump().dummy().drop_constant().normalize()
    for column in ("a.b", "day", "grade", "shop"):
        plain, odd = mixed.select(x=column), pl.DataFrame([mixed[column].alias(name)])
        assert np.array_equal(recipe.prep(odd).bake(odd).to_numpy(), recipe.prep(plain).bake(plain).to_numpy())


def test_weight_2_is_the_row_twice(mixed):
    weights, recipe = np.random.default_rng(1).integers(4, size=90), every_step(target_encode=False)
    repeated = recipe.prep(mixed[np.repeat(np.arange(90), weights)])
    assert_frame_equal(recipe.prep(mixed, sample_weight=weights).tidy(), repeated.tidy())


def test_a_workflow_saves_and_loads(mixed, tmp_path):
    flow = yg.Workflow(every_step(), yg.BoostingRegressor(n_estimators=5, early_stopping=True)).fit(mixed)
    flow.save(tmp_path / "model.yanagi")
    for copy in (yg.load(tmp_path / "model.yanagi"), pickle.loads(pickle.dumps(flow))):
        assert np.array_equal(copy.predict(mixed, "mean"), flow.predict(mixed, "mean"))
        assert copy.recipe == flow.recipe
        assert copy.recipe_.tidy().equals(flow.recipe_.tidy())
        assert np.array_equal(copy.fit(mixed).predict(mixed), flow.predict(mixed))


def test_a_damaged_file_gives_a_yanagi_error_and_never_a_crash(mixed, tmp_path):
    yg.Workflow(every_step(), yg.Ridge()).fit(mixed).save(path := tmp_path / "model.yanagi")
    tree, members, below = *unpack(path), random.Random(0).randrange
    assert [load_and_use(pack(path, *damaged(tree, members, below)), mixed[:9]) for _ in range(100)].count(False) > 20


@pytest.mark.parametrize(
    "model", [LinearRegression(), XGBRegressor(n_estimators=3), LGBMRegressor(n_estimators=3, verbose=-1)]
)
def test_other_libraries_models_fit_in_a_workflow(homes, model, tmp_path):
    flow = yg.Workflow(yg.Recipe("price ~ size + town").log("price").dummy(), model).fit(homes.to_pandas())
    X = np.column_stack([homes["size"], homes["town"] == "y", homes["town"] == "z"])
    assert flow.predict(homes) == pytest.approx(model.fit(X, np.log(homes["price"])).predict(X))
    with pytest.raises(yg.YanagiError, match=f"Cannot save {type(model).__name__}"):
        flow.save(tmp_path / "model.yanagi")


@pytest.mark.parametrize("normalised", [False, True])
def test_a_logged_outcome_is_as_in_a_formula(homes, normalised):
    recipe = yg.Recipe("price ~ size + town").log("price")
    flow = yg.Workflow(
        recipe.normalize("price") if normalised else recipe, yg.LinearRegression(formula="price ~ size * town")
    )
    flow, twin = flow.fit(homes), yg.LinearRegression(formula="log(price) ~ size * town").fit(homes)
    new = homes.drop("price")
    for scale in (None, "original", "mean"):
        assert flow.predict(new, scale=scale) == pytest.approx(twin.predict(new, scale=scale))
    assert flow.predict_interval(new, 0.8) == pytest.approx(twin.predict_interval(new, 0.8))
    assert_frame_equal(yg.evaluate(flow, homes), yg.evaluate(twin, homes))


def test_the_outcome_may_come_as_y(homes):
    flow = yg.Workflow(yg.Recipe().log("price"), LinearRegression()).fit(homes[["size"]], homes["price"])
    assert yg.evaluate(flow, homes[["size"]], homes["price"]).equals(yg.evaluate(flow, homes))
    assert flow.outcome_.label == "log(price)"


@pytest.mark.filterwarnings("ignore:Column 'town'")
def test_a_new_level_reaches_the_model_as_new(homes):
    new = {"size": [2.0, 2.0], "town": ["new", None]}
    data = homes.with_columns(homes["town"].scatter(range(30), None))
    flow = yg.Workflow(yg.Recipe("price ~ size + town"), yg.Ridge()).fit(data)
    assert flow.predict(new) == pytest.approx(yg.Ridge(formula="price ~ size + town").fit(data).predict(new))


def test_a_workflow_is_explained_in_the_original_columns(homes):
    flow = yg.Workflow(yg.Recipe("price ~ size + town + w").log("price").dummy().normalize(), yg.Ridge()).fit(homes)
    assert yg.permutation_importance(flow, homes).table["feature"].to_list() == ["size", "town", "w"]
    shap = yg.shap_values(flow, homes[:20])
    assert shap.values.sum(axis=1) + shap.base_value == pytest.approx(flow.predict(homes[:20]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda recipe: recipe.ordinal_score(yg.nominal()), "'shop' has no declared order"),
        (lambda recipe: recipe.ordinal_score("town", order=["u"]), "holds 'v'"),
        (lambda recipe: recipe.normalize("shop"), "normalize needs numbers, but column 'shop'"),
        (lambda recipe: recipe.log("prize"), "no column 'prize'"),
        (lambda recipe: recipe.log(), "needs columns"),
        (lambda recipe: recipe.log(3), "Pick columns"),
        (lambda recipe: recipe.impute("price"), "cannot take the outcome"),
        (lambda recipe: recipe.impute(value=0), "Cannot fill column 'shop'"),
        (lambda recipe: recipe.date_parts(parts=["era"]), "must be one of"),
        (lambda recipe: recipe.drop(yg.everything()), "no predictor"),
        (lambda recipe: recipe.step(lambda frame: frame.drop_nulls()), "keep every row"),
        (lambda recipe: yg.Recipe("price ~ shop * town"), "interact step"),
        (lambda recipe: yg.Recipe().target_encode(), "needs the outcome"),
        (lambda recipe: recipe.bake(), "prep"),
    ],
)
def test_mistakes_are_named(mixed, mistake, message):
    with pytest.raises(yg.YanagiError, match=message):
        mistake(yg.Recipe("price ~ .")).prep(mixed)


class TestRegressionWorkflow(ModelContract):
    @staticmethod
    def make(formula=None):
        return yg.Workflow(yg.Recipe(formula).normalize(), yg.BoostingRegressor(n_estimators=30))


class TestClassificationWorkflow(ModelContract):
    @staticmethod
    def make(formula=None, **settings):
        return yg.Workflow(yg.Recipe(formula).impute().dummy(), yg.BoostingClassifier(n_estimators=10, **settings))
