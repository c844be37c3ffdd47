"""Models that are written outside the package take part in everything, with only their own methods."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsRegressor

import yanagi as yg
from yanagi.models.family import family_of

QUIET = {"progress": False, "n_jobs": 1}
PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")


def example_class():
    """The very class that the manual shows."""
    names = {"__name__": __name__}
    exec(re.search(r"```python\n((?:(?!```).)*class Neighbours.*?)```", PAGE, re.DOTALL)[1], names)
    return names["Neighbours"]


Neighbours = example_class()


class Line(yg.Regressor):
    """Nothing but the three methods, and not even a formula."""

    def __init__(self, shrink=0.0):
        self.shrink = shrink

    def _fit(self, training):
        X = np.column_stack([np.ones(len(training.outcome)), training.features.to_matrix()])
        self.coef_ = np.linalg.lstsq(X, training.outcome)[0] * (1 - self.shrink)

    def _predict(self, features):
        return self.coef_[0] + features.to_matrix() @ self.coef_[1:]


class LineWithFormula(Line):
    def __init__(self, formula=None, shrink=0.0):
        self.formula = formula
        self.shrink = shrink


class Centroids(yg.Classifier):
    def __init__(self, formula=None, sharpness=1.0):
        self.formula = formula
        self.sharpness = sharpness

    def _fit(self, training):
        X = training.features.to_matrix()
        self.centres_ = np.array([X[training.outcome == code].mean(axis=0) for code in range(len(self.classes_))])

    def _predict(self, features):
        distances = np.square(features.to_matrix()[:, None] - self.centres_).sum(axis=2)
        odds = np.exp(-self.sharpness * distances)
        return odds / odds.sum(axis=1, keepdims=True)

    class Family(yg.Family):
        name = "nearest centroids"

        def search_space(self, n_rows, weights):
            return {"sharpness": (0.1, 10.0, "log")}


class MyBoosting(yg.BoostingRegressor):
    pass


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200))
    return pl.DataFrame({"a": a, "b": b, "y": a**2 + 0.3 * b + rng.normal(size=200) / 10})


@pytest.fixture(scope="module")
def labelled(table):
    return table.with_columns(y=pl.when(pl.col("a") + pl.col("y") / 4 > 0).then(pl.lit("yes")).otherwise(pl.lit("no")))


def test_the_example_is_tuned_in_its_own_space(table):
    search = yg.tune(Neighbours("y ~ .", k=40), table, n_trials=6, **QUIET)
    assert 1 <= search.best_params["k"] < 40
    assert search.select_simplest()["k"] >= search.best_params["k"]


def test_the_example_is_compared_and_explained(table):
    comparison = yg.compare([Neighbours(), yg.Ridge()], table, formula="y ~ .", **QUIET)
    assert comparison.table["model"].to_list()[0] == "Neighbours"
    model = Neighbours("y ~ .").fit(table)
    assert yg.permutation_importance(model, table).table["feature"][0] == "a"
    shap = yg.shap_values(model, table[:5], table[:20])
    assert_allclose(shap.values.sum(axis=1) + model.predict(table[:20]).mean(), model.predict(table[:5]))


def test_the_example_is_analysed_and_named_in_the_report(table):
    holed = table.with_columns(b=pl.when(pl.col("b") < 1.5).then("b"))
    models = {"knn": Neighbours(k=40), "penalised": "ridge"}
    analysis = yg.analyze(holed, "y", model=models, tune=4, **QUIET)
    assert {"knn", "tuned knn", "penalised", "baseline"} <= set(analysis.leaderboard["model"])
    assert analysis.chosen == "tuned knn"
    assert "It is <b>nearest neighbours</b>" in analysis.report_html().replace("strong>", "b>")
    assert np.isfinite(analysis.model.predict_interval(holed)).all()
    assert models["knn"].get_params() == {"formula": None, "k": 40}


@pytest.mark.parametrize("kind", [Line, LineWithFormula])
def test_a_bare_subclass_is_named_after_its_class(table, kind):
    analysis = yg.analyze(table, "y", model=kind(), settings={"shrink": 0.5}, **QUIET)
    assert analysis.chosen == analysis.to_dict()["description"] == kind.__name__
    assert_allclose(analysis.model.predict(table), yg.LinearRegression("y ~ .").fit(table).predict(table) / 2)
    assert_allclose(pickle.loads(pickle.dumps(analysis.model)).predict(table), analysis.model.predict(table))
    with pytest.raises(yg.YanagiError, match=f"no usual space to search for {kind.__name__}"):
        yg.tune(kind(), table, "y", **QUIET)
    search = yg.tune(kind(), table, formula="y ~ .", grid={"shrink": [0.0, 0.9]}, **QUIET)
    assert search.best_params == {"shrink": 0.0}


def test_saving_is_refused_by_name_and_loses_nothing(table, tmp_path):
    analysis = yg.analyze(table, "y", model=LineWithFormula(), **QUIET)
    with pytest.raises(yg.YanagiError, match="Cannot save LineWithFormula"):
        analysis.model.save(tmp_path / "model.yanagi")
    with pytest.warns(yg.YanagiWarning, match="not the model.*LineWithFormula"):
        written = analysis.save(tmp_path)
    assert {path.name for path in written} == {path.name for path in tmp_path.iterdir()}
    assert {path.name for path in written} == {"report.html", "report.xlsx", "metrics.json"}
    assert json.loads((tmp_path / "metrics.json").read_text())["description"] == "LineWithFormula"

    yg.Ridge(formula="y ~ .").fit(table).save(tmp_path / "model.yanagi")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(yg.YanagiError, match=r"LineWithFormula.*another folder"):
        analysis.save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_classifier_follows_the_positive_class(labelled):
    analysis = yg.analyze(labelled, "y", model=Centroids(), positive="no", tune=3, **QUIET)
    facts = analysis.to_dict()
    assert (facts["description"], facts["positive"]) == ("nearest centroids", "no")
    assert "tuned Centroids" in analysis.leaderboard["model"]
    assert facts["metrics"]["roc_auc"] > 0.9


def test_a_subclass_is_tuned_and_named_like_its_parent(table):
    searches = [
        yg.tune(kind(n_estimators=5), table, "y", n_trials=3, folds=2, **QUIET)
        for kind in (MyBoosting, yg.BoostingRegressor)
    ]
    assert searches[0].candidates == searches[1].candidates
    assert_allclose(searches[0].table["mean"], searches[1].table["mean"])
    assert family_of(MyBoosting()).name == "gradient boosting"


def test_a_subclass_that_changes_predictions_is_explained_by_them(table):
    class Doubled(yg.TreeRegressor):
        def _predict(self, features):
            return 2 * super()._predict(features)

    plain, doubled = (kind(formula="y ~ .", max_depth=3).fit(table) for kind in (yg.TreeRegressor, Doubled))
    curves = [yg.partial_dependence(model, table, "a").table["estimate"] for model in (plain, doubled)]
    assert_allclose(curves[1], 2 * curves[0])


def test_a_given_model_is_judged_by_its_own_loss(table):
    model = yg.BoostingRegressor(n_estimators=5, loss="quantile", quantile=0.9, monotonic_cst=None)
    assert yg.analyze(table, "y", model=model, **QUIET).to_dict()["metric"] == "pinball_0.9"


def test_workflows_blends_and_other_libraries_take_part(table):
    models = {
        "theirs": KNeighborsRegressor(),
        "scaled": yg.Workflow(yg.Recipe().normalize(), Neighbours()),
        "pair": yg.Blend({"knn": Neighbours(), "ridge": yg.Ridge()}, {"knn": 9, "ridge": 1}),
    }
    board = yg.analyze(table, "y", model=models, **QUIET).leaderboard
    assert set(board["model"]) == {*models, "baseline"}
    names = [yg.analyze(table, "y", model=each, **QUIET).to_dict()["description"] for each in models.values()]
    assert names == [
        "KNeighborsRegressor",
        "nearest neighbours",
        "a blend of nearest neighbours (90%) and ridge regression (10%)",
    ]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Line, "Expected a model"),
        ([Line()], "Expected a model"),
        ({}, "empty dict"),
        ({"baseline": Line()}, "cannot be named 'baseline'"),
        ({"mine": "boost"}, "'boosting'"),
        (LineWithFormula("y ~ a"), "Give the formula 'y ~ a' to analyze"),
        (Centroids(), "Centroids is a classifier, but 'y' is a number"),
    ],
)
def test_a_mistaken_model_is_refused(table, model, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.analyze(table, "y", model=model, **QUIET)


def test_a_blend_tells_apart_members_of_one_family():
    members = {"tight": yg.Ridge(alpha=100), "loose": yg.Ridge(alpha=1), "tree": yg.TreeRegressor()}
    blend = yg.Blend(members, {"tight": 2, "loose": 1, "tree": 1}).fit(np.arange(20.0)[:, None], np.arange(20.0))
    assert family_of(blend).name.startswith(
        "a blend of ridge regression ('tight', 50%), ridge regression ('loose', 25%) and a decision tree (25%)"
    )
