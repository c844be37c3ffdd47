"""Every argument takes effect, or is refused by name."""

import numpy as np
import polars as pl
import pytest
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

import yanagi as yg

RNG = np.random.default_rng(0)
X = pl.DataFrame(RNG.normal(size=(40, 2)), ["a", "b"])
Y = np.exp(RNG.normal(size=40))
TWO = Y > 1
THREE = np.arange(40) % 3
TABLE = X.with_columns(y=Y)


def boost(**settings):
    return yg.BoostingRegressor(**({"n_estimators": 2} | settings))


def process(**settings):
    return yg.GaussianProcess(optimize=False, **settings).fit(X, Y)


def tree():
    return yg.TreeRegressor(max_depth=2)


REFUSED = [
    ("quantile", lambda: boost(quantile=0.9).fit(X, Y)),
    ("quantile", lambda: boost(quantile=0.5).fit(X, Y)),
    ("quantile", lambda: boost(quantile=0.9, loss="absolute_error").fit(X, Y)),
    ("quantile", lambda: boost(quantile=0.9, loss=lambda y, scores: (scores - y, 1)).fit(X, Y)),
    ("huber_delta", lambda: boost(huber_delta=1).fit(X, Y)),
    ("tweedie_power", lambda: boost(tweedie_power=1.2, loss="poisson").fit(X, Y)),
    ("n_iter_no_change", lambda: boost(early_stopping=False, n_iter_no_change=3).fit(X, Y)),
    ("validation_fraction", lambda: boost(early_stopping=False, validation_fraction=0.3).fit(X, Y)),
    ("validation_fraction", lambda: boost(validation_fraction=0.3).fit(X, Y, X_val=X, y_val=Y)),
    ("n_estimators", lambda: boost(early_stopping=False, n_estimators="auto").fit(X, Y)),
    ("monotonic_cst", lambda: boost(formula="y ~ a + I(a^2)", monotonic_cst={"a": 1}).fit(TABLE)),
    ("yanagi.kernels", lambda: process(kernel=RBF() + WhiteKernel())),
    ("yanagi.kernels", lambda: process(kernel=yg.kernels.RBF() + WhiteKernel())),
    ("include_noise", lambda: process().predict(X, include_noise=False)),
    ("sample_weight", lambda: process().predict_interval(X, include_noise=False, sample_weight=Y)),
    ("y needs data", lambda: process().plot(y=Y)),
    ("positive", lambda: yg.Blend({"tree": yg.TreeClassifier(positive=False)}).fit(X, TWO)),
    ("positive", lambda: yg.Blend({"tree": tree()}, positive=1).fit(X, Y)),
    ("scale", lambda: yg.Workflow(yg.Recipe(), yg.Ridge()).fit(X, Y).predict_interval(X, scale="mean")),
    ("strategy", lambda: yg.Recipe().impute(strategy="mean", value=0)),
    ("learn", lambda: yg.Recipe().step(StandardScaler(), learn=len)),
    ("scale", lambda: yg.evaluate(yg.TreeClassifier().fit(X, TWO), X, TWO, scale="mean")),
    ("positive", lambda: yg.evaluate(yg.TreeClassifier().fit(X, THREE), X, THREE, positive=0)),
    ("positive", lambda: yg.cross_validate(yg.TreeClassifier(), X, THREE, positive=0)),
    ("formula", lambda: yg.cross_validate(boost(formula="y ~ a"), TABLE, formula="y ~ b")),
    ("formula", lambda: yg.compare([boost(formula="y ~ a")], TABLE, formula="y ~ b")),
    ("formula", lambda: yg.tune(boost(formula="y ~ a"), TABLE, formula="y ~ b")),
    ("random_state", lambda: yg.cross_validate(tree(), X, Y, folds=yg.vfold(3), random_state=1)),
    ("random_state", lambda: yg.compare([tree()], X, Y, folds=KFold(3, shuffle=True), random_state=1)),
    ("random_state", lambda: yg.tune(tree(), X, Y, grid={"max_depth": [1]}, folds=yg.vfold(3), random_state=1)),
    ("keep_models", lambda: yg.cross_validate(tree(), X, Y, keep_models="no")),
    ("baseline", lambda: yg.compare([tree()], X, Y, baseline="mean")),
    ("n_trials", lambda: yg.tune(tree(), X, Y, grid={"max_depth": [1, 2]}, n_trials=1)),
    ("simplest", lambda: yg.tune(tree(), X, Y, grid={"max_depth": [1]}).fit_best({"max_depth": 3}, simplest=True)),
    ("max_features", lambda: yg.h_statistic(tree().fit(X, Y), X, ["a", "b"], max_features=2)),
    ("grid_resolution", lambda: yg.partial_dependence(tree().fit(X, Y), X, "a", grid=[0, 1], grid_resolution=9)),
    ("ice", lambda: yg.partial_dependence(tree().fit(X, Y), X, "a", ice="no")),
]


@pytest.mark.parametrize(("name", "call"), REFUSED, ids=[name for name, _ in REFUSED])
def test_an_argument_that_would_do_nothing_is_refused(name, call):
    with pytest.raises(yg.YanagiError, match=name):
        call()


@pytest.mark.parametrize("scale", ["nonsense", "mean", "probability"])
@pytest.mark.parametrize(
    "model",
    [
        yg.TreeClassifier(),
        yg.LogisticRegression(),
        yg.Blend({"tree": yg.TreeClassifier()}),
        yg.Workflow(yg.Recipe(), LogisticRegression()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_classifier_takes_no_scale(model, scale):
    with pytest.raises(yg.YanagiError, match="scale"):
        model.fit(X, TWO).predict(X, scale=scale)


def test_arguments_that_agree_are_accepted():
    models = {"own": boost(formula="y ~ a"), "served": boost()}
    result = yg.compare(models, TABLE, formula="y ~ b", folds=yg.vfold(2, random_state=1), random_state=1)
    assert not result.failures
    both = boost(formula="y ~ a + exp(a)", monotonic_cst={"a": 1, "exp(a)": 1}).fit(TABLE)
    assert (np.diff(both.predict(TABLE.sort("a"))) >= 0).all()
