"""Figures published for R's ranger, with R's random numbers, so they hold to within a few percent."""

import pytest

import yanagi as yg

RECIPE = yg.Recipe("price ~ .").log("price").ordinal_score(yg.nominal())


def test_the_forest_workflow():
    train, test = yg.initial_split(yg.datasets.diamonds(), prop=0.8, strata="price", random_state=42)
    flow = yg.Workflow(RECIPE, yg.ForestRegressor(n_estimators=50, max_features=3))
    search = yg.tune(flow, train, grid={"min_samples_split": [5, 10, 15]}, folds=yg.vfold(10))
    assert search.summary("rmse")["min_samples_split"].to_list() == [5, 10, 15]
    assert search.summary("rmse")["mean"].to_list() == pytest.approx([0.0932, 0.0940, 0.0947], rel=0.04)
    assert search.summary("mae")["mean"].to_list() == pytest.approx([0.0671, 0.0679, 0.0686], rel=0.04)
    scores = yg.evaluate(search.fit_best(), test)
    assert scores["outcome"][0] == "log(price)"
    assert scores["estimate"][:2].to_list() == pytest.approx([0.0905, 0.0665], rel=0.04)  # of another test set
    assert scores["estimate"][2] == pytest.approx(0.992, abs=0.001)
    forest = search.fit_best({"min_samples_split": 10})
    assert yg.evaluate(forest, test)["estimate"][0] == pytest.approx(0.0910, rel=0.05)
    assert forest.glance()["oob_mse"][0] == pytest.approx(0.00911, rel=0.06)
    assert forest.glance()["oob_r_squared"][0] == pytest.approx(0.9912, abs=0.001)


def test_carat_leads_among_the_four_cs():
    train, test = yg.initial_split(yg.datasets.diamonds(), prop=0.9, strata="price", random_state=42)
    recipe = RECIPE.with_settings(formula="price ~ carat + clarity + color + cut")
    forest = yg.Workflow(recipe, yg.ForestRegressor(100, max_features=2, min_samples_split=5)).fit(train)
    assert forest.glance()["oob_mse"][0] == pytest.approx(0.01085, rel=0.05)
    first, second = yg.permutation_importance(forest, test, n_repeats=1).table.head(2).rows(named=True)
    assert first["feature"] == "carat"
    assert first["importance"] > 4 * second["importance"]
