"""Workflows and blends stop boosting on rows of the user's own, and learn nothing else from them."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Lasso

import yanagi as yg
from yanagi.models.base import Regressor


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=n_rows)
    shop = rng.choice(list("pqrs"), n_rows)
    y = np.exp(a + (shop == "p") + rng.normal(size=n_rows))
    return pl.DataFrame({"a": a, "shop": shop, "w": rng.uniform(0.1, 1, n_rows), "y": y})


TRAIN = table(300, 0)
VALID = table(100, 1)
FORMULA = "y ~ a + shop"


def booster(kind=yg.BoostingRegressor, **settings):
    return kind(n_estimators=200, learning_rate=0.3, n_iter_no_change=5, **settings)


def assert_stopped_alike(found, expected):
    assert found.n_estimators_ == expected.n_estimators_ < 200
    np.testing.assert_allclose(found.validation_loss_, expected.validation_loss_, rtol=1e-12)


@pytest.mark.parametrize("weights", [{}, {"sample_weight": "w", "sample_weight_val": "w"}])
def test_a_workflow_stops_as_a_bare_model_does_on_baked_rows(weights):
    recipe = yg.Recipe("log(y) ~ a + shop").normalize("a").dummy("shop")
    workflow = yg.Workflow(recipe, booster()).fit(TRAIN, X_val=VALID, **weights)
    baked, baked_valid = (workflow.recipe_.bake(part.drop("y")) for part in (TRAIN, VALID))
    given = {"sample_weight": TRAIN["w"], "sample_weight_val": VALID["w"]} if weights else {}
    bare = booster().fit(baked, TRAIN["y"].log(), X_val=baked_valid, y_val=VALID["y"].log(), **given)
    assert_stopped_alike(workflow.model_, bare)
    np.testing.assert_allclose(workflow.predict(VALID), bare.predict(baked_valid), rtol=1e-12)


def test_steps_on_the_outcome_use_the_training_rows_mean_and_deviation():
    workflow = yg.Workflow(yg.Recipe(FORMULA).log("y").normalize("y"), booster()).fit(TRAIN, X_val=VALID)
    logs = TRAIN["y"].log()
    scaled = (pl.col("y").log() - logs.mean()) / logs.std()
    bare = booster(formula=FORMULA).fit(TRAIN.with_columns(scaled), X_val=VALID.with_columns(scaled))
    assert workflow.model_.n_estimators_ == bare.n_estimators_
    np.testing.assert_allclose(workflow.model_.validation_loss_, bare.validation_loss_, rtol=1e-6)


def test_classes_and_the_models_own_formula_reach_through_two_workflows():
    train, valid = (
        part.with_columns(y=pl.when(pl.col("y") > 1).then(pl.lit("hi")).otherwise(pl.lit("lo")))
        for part in (TRAIN, VALID)
    )
    inner = yg.Workflow(yg.Recipe(), booster(yg.BoostingClassifier, formula="~ I(a^2) + shop"))
    workflow = yg.Workflow(yg.Recipe(FORMULA), inner).fit(train, X_val=valid)
    bare = booster(yg.BoostingClassifier, formula="y ~ I(a^2) + shop").fit(train, X_val=valid)
    assert_stopped_alike(workflow.model_.model_, bare)


class Recorder(Regressor):
    _takes_validation = True

    def __init__(self, formula=None):
        self.formula = formula

    def _fit(self, training):
        self.features_ = training.features.to_matrix()
        self.validation_ = training.context.validation


def test_a_recipe_learns_nothing_from_the_validation_rows():
    recipe = yg.Recipe(FORMULA).impute("a").normalize("a").target_encode("shop")
    wild = VALID.with_columns(a=pl.col("a") + 100, y=pl.col("y") * 1000, shop=pl.col("shop").replace("q", "new"))
    alone = yg.Workflow(recipe, Recorder()).fit(TRAIN)
    with pytest.warns(yg.YanagiWarning, match="new"):
        judged = yg.Workflow(recipe, Recorder()).fit(TRAIN, X_val=wild)
        as_new_rows = alone.recipe_.bake(wild.drop("y")).to_numpy()
    assert alone.model_.validation_ is None
    assert judged.recipe_.tidy().equals(alone.recipe_.tidy())
    assert judged.schema_ == alone.schema_
    np.testing.assert_array_equal(judged.model_.features_, alone.model_.features_)
    np.testing.assert_array_equal(judged.model_.validation_.features.to_matrix(), as_new_rows)


def test_the_validation_outcome_changes_no_tree():
    model = yg.BoostingRegressor(n_estimators=10, early_stopping=False)
    workflow = yg.Workflow(yg.Recipe(FORMULA).target_encode("shop"), model)
    first = workflow.fit(TRAIN, X_val=VALID).predict(VALID)
    second = workflow.fit(TRAIN, X_val=VALID.with_columns(pl.col("y").reverse())).predict(VALID)
    np.testing.assert_array_equal(first, second)


def test_a_blend_hands_them_to_the_members_that_stop_early():
    blend = yg.Blend({"boosting": booster(), "ridge": yg.Ridge()}, formula=FORMULA)
    blend.fit(TRAIN, X_val=VALID, sample_weight_val="w")
    bare = booster(formula=FORMULA).fit(TRAIN, X_val=VALID, sample_weight_val="w")
    assert_stopped_alike(blend.models_["boosting"], bare)
    ridge = yg.Ridge(formula=FORMULA).fit(TRAIN)
    np.testing.assert_allclose(blend.predict(VALID), (bare.predict(VALID) + ridge.predict(VALID)) / 2, rtol=1e-12)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (yg.Ridge(formula=FORMULA), "Ridge"),
        (yg.Workflow(yg.Recipe(FORMULA), yg.ForestRegressor()), "ForestRegressor"),
        (yg.Workflow(yg.Recipe("y ~ a"), Lasso()), "Lasso"),
        (yg.Blend({"line": yg.Ridge()}, formula=FORMULA), "blend of 'line'"),
    ],
)
def test_a_model_that_cannot_use_them_refuses_by_name_and_stays_unfitted(model, name):
    with pytest.raises(yg.YanagiError, match=f"{name} has no use for X_val"):
        model.fit(TRAIN, X_val=VALID)
    assert not hasattr(model, "schema_")


def test_their_outcome_and_weights_need_them():
    with pytest.raises(yg.YanagiError, match="need X_val"):
        yg.Workflow(yg.Recipe(FORMULA), booster()).fit(TRAIN, y_val=VALID["y"])
