"""A validation set or a patience means stopping."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss

import yanagi as yg
from tests.kinds import mixed_table, quietly
from yanagi.storage.migrations import migrated

RNG = np.random.default_rng(0)
X, X_VAL = RNG.normal(size=(2, 300, 3))
Y = X[:, 0] + RNG.normal(size=300)
Y_VAL = X_VAL[:, 0] + RNG.normal(size=300)


@pytest.mark.parametrize("patience", [50, "auto"])
def test_a_validation_set_stops_at_its_best_round(patience):
    model = yg.BoostingRegressor(n_estimators=2000, n_iter_no_change=patience).fit(X, Y, X_val=X_VAL, y_val=Y_VAL)
    assert model.n_estimators_ == model.validation_loss_.argmin() + 1
    assert len(model.validation_loss_) == model.n_estimators_ + (40 if patience == "auto" else patience)
    plain = yg.BoostingRegressor(n_estimators=model.n_estimators_).fit(X, Y)
    assert_array_equal(model.predict(X_VAL), plain.predict(X_VAL))


@pytest.mark.parametrize("n_rows", [12, 300])
@pytest.mark.parametrize("setting", [{"n_iter_no_change": 5}, {"validation_fraction": 0.2}, {"early_stopping": True}])
def test_each_setting_of_stopping_stops(setting, n_rows):
    model = yg.BoostingClassifier(n_estimators=2000, **setting).fit(X[:n_rows], Y[:n_rows] > 0)
    assert len(model.validation_loss_) < 2000


def test_a_search_does_not_cut_back_a_model_that_stops():
    model = yg.BoostingRegressor(n_iter_no_change=3)
    search = yg.tune(model, X, Y, grid={"n_estimators": [200, 400]}, folds=2)
    alone = yg.cross_validate(model.set_params(n_estimators=200), X, Y, folds=2)
    assert_array_equal(search[1].out_of_fold, alone.out_of_fold)


def test_the_default_model_holds_out_the_share_that_it_is_given():
    model = yg.BoostingRegressor(validation_fraction=0.1, n_iter_no_change=2).fit(X, Y)
    assert len(model.calibration_.ratios) == 30


def test_class_weights_count_in_the_validation_loss():
    model = yg.BoostingClassifier(n_estimators=50, class_weight={True: 9}).fit(X, Y > 1, X_val=X_VAL, y_val=Y_VAL > 1)
    expected = log_loss(Y_VAL > 1, model.predict_proba(X_VAL), sample_weight=np.where(Y_VAL > 1, 9, 1))
    assert model.glance()["validation_loss"].item() == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["BoostingRegressor", "BoostingClassifier"])
def test_a_model_of_format_1_can_be_fitted_again(kind):
    saved = yg.load(Path(__file__).parents[2] / "storage" / "fixtures" / "format-1" / f"{kind}.yanagi")
    assert quietly(clone(saved).fit, mixed_table()).n_estimators_ == saved.n_estimators_


def test_settings_that_format_1_ignored_stay_idle():
    old = {"n_estimators": 5, "early_stopping": False, "n_iter_no_change": 2, "validation_fraction": 0.3}
    old |= {"loss": "poisson", "quantile": 0.9, "huber_delta": 2.0, "tweedie_power": 1.5}
    model = yg.BoostingRegressor(**migrated("BoostingRegressor", {"settings": old}, 1)["settings"])
    assert model.get_params() == yg.BoostingRegressor(n_estimators=5, loss="poisson").get_params()
