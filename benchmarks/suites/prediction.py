"""Prediction through the public `predict`, by yanagi and XGBoost on the same 300 trees of depth 6.

YDF predicts 300 trees of that depth which it grew itself. The default models of yanagi and CatBoost predict single
rows here, and batches in `benchmarks.accuracy --use`.
"""

import polars as pl

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.peer_trees import boosted_by_xgboost
from benchmarks.tables import synthetic


def rows(n_rows):
    def make(warm_up):
        X = synthetic(min(n_rows, 1000) if warm_up else n_rows, n_test=0, seed=1).X
        return boosted_by_xgboost(1000 if warm_up else 100_000), X

    return make


def ours(data, threads):
    model = yg.from_model(data[0], n_jobs=threads)
    return lambda: model.predict(data[1])


def xgboost_in_place(data, threads):
    booster = data[0].get_booster()
    X = data[1]
    return lambda: booster.inplace_predict(X)


def ydf_on_its_own_trees(data, threads):
    import ydf

    def by_name(X):
        return {f"x{j}": column.copy() for j, column in enumerate(X.T)}

    split = synthetic(min(len(data[1]), 10_000), n_test=0)
    learner = ydf.GradientBoostedTreesLearner(
        label="y",
        task=ydf.Task.REGRESSION,
        num_trees=300,
        max_depth=7,  # YDF counts the root
        early_stopping="NONE",
        validation_ratio=0.0,
        num_threads=threads,
    )
    model = learner.train(by_name(split.X) | {"y": split.y}, verbose=0)
    columns = by_name(data[1])
    return lambda: model.predict(columns, num_threads=threads)


def diamonds_as_dicts(warm_up):
    table = yg.datasets.diamonds().sample(500 if warm_up else 20_000, seed=0).cast({pl.Enum: pl.String})
    return table[100:].drop("price"), table[100:]["price"].to_numpy(), table[:100].drop("price").to_dicts()


def ours_by_row(data, threads):
    model = yg.BoostingRegressor(n_jobs=threads).fit(*data[:2])
    return lambda: [model.predict_row(row) for row in data[2]]


def catboost_by_row(data, threads):
    from catboost import CatBoostRegressor

    levels = ["cut", "color", "clarity"]
    model = CatBoostRegressor(cat_features=levels, thread_count=threads, verbose=0, allow_writing_files=False)
    model.fit(data[0].to_pandas(), data[1])
    return lambda: [model.predict(list(row.values()), thread_count=1) for row in data[2]]


CONTENDERS = {"yanagi": ours, "XGBoost inplace_predict": xgboost_in_place}
CASES = [
    Case("predict 200k rows, 300 trees", rows(200_000), CONTENDERS | {"YDF": ydf_on_its_own_trees}),
    Case("predict one row, 300 trees", rows(1), CONTENDERS),
    Case(
        "100 dicts one by one, default models", diamonds_as_dicts, {"yanagi": ours_by_row, "CatBoost": catboost_by_row}
    ),
]
