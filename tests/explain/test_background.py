"""A row's explanation is the same whatever rows come with it, since the background is learned in `fit`."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsRegressor

import yanagi as yg
from tests.kinds import quietly
from tests.storage.make_fixtures import FIXTURES
from yanagi.models.foreign.adapter import adapted
from yanagi.storage import packed


def loans(n_rows=300, seed=0):
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, n_rows))
    shop = rng.choice(["east", "north", "west"], n_rows, p=[0.7, 0.2, 0.1])
    y = 3 * a + b + a * c + 2 * (shop == "west")
    table = pl.DataFrame({"a": a, "b": a + b, "c": np.exp(c), "d": (3 * d).astype(int), "shop": shop, "y": y})
    return table.with_columns(bad=pl.col("y") + rng.normal(0, 2, n_rows) > 0, grade=pl.col("y").rank() // 101)


LOANS = loans()
TERMS = "a + b + c + d + shop"
MODELS = {
    "linear": yg.LinearRegression(f"y ~ {TERMS}"),
    "interactions": yg.LinearRegression("y ~ a * log(c) + ns(b, 3) + factor(d) + shop"),
    "logistic": yg.LogisticRegression(formula=f"bad ~ {TERMS}", positive=False),
    "many classes": yg.LogisticRegression(formula=f"grade ~ {TERMS}", alpha=1),
    "process": yg.GaussianProcess(formula=f"y ~ {TERMS}", optimize=False),
    "blend": yg.Blend({"line": yg.Ridge(), "tree": yg.TreeRegressor(max_depth=3)}, formula=f"y ~ {TERMS}"),
    "blend of classes": yg.Blend(
        {"line": yg.LogisticRegression(), "tree": yg.TreeClassifier(max_depth=3)}, formula=f"bad ~ {TERMS}"
    ),
    "workflow": yg.Workflow(yg.Recipe(f"y ~ {TERMS}").dummy().interact(["a", "b"]).normalize(), yg.Ridge()),
    "mixed feature": yg.TreeRegressor(formula="y ~ I(a * c) + b + d + shop", max_depth=4),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_rows_values_do_not_depend_on_its_company(name, tmp_path):
    model = quietly(MODELS[name].fit, LOANS)
    rows = LOANS[:30].sort("y")
    among_all = yg.shap_values(model, rows)
    assert "learned in fit" in among_all.method
    model.save(tmp_path / "m")
    loaded = yg.load(tmp_path / "m")
    for chosen in ([29], [29, 28, 27], list(range(29, -1, -1))):
        alone = yg.shap_values(loaded, rows[chosen])
        assert_allclose(alone.values, among_all.values[chosen], atol=1e-9)
        assert_allclose(alone.base_value, among_all.base_value, atol=1e-12)
    assert yg.lime(model, rows, 29, n_samples=100).table.equals(yg.lime(model, rows[29], n_samples=100).table)
    if model.outcome_.classes is None:
        assert_allclose(among_all.base_value + among_all.values.sum(axis=1), model.predict(rows), atol=1e-9)
        assert abs(among_all.base_value - model.predict(LOANS).mean()) < 0.1 * LOANS["y"].std()


def test_another_librarys_estimator_learns_a_background_where_yanagi_fits_it():
    model = adapted(KNeighborsRegressor(), "y ~ a + b").fit(LOANS)
    assert_allclose(yg.shap_values(model, LOANS[0]).values, yg.shap_values(model, LOANS[:5]).values[:1])
    assert "did not fit" in yg.shap_values(model.estimator_, LOANS[:5].select("a", "b")).method


@pytest.mark.parametrize(
    "model", [yg.Ridge(formula=f"y ~ {TERMS}"), yg.LogisticRegression(formula=f"grade ~ {TERMS}", impute=True)]
)
def test_a_linear_model_is_explained_as_against_all_its_training_rows(model):
    missing = pl.int_range(pl.len()) % 7 == 0
    table = LOANS.with_columns(pl.when(~missing).then(pl.col(name)) for name in ("a", "shop"))
    weights = 1 + np.arange(len(table)) % 3 * (table["y"] > 0).to_numpy()
    quietly(lambda: model.fit(table, sample_weight=weights))
    repeated = table[np.arange(len(table)).repeat(weights)]
    expected = yg.shap_values(model, table[:9], repeated, max_background=None)
    assert_allclose(yg.shap_values(model, table[:9]).values, expected.values, atol=1e-9)
    assert_allclose(yg.shap_values(model, table[:9]).base_value, expected.base_value, atol=1e-9)


def test_a_model_that_needs_complete_rows_gets_a_complete_background():
    table = LOANS.with_columns(pl.when(pl.col("d") != 1).then(pl.col("a")))
    model = quietly(yg.LinearRegression("y ~ a * b + factor(d)").fit, table)
    rows = table.drop_nulls()[:5]
    found = yg.shap_values(model, rows)
    assert_allclose(found.base_value + found.values.sum(axis=1), model.predict(rows))


def test_lime_takes_a_background():
    model = yg.LinearRegression("y ~ a + b").fit(LOANS)
    usual = yg.lime(model, LOANS).table
    wider = yg.lime(model, LOANS, background=LOANS.select(pl.col("a", "b") * 2)).table
    assert_allclose(wider["slope"], usual["slope"])
    assert_allclose(wider["effect"], 2 * usual["effect"], rtol=0.03)


def test_a_file_of_format_1_falls_back_on_the_data_and_says_so():
    model = yg.load(FIXTURES / "format-1" / "Ridge.yanagi")
    rows = pl.read_parquet(FIXTURES / "format-1" / "rows.parquet")
    found = quietly(yg.shap_values, model, rows)
    assert "format 1" in found.method
    assert "format 1" in quietly(yg.lime, model, rows).method
    assert_allclose(found.values, quietly(yg.shap_values, model, rows, rows).values)


def test_the_summary_keeps_shares_quantiles_and_correlations():
    table = loans(50_000).with_columns(pl.when(pl.col("d") > -3).then(pl.col("c")))
    summary = yg.Ridge(formula=f"y ~ {TERMS}").fit(table).factors_.summary
    assert_allclose(summary["shop"].shares[summary["shop"].values.argsort()], [0.7, 0.2, 0.1], atol=0.015)
    assert summary["shop"].values[-1] == 2  # the west has the highest outcomes
    assert_allclose(summary["a"].at(np.array([0.1, 0.5, 0.9])), [-1.28, 0, 1.28], atol=0.05)
    assert summary["c"].missing == pytest.approx(table["c"].is_null().mean(), abs=0.015)
    rows = summary.typical_rows(2000).to_matrix()
    assert_allclose(np.corrcoef(rows[:, [0, 1, 3]].T)[0], [1, 0.5**0.5, 0], atol=0.06)


def test_a_model_holds_no_training_row_and_is_the_same_on_any_threads():
    X = np.random.default_rng(0).normal(size=(300, 3))
    one, two = (yg.Ridge(1.0, n_jobs=n_jobs).fit(X.copy(), X[:, 0]) for n_jobs in (1, 2))
    pickled = pickle.dumps(one.factors_)
    assert not any(cell.tobytes() in pickled for cell in np.sort(X, axis=0)[1:-1].ravel())  # but its ranges
    assert packed(one.set_params(n_jobs=2)) == packed(two)


@pytest.mark.parametrize("n_rows", [10, 16, 80])
def test_the_summary_of_a_small_table_lists_nobodys_salary(n_rows):
    salaries = np.random.default_rng(0).integers(30_000, 99_000, n_rows)
    kept = yg.Ridge(1.0).fit({"salary": salaries}, np.arange(n_rows)).factors_.summary["salary"]
    assert not np.isin(kept.values, salaries).any()
    assert len(kept.values) <= n_rows / 3
    assert kept.values @ kept.shares == pytest.approx(salaries.mean())


def test_later_changes_to_the_table_do_not_reach_the_model():
    X = np.random.default_rng(0).normal(size=(50, 2))
    one, two = yg.Ridge().fit(X, X[:, 0].copy()), yg.Ridge().fit(X.copy(), X[:, 0].copy())
    X += 100
    assert_array_equal(yg.shap_values(one, X).values, yg.shap_values(two, X).values)


@pytest.mark.parametrize(
    "column", [[np.nan] * 40, [np.inf, *range(39)], np.linspace(-1, 1, 40) * 1.7e308, np.arange(40) * 5e-324, [7] * 40]
)
def test_odd_columns_are_summed_up_and_saved(column, tmp_path):
    X = np.column_stack([column, np.arange(40.0)])
    yg.TreeClassifier().fit(X, np.arange(40) % 2).save(tmp_path / "m")
    assert np.isfinite(yg.shap_values(yg.load(tmp_path / "m"), X[:2], scale="log-odds").values).all()
