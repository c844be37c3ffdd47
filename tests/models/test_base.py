"""The base on its own, under the simplest model that can pass: weighted least squares on the raw features."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import yanagi as yg
from tests.contract import ModelContract
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.base import Classifier, Regressor
from yanagi.models.internals import prepare


class LeastSquares:
    def _design(self, features):
        return np.column_stack([np.ones(features.n_rows), np.nan_to_num(features.to_matrix())])

    def _fit(self, training):
        y = np.eye(training.n_classes)[training.outcome] if training.n_classes else training.outcome
        root = np.ones(len(y)) if training.weights is None else np.sqrt(training.weights)
        self.coef_ = np.linalg.lstsq(self._design(training.features) * root[:, None], (y.T * root).T)[0]

    def _predict(self, features):
        scores = self._design(features) @ self.coef_
        if scores.ndim == 1:
            return scores
        scores = np.exp(scores - scores.max(axis=1, keepdims=True))
        return scores / scores.sum(axis=1, keepdims=True)


class PlainRegressor(LeastSquares, Regressor):
    def __init__(self, formula=None):
        self.formula = formula

    def _residuals(self, training):
        return self._training_residuals(training)


class PlainClassifier(LeastSquares, Classifier):
    def __init__(self, formula=None, positive=None):
        self.formula = formula
        self.positive = positive


class TestPlainRegressor(ModelContract):
    make = PlainRegressor
    saves = False


class TestPlainClassifier(ModelContract):
    make = PlainClassifier
    saves = False


@pytest.fixture(scope="module")
def prices():
    random = np.random.default_rng(0)
    x = random.normal(size=5000)
    return pl.DataFrame({"x": x, "price": np.exp(3 + x + random.normal(size=5000))})


@pytest.mark.parametrize("outcome", ["log(price)", "log10(price + 1)", "sqrt(price)", "log(price / 100, 2)"])
def test_the_mean_scale_is_duans_smearing(prices, outcome):
    model = PlainRegressor(f"{outcome} ~ x").fit(prices)
    inverse, fitted, truth = model.outcome_.inverse, model.predict(prices), model.truth(prices)
    assert_allclose(inverse(truth), prices["price"])
    assert_allclose(model.predict(prices, scale="original"), inverse(fitted))
    smeared = inverse(fitted[:5, None] + (truth - fitted)).mean(axis=1)
    assert_allclose(model.predict(prices[:5], scale="mean"), smeared, rtol=0.01)
    assert (model.outcome_.name, model.outcome_.label) == ("price", outcome)


def test_an_outcome_that_cannot_be_undone_says_so(prices):
    model = PlainRegressor("I(price / x) ~ x").fit(prices)
    with pytest.raises(yg.YanagiError, match="cannot be undone"):
        model.predict(prices, scale="original")


@pytest.mark.parametrize(
    ("formula", "y", "message"),
    [
        ("price ~ x", "price", "given twice"),
        ("~ x", None, "Pass y"),
        ("log(x) ~ price", None, "infinite or undefined in .* rows, first in row 2"),
        ("scale(price) ~ x", None, "depends on the other rows"),
        ("prize ~ x", None, "Did you mean 'price'"),
        (None, [1, 2], "y has 2 values, but the table has 5,000 rows"),
    ],
)
def test_mistakes_are_named(prices, formula, y, message):
    with pytest.raises(yg.YanagiError, match=message):
        PlainRegressor(formula).fit(prices, y)


def test_a_failed_fit_leaves_the_model_as_it_was(prices, monkeypatch):
    model = PlainRegressor("price ~ x").fit(prices)
    monkeypatch.setattr(PlainRegressor, "_fit", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.set_params(formula="x ~ price").fit(prices)
    assert model.outcome_.name == "price" and len(model.predict(prices)) == 5000


def test_groups_and_weights_are_not_predictors_and_time_is(prices):
    data = prices[:3].with_columns(
        g=pl.Series(["b", "a", "b"]), w=2, t=pl.Series(["2024-01-03", "2024-01-01", "2024-01-02"])
    )
    prepared = prepare(PlainRegressor("price ~ ."), Dataset.of(data, sample_weight="w", groups="g", time="t"))
    assert prepared.factors.inputs.names == ["x", "t"]
    assert prepared.training.groups.tolist() == [1, 0, 1] and prepared.training.time.argsort().tolist() == [1, 2, 0]


def test_a_class_of_the_users_own_is_refused_before_anything_is_written(prices, tmp_path):
    with pytest.raises(yg.YanagiError, match="Cannot save PlainRegressor"):
        PlainRegressor("price ~ x").fit(prices).save(tmp_path / "model.yanagi")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", [yg.Lasso, yg.ElasticNet, yg.ForestRegressor])
def test_a_formula_in_the_place_of_a_number_is_pointed_out(kind):
    with pytest.raises(yg.YanagiError, match="Write formula= before it"):
        kind("y ~ x").fit({"x": [1, 2, 3], "y": [1.0, 2.0, 4.0]})
