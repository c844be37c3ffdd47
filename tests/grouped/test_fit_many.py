import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

import yanagi as yg
from tests.contract import messages


@pytest.fixture
def firms(make_table):
    """Some firms lack a level, the reference level, variation in x, or rows."""
    firm, g = pl.col("firm"), pl.col("g")
    data = make_table(600).filter(~((firm == 1) & (g == "b")), ~((firm == 2) & (g == "a")))
    data = data.filter((firm != 3) | (pl.int_range(pl.len()).over("firm") < 2))
    return data.with_columns(x=pl.when(firm == 4).then(1.5).when(pl.col("z") > 1.2).then("x"))


@pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "model",
    [
        yg.LinearRegression("y ~ x + g"),
        yg.LinearRegression("log(z) ~ 0 + g + x:h"),
        yg.LinearRegression("y ~ scale(z)", std_errors="HC1"),
        yg.LinearRegression("y ~ x + g", std_errors="HC3"),
        yg.LinearRegression("y ~ 0 + x + z", std_errors="HC1"),
        yg.Ridge(formula="y ~ x + g"),
    ],
    ids=repr,
)
def test_each_group_equals_a_fit_of_its_own(firms, model, weights):
    fits = yg.fit_many(model, firms, by="firm", sample_weight=weights)
    tidy, glance, augmented = fits.tidy(), fits.glance(), fits.augment()
    new = firms.with_columns(g=pl.col("g").reverse())
    predictions = fits.predict(new, scale="original")
    assert tidy.columns[:3] == ["model", "firm", "term"] and glance["firm"].to_list() == list(range(17))
    for firm in range(7):
        rows = firms.filter(firm=firm)
        own = clone(model).fit(rows, sample_weight=weights)
        assert_frame_equal(tidy.filter(firm=firm).drop("model", "firm"), own.tidy(), rel_tol=1e-7)
        assert_frame_equal(glance.filter(firm=firm).drop("model", "firm"), own.glance(), rel_tol=1e-7)
        assert_frame_equal(augmented.filter(firm=firm).drop("model"), own.augment(rows), rel_tol=1e-7)
        assert_allclose(predictions[new["firm"] == firm], own.predict(new.filter(firm=firm), scale="original"))
        assert fits[firm].tidy().equals(own.tidy())


def test_ordinary_groups_are_never_fitted_one_by_one(make_table, monkeypatch):
    data = make_table(20_000).with_columns(firm=pl.int_range(pl.len()) % 400)
    monkeypatch.setattr(yg.LinearRegression, "_fit", None)
    fits = pickle.loads(pickle.dumps(yg.fit_many(yg.LinearRegression("y ~ x + log(z) + g"), data, by="firm")))
    assert fits.failures.is_empty() and len(fits.tidy()) == 2000 and "392 more fits" in repr(fits)
    assert np.isfinite(fits.predict(data)).all() and "400 groups in order" in fits.plot().to_svg()


def test_a_failed_group_is_reported_and_stops_nothing(table):
    data = table.with_columns(x=pl.when(g="b").then(np.inf).otherwise("x"))
    fits, said = messages(lambda: yg.fit_many(yg.LinearRegression("y ~ x"), data, by="g"))
    assert len(said) == 1 and "1 of 3 fits failed" in said[0]
    assert fits.failures["g"].to_list() == ["b"] and "infinite" in fits.failures["error"][0]
    assert np.isnan(fits.predict(table)).tolist() == (table["g"] == "b").to_list()
    assert fits.augment()["fitted"].null_count() == (table["g"] == "b").sum() and "1 fit failed" in repr(fits)
    with pytest.raises(yg.YanagiError, match="no model"):
        fits["b"]


def test_mistakes_are_raised_at_once(table):
    for model, by, cause in [
        (yg.LinearRegression("y ~ nothing"), "g", "no column 'nothing'"),
        (yg.LinearRegression("y ~ x + g"), "g", "cannot be a predictor"),
        (yg.LinearRegression("y ~ x"), "G", "Did you mean 'g'"),
        (yg.LinearRegression("h ~ x"), "g", "numeric outcome"),
        ({}, "g", "no models"),
    ]:
        with pytest.raises(yg.YanagiError, match=cause):
            yg.fit_many(model, table, by=by)


def test_keys_are_matched_by_value_and_are_never_predictors(table):
    data = table.select(
        "y", "x", model=pl.when(pl.col("h") == "u").then("h"), term=pl.col("g").cast(pl.Enum(["c", "b", "a"]))
    )
    fits = yg.fit_many(yg.LinearRegression("y ~ ."), data, by=["term", "model"])
    assert fits.groups.rows() == [(level, key) for level in "cba" for key in ("u", None)]
    assert fits.tidy().columns[:4] == ["model_2", "term", "model", "term_2"]
    new = {"x": [1.0] * 3, "term": ["a", "new", "c"], "model": [None, "u", "u"]}
    predictions, said = messages(lambda: fits.predict(new))
    assert_allclose(predictions, [fits["a", None].predict(new)[0], np.nan, fits["c", "u"].predict(new)[0]])
    assert len(said) == 1 and "('new', 'u')" in said[0]


def test_models_of_any_kind_on_a_pandas_frame(table):
    data = table.select("x", "z", "g").to_pandas().set_axis(range(200, 0, -1))
    models = {"line": yg.LinearRegression(), "ridge": yg.Ridge(), "tree": DecisionTreeRegressor(max_depth=2)}
    fits = yg.fit_many(models, data, by="g", y=table["y"].to_numpy())
    assert fits.glance()["model", "g"].rows() == [(name, level) for name in models for level in "abc"]
    augmented = fits.augment()
    assert augmented.index.tolist() == data.index.tolist() * 3
    assert_allclose(augmented["fitted"], fits.predict(data).T.ravel())
    assert_allclose(fits.predict(data, "tree")[data["g"] == "a"], fits["tree", "a"].predict(data[data["g"] == "a"]))
    assert "tree, c" in fits.to_text() and fits.plot_fits("z").to_svg().count("mark-line") >= 3
    assert not hasattr(models["line"], "coef_")


def test_classifiers_and_the_mean_scale(table):
    fits = yg.fit_many(yg.LogisticRegression("h ~ x"), table, by="g")
    assert set(fits.predict(table)) == {"u", "v"} and "prob_v" in fits.augment()
    assert "Probability of v" in fits.plot_fits().to_svg()
    fits, rows = yg.fit_many(yg.LinearRegression("log(z) ~ x"), table, by="g"), table.filter(g="b")
    assert_allclose(fits.predict(rows, scale="mean"), fits["b"].predict(rows, scale="mean"))


def test_coefficients_stand_side_by_side_and_stay_text(table):
    fits = yg.fit_many({"<b>|": yg.LinearRegression("y ~ x"), "full": yg.LinearRegression("y ~ 0 + x + z")}, table)
    estimates = [f"{fits[name].coef_[0]:#.4g}" for name in fits.names]
    assert ["x", *estimates] in [line.split() for line in str(fits).splitlines()]
    assert r"\<b\>\|" in fits.to_markdown() and "&lt;b&gt;|" in fits.to_html() and "† Uncentred" in fits.to_text()
    assert ">&lt;b&gt;|<" in fits.plot().to_svg()
    with pytest.raises(yg.YanagiError, match="No fit has the term 'w'"):
        fits.plot("w")


def test_groups_may_have_names_that_polars_reads_as_patterns():
    data = pl.DataFrame({"*": ["a"] * 4 + ["b"] * 4, "^k$": 1, "x": range(8), "y": [0, 1, 2, 3, 8, 10, 12, 14]})
    fits = yg.fit_many(yg.LinearRegression("y ~ x"), data, by=["*", "^k$"])
    assert_allclose(fits.predict(data), data["y"], atol=1e-9)
    assert fits.tidy()["*"].to_list() == ["a", "a", "b", "b"]


def test_leverage_is_not_guessed_without_the_weights(table):
    fits = yg.fit_many(yg.LinearRegression("y ~ x"), table, by="h", sample_weight="w")
    with pytest.warns(yg.YanagiWarning, match="need the weights"):
        assert "leverage" not in fits.augment(table.drop("w"))


def test_glms_give_their_ratios():
    random = np.random.default_rng(0)
    table = {"x": random.normal(size=90), "y": random.poisson(2, 90), "shop": np.arange(90) % 3}
    fits = yg.fit_many(yg.GLM("y ~ x", family="poisson"), table, by="shop")
    assert np.allclose(fits.tidy(exponentiate=True)["estimate"], fits.tidy()["estimate"].exp())
    with pytest.raises(yg.YanagiError, match="exponentiate needs"):
        yg.fit_many(yg.LinearRegression("y ~ x"), table, by="shop").tidy(exponentiate=True)
