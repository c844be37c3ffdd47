"""The network as users meet it."""

import _thread
import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yanagi as yg
from tests.storage.damage import unpack
from yanagi.models.network import fitting
from yanagi.network import training

QUICK = {"width": 16, "depth": 2, "n_networks": 2, "max_steps": 80, "learning_rate": 0.03}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(1200, 3))
Y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * RNG.normal(size=1200)


def regressor(formula=None, **settings):
    return yg.NetworkRegressor(formula, **(QUICK | settings))


def classifier(**settings):
    return yg.NetworkClassifier(**(QUICK | settings))


def wide_table(n_rows=300, n_columns=16):
    rng = np.random.default_rng(1)
    table = pl.DataFrame(rng.normal(size=(n_rows, n_columns)), [f"x{j}" for j in range(n_columns)])
    shop = rng.integers(20, size=n_rows)
    table = table.with_columns(shop="shop " + pl.Series(shop).cast(pl.String))
    return table.with_columns(y=2 * pl.col("x0") + pl.col("x1") * pl.col("x2") + shop % 2)


def test_it_learns_an_interaction_and_its_intervals_hold():
    model = regressor().fit(X[:700], Y[:700])
    assert model.score(X[700:], Y[700:]) > 0.75
    low, high = model.predict_interval(X[700:]).T
    assert 0.86 < np.mean((low <= Y[700:]) & (Y[700:] <= high)) < 0.96
    assert model.validation_loss_ == pytest.approx(np.mean((model.oof_prediction_ - Y[:700]) ** 2) / 2)


def test_the_default_learns_a_trend_from_twelve_rows():
    x = np.arange(1.0, 13)
    model = yg.NetworkRegressor().fit({"x": x}, 2 * x)
    assert_allclose(model.predict({"x": x}), 2 * x, atol=0.7)
    assert model.validation_loss_ is None


def test_threads_change_nothing():
    found = [regressor(n_networks=3, width=64, max_steps=10, n_jobs=n).fit(X, Y).predict(X) for n in (1, 2, 8)]
    assert_array_equal(found[0], found[1])
    assert_array_equal(found[0], found[2])


@pytest.mark.parametrize(
    "setting",
    [
        {"width": 17},
        {"depth": 1},
        {"n_networks": 1},
        {"max_steps": 9},
        {"batch_size": 32},
        {"learning_rate": 0.01},
        {"weight_decay": 2},
        {"dropout": 0},
        {"loss": "huber"},
        {"random_state": 1},
    ],
    ids=str,
)
def test_every_setting_takes_effect_and_a_bad_value_is_refused(setting):
    model = regressor(max_steps=8)
    usual = model.fit(X[:200], Y[:200]).predict(X)
    assert not np.allclose(model.set_params(**setting).fit(X[:200], Y[:200]).predict(X), usual)
    (name,) = setting
    with pytest.raises(yg.YanagiError, match=name):
        model.set_params(**{name: -1}).fit(X, Y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quantile": 0.9}, "quantile belongs to"),
        ({"loss": lambda y, scores: (scores - y, 1)}, "loss must be"),
        ({"loss": "poisson"}, "needs outcomes of 0 or more"),
        ({"width": 4096, "depth": 16}, "Too many parameters"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(yg.YanagiError, match=message):
        regressor(**settings).fit(X, Y)


def test_a_dask_frame_is_refused_by_name():
    import dask.dataframe as dd

    frame = dd.from_pandas(wide_table().to_pandas(), 2)
    with pytest.raises(yg.YanagiError, match="NetworkRegressor cannot fit a Dask"):
        regressor("y ~ .").fit(frame)


def test_each_loss_finds_its_own_target():
    assert np.mean(regressor(loss="quantile", quantile=0.9).fit(X, Y).predict(X) > Y) == pytest.approx(0.9, abs=0.04)
    rates = 1000 * np.exp(X[:, 0] / 2)
    counts = np.random.default_rng(0).poisson(rates)
    assert np.median(np.abs(regressor(loss="poisson").fit(X, counts).predict(X) / rates - 1)) < 0.05
    wild = np.where(np.arange(len(Y)) % 100, Y, 1e9)
    assert regressor(loss="absolute_error").fit(X, wild).score(X, Y) > 0.7


def test_units_do_not_matter():
    def fitted_values(X, y):
        return regressor().fit(X, y, groups=np.arange(len(y))).predict(X)  # or else the values would deal the folds

    usual = fitted_values(X, Y)
    for factor in (2.0**-200, 2.0**200):
        assert_allclose(fitted_values(X * factor, Y * factor) / factor, usual, atol=1e-3)
    assert_allclose(fitted_values(X + 1e9, Y + 1e9) - 1e9, usual, atol=1e-2)


def test_extreme_missing_and_constant_values():
    x = np.tile([-np.inf, -1.7e308, 1.7e308, np.inf, np.nan], 10)
    y = np.tile([0.0, 0, 1, 1, 3], 10)
    assert_allclose(regressor().fit({"x": x, "same": [0.1] * 50}, y).predict({"x": x, "same": [5] * 50}), y, atol=0.3)
    assert_array_equal(regressor().fit(X[:50], [4.0] * 50).predict(X[50:53]), 4)
    assert_array_equal(regressor().fit(np.ones((50, 1)), [4.0] * 50).predict([[2]]), 4)
    assert_array_equal(regressor().fit(X[:1], [4.0]).predict(X[:2]), 4)


def test_weights_and_class_weights_move_the_answer():
    nothing = np.zeros((600, 1))
    y = np.arange(600) % 2
    groups = np.arange(600) // 2
    assert regressor().fit(nothing, y, 1 + 3 * y, groups=groups).predict([[0]]) == pytest.approx(0.8, abs=0.02)
    model = classifier(class_weight={1: 4}).fit(nothing, y, X_val=nothing, y_val=y)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.8, abs=0.02)


@pytest.fixture
def runs(monkeypatch):
    """The rows that each network learned from, and the other arguments of its training."""
    seen = []

    def spy(*args, **options):
        seen.append(options)
        return training.train(*args, **options)

    monkeypatch.setattr(fitting, "train", spy)
    return seen


def test_groups_and_copies_stay_in_one_fold(runs):
    unit = np.arange(300) % 100
    regressor(max_steps=2).fit(X[:300], Y[:300], groups=unit)
    regressor(max_steps=2).fit(X[unit], Y[unit])
    assert len(runs) == 4
    for run in runs:
        assert set(np.bincount(unit[run["rows"]])) == {0, 3}


def test_with_time_the_latest_rows_choose_the_steps_and_are_then_learned(runs):
    time = np.random.default_rng(0).permutation(300)
    model = regressor().fit(X[:300], Y[:300], time=time)
    trial, *members = runs
    assert time[trial["rows"]].max() == len(trial["rows"]) - 1 == 239
    assert [len(member["rows"]) for member in members] == [300, 300]
    assert model.n_steps_.tolist() == [members[0]["trial"].n_steps] * 2
    assert model.oof_prediction_ is None
    assert model.predict_interval(X[:2]).shape == (2, 2)


def test_validation_rows_stop_it(runs):
    agreeing = regressor().fit(X[:600], Y[:600], X_val=X[600:], y_val=Y[600:])
    opposed = regressor().fit(X[:600], Y[:600], X_val=X[600:], y_val=-Y[600:])
    assert opposed.n_steps_.max() < 10 < agreeing.n_steps_.min()
    assert {len(run["rows"]) for run in runs} == {600}
    assert agreeing.validation_loss_ == pytest.approx(np.mean((agreeing.predict(X[600:]) - Y[600:]) ** 2) / 2, 1e-4)


def test_held_out_predictions_of_noise_show_no_skill():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    data = {"x": X[:600, 0], "id": [f"id {k}" for k in rng.integers(200, size=600)]}
    assert np.mean(classifier().fit(data, y).oof_prediction_.argmax(axis=1) == y) < 0.57


def test_the_mean_scale_comes_from_held_out_errors():
    data = pl.DataFrame({"x": X[:, 0], "y": np.exp(X[:, 0] / 2 + X[:, 1] / 2)})
    model = regressor("log(y) ~ x").fit(data)
    assert model.predict(data, "original").mean() < 0.93 * data["y"].mean()
    assert model.predict(data, "mean").mean() == pytest.approx(data["y"].mean(), rel=0.03)


def test_ctrl_c_stops_every_thread_and_keeps_the_earlier_fit(monkeypatch):
    model = regressor(max_steps=5, n_jobs=2).fit(X, Y)
    before = model.predict(X)
    steps = []
    rate_at = training.Schedule.rate_at

    def interrupting(schedule, step):
        steps.append(step)
        if steps.count(5) == 1 and step == 5:
            _thread.interrupt_main()
        return rate_at(schedule, step)

    monkeypatch.setattr(training.Schedule, "rate_at", interrupting)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(max_steps=10**6).fit(X, Y)
    assert max(steps) < 5000
    assert_array_equal(model.predict(X), before)


def test_the_file_holds_no_row_and_embeddings_survive(tmp_path):
    table = wide_table(400, 3)
    model = regressor("y ~ .").fit(table)
    model.save(tmp_path / "model.yanagi")
    content = b"".join(unpack(tmp_path / "model.yanagi")[1].values())
    assert not any(all(np.float64(cell).tobytes() in content for cell in row) for row in table[:, :3].rows())
    for copy in (yg.load(tmp_path / "model.yanagi"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(table), model.predict(table))
        assert_array_equal(copy.predict_interval(table), model.predict_interval(table))


def test_shap_by_integrated_gradients_adds_up_and_is_near_the_sampled_values():
    table = wide_table()
    model = regressor("y ~ . + I(x0^2)").fit(table)
    shap = yg.shap_values(model, table[:10], max_background=20)
    assert shap.method == "integrated gradients, against the background learned in fit"
    assert_allclose(shap.base_value + shap.values.sum(axis=1), model.predict(table[:10]), atol=1e-9)
    assert_allclose(yg.shap_values(model, table[3:4], max_background=20).values, shap.values[3:4], atol=1e-9)

    class Opaque(yg.NetworkRegressor):
        def _predict(self, features):
            return super()._predict(features)

    sampled = yg.shap_values(Opaque(**model.get_params()).fit(table), table[:10], max_background=20)
    assert sampled.method.startswith("sampled")
    assert np.abs(shap.values - sampled.values).sum() < 0.15 * np.abs(sampled.values).sum()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_shap_of_classes_adds_up_to_the_log_odds(n_classes):
    table = wide_table()
    model = classifier().fit(table.drop("y"), np.digitize(table["y"], [0, 2][: n_classes - 1]))
    shap = yg.shap_values(model, table[:4], max_background=10)
    logs = np.log(model.predict_proba(table[:4]))
    expected = logs[:, 1] - logs[:, 0] if n_classes == 2 else logs - logs.mean(axis=1, keepdims=True)
    assert shap.method.startswith("integrated")
    assert_allclose(shap.base_value + shap.values.sum(axis=1), expected, atol=1e-9)


def test_shap_is_sampled_where_a_feature_joins_two_columns():
    table = wide_table()
    model = regressor("y ~ . + I(x1 * x2)", max_steps=10).fit(table)
    shap = yg.shap_values(model, table[:2], max_background=5)
    assert shap.method.startswith("sampled")
    assert_allclose(shap.base_value + shap.values.sum(axis=1), model.predict(table[:2]), atol=1e-9)


def test_the_other_explanations_find_the_leading_column():
    table = wide_table(n_columns=4)
    model = regressor("y ~ .").fit(table)
    assert yg.permutation_importance(model, table).table["feature"][0] == "x0"
    assert yg.lime(model, table, table[:1].with_columns(x0=2.0)).table["feature"][0] == "x0"
    assert set(yg.h_statistic(model, table).table.row(0)[:2]) == {"x1", "x2"}
    for effect in (yg.partial_dependence(model, table, "x0"), yg.ale(model, table, "x0")):
        x, y = effect.table.select(pl.selectors.float())[:, :2].to_numpy().T
        assert np.polyfit(x, y, 1)[0] == pytest.approx(2, abs=0.4)


def test_a_search_has_a_space_and_mixes_losses():
    search = yg.tune(regressor(max_steps=3), X[:60], Y[:60], n_trials=2, folds=2)
    assert {"width", "dropout"} <= set(search.table.columns)
    assert not search.failures
    model = regressor(max_steps=3, loss="huber", huber_delta=1.0)
    assert not yg.tune(model, X[:60], Y[:60], grid={"loss": ["huber", "squared_error"]}, folds=2).failures


def test_analyze_fits_it_to_a_short_table_when_asked():
    table = wide_table(100, 3)
    asked = yg.analyze(table, "y", model="network", settings=QUICK)
    assert isinstance(asked.model, yg.NetworkRegressor)


@pytest.mark.parametrize("n_networks", [1, 2])
def test_each_network_leaves_out_the_share_that_was_asked_for(n_networks):
    table = wide_table(400, 3)
    model = regressor("y ~ .", n_networks=n_networks, validation_fraction=0.1).fit(table)
    assert model.oof_prediction_ is None
    assert model.validation_loss_ != regressor("y ~ .", n_networks=n_networks).fit(table).validation_loss_
    assert model.score(table) > 0.5
    with pytest.raises(yg.YanagiError, match="validation_fraction"):
        model.fit(table, X_val=table[:50])
