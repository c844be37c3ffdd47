"""A penalty that is given acts on the weights as they are given. Defaults follow their scale."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import gaussian_process, linear_model

import yanagi as yg

random = np.random.default_rng(0)
X = random.normal(size=(100, 3))
y = X @ [5, 1, 0] + random.normal(size=100)
LIGHT = [random.uniform(0, 0.2, 100), np.full(100, 0.01)]


@pytest.mark.parametrize("weights", LIGHT)
def test_linear_models_equal_scikit_learns(weights):
    ours = yg.Ridge(10, standardize=False).fit(X, y, weights)
    assert_allclose(ours.coef_, linear_model.Ridge(10).fit(X, y, weights).coef_)
    ours = yg.LogisticRegression(alpha=10, standardize=False).fit(X, y > 0, weights)
    assert_allclose(ours.coef_, linear_model.LogisticRegression(C=0.1, tol=1e-10).fit(X, y > 0, weights).coef_, 1e-4)


@pytest.mark.parametrize(("make", "outcome"), [(yg.Ridge, y), (yg.LogisticRegression, y > 0)])
def test_a_chosen_alpha_follows_the_scale_and_gives_its_fit_again(make, outcome):
    light = make(alpha="auto").fit(X, outcome, LIGHT[0])
    lighter = make(alpha="auto").fit(X, outcome, LIGHT[0] / 1000)
    assert_allclose(lighter.coef_, light.coef_, 1e-6)
    assert_allclose(make(alpha=lighter.alpha_).fit(X, outcome, LIGHT[0] / 1000).coef_, light.coef_, 1e-6)


@pytest.mark.parametrize("weights", LIGHT)
@pytest.mark.parametrize("penalty", [1.0, 10])
def test_boostings_leaves(weights, penalty):
    flag = X[:, :1] > 0
    model = yg.BoostingRegressor(n_estimators=1, learning_rate=1, l2_regularization=penalty).fit(flag, y, weights)
    mean = np.average(y, weights=weights)
    own = weights * flag[:, 0]
    assert model.predict([[True]])[0] == pytest.approx(mean + own @ (y - mean) / (own.sum() + penalty), 1e-4)


@pytest.mark.parametrize("penalty", ["l2_regularization", "leaf_penalty"])
def test_boostings_penalties_with_light_classes(penalty):
    def fitted(scale):
        settings = {"l2_regularization": 0, penalty: 2 * scale, "class_weight": {False: scale, True: scale}}
        return yg.BoostingClassifier(n_estimators=3, **settings).fit(X, y > 0).predict_proba(X)

    assert_allclose(fitted(1 / 16), fitted(1), 1e-5)


def test_another_librarys_model_gets_the_weights_as_given():
    fits = yg.fit_many({"theirs": linear_model.Ridge(10)}, X, y=y, sample_weight=LIGHT[1])
    assert_allclose(fits.predict(X), linear_model.Ridge(10).fit(X, y, LIGHT[1]).predict(X))


def test_a_given_noise_is_that_of_weight_one():
    ours = yg.GaussianProcess(yg.kernels.RBF(), 0.1, optimize=False, normalize=False).fit(X, y, LIGHT[0])
    theirs = gaussian_process.GaussianProcessRegressor(alpha=0.1 / LIGHT[0], optimizer=None).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-8)
    assert ours.noise_ == pytest.approx(0.1)


def test_the_usual_search_follows_the_scale():
    plain = yg.tune(yg.Ridge(), X, y, n_trials=4, folds=2, race=False)
    light = yg.tune(yg.Ridge(), X, y, n_trials=4, folds=2, race=False, sample_weight=np.full(100, 1e-6))
    assert_allclose(light.fit_best().predict(X), plain.fit_best().predict(X), 1e-6)
