"""Prediction through the public `predict`, by yanagi and XGBoost on the same 300 trees of depth 6."""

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


CONTENDERS = {"yanagi": ours, "XGBoost inplace_predict": xgboost_in_place}
CASES = [
    Case("predict 200k rows, 300 trees", rows(200_000), CONTENDERS),
    Case("predict one row, 300 trees", rows(1), CONTENDERS),
]
