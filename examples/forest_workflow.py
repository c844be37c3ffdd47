"""The price of diamonds by a random forest: split, prepare, tune and test.

Usage: python examples/forest_workflow.py [folder for the pictures]
"""

import sys
from pathlib import Path

import yanagi as yg

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

train, test = yg.initial_split(yg.datasets.diamonds(), prop=0.8, strata="price", random_state=42)
recipe = yg.Recipe("price ~ .").log("price").ordinal_score(yg.nominal())
flow = yg.Workflow(recipe, yg.ForestRegressor(n_estimators=50, max_features=3))
search = yg.tune(flow, train, grid={"min_samples_split": [5, 10, 15]}, folds=yg.vfold(10))
forest = search.fit_best()
print(search.summary().pivot("metric", index="min_samples_split", values="mean"))
print(yg.evaluate(forest, test), forest.glance(), sep="\n")

search.plot().save(folder / "forest-search.png")
yg.plot_performance(forest, test, kind="predictions").save(folder / "forest-predictions.png")
