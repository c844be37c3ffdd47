"""The general methods, on plain functions whose answers are known, and against scikit-learn."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import inspection
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

import yanagi as yg

X = np.random.default_rng(0).standard_normal((400, 6))
PRICES = {"a": 1.0, "b": 5.0, "c": 2.0, None: -3.0}


def product(X):
    return 3 * X[:, 0] + X[:, 1] * X[:, 2] + np.sin(X[:, 3])


def twice(table):
    return 2 * np.nan_to_num(np.asarray(table["x"], float), nan=-1)


def by_shop(table):
    return np.array([PRICES[shop] for shop in table["shop"]]) + table["x"].to_numpy()


@pytest.fixture
def shops():
    return pl.DataFrame({"shop": ["b", None, "a", "c", "b"] * 20, "x": X[:100, 0]})


def test_importance_matches_scikit_learn():
    y = product(X)
    model = DecisionTreeRegressor(max_depth=5, random_state=0).fit(X, y)
    ours = yg.permutation_importance(model, X, y, metric="r_squared", n_repeats=30)
    theirs = inspection.permutation_importance(model, X, y, n_repeats=30, random_state=0)
    assert ours.table.columns == ["feature", "importance", "std"]
    assert ours.table["importance"].is_sorted(descending=True)
    assert (ours.scale, ours.baseline) == ("fall in r_squared of y", pytest.approx(model.score(X, y)))
    np.testing.assert_allclose(ours.table.sort("feature")["importance"], theirs.importances_mean, rtol=0.1, atol=0.003)
    np.testing.assert_allclose(ours.table["std"], ours.repeats.std(axis=1))


def test_a_group_is_shuffled_as_one():
    twins = np.column_stack([X[:, 0], X[:, 0], X[:, 1]])

    def importance(**options):
        found = yg.permutation_importance(lambda X: X[:, 0] - X[:, 1] + X[:, 2], twins, X[:, 1], **options)
        return dict(found.table.select("feature", "importance").iter_rows())

    assert importance()["x0"] > 1
    assert importance(groups={"twins": ["x0", "x1"]}) == {"x2": importance()["x2"], "twins": 0}
    assert list(importance(groups=[[0, 1]], features=["x0"])) == ["x0 + x1"]


def test_importance_leaves_out_rows_with_no_outcome_or_weight():
    y, weights = np.append(product(X[:-2]), [np.nan, 99]), np.append(np.ones(399), 0)
    with pytest.warns(yg.YanagiWarning, match="1 row whose outcome"):
        found = yg.permutation_importance(product, X, y, sample_weight=weights)
    np.testing.assert_allclose(found.repeats, yg.permutation_importance(product, X[:-2], y[:-2]).repeats)


@pytest.mark.parametrize("features", [[0], [0, 1]])
def test_partial_dependence_matches_scikit_learn(features):
    pytest.importorskip("sklearn", "1.7")  # for custom_values
    model = LogisticRegression().fit(X, np.digitize(product(X), [-1, 1]))
    ours = yg.partial_dependence(model, X, features, grid_resolution=5)
    grid = {j: np.unique(ours.table[name]) for j, name in zip(features, ["value", "value_2"], strict=False)}
    theirs = inspection.partial_dependence(model, X, features, custom_values=grid)["average"]
    np.testing.assert_allclose(ours.table["estimate"], np.moveaxis(theirs, 0, -1).ravel())
    assert ours.table["class"][:4].to_list() == [0, 1, 2, 0]


@pytest.mark.parametrize(
    "values", [[1, 2, 3, 9], [0.70001, 0.70002, 0.70003, 0.70004], [0.0] * 9700 + list(range(1, 301)), [1.5, None, 2.5]]
)
def test_grid_values_are_distinct_and_are_the_ones_evaluated(values):
    table = pd.DataFrame({"x": values})
    before, found = table.copy(), yg.partial_dependence(twice, table, "x").table
    assert len(found) == found["value"].n_unique() == min(50, len(set(values)))
    assert set(found["value"]) <= set(values)
    np.testing.assert_allclose(found["estimate"], 2 * found["value"].fill_null(-1), rtol=1e-12)
    pd.testing.assert_frame_equal(table, before)


def test_a_gap_in_text_is_a_point_of_its_own(shops):
    found = yg.partial_dependence(by_shop, shops, "shop").table
    assert found["value"].to_list() == list(PRICES)
    np.testing.assert_allclose(found["estimate"], np.array(list(PRICES.values())) + shops["x"].mean())


def test_ice_curves_centred_and_by_group(shops):
    found = yg.partial_dependence(by_shop, shops, "x", ice=True, by="shop", grid=[1, 0])
    assert found.table["group"].to_list() == ["a", "b", "c", "missing"] * 2
    np.testing.assert_allclose(found.table["estimate"], [1, 5, 2, -3, 2, 6, 3, -2])
    assert found.ice[:4].rows() == [(0, 0, 5), (0, 1, 6), (1, 0, -3), (1, 1, -2)]
    centred = yg.partial_dependence(by_shop, shops, "x", ice=True, centered=True, grid=[0, 1])
    np.testing.assert_allclose(centred.curves, [[0, 1]] * 100)
    quartiles = yg.partial_dependence(by_shop, shops, "shop", by="x").table.filter(pl.col("value") == "a")
    np.testing.assert_allclose(quartiles["estimate"] - 1, np.sort(X[:100, 0]).reshape(4, 25).mean(axis=1), atol=0.03)


def test_weights_count_as_repeated_rows():
    weights = np.arange(400) % 3
    for method in (yg.partial_dependence, yg.ale):
        weighted = method(product, X.round(), 1, sample_weight=weights).table["estimate"]
        np.testing.assert_allclose(weighted, method(product, X.round().repeat(weights, 0), 1).table["estimate"])


def test_dates_come_back_as_dates():
    table = pl.DataFrame({"day": [date(2024, 1, 1) + timedelta(k) for k in range(90)]})
    found = yg.partial_dependence(lambda table: table["day"].dt.month().to_numpy(), table, "day").table
    np.testing.assert_allclose(found["estimate"], found["value"].dt.month())


def test_h_statistic_finds_a_pair_with_no_effects_of_its_own():
    found = yg.h_statistic(product, X, max_features=3, max_rows=None).table
    assert {found["feature_1"][0], found["feature_2"][0]} == {"x1", "x2"}
    centred = (X[:, 1] - X[:, 1].mean()) * (X[:, 2] - X[:, 2].mean())
    assert found["strength"].to_list() == [pytest.approx(centred.std()), 0, 0]
    assert found["h"][0] == pytest.approx(centred.std() / (X[:, 1] * X[:, 2]).std())


def test_ale_of_a_column_that_is_mostly_zero():
    found = yg.ale(twice, pl.DataFrame({"x": [0] * 97 + [1, 2, 3]}), "x").table
    assert found.select("value", "n_rows").rows() == [(0, 97), (1, 1), (2, 1), (3, 1)]
    np.testing.assert_allclose(found["estimate"], np.array([0, 2, 4, 6]) - 0.12)


def test_ale_never_visits_unlikely_rows():
    twins = np.column_stack([X[:, 0], X[:, 0]]).clip(-2, 2)
    found = yg.ale(lambda X: X[:, 0] + 100 * (np.abs(X[:, 0] - X[:, 1]) > 1), twins, 0).table
    np.testing.assert_allclose(found["estimate"], found["value"] - twins[:, 0].mean())


def test_ale_of_levels_and_gaps(shops):
    found = yg.ale(by_shop, shops, "shop").table
    assert found["value"].to_list() == list(PRICES)
    np.testing.assert_allclose(found["estimate"], np.array(list(PRICES.values())) - 2, atol=1e-12)


def test_sampled_shap_adds_up_and_is_exact_for_pairs():
    background = X[100:130]
    found = yg.shap_values(product, X[:20], background)
    x, mean, joint = X[:20], background.mean(axis=0), (background[:, 1] * background[:, 2]).mean()
    assert found.method.startswith("sampled")
    np.testing.assert_allclose(found.base_value + found.values.sum(axis=1), product(x))
    np.testing.assert_allclose(found.values[:, 0], 3 * (x[:, 0] - mean[0]))
    np.testing.assert_allclose(found.values[:, 1], (x[:, 1] * mean[2] - joint + (x[:, 1] - mean[1]) * x[:, 2]) / 2)
    assert not found.values[:, 4:].any()


def test_sampled_shap_nears_the_enumerated():
    def tangled(X):
        return np.tanh(X[:, 0] * X[:, 1] * X[:, 2] + X[:, 3] * X[:, 4])

    exact, near = (yg.shap_values(tangled, X[:10], X[50:100], n_repeats=n) for n in (6, 4))
    assert (exact.method[:5], near.method[:7]) == ("exact", "sampled")
    np.testing.assert_allclose(near.values, exact.values, atol=0.04)
    np.testing.assert_allclose(exact.base_value + exact.values.sum(axis=1), tangled(X[:10]))


def test_shap_of_one_row_keeps_the_backgrounds_levels():
    table = pd.DataFrame({"shop": ["a", "b", "c", "b"], "x": [1.0, 2, 3, 5]})
    encoder = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    model = make_pipeline(encoder, LinearRegression()).fit(table, table["shop"].map(PRICES) + table["x"])
    found = yg.shap_values(model, table[:1], table)
    assert found.table.rows() == [(0, "shop", "a", pytest.approx(1 - 3.25)), (0, "x", "1.0", pytest.approx(1 - 2.75))]


def test_the_class_and_scale_are_stated_and_can_be_chosen():
    model = LogisticRegression().fit(X, np.where(product(X) > 0, "yes", "no"))
    usual, other = yg.shap_values(model, X[:9]), yg.shap_values(model, X[:9], scale="log-odds", class_="no")
    assert (usual.scale, other.scale) == ("probability of class = yes", "log-odds of class = no")
    np.testing.assert_allclose(usual.base_value + usual.values.sum(axis=1), model.predict_proba(X[:9])[:, 1])
    np.testing.assert_allclose(other.values, -model.coef_ * (X[:9] - X[:9].mean(axis=0)), atol=1e-6)


def test_lime_recovers_a_linear_model_and_is_seeded(shops):
    shops = shops.with_columns(pl.col("shop").fill_null("b").replace("c", "b"))
    found = yg.lime(by_shop, shops, row=2)
    assert found.table.select("feature", "value", "slope")[0].rows() == [("shop", "a", None)]
    np.testing.assert_allclose([found.table["slope"][1], found.table["effect"][0], found.r_squared], [1, -4, 1])
    assert found.local_prediction == pytest.approx(found.prediction)
    assert found.table.equals(yg.lime(by_shop, shops, shops[2]).table)


def test_lime_is_local():
    rows = np.linspace(-1, 1, 201)[:, None]
    fits = [yg.lime(lambda X: np.abs(X[:, 0]), rows, row, width=0.05) for row in (40, 100, 160)]
    np.testing.assert_allclose([fit.table["slope"][0] for fit in fits], [-1, 0, 1], atol=0.05)
    np.testing.assert_allclose([fit.r_squared for fit in fits], [1, 0, 1], atol=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: yg.partial_dependence(product, X, "z"), "'z' is not among the predictors"),
        (lambda: yg.partial_dependence(product, X, [0, 1, 2]), "one column, or two"),
        (lambda: yg.partial_dependence(product, X, [0, 0]), "each column once"),
        (lambda: yg.partial_dependence(product, X, [0, 1], grid_resolution=400), "Too many grid points"),
        (lambda: yg.partial_dependence(product, X[:0], 0), "no rows"),
        (lambda: yg.partial_dependence(product, X, 0).ice, "ice=True"),
        (lambda: yg.ale(product, X, 0, scale="log-odds"), "scale must be one of"),
        (lambda: yg.ale(product, X, 0, class_=1), "class_ is for classifiers"),
        (lambda: yg.shap_values(product, X[:1]), "background="),
        (lambda: yg.lime(product, X, 400), "row must be"),
        (lambda: yg.h_statistic(product, X, [0]), "two columns"),
        (lambda: yg.permutation_importance(product, X), "no outcome"),
        (lambda: yg.permutation_importance(product, X, X[:, 0], groups=[[0, 1], [1]]), "one group only"),
        (lambda: yg.permutation_importance(LinearRegression(), X, X[:, 0]), "not fitted"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(yg.YanagiError, match=message):
        call()
