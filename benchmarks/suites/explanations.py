"""Explanations through the public functions. yanagi works on the very trees that its peer fitted."""

import numpy as np
from sklearn import inspection
from sklearn.ensemble import RandomForestRegressor

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.peer_trees import boosted_by_xgboost
from benchmarks.tables import diamonds, synthetic


def boosted(n_rows):
    def make(warm_up):
        table = synthetic(100 if warm_up else n_rows, n_test=0, seed=1)
        return boosted_by_xgboost(100 if warm_up else 100_000), table.X, table.y

    return make


def forest(warm_up):
    table = diamonds()
    n_rows = 1000 if warm_up else None
    model = RandomForestRegressor(10, max_features=3, random_state=0).fit(table.X[:n_rows], table.y[:n_rows])
    return model, table.X_test[:200].astype(np.float32)


def our_shap(data, threads):
    model = yg.from_model(data[0], n_jobs=threads)
    return lambda: yg.shap_values(model, data[1])


def xgboost_shap(data, threads):
    import xgboost

    return lambda: data[0].get_booster().predict(xgboost.DMatrix(data[1]), pred_contribs=True)


def our_forest_shap(data, threads):
    model = yg.from_model(data[0], n_jobs=threads)
    return lambda: yg.shap_values(model, data[1])


def shap_package(data, threads):
    import shap

    explainer = shap.TreeExplainer(data[0])
    return lambda: explainer.shap_values(data[1], check_additivity=False)


def our_importance(data, threads):
    model = yg.from_model(data[0], n_jobs=threads)
    return lambda: yg.permutation_importance(model, *data[1:], metric="r_squared", n_repeats=5)


def scikit_learn_importance(data, threads):
    return lambda: inspection.permutation_importance(*data, n_repeats=5, random_state=0)


def our_curves(data, threads):
    X = data[1]
    model = yg.from_model(data[0], n_jobs=threads)
    return lambda: [yg.partial_dependence(model, X, j, ice=True, grid_resolution=50).table for j in range(X.shape[1])]


def scikit_learn_curves(data, threads):
    model, X, _ = data
    return lambda: [
        inspection.partial_dependence(model, X, [j], kind="both", grid_resolution=50) for j in range(X.shape[1])
    ]


CASES = [
    Case("SHAP, 300 trees of depth 6, 5k rows", boosted(5000), {"yanagi": our_shap, "XGBoost": xgboost_shap}),
    Case("SHAP, 10 deep trees on diamonds, 200 rows", forest, {"yanagi": our_forest_shap, "shap": shap_package}),
    Case(
        "permutation importance, 10k x 28, 5 repeats",
        boosted(10_000),
        {"yanagi": our_importance, "scikit-learn on XGBoost": scikit_learn_importance},
    ),
    Case(
        "PDP with ICE, 2k rows x 50 points, 28 columns",
        boosted(2000),
        {"yanagi": our_curves, "scikit-learn on XGBoost": scikit_learn_curves},
    ),
]
