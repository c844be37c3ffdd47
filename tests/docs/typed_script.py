"""A user's script, which is checked by mypy and never run. An ignored line is one that mypy must refuse."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.linear_model import HuberRegressor
from sklearn.model_selection import KFold

import yanagi as yg

frame = yg.read_table(Path("sales.csv"))
yg.read_table(io.StringIO("a,b\n1,2\n"))
matrix = np.ones((9, 2))
outcome = np.arange(9.0)

forest = yg.ForestRegressor(random_state=np.random.default_rng(0))
forest.fit(matrix, outcome, sample_weight=[1.0] * 9)
forest.fit(pd.DataFrame(matrix), pd.Series(outcome))
forest.fit(frame, frame["price"], groups="shop")
forest.fit(frame.lazy(), "price", time=pl.Series(outcome))
forest.predict({"size": [1.5]})
forest.predict([[1.5, 2.0]])
yg.TreeClassifier(class_weight={"yes": 3}, positive="yes")
yg.Ridge(np.logspace(-2, 2, 5), folds=yg.time_folds(3, "day"))
yg.GaussianProcess(yg.kernels.RBF("each") + 1)

train, test = yg.initial_split(frame, strata="price")
flow = yg.Workflow(yg.Recipe("price ~ .").log("price").drop(yg.dates(), ["a", "b"]), HuberRegressor())
yg.cross_validate(flow, train, folds=KFold(3), metrics=["mae", yg.metric(lambda truth, fitted: 0.0)])
yg.cross_validate(forest, matrix, outcome, folds=[(np.arange(5), np.arange(5, 9))], client="tcp://scheduler:8786")
comparison: yg.Comparison = yg.compare({"forest": forest, "ridge": yg.Ridge()}, train, "price", folds=yg.vfold(3))
yg.compare([forest, yg.Ridge()], train, "price")
search: yg.Search = yg.tune(forest, train, "price", grid={"max_depth": [2, None]})
yg.fit_many(yg.LinearRegression("price ~ size"), train, by=["shop"])
yg.evaluate(forest, test, by=["shop", "day"], metrics={"error": "mae"})
yg.partial_dependence(forest, test, ["size", 1], grid={"size": [1, 2]})
yg.permutation_importance(lambda rows: outcome, matrix, outcome, groups={"both": [0, 1]})
yg.lime(forest, test, row=test[:1])
yg.analyze(frame, "price", weights=outcome, positive=True)

forest.fit(3.5)  # type: ignore[arg-type]
forest.fit(frame, y=3)  # type: ignore[arg-type]
yg.vfold(random_state="seed")  # type: ignore[arg-type]
yg.cross_validate("forest", frame)  # type: ignore[arg-type]
yg.cross_validate(forest, frame, folds=0.2)  # type: ignore[arg-type]
yg.ale(forest, frame, 1.5)  # type: ignore[arg-type]
