"""The demo's job as an analyst would script it: the same candidates, folds, explanations and sample sizes.

It reads `diamonds.parquet`, whose `fold` is -1 for the test rows. Ordered levels are scores, which is CatBoost's
fastest way to take them. It skips the blend, the H statistic and the checks of the data, and draws fewer charts.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor

threads = int(sys.argv[1])
table = pd.read_parquet("diamonds.parquet")
X = table.drop(columns=["price", "fold"]).astype(float)
y = np.log(table["price"])
fold = table["fold"]
train = fold >= 0
test = fold < 0


def catboost():
    return CatBoostRegressor(thread_count=threads, verbose=False, allow_writing_files=False)


def fit_and_test(model):
    predictions = model.fit(X[train], y[train]).predict(X[test])
    rmse = float(np.sqrt(np.mean((predictions - y[test]) ** 2)))
    Path("metrics.json").write_text(json.dumps({"metrics": {"rmse": rmse}}))
    return predictions


def compare():
    from sklearn import compose, ensemble, linear_model, model_selection, pipeline, preprocessing, tree

    def ridge(numeric):
        levels = preprocessing.OneHotEncoder(sparse_output=False), ["cut", "color", "clarity"]
        columns = compose.make_column_transformer(levels, remainder=numeric)
        return pipeline.make_pipeline(columns, linear_model.RidgeCV(np.logspace(-4, 4, 100)))

    candidates = [
        ridge(preprocessing.StandardScaler()),
        ridge(preprocessing.SplineTransformer(knots="quantile")),
        tree.DecisionTreeRegressor(min_samples_leaf=35),
        ensemble.RandomForestRegressor(50, max_features=4, max_samples=0.278, min_samples_leaf=2, n_jobs=threads),
        catboost(),
    ]
    folds = model_selection.PredefinedSplit(fold[train])
    held_out = [model_selection.cross_val_predict(model, X[train], y[train], cv=folds) for model in candidates]
    print([np.sqrt(np.mean((each - y[train]) ** 2)) for each in held_out])


def report(model, predictions):
    import matplotlib.pyplot as plt
    import shap
    from sklearn import inspection, tree

    _, axes = plt.subplots(4, 4, figsize=(16, 14))
    axes = axes.ravel()
    rows = X[test].sample(frac=1, random_state=0)
    axes[0].hist(y, 40)
    axes[1].hexbin(predictions, y[test])
    axes[2].hexbin(predictions, y[test] - predictions)
    found = inspection.permutation_importance(model, rows[:2000], y[rows.index[:2000]], n_repeats=3)
    axes[3].barh(X.columns, found.importances_mean)
    leading = list(X.columns[np.argsort(-found.importances_mean)[:6]])
    draw = inspection.PartialDependenceDisplay.from_estimator
    draw(model, rows[:300], leading, kind="both", subsample=30, grid_resolution=25, ax=axes[4:10])
    draw(model, rows[:120], [("clarity", "color")], grid_resolution=12, ax=axes[10])
    for axis, values in zip(axes[11:15], shap.TreeExplainer(model).shap_values(rows[:4]), strict=True):
        axis.barh(X.columns, values)
    tree.plot_tree(tree.DecisionTreeRegressor(max_leaf_nodes=6).fit(X[:20_000], y[:20_000]), ax=axes[15])
    plt.savefig("report.svg")


if "--fit-only" in sys.argv:
    fit_and_test(catboost())
else:
    import joblib

    compare()
    chosen = catboost()  # it wins on the whole table
    report(chosen, fit_and_test(chosen))
    joblib.dump(chosen.fit(X, y), "model.joblib")
