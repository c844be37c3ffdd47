"""Metrics after each round, callbacks, warm starts and staged predictions."""

import pickle

import lightgbm
import numpy as np
import polars as pl
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import yanagi as yg
from yanagi.trees.boosting import watching

RNG = np.random.default_rng(0)
X = RNG.integers(0, 12, (900, 4)).astype(float)  # so few values that binning loses nothing
SIGNAL = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 40 + RNG.normal(size=900)
OUTCOMES = {
    "number": SIGNAL,
    "two": (SIGNAL > 0.8).astype(int),
    "three": np.digitize(SIGNAL, [0.2, 1.4]),
}
WEIGHTS = RNG.uniform(0.5, 2, 900)
FIT, HELD = slice(600), slice(600, None)
SHAPE = {"max_depth": 2, "learning_rate": 0.3}


def model_for(kind, **settings):
    return (yg.BoostingRegressor if kind == "number" else yg.BoostingClassifier)(**SHAPE | settings)


def validated(model, kind, **options):
    y = OUTCOMES[kind]
    return model.fit(X[FIT], y[FIT], X_val=X[HELD], y_val=y[HELD], **options)


def raw(model, rows=X):
    return model.decision_function(rows) if hasattr(model, "classes_") else model.predict(rows)


def fitted_xgboost(kind, **settings):
    y = OUTCOMES[kind]
    peer = xgboost.XGBRegressor if kind == "number" else xgboost.XGBClassifier
    start = np.average(y[FIT], weights=WEIGHTS[FIT])
    return peer(**SHAPE, min_child_weight=1e-3, base_score=start, n_jobs=1, **settings).fit(
        X[FIT],
        y[FIT],
        sample_weight=WEIGHTS[FIT],
        eval_set=[(X[FIT], y[FIT]), (X[HELD], y[HELD])],
        sample_weight_eval_set=[WEIGHTS[FIT], WEIGHTS[HELD]],
        verbose=False,
    )


@pytest.mark.parametrize(
    ("kind", "ours", "theirs"),
    [("number", None, "rmse"), ("number", "mae", "mae"), ("two", None, "logloss"), ("two", "auc", "auc")],
)
def test_the_curves_the_stop_and_the_stages_are_xgboosts(kind, ours, theirs):
    peer = fitted_xgboost(kind, n_estimators=200, early_stopping_rounds=5, eval_metric=theirs)
    model = model_for(kind, n_estimators=200, n_iter_no_change=5, eval_metric=ours)
    validated(model, kind, sample_weight=WEIGHTS[FIT], sample_weight_val=WEIGHTS[HELD])
    assert model.n_estimators_ == peer.best_iteration + 1 < 190
    assert_allclose(model.history_["train"], peer.evals_result()["validation_0"][theirs], rtol=2e-5)
    assert_allclose(model.history_["validation"], peer.evals_result()["validation_1"][theirs], rtol=2e-5)
    assert_allclose(raw(model), peer.predict(X, output_margin=True), atol=1e-4)
    stages = model.staged_predict(X) if kind == "number" else model.staged_predict_proba(X)
    predict = peer.predict if kind == "number" else peer.predict_proba
    for number, stage in enumerate(stages, 1):
        assert_allclose(stage, predict(X, iteration_range=(0, number)), atol=1e-4)
    assert number == model.n_estimators_


def test_a_warm_start_on_other_rows_is_lightgbms():
    settings = {**SHAPE, "min_child_samples": 1, "min_data_in_bin": 1, "reg_lambda": 1, "verbose": -1, "n_jobs": 1}
    first = lightgbm.LGBMRegressor(n_estimators=5, **settings).fit(X[FIT], SIGNAL[FIT])
    peer = lightgbm.LGBMRegressor(n_estimators=4, **settings).fit(X[HELD], SIGNAL[HELD], init_model=first)
    model = model_for("number", n_estimators=5, warm_start=True).fit(X[FIT], SIGNAL[FIT])
    model.set_params(n_estimators=9).fit(X[HELD], SIGNAL[HELD])
    assert_allclose(model.predict(X[HELD]), peer.booster_.predict(X[HELD]), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "settings", "name"),
    [
        ("number", {"loss": "absolute_error"}, "mae"),
        ("number", {"loss": "quantile", "quantile": 0.8}, "pinball_0.8"),
        ("number", {"loss": "huber", "huber_delta": 0.5}, "huber_0.5"),
        ("number", {"loss": "poisson"}, "poisson_deviance"),
        ("number", {"loss": "gamma"}, "gamma_deviance"),
        ("number", {"loss": "tweedie"}, "tweedie_deviance_1.5"),
        ("number", {"loss": lambda y, scores: (scores - y, 1)}, "rmse"),
        ("number", {"max_bins": None}, "rmse"),
        ("three", {}, "log_loss"),
        ("three", {"eval_metric": "kappa"}, "kappa"),
        ("two", {"eval_metric": "f1", "threshold": 0.3, "positive": 0}, "f1"),
    ],
)
def test_the_last_round_is_scored_as_evaluate_scores_the_model(kind, settings, name):
    y = np.exp(SIGNAL / 3) if kind == "number" else OUTCOMES[kind]
    model = model_for(kind, n_estimators=4, early_stopping=False, **settings)
    last = model.fit(X[FIT], y[FIT], X_val=X[HELD], y_val=y[HELD]).history_.row(-1, named=True)
    assert (last["round"], last["metric"]) == (4, name)
    for side, rows in ("train", FIT), ("validation", HELD):
        assert last[side] == pytest.approx(yg.evaluate(model, X[rows], y[rows], metrics=name)["estimate"].item())


def test_of_several_metrics_the_first_stops_the_fit_and_all_are_saved(tmp_path):
    model = model_for("two", n_estimators=200, n_iter_no_change=8, eval_metric=[metrics.accuracy_score, "log_loss"])
    history = validated(model, "two").history_
    accuracy = history.filter(metric="accuracy_score")["validation"]
    assert model.n_estimators_ == accuracy.arg_max() + 1 == len(accuracy) - 8
    assert_allclose(history.filter(metric="log_loss")["validation"], model.validation_loss_)
    model.save(tmp_path / "model.yanagi")
    assert yg.load(tmp_path / "model.yanagi").history_.equals(history)


def test_the_default_model_stops_by_the_metric_and_always_has_a_validation_curve():
    plain = yg.BoostingRegressor().fit(X, SIGNAL)
    assert_allclose(plain.history_["validation"], np.sqrt(2 * plain.validation_loss_))
    assert plain.history_["train"].is_null().all()
    assert_array_equal(yg.BoostingRegressor(eval_metric="mse").fit(X, SIGNAL).predict(X), plain.predict(X))
    backwards = yg.metric(metrics.mean_squared_error, greater_is_better=True)
    assert yg.BoostingRegressor(eval_metric=backwards).fit(X, SIGNAL).n_estimators_ == 1
    assert yg.BoostingRegressor(n_estimators=2).fit(X, SIGNAL).history_ is None


def test_watching_changes_no_tree_and_threads_change_no_figure(monkeypatch):
    monkeypatch.setattr(watching, "TRAINING_ROWS", 200)
    settings = {"n_estimators": 6, "subsample": 0.7}
    one, two = (model_for("two", **settings, eval_metric="auc", n_jobs=n).fit(X, OUTCOMES["two"]) for n in (1, 2))
    assert one.history_.equals(two.history_)
    assert_array_equal(raw(one), raw(model_for("two", **settings).fit(X, OUTCOMES["two"])))
    of_all_rows = metrics.roc_auc_score(OUTCOMES["two"], raw(one))
    assert 0 < abs(one.history_["train"][-1] - of_all_rows) < 0.1


@pytest.mark.parametrize("settings", [{}, {"validation_fraction": 0.3}])
def test_a_callback_hears_of_each_round_once_and_stops_the_fit(settings):
    records = []
    model = model_for("number", n_estimators=50, **settings)
    model.fit(X, SIGNAL, callbacks=[lambda record: record.round == 3, records.append])
    assert [(each.round, each.metric, each.train, each.validation) for each in records] == model.history_.rows()
    assert len(records) == model.n_estimators_ == 3
    assert_array_equal(model.predict(X), model_for("number", n_estimators=3).fit(X, SIGNAL).predict(X))


def test_an_error_in_a_callback_comes_through_and_leaves_the_model_as_it_was():
    model = model_for("number", n_estimators=3, warm_start=True).fit(X, SIGNAL)
    before = model.predict(X)
    with pytest.raises(ZeroDivisionError):
        model.set_params(n_estimators=9).fit(X, SIGNAL, callbacks=[lambda record: 1 / (record.round - 5)])
    assert_array_equal(model.predict(X), before)


def test_verbose_prints_the_first_round_the_last_and_every_so_many(capsys):
    model = validated(model_for("number", n_estimators=7, verbose=3), "number")
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[1] for line in lines] == ["1", "3", "6", "7"]
    _, _, train, validation = model.history_.row(-1)
    assert lines[-1] == f"round    7   rmse: train {train:#.5g}, validation {validation:#.5g}"


@pytest.mark.parametrize("kind", OUTCOMES)
def test_two_warm_fits_make_the_model_of_one(kind, tmp_path):
    settings = {"subsample": 0.7, "max_features": 2, "early_stopping": False}
    whole = validated(model_for(kind, n_estimators=9, **settings), kind)
    validated(model_for(kind, n_estimators=4, warm_start=True, **settings), kind).save(tmp_path / "model.yanagi")
    model = validated(yg.load(tmp_path / "model.yanagi").set_params(n_estimators=9), kind)
    assert_allclose(raw(model), raw(whole), atol=1e-5)
    assert model.history_["round"].to_list() == list(range(1, 10))
    assert_allclose(model.history_["validation"], whole.history_["validation"], atol=1e-5)
    assert_allclose(model.validation_loss_, whole.validation_loss_, atol=1e-5)
    assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))
    assert_array_equal(raw(pickle.loads(pickle.dumps(model))), raw(model))


def test_a_warm_start_matches_levels_by_value_and_keeps_the_offset(tmp_path):
    table = pl.DataFrame({"shop": np.array(list("abcdefghijkl"))[X[:, 0].astype(int)], "k": X[:, 1], "y": SIGNAL})
    model = model_for("number", formula="y ~ shop + offset(k)", n_estimators=3, warm_start=True).fit(table)
    later = table.filter(pl.col("shop") > "f").reverse()
    before = model.predict(later)
    model.set_params(n_estimators=5, early_stopping=False).fit(later, X_val=later)
    assert_array_equal(list(model.staged_predict(later))[2], before)
    expected = model_for("number", n_estimators=2, formula="y ~ shop").fit(later, offset=before)
    assert_allclose(model.predict(later), expected.predict(later, offset=before), atol=0.1)
    model.save(tmp_path / "model.yanagi")
    assert yg.load(tmp_path / "model.yanagi").history_["validation"].is_null().to_list() == [True] * 3 + [False] * 2
    assert "of 5 rounds" in str(model.plot_learning_curve().to_dict())


@pytest.mark.parametrize(
    ("kind", "settings", "rows", "y", "message"),
    [
        ("number", {"n_estimators": 3}, X, SIGNAL, "counts the earlier rounds"),
        ("number", {"loss": "poisson"}, X, np.exp(SIGNAL), "another link"),
        ("number", {}, X[:, :3], SIGNAL, "earlier fit's outcome, columns"),
        ("number", {"n_iter_no_change": 3}, X, SIGNAL, "needs X_val"),
        ("number", {"n_estimators": "auto"}, X, SIGNAL, "For warm_start"),
        ("two", {}, X, OUTCOMES["three"], "cannot learn a class"),
    ],
)
def test_a_warm_start_that_cannot_go_on_is_refused(kind, settings, rows, y, message):
    model = model_for(kind, n_estimators=3, warm_start=True).fit(X, OUTCOMES[kind])
    with pytest.raises(yg.YanagiError, match=message):
        model.set_params(**{"n_estimators": 5} | settings).fit(rows, y)
    assert model.n_estimators_ == 3


def test_what_needs_one_series_of_rounds_says_so():
    with pytest.raises(yg.YanagiError, match="For callbacks, give a number"):
        yg.BoostingRegressor().fit(X, SIGNAL, callbacks=[print])
    average = yg.BoostingRegressor().fit(X[:100], SIGNAL[:100])
    with pytest.raises(yg.YanagiError, match="staged_predict needs one series"):
        average.staged_predict(X)
    with pytest.raises(yg.YanagiError, match="warm_start needs one series"):
        average.set_params(warm_start=True, n_estimators=5000).fit(X, SIGNAL)
    blend = yg.Blend({"a": model_for("number", n_estimators=2, warm_start=True), "b": yg.Ridge()}).fit(X, SIGNAL)
    with pytest.raises(yg.YanagiError, match="warm_start does not reach into a Blend"):
        blend.fit(X, SIGNAL)


def test_the_default_model_of_many_classes_is_watched_staged_and_continued():
    model = validated(yg.BoostingClassifier(warm_start=True, n_iter_no_change=3), "three")
    first = model.predict_proba(X)
    n_rounds = model.n_estimators_
    stages = list(validated(model.set_params(n_estimators=n_rounds + 2), "three").staged_predict_proba(X))
    assert_array_equal(stages[n_rounds - 1], first)
    assert_allclose(stages[-1], model.predict_proba(X))
    losses = [metrics.log_loss(OUTCOMES["three"][HELD], stage[HELD]) for stage in stages]
    assert_allclose(model.history_["validation"][: len(stages)], losses, rtol=1e-6)


def test_the_default_model_with_validation_rows_is_one_series():
    records = []
    model = validated(yg.BoostingRegressor(), "number", callbacks=[records.append])
    stages = list(model.staged_predict(X[HELD]))
    assert len(stages) == model.n_estimators_
    assert_array_equal(stages[-1], model.predict(X[HELD]))
    errors = [metrics.root_mean_squared_error(SIGNAL[HELD], stage) for stage in stages]
    assert_allclose(errors, [record.validation for record in records[: len(stages)]], rtol=1e-6)


def test_a_metric_that_cannot_serve_is_refused():
    with pytest.raises(yg.YanagiError, match="eval_metric: 'auc' is not a metric for a numeric outcome"):
        model_for("number", eval_metric="auc").fit(X, SIGNAL)
    with pytest.raises(yg.YanagiError, match="roc_auc is undefined"):
        model_for("two", eval_metric="auc").fit(X, OUTCOMES["two"], X_val=X[:5], y_val=np.ones(5, int))


def test_a_peers_names_are_answered_with_ours():
    with pytest.raises(yg.YanagiError, match=r"num_leaves, use max_leaf_nodes\..*reg_lambda, use l2_regularization"):
        yg.BoostingClassifier(num_leaves=31, reg_lambda=2)
    with pytest.raises(yg.YanagiError, match=r"use leaf_penalty\. Give half"):
        yg.BoostingRegressor().set_params(gamma=1)
    with pytest.raises(yg.YanagiError, match="eval_set, pass X_val and y_val to fit"):
        yg.BoostingRegressor().fit(X, SIGNAL, eval_set=[(X, SIGNAL)])
    with pytest.raises(yg.YanagiError, match="eval_metric is a setting"):
        yg.BoostingRegressor().fit(X, SIGNAL, eval_metric="mae")
    with pytest.raises(TypeError, match="nonsense"):
        yg.BoostingRegressor(nonsense=1)
