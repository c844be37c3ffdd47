"""Every explanation of every family of models, on the awkward tables. Each library explains its own fitted model.

A peer's pipeline encodes and imputes where it must, in the timed call. ALE, LIME and H have no peer here.
"""

import itertools
from functools import lru_cache, partial

import numpy as np

import yanagi as yg
from benchmarks.harness import OURS, Case
from benchmarks.shapes import CONTAINERS, SHAPES, shaped

MOST_FITTED_ROWS = 40_000
SIZES = {"boosting": {"n_estimators": 100, "max_depth": 6}, "forest": {"n_estimators": 10, "max_features": "sqrt"}}


def _our_model(family, classify, threads):
    if family == "linear":
        return (yg.LogisticRegression if classify else yg.Ridge)(alpha=1.0, n_jobs=threads)
    if family == "blend":
        return yg.Blend({name: _our_model(name, classify, threads) for name in ("boosting", "linear")})
    kind = getattr(yg, family.title() + ("Classifier" if classify else "Regressor"))
    return kind(**SIZES[family], max_leaf_nodes=64 if family == "boosting" else None, n_jobs=threads)


def _peer_model(family, classify, threads):
    import xgboost
    from sklearn import ensemble, linear_model

    suffix = "Classifier" if classify else "Regressor"
    if family == "linear":
        return linear_model.LogisticRegression() if classify else linear_model.Ridge()
    if family == "blend":
        members = [(name, _peer_model(name, classify, threads)) for name in ("boosting", "linear")]
        return ensemble.VotingClassifier(members, voting="soft") if classify else ensemble.VotingRegressor(members)
    kind = getattr(xgboost, f"XGB{suffix}") if family == "boosting" else getattr(ensemble, f"RandomForest{suffix}")
    return kind(**SIZES[family], n_jobs=threads)


def _peer_pipeline(family, shape, classify, threads):
    from sklearn import compose, impute, pipeline, preprocessing

    steps, linear = [], family in ("linear", "blend")
    if shape == "mostly text":
        coder = preprocessing.OneHotEncoder() if linear else preprocessing.OrdinalEncoder()
        steps.append(compose.make_column_transformer((coder, list(range(16))), remainder="passthrough"))
    if shape == "mostly gaps" and linear:
        steps.append(impute.SimpleImputer(add_indicator=True))
    return pipeline.make_pipeline(*steps, _peer_model(family, classify, threads))


@lru_cache(2)
def _table(shape, container, n_classes, warm_up):
    """The longest table is fitted on its first rows, and explained on all of them."""
    split = shaped(shape, container, n_classes, warm_up)
    if len(split.y) <= MOST_FITTED_ROWS:
        return split
    return split._replace(X=split.X[:MOST_FITTED_ROWS], y=split.y[:MOST_FITTED_ROWS], X_test=split.X, y_test=split.y)


@lru_cache(2)
def _fitted(ours, family, table, threads):
    split, classify = _table(*table), _table(*table).y.dtype.kind == "i"
    if ours:
        return _our_model(family, classify, threads).fit(split.X, split.y, split.weights)
    model = _peer_pipeline(family, table[0], classify, threads)
    return model.fit(split.X, split.y, **{f"{model.steps[-1][0]}__sample_weight": split.weights})


def _peer_importance(model, X, y):
    from sklearn.inspection import permutation_importance

    scoring = "neg_log_loss" if y.dtype.kind == "i" else "neg_root_mean_squared_error"
    return permutation_importance(model, _for_scikit_learn(X), y, scoring=scoring, n_repeats=2)


def _peer_curve(model, X, y, features=(-1,), **options):
    from sklearn.inspection import partial_dependence

    features, size = [X.shape[1] + j for j in features], 50 if len(features) == 1 else 20
    return partial_dependence(model, _for_scikit_learn(X), features, grid_resolution=size, method="brute", **options)


def _for_scikit_learn(X):
    """It takes no Polars frame here, and cannot write its grid into a frame's float32 columns."""
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    return X.astype(dict.fromkeys(X.select_dtypes("float32"), float)) if hasattr(X, "iloc") else X


def _peer_shap(model, X, y, background=None):
    import shap
    import xgboost

    X, last = model[:-1].transform(X) if len(model) > 1 else np.asarray(X), model[-1]
    X = X.astype(float) if X.dtype == object else X
    others = X[:100] if background else None
    if hasattr(last, "coef_"):
        return shap.LinearExplainer(last, X if others is None else others).shap_values(X)
    if hasattr(last, "get_booster") and not background:
        return last.get_booster().predict(xgboost.DMatrix(X), pred_contribs=True, validate_features=False)
    return shap.TreeExplainer(last, others).shap_values(X, check_additivity=False)


def _peer_sampled_shap(model, X, y):
    """One order and its reverse for each row, against 20 background rows."""
    import shap

    X = np.asarray(X)
    explainer = shap.PermutationExplainer(model.predict_proba, X[:20], seed=0)
    return explainer(X[20:25], max_evals=2 * X.shape[1] + 1, silent=True)


def _last(X, count=1):
    return list(range(X.shape[1] - 1, X.shape[1] - 1 - count, -1))


# For each: the most rows that it gets, and then our call and the peer's, which take (model, X, y).
WORK = {
    "importance": (None, partial(yg.permutation_importance, n_repeats=2), _peer_importance),
    "PDP": (500_000, lambda model, X, y: yg.partial_dependence(model, X, _last(X)).table, _peer_curve),
    "ICE": (
        100_000,
        lambda model, X, y: yg.partial_dependence(model, X, _last(X), ice=True).curves,
        partial(_peer_curve, kind="both"),
    ),
    "PDP of a pair": (
        2000,
        lambda model, X, y: yg.partial_dependence(model, X, _last(X, 2)).table,
        partial(_peer_curve, features=(-1, -2)),
    ),
    "SHAP": (1000, lambda model, X, y: yg.shap_values(model, X).values, _peer_shap),
    "SHAP with a background": (
        200,
        lambda model, X, y: yg.shap_values(model, X, X[:100]).values,
        partial(_peer_shap, background=True),
    ),
    "sampled SHAP": (
        25,
        lambda model, X, y: yg.shap_values(model, X[20:], X[:20], scale="probability").values,
        _peer_sampled_shap,
    ),
    "ALE": (None, lambda model, X, y: yg.ale(model, X, 0).table, None),
    "LIME": (None, lambda model, X, y: yg.lime(model, X), None),
    "H": (None, lambda model, X, y: yg.h_statistic(model, X), None),
}


def _case(work, family, shape, container, n_classes):
    most_rows, ours, theirs = WORK[work]

    def data(warm_up):
        return shape, container, n_classes, warm_up

    def prepare(call, table, threads):
        split, model = _table(*table), _fitted(call is ours, family, table, threads)
        return partial(call, model, split.X_test[:most_rows], split.y_test[:most_rows])

    contenders = {OURS: partial(prepare, ours)} | ({"peer": partial(prepare, theirs)} if theirs else {})
    slow = shape in ("5M rows", "2,000 columns", "50 classes")
    return Case(f"{work}, {family}, {shape}, {container}", data, contenders, slow=slow)


def _cases():
    for (k, shape), (j, family) in itertools.product(enumerate(SHAPES), enumerate(["boosting", "forest", "linear"])):
        for work in WORK:
            if work != "sampled SHAP":
                yield _case(work, family, shape, CONTAINERS[(j + k) % 3], 2 * (k % 2))
    for k, shape in enumerate(["200 rows", "2,000 columns", "sorted rows", "50 classes"]):
        for work in ("importance", "PDP", "sampled SHAP"):
            yield _case(work, "blend", shape, CONTAINERS[k % 3], 2)


CASES = list(_cases())
