"""A search may mix settings that do not go together."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import yanagi as yg

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 2))
Y = np.exp(X[:, 0] / 2 + RANDOM.normal(size=80) / 4)


def test_a_grid_tries_each_loss_once_with_its_own_settings():
    grid = {"loss": ["squared_error", "huber"], "huber_delta": [0.1, 1.0]}
    search = yg.tune(yg.BoostingRegressor(n_estimators=3), X, Y, grid=grid, folds=2)
    tried = [tuple(point.values()) for point in search.candidates.values()]
    assert tried == [("squared_error", "auto"), ("huber", 0.1), ("huber", 1.0)]
    assert not search.failures
    direct = yg.BoostingRegressor(n_estimators=3, **search.best_params).fit(X, Y)
    assert (search.fit_best().predict(X) == direct.predict(X)).all()


@pytest.mark.parametrize("method", ["random", "optuna"])
def test_a_space_may_hold_the_settings_of_several_losses(method):
    space = {"loss": ["huber", "tweedie"], "huber_delta": (0.5, 1.0), "tweedie_power": (1.1, 1.9)}
    search = yg.tune(yg.BoostingRegressor(n_estimators=3), X, Y, space=space, method=method, n_trials=4, folds=2)
    assert len(search.results) == 4


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: yg.Workflow(yg.Recipe(), model), make_pipeline])
@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (yg.BoostingRegressor(n_estimators=3, quantile=0.9), {"loss": ["squared_error", "quantile"]}),
        (yg.BoostingRegressor(n_estimators=3, n_iter_no_change=2), {"early_stopping": [True, False]}),
        (yg.Ridge(folds=3), {"alpha": ["auto", 1.0]}),
    ],
)
def test_a_setting_of_the_model_serves_the_candidates_that_can_use_it(model, grid, wrap):
    search = yg.tune(wrap(model), X, Y, grid=grid, folds=2)
    assert len(search.results) == 2
    assert sorted(map(len, search.candidates.values())) == [1, 2]


@pytest.mark.parametrize("grid", [{"quantile": [0.1, 0.9]}, {"quantile": [0.1, 0.9], "loss": ["huber", "gamma"]}])
def test_a_setting_that_no_candidate_can_use_is_refused(grid):
    with pytest.raises(yg.YanagiError, match="quantile"):
        yg.tune(yg.BoostingRegressor(n_estimators=3), X, Y, grid=grid, folds=2)
