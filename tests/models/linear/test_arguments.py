"""Each argument of a linear model takes effect, or is refused."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import yanagi as yg


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    firm = np.arange(300) // 10
    x = random.normal(size=30)[firm] + random.normal(size=300)
    y = x + 2 * random.normal(size=30)[firm] + random.normal(size=300)
    return pl.DataFrame({"x": x, "y": y, "firm": firm, "day": random.permutation(300), "half": firm % 2})


def test_groups_give_clustered_errors_unless_another_kind_is_named(data):
    def errors(groups, **settings):
        return yg.LinearRegression("y ~ x", **settings).fit(data, groups=groups).tidy()

    assert errors("firm").equals(errors("firm", std_errors="clustered"))
    assert errors("firm", std_errors="classical").equals(errors(None))
    assert errors("firm", std_errors="HC1").equals(errors(None, std_errors="HC1"))
    with pytest.warns(yg.YanagiWarning, match="one group"):
        assert errors(np.zeros(300)).equals(errors(None))
    many = yg.fit_many(yg.LinearRegression("y ~ x"), data, "half", groups="firm").tidy().filter(half=0)
    own = yg.LinearRegression("y ~ x", std_errors="clustered").fit(data.filter(half=0), groups="firm")
    assert_allclose(many["std_error"], own.tidy()["std_error"])


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_clustered_logistic_errors(data, cuts, tmp_path):
    y = np.digitize(data["y"], cuts)
    firm = data["firm"].to_numpy()
    oracle = sm.MNLogit(y, sm.add_constant(data["x"].to_numpy()))
    estimates = oracle.fit(disp=0).params.ravel("F")
    bread = np.linalg.inv(oracle.hessian(estimates))
    sums = np.array([oracle.score_obs(estimates)[firm == k].sum(axis=0) for k in range(30)])
    expected = np.sqrt(np.diag(bread @ sums.T @ sums @ bread) * 30 / 29)
    for weights in None, np.full(300, 0.1):
        model = yg.LogisticRegression("~ x").fit(data, y, weights, groups="firm")
        assert_allclose(model.tidy()["std_error"], expected, 1e-5)
    model.save(tmp_path / "model.yanagi")
    assert "clustered by 30 groups" in str(yg.load(tmp_path / "model.yanagi").summary())
    classical = yg.LogisticRegression("~ x", std_errors="classical").fit(data, y, groups="firm")
    assert classical.tidy().equals(yg.LogisticRegression("~ x").fit(data, y).tidy())


@pytest.mark.parametrize("folds", [None, 5, yg.time_folds(5)])
def test_alpha_is_chosen_by_the_time_that_fit_is_given(data, folds):
    expected = yg.Ridge(formula="y ~ x", folds=yg.time_folds(5, "day")).fit(data).cv_errors_
    assert_allclose(yg.Ridge(formula="y ~ x", folds=folds).fit(data, time="day").cv_errors_, expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (yg.Ridge(1.0, folds=5), "folds"),
        (yg.LogisticRegression(folds=5), "folds"),
        (yg.LogisticRegression(max_levels=5), "impute"),
        (yg.LogisticRegression(alpha=1.0, std_errors="clustered"), "penalised"),
        (yg.LogisticRegression(std_errors="clustered"), "groups="),
    ],
)
def test_settings_that_could_not_act_are_refused(data, model, message):
    with pytest.raises(yg.YanagiError, match=message):
        model.fit(data.select("x"), data["half"])


def test_arguments_of_the_verbs(data):
    with pytest.raises(yg.YanagiError, match="kind='prediction'"):
        yg.LinearRegression("y ~ x").fit(data).predict_interval(data, kind="confidence", sample_weight="day")
    fits = yg.fit_many(yg.Workflow(yg.Recipe("y ~ x"), yg.LinearRegression()), data, "half")
    assert (fits.tidy(0.5)["conf_low"] > fits.tidy()["conf_low"]).all()
    with pytest.raises(yg.YanagiError, match="belong to data"):
        fits.augment(y="x")
