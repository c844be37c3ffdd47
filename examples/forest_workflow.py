"""The price of diamonds by a random forest: split, prepare, tune, test and explain.

Usage: python examples/forest_workflow.py [folder for the pictures]
"""

import sys
from pathlib import Path

import yanagi as yg

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")

train, test = yg.initial_split(yg.datasets.diamonds(), prop=0.8, strata="price", random_state=42)
recipe = yg.Recipe("price ~ .").log("price").ordinal_score(yg.nominal())
flow = yg.Workflow(recipe, yg.ForestRegressor(n_estimators=50, max_features=3))
search = yg.tune(flow, train, grid={"min_samples_split": [5, 10, 15]}, folds=yg.vfold(10))
forest = search.fit_best()
print(search.summary(), yg.evaluate(forest, test), forest.glance(), sep="\n")

search.plot().save(folder / "forest-search.png")
yg.plot_performance(forest, test, kind="predictions").save(folder / "forest-predictions.png")

# Length, width and depth stand in for carat, and would share its credit.
flow.set_params(
    recipe__formula="price ~ carat + clarity + color + cut", model__max_features=2, model__min_samples_split=5
)
forest = flow.fit(train)
yg.permutation_importance(forest, test).plot().save(folder / "forest-importance.png")
yg.partial_dependence(forest, test, "carat").plot().save(folder / "forest-dependence.png")
yg.partial_dependence(forest, test, "carat", ice=True).plot().save(folder / "forest-ice.png")
yg.partial_dependence(forest, test, ("carat", "clarity")).plot().save(folder / "forest-two-columns.png")
