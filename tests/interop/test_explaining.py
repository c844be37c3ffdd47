"""Explanations read another library's trees by themselves."""

import catboost
import numpy as np
import pytest
import shap
import xgboost
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import yanagi as yg
from tests.interop.tables import cat, lgb, numbers, outcome, table, xgb

pytestmark = pytest.mark.filterwarnings("ignore")


def with_base(found):
    return np.column_stack([found.values, np.full(len(found.values), found.base_value)])


@pytest.mark.parametrize("bare", [False, True])
def test_shap_values_are_xgboosts_own(bare):
    model = xgb("Classifier").fit(table(0), outcome("two codes"))
    rows = xgboost.DMatrix(table(1), enable_categorical=True)
    found = yg.shap_values(model.get_booster() if bare else model, table(1), interactions=True)
    assert found.method.startswith("exact, path-dependent") and found.scale.startswith("log-odds")
    assert_allclose(with_base(found), model.get_booster().predict(rows, pred_contribs=True), atol=1e-5)
    theirs = model.get_booster().predict(rows, pred_interactions=True)
    assert_allclose(found.interactions, theirs[:, :-1, :-1], atol=1e-5)


@pytest.mark.parametrize("bare", [False, True])
def test_shap_values_are_lightgbms_own(bare):
    model = lgb("Regressor").fit(table(0), outcome("number"))
    found = yg.shap_values(model.booster_ if bare else model, table(1))
    assert_allclose(with_base(found), model.predict(table(1), pred_contrib=True), atol=1e-9)


def test_shap_values_are_catboosts_own_on_rows_that_lack_some_levels():
    model = cat("Regressor", cat_features=["shop"], one_hot_max_size=9).fit(table(0), outcome("number"))
    rows = table(1)[:3].astype({"shop": str})
    found = yg.shap_values(model, rows)
    assert found.method == "exact, path-dependent; read as trees from CatBoost"
    theirs = model.get_feature_importance(catboost.Pool(rows, cat_features=["shop"]), type="ShapValues")
    assert_allclose(with_base(found), theirs, atol=1e-9)


def test_interactions_of_deep_trees_and_many_classes_are_shaps():
    X = numbers(0).fillna(0).to_numpy(np.float32)
    forest = RandomForestClassifier(3, random_state=0).fit(X, np.random.default_rng(0).permutation(outcome("many")))
    found = yg.shap_values(forest, X[:150], interactions=True)
    assert_allclose(found.interactions, shap.TreeExplainer(forest).shap_interaction_values(X[:150]), atol=1e-9)
    assert_allclose(found.values, yg.shap_values(forest, X[:150]).values, atol=1e-12)


@pytest.mark.parametrize("bare", [False, True])
def test_other_explanations_are_those_of_calling_the_model(bare):
    model = lgb("Regressor").fit(table(0), outcome("number"))
    rows = table(1)
    explanations = [
        lambda given: yg.partial_dependence(given, rows, "x").table["estimate"],
        lambda given: yg.partial_dependence(given, rows, "shop").table["estimate"],
        lambda given: yg.ale(given, rows, "unit price").table["estimate"],
        lambda given: yg.permutation_importance(given, rows, y=outcome("number")).table["importance"],
        lambda given: yg.h_statistic(given, rows, max_rows=30).table["strength"],
        lambda given: yg.lime(given, rows, row=3).table["effect"],
        lambda given: yg.shap_values(given, rows[:5], rows[5:15], n_repeats=2).values,
    ]
    for explain in explanations:
        assert_allclose(explain(model.booster_ if bare else model), explain(lambda X: model.predict(X)), atol=1e-9)


def test_trees_inside_a_workflow_are_read():
    rows = table(0).assign(grade=outcome("many"))
    workflow = yg.Workflow(yg.Recipe("grade ~ .").dummy("shop"), xgb("Classifier")).fit(rows)
    found = yg.shap_values(workflow, rows[:20])
    assert "XGBoost" in found.method and found.features == list(table(0))
    odds = np.exp(found.base_value + found.values.sum(axis=1))
    assert_allclose(odds / odds.sum(axis=1, keepdims=True), workflow.predict_proba(rows[:20]), atol=1e-5)


def test_what_cannot_be_converted_is_sampled_and_says_why():
    model = lgb("Regressor", linear_tree=True).fit(numbers(0), outcome("number"))
    found = yg.shap_values(model, numbers(1)[:9])
    assert "background rows from the data" in found.method and "linear_tree" in found.method
    assert_allclose(found.base_value + found.values.sum(axis=1), model.predict(numbers(1)[:9]))
    with pytest.raises(yg.YanagiError, match="linear_tree"):
        yg.shap_values(model, numbers(1), interactions=True)


def test_trees_that_do_not_give_the_predictions_are_not_read():
    forest = RandomForestRegressor(2).fit(numbers(0), outcome("number"))
    forest.predict = lambda X: np.ones(len(X))
    assert "do not give its predictions" in yg.shap_values(forest, numbers(1)[:9]).method


def test_xgboost_takes_the_absent_cells_of_a_sparse_matrix_for_missing():
    X = sparse.csr_matrix(numbers(0).fillna(0).to_numpy())
    model = xgb("Regressor").fit(X, outcome("number"))
    theirs = model.get_booster().predict(xgboost.DMatrix(X), pred_contribs=True)
    assert_allclose(with_base(yg.shap_values(model, X)), theirs, atol=1e-5)
    with pytest.raises(yg.YanagiError, match="absent cell"):
        yg.from_model(model).predict(X)
