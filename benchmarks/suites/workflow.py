"""Whole searches on diamonds, from the frame to the refitted best model, with the same candidates and folds."""

from typing import Any, NamedTuple

import numpy as np

import yanagi as yg
from benchmarks.harness import OURS, Case

ORDERED = ["cut", "color", "clarity"]
FOREST = {"n_estimators": 50, "max_features": 3, "random_state": 0}
SPLIT_SIZES = [5, 10, 15]
N_TREES = 100
LEARNING_RATES = [0.05, 0.1, 0.15, 0.2, 0.3]
LEAVES = [15, 31, 63, 127]


class Diamonds(NamedTuple):
    train: Any
    test: Any


def diamonds(warm_up):
    table = yg.datasets.diamonds()
    return Diamonds(*yg.initial_split(table.sample(400, seed=0) if warm_up else table, strata="price", random_state=42))


def held_out_rmse(data, model):
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()  # or the peer's idle workers keep this process alive
    predictions = model.predict(data.test.drop("price").to_pandas())
    return float(np.sqrt(np.mean((predictions - np.log(data.test["price"].to_numpy())) ** 2)))


def our_search(model, grid, n_folds):
    def prepare(data, threads):
        flow = yg.Workflow(yg.Recipe("price ~ .").log("price").ordinal_score(yg.nominal()), model())
        folds = yg.vfold(n_folds)
        return lambda: yg.tune(flow, data.train, grid=grid, folds=folds, n_jobs=threads, progress=False).fit_best()

    return prepare


def peers_search(model, grid, n_folds):
    """A process for each fit, which is the peer's fastest way, and then all threads for the refit."""

    def prepare(data, threads):
        from sklearn.compose import make_column_transformer
        from sklearn.model_selection import GridSearchCV
        from sklearn.pipeline import Pipeline
        from sklearn.preprocessing import OrdinalEncoder

        X = data.train.drop("price").to_pandas()
        y = np.log(data.train["price"].to_numpy())
        encoder = OrdinalEncoder(categories=[list(X[name].cat.categories) for name in ORDERED])
        scores = make_column_transformer((encoder, ORDERED), remainder="passthrough")
        folds = yg.vfold(n_folds).split(X)
        named = {f"model__{name}": values for name, values in grid.items()}

        def run():
            pipeline = Pipeline([("scores", scores), ("model", model())])
            search = GridSearchCV(
                pipeline, named, scoring="neg_root_mean_squared_error", cv=folds, n_jobs=threads, refit=False
            )
            return pipeline.set_params(**search.fit(X, y).best_params_, model__n_jobs=threads).fit(X, y)

        return run

    return prepare


def scikit_learn_forest():
    from sklearn.ensemble import RandomForestRegressor

    return RandomForestRegressor(**FOREST)


def lightgbm():
    from lightgbm import LGBMRegressor

    return LGBMRegressor(n_estimators=N_TREES, min_child_samples=20, reg_lambda=0, n_jobs=1, verbose=-1)


def our_boosting():
    return yg.BoostingRegressor(n_estimators=N_TREES, min_samples_leaf=20, l2_regularization=0)


CASES = [
    Case(
        "forest search on diamonds, 3 candidates x 10 folds",
        diamonds,
        {
            OURS: our_search(lambda: yg.ForestRegressor(**FOREST), {"min_samples_split": SPLIT_SIZES}, 10),
            "scikit-learn": peers_search(scikit_learn_forest, {"min_samples_split": SPLIT_SIZES}, 10),
        },
        held_out_rmse,
    ),
    Case(
        "boosting search on diamonds, 20 candidates x 5 folds",
        diamonds,
        {
            OURS: our_search(our_boosting, {"learning_rate": LEARNING_RATES, "max_leaf_nodes": LEAVES}, 5),
            "LightGBM": peers_search(lightgbm, {"learning_rate": LEARNING_RATES, "num_leaves": LEAVES}, 5),
        },
        held_out_rmse,
    ),
]
