"""Prediction through the public `predict`, by yanagi, XGBoost and YDF on the same 300 trees of depth 6.

And single rows, by the default models of yanagi and CatBoost. Their batches are in `benchmarks.accuracy --use`.
"""

import numpy as np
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


def ydf_with_the_same_trees(data, threads):
    """YDF cannot read XGBoost's trees, so they take the place of a small model's own."""
    import ydf

    ensemble = yg.from_model(data[0]).ensemble_
    nodes = ensemble.nodes
    columns = {f"x{j}": column.copy() for j, column in enumerate(data[1].T)}
    few = {name: column[:100] for name, column in columns.items()}
    learner = ydf.GradientBoostedTreesLearner(label="y", task=ydf.Task.REGRESSION, num_trees=1, validation_ratio=0.0)
    model = learner.train(few | {"y": few["x0"]}, verbose=0)
    specs = list(model.data_spec().columns)
    places = {spec.name: place for place, spec in enumerate(specs)}

    def subtree(node):
        if nodes.feature[node] < 0:
            return ydf.tree.Leaf(value=ydf.tree.RegressionValue(value=nodes.value[node, 0], num_examples=1))
        place = places[f"x{nodes.feature[node]}"]
        least = float(np.nextafter(np.float32(nodes.threshold[node]), np.float32(np.inf)))
        missing = specs[place].numerical.mean >= least  # or its fastest engine would not take the trees
        test = ydf.tree.NumericalHigherThanCondition(missing=missing, score=0, attribute=place, threshold=least)
        left = nodes.left[node]
        return ydf.tree.NonLeaf(condition=test, neg_child=subtree(left), pos_child=subtree(left + 1))

    model.remove_tree(0)
    model.set_initial_predictions(ensemble.baseline.tolist())
    for root in ensemble.tree_starts[:-1]:
        model.add_tree(ydf.tree.Tree(root=subtree(root)))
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
    Case("predict 200k rows, 300 trees", rows(200_000), CONTENDERS | {"YDF": ydf_with_the_same_trees}),
    Case("predict one row, 300 trees", rows(1), CONTENDERS),
    Case(
        "100 dicts one by one, default models", diamonds_as_dicts, {"yanagi": ours_by_row, "CatBoost": catboost_by_row}
    ),
]
