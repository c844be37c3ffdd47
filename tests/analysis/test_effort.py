from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.analysis.blending import blend_weights
from yanagi.analysis.requirements import Requirement
from yanagi.analysis.trial import Trial
from yanagi.core.translation import in_language
from yanagi.metrics.lookup import number_metric

SMALL = {"settings": {"n_estimators": 30, "width": 16, "max_steps": 300}}


def table_of(outcome, n=2000, noise=0.1):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (n, 4))
    return pl.DataFrame(X, list("abcd")).with_columns(y=outcome(X) + noise * random.normal(size=n))


def steps(X):
    return (X[:, 0] > 0) * (X[:, 1] > 0.3) * 2.0


def wave(X):
    return np.sin(2 * X.sum(axis=1))


def names(analysis):
    return set(analysis.leaderboard["model"])


@pytest.fixture(scope="module")
def smooth():
    return yg.analyze(table_of(wave), "y", **SMALL)


def test_quick_is_boosting_and_the_readable_models():
    analysis = yg.analyze(table_of(wave, 400), "y", effort="quick")
    assert names(analysis) >= {"linear", "tree", "boosting", "baseline"}
    assert not names(analysis) & {"splines", "forest", "gp", "network", "blend"}
    assert analysis.chosen == "boosting"
    assert "effort='quick'" in analysis.findings.command


def test_the_network_is_kept_where_the_outcome_is_smooth(smooth):
    board = dict(smooth.leaderboard["model", "mean"].rows())
    assert board["network"] < 0.6 * board["boosting"]
    assert smooth.metrics["estimate"][0] == pytest.approx(board[smooth.chosen], rel=0.3)


def test_a_model_that_cannot_help_is_fitted_once_and_named_in_a_note(monkeypatch):
    fitted = []
    fit = yg.NetworkRegressor._fit
    monkeypatch.setattr(yg.NetworkRegressor, "_fit", lambda model, rows: fitted.append(model) or fit(model, rows))
    analysis = yg.analyze(table_of(steps, noise=1), "y", settings={"max_steps": 2})
    (note,) = [note for note in analysis.notes if note.startswith("Dropped")]
    assert "network" in note.partition("after one fold")[0]
    with in_language("ja"):
        assert "ニューラルネットワーク" in note.translated()
    assert "network" not in names(analysis)
    assert {"linear", "tree", "boosting"} <= names(analysis)
    assert [model.n_networks for model in fitted] == [1]


def test_a_model_that_passed_its_trial_has_the_scores_of_plain_cross_validation():
    analysis = yg.analyze(table_of(lambda X: (X**2).sum(axis=1)), "y", **SMALL)
    result = analysis.comparison["splines"]
    plain = yg.cross_validate(yg.Ridge(formula="y ~ .", splines=True), analysis.compared, folds=result.folds)
    np.testing.assert_allclose(result.out_of_fold, plain.out_of_fold)
    assert result.per_fold["fold"].is_sorted()


def test_best_drops_nothing_and_has_more_folds(smooth):
    best = yg.analyze(table_of(wave), "y", effort="best", **SMALL)
    assert names(best) >= names(smooth) | {"splines", "forest"}
    assert not any("Dropped" in note for note in best.notes)
    assert len(best.comparison["linear"].folds) > len(smooth.comparison["linear"].folds)


def test_models_that_were_asked_for_are_never_dropped():
    analysis = yg.analyze(table_of(steps), "y", model={"tree": "tree", "weak": yg.NetworkRegressor(max_steps=1)})
    assert "weak" in names(analysis)


def test_a_value_that_only_the_network_refuses_leaves_it_out():
    analysis = yg.analyze(
        table_of(steps, 400), "y", settings={"n_estimators": 5, "loss": lambda y, s: (s - y, 0 * y + 1)}
    )
    assert names(analysis) == {"boosting", "baseline"}
    assert any(note.startswith("Could not fit network") for note in analysis.notes)
    with pytest.raises(yg.YanagiError, match="width must be"):
        yg.analyze(table_of(steps, 400), "y", effort="best", settings={"n_estimators": 5, "width": 0})


def test_a_bad_setting_is_refused_although_the_pilot_has_its_own():
    with pytest.raises(yg.YanagiError, match="width must be"):
        yg.analyze(table_of(steps), "y", settings={"n_estimators": 5, "width": 0})


def test_with_time_the_trial_is_on_the_latest_period():
    table = table_of(wave).with_row_index("day")
    analysis = yg.analyze(table, "y", time="day", **SMALL)
    assert analysis.comparison["network"].scores[-1, 0] < analysis.comparison["boosting"].scores[-1, 0]


def test_the_intervals_of_a_chosen_network_hold(smooth):
    new = table_of(wave, 8000)[2000:]
    low, high = smooth.model.predict_interval(new, 0.9).T
    assert 0.87 < new["y"].is_between(pl.Series(low), pl.Series(high)).mean() < 0.96


def test_a_requirement_filters_with_a_note_or_refuses():
    models = {"tree": yg.TreeRegressor(), "ridge": yg.Ridge()}
    has_depth = Requirement(
        admits=lambda model: hasattr(model, "max_depth"), reason="which is flat", refusal="{} is flat.".format
    )
    notes = []
    assert list(has_depth.met_by(models, notes)) == ["tree"]
    assert notes == ["Skipped ridge, which is flat."]
    with pytest.raises(yg.YanagiError, match="'ridge' is flat"):
        has_depth.met_by({"ridge": models["ridge"]}, notes)


def test_an_unknown_effort_is_refused():
    with pytest.raises(yg.YanagiError, match="effort must be one of"):
        yg.analyze(table_of(wave, 50), "y", effort="fast")


@pytest.mark.parametrize(("share", "chosen"), [(0.997, "boosting"), (0.9, "network")])
def test_the_network_is_chosen_only_for_a_clear_lead(share, chosen, monkeypatch):
    def shrunk_errors(family):
        boosting = yg.BoostingRegressor("y ~ .").fit(train)
        truth = train["y"].to_numpy()
        return truth + share * (boosting.oof_prediction_ - truth)

    table = table_of(steps, 1900, noise=1)
    train = yg.analyze(table, "y", model="tree").train
    monkeypatch.setattr(yg.NetworkRegressor.Family, "out_of_fold", shrunk_errors)
    monkeypatch.setattr("yanagi.analysis.trial.Trial.failed_by", lambda *given, costly: {})
    monkeypatch.setattr("yanagi.analysis.model_selection.ModelSelection._blend", lambda selection: None)
    analysis = yg.analyze(table, "y", settings={"max_steps": 2})
    assert analysis.leaderboard["model"][0] == "network"
    assert analysis.chosen == chosen


@pytest.mark.parametrize(("noise", "members"), [(0.01, ["good", "other"]), (10, ["good"])])
def test_a_small_member_stays_only_if_it_matters(noise, members):
    random = np.random.default_rng(0)
    good, other = np.linalg.qr(random.normal(size=(2000, 3)))[0].T[:2]
    rest = random.normal(size=2000)
    rest -= good * (rest @ good) + other * (rest @ other)
    truth = 0.9 * good + 0.1 * other + noise * rest / np.linalg.norm(rest)
    assert list(blend_weights({"good": good, "other": other}, truth, None, np.arange(2000))) == members


@pytest.mark.parametrize(("error", "leads"), [(0.999, True), (1.2, False)])
def test_the_note_says_why_a_model_that_led_was_dropped(error, leads):
    metric = number_metric("rmse")
    trial = Trial.__new__(Trial)
    vars(trial).update(_truth=np.zeros(4), _weights=None, _metric=metric, _rivals={"boosting": np.ones(4)})
    note = trial.note_on({"network": SimpleNamespace(predictions=np.full(4, error))})
    assert ("slow to fit" in note) == leads
