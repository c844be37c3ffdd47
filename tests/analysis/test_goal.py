"""A constraint, a loss, a class weight or a metric that is asked for holds in all that `analyze` gives back."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import yanagi as yg
from yanagi.analysis.review import review

QUICK = {"n_estimators": 30}
GRID = pl.DataFrame({"a": np.linspace(0.01, 6, 200), "b": 0.0})


def wavy(n=300):
    random = np.random.default_rng(0)
    a = random.uniform(0.01, 6, n)
    return pl.DataFrame({"a": a, "b": random.normal(size=n), "y": a + 2 * np.sin(2 * a) + random.normal(size=n)})


def loans():
    return wavy(400).with_columns(y=pl.when(pl.col("y") > 5).then(pl.lit("bad")).otherwise(pl.lit("good")))


def first(scores):
    return scores.select("metric", "estimate").row(0)


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "monotone": {"a": "up"}},
        {"target": "y", "settings": {"monotonic_cst": {"a": 1}, **QUICK}},
        {"target": "y", "settings": {"monotonic_cst": [1, 0], **QUICK}, "tune": 3},
        {"formula": "y ~ a + log(a) + b", "monotone": {"a": 1}, "settings": QUICK, "metric": "mae"},
        {"formula": "y ~ a + sqrt(a) + b", "settings": {"monotonic_cst": {"a": 1}, **QUICK}},
    ],
)
def test_the_saved_model_is_monotone(options, tmp_path):
    analysis = yg.analyze(wavy(), **options)
    analysis.model.save(tmp_path / "model.yanagi")
    saved = yg.load(tmp_path / "model.yanagi")
    for model in (saved, analysis.tested_model):
        steps = np.diff(model.predict(GRID))
        assert steps.min() >= -1e-12 and steps.sum() > 3
    assert set(analysis.leaderboard["model"]) <= {
        "additive",
        "tuned additive",
        "boosting",
        "tuned boosting",
        "blend",
        "baseline",
    }
    assert analysis.to_dict()["monotone"] == {"a": "up"}
    assert review(saved, wavy(), "data", "", 0).monotone == {"a": 1}


def test_a_constraint_speaks_of_the_positive_class():
    analysis = yg.analyze(loans(), "y", positive="bad", monotone={"a": "up"}, settings=QUICK)
    steps = np.diff(analysis.model.predict_proba(GRID)[:, 0])
    assert steps.min() >= -1e-12 and steps.sum() > 0.2
    assert "chance of 'bad' never falls as a rises" in " ".join(repr(analysis).split())


@pytest.mark.parametrize("options", [{"settings": {"loss": "quantile", "quantile": 0.9}}, {"metric": "pinball_0.9"}])
def test_a_quantile_is_fitted_ranked_and_judged_as_one(options):
    analysis = yg.analyze(wavy(), "y", **options)
    new = wavy(3000)
    assert 0.8 < np.mean(new["y"].to_numpy() <= analysis.model.predict(new)) < 0.96
    assert set(analysis.leaderboard["metric"]) == {"pinball_0.9"}
    truth = analysis.test["y"]
    expected = metrics.mean_pinball_loss(truth, analysis.tested_model.predict(analysis.test), alpha=0.9)
    assert first(analysis.metrics) == ("pinball_0.9", pytest.approx(expected))
    constant = np.full(len(truth), np.quantile(analysis.train["y"], 0.9, method="inverted_cdf"))
    assert first(analysis.baseline)[1] == pytest.approx(metrics.mean_pinball_loss(truth, constant, alpha=0.9))
    assert analysis.leaderboard["mean"][-1] == pytest.approx(first(analysis.baseline)[1], rel=0.3)
    assert json.loads(json.dumps(analysis.to_dict()))["metric"] == "pinball_0.9"
    assert not any("baseline" in note for note in analysis.notes)
    assert review(analysis.model, new, "data", "", 0).metric.name == "pinball_0.9"


@pytest.mark.parametrize(
    ("settings", "metric", "models"),
    [
        ({"loss": "poisson"}, "poisson_deviance", {"additive", "boosting"}),
        ({"loss": "tweedie", "tweedie_power": 1.2}, "tweedie_deviance_1.2", {"additive", "boosting"}),
        ({"loss": "huber", "huber_delta": 2}, "huber_2", {"additive", "boosting"}),
        ({"loss": "absolute_error"}, "mae", {"additive", "boosting"}),
        ({"criterion": "absolute_error"}, "mae", {"tree", "forest"}),
    ],
)
def test_a_loss_is_the_metric(settings, metric, models):
    analysis = yg.analyze(wavy().with_columns(pl.col("y").abs().round()), "y", settings=settings | QUICK)
    assert set(analysis.leaderboard["model"]) - {"blend", "baseline"} == models
    assert analysis.leaderboard["metric"][0] == first(analysis.metrics)[0] == first(analysis.baseline)[0] == metric


def test_a_model_that_predicts_negative_counts_is_not_ranked_on_its_other_folds():
    table = wavy().with_columns(y=np.random.default_rng(0).poisson(np.exp(wavy()["a"].to_numpy() - 3)))
    analysis = yg.analyze(table, "y", metric="poisson_deviance", settings=QUICK)
    assert "linear" not in analysis.leaderboard["model"] and any("Left out linear" in n for n in analysis.notes)
    assert analysis.comparison["boosting"].models[0].loss == "poisson"


def test_class_weights_are_in_the_models_the_scores_and_the_baseline():
    analysis = yg.analyze(loans(), "y", settings={"class_weight": {"bad": 10}, **QUICK})
    compared = set(analysis.leaderboard["model"]) - {"blend", "baseline"}
    assert compared == {"linear", "splines", "tree", "additive", "forest", "boosting", "network"}
    weights = np.where(analysis.test["y"] == "bad", 10, 1)
    chances = analysis.tested_model.predict_proba(analysis.test)
    expected = metrics.log_loss(analysis.test["y"], chances, sample_weight=weights)
    assert first(analysis.metrics) == ("weighted_log_loss", pytest.approx(expected))
    balanced = yg.analyze(loans(), "y", model="tree", settings={"class_weight": "balanced"})
    assert first(balanced.baseline)[1] == pytest.approx(np.log(2))


@pytest.mark.parametrize("metric", ["roc_auc", "recall", metrics.balanced_accuracy_score])
def test_a_metric_where_greater_is_better_ranks_and_tunes_that_way(metric):
    analysis = yg.analyze(loans(), "y", positive="bad", metric=metric, settings=QUICK, tune=2)
    board = analysis.leaderboard
    assert board["mean"].is_sorted(descending=True) and board["model"][-1] == "baseline"
    expected = yg.evaluate(analysis.tested_model, analysis.test, metrics=metric, positive="bad")
    assert first(analysis.metrics) == first(expected)
    assert first(analysis.baseline)[1] == (0 if metric == "recall" else 0.5)
    assert not any("baseline" in note for note in analysis.notes)


def test_the_report_gives_its_verdict_by_what_was_asked_for():
    report = yg.analyze(wavy(), "y", metric="pinball_0.9", settings=QUICK).report_html()
    opening = report[report.index("<main") : report.index("<nav")]
    assert "the 0.9 quantile of <b>y</b>" in opening and "Pinball loss (0.9)" in opening
    assert "RMSE" not in opening and "R²" not in opening


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"a": "sideways"}}, "'up' or 'down'"),
        ({"monotone": ["a"]}, "must be a dict"),
        ({"monotone": {"c": "up"}}, "no column 'c'"),
        ({"monotone": {"a": "up"}, "drop": "a"}, "not among the predictors"),
        ({"monotone": {"shop": "up"}}, "no order"),
        ({"monotone": {"a": "up"}, "model": "forest"}, "'forest' cannot obey a monotone constraint"),
        ({"monotone": {"a": "up"}, "settings": {"monotonic_cst": {"b": 1}}}, "not both"),
        ({"monotone": {"a": "up"}, "metric": "pinball_0.9"}, "cannot keep to"),
        ({"monotone": {"a": "up"}, "target": "shop"}, "two classes"),
        ({"monotone": {"a": "up"}, "target": None, "formula": "y ~ a + sin(a)"}, r"has 'sin\(a\)'"),
        ({"settings": {"monotonic_cst": {"a": 1}}, "target": None, "formula": "y ~ a + I(a * b)"}, "kept monotone"),
        ({"metric": "pinball_0.9", "model": "ridge"}, "cannot obey the quantile loss"),
        ({"metric": "roc_auc"}, "not a metric for a numeric outcome"),
        ({"metric": ["mae", "rmse"]}, "not a metric"),
        ({"metric": "poisson_deviance"}, "values of 0 or less"),
        ({"settings": {"class_weight": "balanced"}}, "cannot obey class_weight"),
        ({"settings": {"loss": "quantile", "quantile": 90}}, "quantile must be"),
        ({"settings": {"max_depth": 2, "kernel": None}, "model": "tree"}, "not a setting"),
        ({"settings": "max_depth=3"}, "must be a dict"),
        ({"model": "linear", "tune": 5}, "no settings to tune"),
        ({"drop": "a", "keep": "a"}, "both dropped and kept"),
        ({"keep": "b", "target": None, "formula": "y ~ a"}, "the formula leaves it out"),
        ({"drop": 3}, "a column's name"),
        ({"progress": "no"}, "progress must be"),
        ({"n_jobs": "two"}, "n_jobs"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_what_cannot_hold_is_refused(options, message):
    table = wavy(90).with_columns(pl.col("y") - 3, shop=pl.Series(["p", "q", "r"] * 30))
    with pytest.raises(yg.YanagiError, match=message):
        yg.analyze(table, **{"target": "y", **options})
