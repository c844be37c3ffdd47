import pickle
import threading
from functools import partial

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from scipy import stats
from sklearn import model_selection
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import make_scorer, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info

import yanagi as yg
from tests.contract import messages
from yanagi.parallel import remote

boosting = partial(yg.BoostingRegressor, n_estimators=10)


class Gappy(RegressorMixin, BaseEstimator):
    """Predicts nothing for large homes."""

    def fit(self, X, y):
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.where(X["size"] > 2.5, np.nan, self.mean_)


def test_scores_and_predictions_equal_scikit_learns(homes):
    X, y, folds = homes[["size", "w"]].to_numpy(), homes["price"].to_numpy(), model_selection.KFold(4)
    result = yg.cross_validate(Ridge(), X, y, folds=folds)
    expected = model_selection.cross_val_score(Ridge(), X, y, cv=folds)
    assert result.per_fold.filter(metric="r_squared")["estimate"].to_numpy() == pytest.approx(expected)
    assert result.summary().row(2) == pytest.approx(("r_squared", expected.mean(), stats.sem(expected), 4, "y"))
    assert result.out_of_fold == pytest.approx(model_selection.cross_val_predict(Ridge(), X, y, cv=folds))
    assert result.predictions["fitted"].to_numpy() == pytest.approx(result.out_of_fold)


def test_a_fold_equals_a_fit_by_hand_with_weights_and_a_log(homes):
    model, folds = boosting(formula="log(price) ~ size + town"), yg.vfold(3, repeats=2)
    result = yg.cross_validate(model, homes, folds=folds, sample_weight="w", keep_models=True)
    analysis, assessment = folds.split(homes)[4]
    by_hand = model.fit(homes[analysis], sample_weight="w")
    scores = result.per_fold.filter(fold=5).select("metric", "estimate", "outcome")
    assert scores.equals(yg.evaluate(by_hand, homes[assessment], sample_weight="w"))
    assert np.array_equal(result.models[4].predict(homes, "original"), by_hand.predict(homes, "original"))
    assert result.predictions.group_by("row").agg(pl.mean("fitted")).sort("row")["fitted"].to_numpy() == pytest.approx(
        result.out_of_fold
    )


def test_frames_and_threads_do_not_matter(homes):
    model = boosting(formula="price ~ size + town", subsample=0.7)
    runs = [yg.cross_validate(model, data, n_jobs=n) for data, n in [(homes, 1), (homes.to_pandas(), 3)]]
    assert runs[0].per_fold.equals(runs[1].per_fold)


def test_jobs_and_their_results_survive_pickling(homes, monkeypatch):
    class Elsewhere:
        def map(self, function, jobs):
            function = pickle.loads(pickle.dumps(function))
            return [pickle.loads(pickle.dumps(function(pickle.loads(pickle.dumps(job))))) for job in jobs]

    flow = yg.Workflow(yg.Recipe("price ~ size + town").log("price").dummy(), boosting())
    here = yg.cross_validate(flow, homes)
    monkeypatch.setattr(remote, "Threads", lambda n_jobs: Elsewhere())
    assert yg.cross_validate(flow, homes, keep_models=True).per_fold.equals(here.per_fold)


def test_a_held_out_value_changes_nothing_in_its_fold(homes):
    flow = yg.Workflow(yg.Recipe("price ~ size + town").normalize().target_encode(), boosting())
    held_out = int(yg.vfold(3).split(homes)[0].assessment[0])
    spoiled = homes.clone()
    spoiled[held_out, "size"] = spoiled[held_out, "price"] = 1e9
    a, b = (yg.cross_validate(flow, data, folds=yg.vfold(3), keep_models=True).models[0] for data in (homes, spoiled))
    assert a.recipe_.tidy().equals(b.recipe_.tidy())
    assert np.array_equal(a.predict(homes), b.predict(homes))


@pytest.mark.parametrize("recipe", [yg.Recipe("y ~ ."), yg.Recipe("y ~ .").target_encode()])
def test_an_id_gives_nothing_away(recipe):
    data = pl.DataFrame({"id": [f"id{k}" for k in range(600)], "y": np.random.default_rng(0).integers(2, size=600)})
    flow = yg.Workflow(recipe, yg.BoostingClassifier(n_estimators=10))
    result, said = messages(lambda: yg.cross_validate(flow, data, metrics="roc_auc"))
    assert result.summary()["mean"][0] == pytest.approx(0.5, abs=0.05)
    assert len(said) == 1
    assert said[0].startswith("In fold 1 (and likewise in 4 more): Column 'id'")


@pytest.mark.parametrize("model", [yg.BoostingClassifier(n_estimators=5, min_samples_leaf=1), LogisticRegression()])
def test_a_rare_class_keeps_its_column_in_every_fold(model):
    data = pl.DataFrame({"x": np.arange(21.0), "y": ["a"] * 10 + ["b"] + ["c"] * 10})
    result, said = messages(lambda: yg.cross_validate(model, data, "y", folds=5))
    assert len(said) == 1
    assert "'b'" in said[0]
    assert result.predictions.columns[-3:] == ["prob_a", "prob_b", "prob_c"]
    assert result.out_of_fold.sum(axis=1) == pytest.approx(1)
    assert result.out_of_fold[10, 1] == 0
    assert (result.out_of_fold[-5:].argmax(axis=1) == 2).all()


def test_rows_that_do_not_count_are_as_if_absent(homes):
    model = boosting(formula="price ~ size")
    extra = pl.concat(
        [homes[:3].with_columns(price=None), homes[:4].with_columns(w=0.0), homes], how="vertical_relaxed"
    )
    result, said = messages(lambda: yg.cross_validate(model, extra, sample_weight="w"))
    assert result.per_fold.equals(yg.cross_validate(model, homes, sample_weight="w").per_fold)
    assert np.isnan(result.out_of_fold).tolist() == [True] * 7 + [False] * 200
    assert said == ["Left out 3 rows in which the outcome 'price' is missing."]


def test_a_fold_that_holds_only_a_missing_outcome_is_passed_over(homes):
    data = homes[:8].with_columns(homes["price"][:8].scatter(3, None))
    with pytest.warns(yg.YanagiWarning, match="Left out 1 row"):
        result = yg.cross_validate(Ridge(), data, formula="price ~ size", folds=model_selection.LeaveOneOut())
    assert result.summary()["n"].to_list() == [7, 7, 0]


def test_folds_follow_groups_and_time_and_a_group_is_no_predictor(homes):
    for options in ({"folds": 3, "groups": "town"}, {"folds": yg.group_vfold(3, "town")}):
        result = yg.cross_validate(boosting(), homes, "price", keep_models=True, **options)
        assert [homes["town"][fold.assessment].n_unique() for fold in result.folds] == [1, 1, 1]
        assert "town" not in result.models[0].schema_.names
    for analysis, assessment in yg.cross_validate(boosting(), homes, "price", time="w").folds:
        assert homes["w"][analysis].max() < homes["w"][assessment].min()


def test_a_pipeline_gets_new_text_as_it_is():
    data = pl.DataFrame({"text": [f"{['poor', 'good'][k % 2]} no{k}" for k in range(40)], "y": np.arange(40) % 2})
    pipeline = make_pipeline(make_column_transformer((CountVectorizer(), "text")), LinearSVC())
    assert yg.cross_validate(pipeline, data.to_pandas(), "y").summary().row(0)[:2] == ("accuracy", 1)


def test_other_libraries_stay_within_the_threads(homes):
    seen = []

    class Spy(DummyRegressor):
        def fit(self, X, y):
            seen.append((threading.get_ident(), max(pool["num_threads"] for pool in threadpool_info())))
            return super().fit(X, y)

    models = [Spy(), RandomForestRegressor(2, n_jobs=-1), LGBMRegressor(n_estimators=2, verbose=-1)]
    result = yg.compare(models, homes, formula="price ~ size", folds=2, n_jobs=2, keep_models=True)
    assert len({thread for thread, _ in seen}) <= 2
    assert {count for _, count in seen} == {1}
    assert [result[name].models[0].estimator_.n_jobs for name in ("RandomForestRegressor", "LGBMRegressor")] == [1, 1]


def test_models_are_ranked_with_a_baseline_and_paired_differences(homes):
    models = {"constant": DummyRegressor(), "line": LinearRegression(), "shrunk": Ridge(30)}
    result = yg.compare(models, homes, formula="log(price) ~ size", folds=10, sample_weight="w")
    table = result.table
    assert table["model"].to_list()[:2] == ["line", "shrunk"]
    assert result.best == "line"
    assert result["baseline"].out_of_fold == pytest.approx(result["constant"].out_of_fold)
    gaps = result["shrunk"].scores[:, 0] - result["line"].scores[:, 0]
    error = np.sqrt((1 / 10 + 1 / 9) * gaps.var(ddof=1))
    row = table.row(1, named=True)
    assert (row["conf_low"], row["conf_high"]) == pytest.approx(stats.t.interval(0.95, 9, gaps.mean(), error))
    assert row["p_value"] == pytest.approx(2 * stats.t.sf(gaps.mean() / error, 9))
    assert row["fit_seconds"] > 0
    assert result.differences("baseline", "r2")["difference"][0] > 0.4
    assert len(result.summary()) == 12


def test_classifiers_are_ranked_by_log_loss(homes):
    result = yg.compare([DummyClassifier(), LogisticRegression()], homes, formula="sold ~ size", positive="no")
    assert result.table.select("model", "metric", "positive").row(0) == ("LogisticRegression", "log_loss", "no")
    assert result["baseline"].out_of_fold == pytest.approx(result["DummyClassifier"].out_of_fold)


def test_models_are_ranked_on_identical_rows(homes):
    result, said = messages(lambda: yg.compare([Gappy(), DummyRegressor()], homes, formula="price ~ size"))
    assert result.table["mean"].to_numpy() == pytest.approx(result.table["mean"][0])
    assert said == [
        f"Gappy gave no prediction for {(homes['size'] > 2.5).sum()} held-out rows, which every score leaves out."
    ]
    rows = result["DummyRegressor"].predictions.filter(pl.col("fold") == 1, homes["size"] <= 2.5)
    assert result["Gappy"].scores[0, 0] == pytest.approx(root_mean_squared_error(rows["truth"], rows["fitted"]))


def test_a_failure_is_reported_and_stops_nothing(homes):
    models = {"text": LinearRegression(), "typo": boosting(formula="price ~ sise"), "fine": boosting()}
    result, said = messages(lambda: yg.compare(models, homes, formula="price ~ size + town"))
    assert result.table["model"].to_list() == ["fine", "baseline"]
    assert result.failures["text"].startswith("ValueError")
    assert "Did you mean 'size'" in result.failures["typo"]
    assert len(said) == 1
    assert "text failed" in repr(result)
    with pytest.raises(yg.YanagiError, match="It failed"):
        result["text"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": [boosting(formula="price ~ size"), boosting(formula="log(price) ~ size")]}, "different scales"),
        ({"models": [boosting(learning_rate=-1)] * 2}, "All 2 candidates failed.*learning_rate"),
        ({"models": [yg.BoostingRegressor]}, "Expected a model"),
        ({"folds": [([0, 1, 2], [2, 3])]}, "rows that it is fitted on"),
        ({"folds": [([0, 1], [500])]}, "row numbers under 200"),
        ({"folds": model_selection.GroupKFold()}, "GroupKFold cannot split"),
        ({"metrics": make_scorer(root_mean_squared_error)}, "function inside it"),
        ({"folds": 0.2}, "folds must be"),
        ({"folds": 201}, "Too few rows"),
        ({"metrics": "accuracy"}, "not a metric for a numeric outcome"),
        ({"groups": "town", "time": "w"}, "say which"),
    ],
)
def test_mistakes_are_named(homes, options, message):
    with pytest.raises(yg.YanagiError, match=message):
        yg.compare(**{"models": [boosting()], "data": homes, "formula": "price ~ size", **options})


def test_a_subclass_is_scored_by_its_own_predict(homes):
    class Capped(yg.Ridge):
        def predict(self, X, scale=None):
            return np.minimum(super().predict(X, scale), 0)

    found = yg.compare({"plain": yg.Ridge(), "capped": Capped()}, homes, formula="price ~ size")
    assert found["plain"].out_of_fold.max() > 0
    assert np.array_equal(found["capped"].out_of_fold, np.minimum(found["plain"].out_of_fold, 0))


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: yg.Workflow(yg.Recipe(), model)])
@pytest.mark.parametrize("model", [yg.TreeClassifier(), yg.LogisticRegression(alpha=1.0), DummyClassifier()])
def test_a_fold_may_lack_the_positive_class(model, wrap):
    X, y = np.arange(12.0)[:, None], np.array(["ok"] * 6 + ["fraud", "ok"] * 3)
    folds = [(range(4), range(4, 8)), (range(8), range(8, 12))]
    with pytest.warns(yg.YanagiWarning) as said:
        found = yg.cross_validate(wrap(model), X, y, folds=folds, positive="fraud")
    assert "1 of 2 folds must fit without" in str(said.pop(yg.YanagiWarning).message)
    assert found.out_of_fold[4:8].tolist() == [[0, 1]] * 4
