"""Importances and slopes pair with `feature_names_in_`, whatever the formula's order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, SelectFromModel

import yanagi as yg

MODELS = [
    yg.TreeRegressor(),
    yg.ForestClassifier(5, max_features=1.0),
    yg.BoostingRegressor(n_estimators=5),
    yg.LinearRegression(),
    yg.Ridge(),
    yg.LogisticRegression(alpha=1.0),
]


def table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    return X, (X["a"] > 0).astype(int)


@pytest.mark.parametrize("formula", ["~ d + c + b + a", "~ c + I(-a) + d + scale(b)"])
@pytest.mark.parametrize("model", MODELS)
def test_selection_keeps_the_column_that_matters(model, formula):
    selector = SelectFromModel(model.set_params(formula=formula), max_features=1).fit(*table())
    assert selector.get_feature_names_out().tolist() == ["a"]


def test_a_columns_features_add_up_to_its_importance():
    X, y = table()
    model = yg.ForestRegressor(2, formula="~ d + poly(a, 2) + I(b * c)").fit(X, y)
    assert_allclose(model.feature_importances_, [1, 0, 0, 0])
    assert model.tidy()["term"][0].startswith("poly(a, 2)")
    unnamed = yg.TreeRegressor(formula="~ x2 + x0").fit(X.to_numpy(), y)
    assert_allclose(unnamed.feature_importances_, [1, 0, 0, 0])


def test_terms_name_the_slopes_and_the_path():
    X, y = table()
    model = yg.Ridge(formula="~ d + c + b + a").fit(X.assign(c=X["c"].mask(X.index < 9)), y)
    estimates = dict(model.tidy().iter_rows())
    assert list(estimates) == ["Intercept", "d", "c", "b", "a", "c[(missing)]"]
    assert model.terms_ == list("abcd") and model.coef_.tolist() == [estimates[name] for name in "abcd"]
    assert_allclose(model.coef_path_[:, model.alphas_ == model.alpha_][:, 0], model.coef_)


@pytest.mark.parametrize("model", [yg.Ridge(), yg.LogisticRegression(alpha=1.0, impute=True)])
def test_elimination_works_with_missing_values(model):
    X, y = table()
    X.loc[::7, ["a", "c"]] = np.nan
    assert RFE(model, n_features_to_select=1).fit(X, y).support_.tolist() == [True, False, False, False]
