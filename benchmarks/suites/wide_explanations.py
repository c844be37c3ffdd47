"""Every explanation of every family of models, on the awkward tables. Each library explains its own fitted model.

A peer's pipeline encodes and imputes where it must, in the timed call. ALE, LIME and H have no peer here.
"""

import io
import itertools
from functools import lru_cache, partial

import numpy as np
import polars as pl

import yanagi as yg
from benchmarks.harness import OURS, Case
from benchmarks.shapes import CONTAINERS, SHAPES, shaped

MOST_FITTED_ROWS = 40_000
GP_ROWS = 500
GP_SCALE = 5.0
SIZES = {"boosting": {"n_estimators": 100, "max_depth": 6}, "forest": {"n_estimators": 10, "max_features": "sqrt"}}


def _our_model(family, classify, threads):
    if family == "GP":
        return yg.GaussianProcess(yg.kernels.RBF(GP_SCALE), noise=0.1, optimize=False, n_jobs=threads)
    if family == "workflow":
        return yg.Workflow(yg.Recipe().impute().normalize().target_encode(), _our_model("boosting", classify, threads))
    if family == "linear":
        return (yg.LogisticRegression if classify else yg.Ridge)(alpha=1.0, n_jobs=threads)
    if family == "blend":
        return yg.Blend({name: _our_model(name, classify, threads) for name in ("boosting", "linear")})
    kind = getattr(yg, family.title() + ("Classifier" if classify else "Regressor"))
    return kind(**SIZES[family], max_leaf_nodes=64 if family == "boosting" else None, n_jobs=threads)


def _peer_model(family, classify, threads):
    import xgboost
    from sklearn import ensemble, gaussian_process, linear_model

    if family == "GP":
        kernel = gaussian_process.kernels.RBF(GP_SCALE)
        return gaussian_process.GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None, normalize_y=True)
    if family == "workflow":
        return _peer_model("boosting", classify, threads)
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

    steps = []
    linear = family in ("linear", "blend", "GP")
    if shape == "mostly text":
        coder = preprocessing.OneHotEncoder() if linear else preprocessing.OrdinalEncoder()
        coder = preprocessing.TargetEncoder(smooth=10) if family == "workflow" else coder
        steps.append(compose.make_column_transformer((coder, list(range(16))), remainder="passthrough"))
    if shape == "mostly gaps" and linear:
        steps.append(impute.SimpleImputer(add_indicator=True))
    if family == "workflow":
        steps.append(impute.SimpleImputer(strategy="median"))
    if family in ("GP", "workflow"):
        steps.append(preprocessing.StandardScaler())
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
    split = _table(*table)
    classify = _table(*table).y.dtype.kind == "i"
    if family == "GP":  # scikit-learn's takes no weights
        model = _our_model(family, classify, threads) if ours else _peer_pipeline(family, table[0], classify, threads)
        return model.fit(split.X[:GP_ROWS], split.y[:GP_ROWS])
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

    X = model[:-1].transform(X) if len(model) > 1 else np.asarray(X)
    last = model[-1]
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
    explainer = shap.PermutationExplainer(getattr(model, "predict_proba", model.predict), X[:20], seed=0)
    return explainer(X[20:25], max_evals=2 * X.shape[1] + 1, silent=True)


def _our_sampled_shap(model, X, y):
    return yg.shap_values(model, X[20:], X[:20], scale="probability" if y.dtype.kind == "i" else None).values


def _peer_picture(model, X, y, count):
    """scikit-learn's own display takes only models of two columns, so this is what its users write for any other."""
    import matplotlib.pyplot as plt

    X = _for_scikit_learn(X)
    drawn = np.asarray(X.iloc[:, -count:] if hasattr(X, "iloc") else X[:, -count:], float)
    axes = np.meshgrid(*np.linspace(np.nanmin(drawn, 0), np.nanmax(drawn, 0), 600 if count == 1 else 160).T)
    typical = np.nanmedian(X, axis=0)
    rows = np.tile(typical, (axes[0].size, 1))
    rows[:, -count:] = np.column_stack([axis.ravel() for axis in axes])
    made = model.predict(rows).reshape(axes[0].shape)
    (figure, panel) = plt.subplots()
    if count == 1:
        panel.hexbin(drawn[:, 0], y, gridsize=50)
        panel.plot(axes[0], made)
    else:
        panel.contourf(*axes, made)
        panel.scatter(*drawn[:1500].T, c=y[:1500])
    figure.savefig(io.StringIO(), format="svg")
    plt.close(figure)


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
    "sampled SHAP": (25, _our_sampled_shap, _peer_sampled_shap),
    "ALE": (None, lambda model, X, y: yg.ale(model, X, 0).table, None),
    "LIME": (None, lambda model, X, y: yg.lime(model, X), None),
    "H": (None, lambda model, X, y: yg.h_statistic(model, X), None),
}
PICTURES = {
    "plot_fitted_curve": (
        None,
        lambda model, X, y: yg.plot_fitted_curve(model, X, y, feature=_last(X)).to_svg(),
        partial(_peer_picture, count=1),
    ),
    "plot_decision_regions": (
        None,
        lambda model, X, y: yg.plot_decision_regions(model, X, y, features=_last(X, 2)).to_svg(),
        partial(_peer_picture, count=2),
    ),
}


def _pandas_exploration(frame):
    """Gaps, distinct values, and the rank correlation of each column of numbers on as many rows as ours takes."""
    some = frame.sample(min(len(frame), 20_000), random_state=0).select_dtypes("number").rank()
    return frame.isna().sum(), frame.nunique(), some.corrwith(some["y"])


def _exploring(shape, container, n_classes):
    def data(warm_up):
        split = shaped(shape, "Polars", n_classes, warm_up)
        return split.X.with_columns(y=pl.Series(split.y))

    def ours(frame, threads):
        frame = frame.to_pandas() if container == "pandas" else frame
        return lambda: yg.explore(frame, "y", task="classification" if n_classes or "classes" in shape else None).table

    contenders = {OURS: ours, "peer": lambda frame, threads: partial(_pandas_exploration, frame.to_pandas())}
    return Case(f"explore, {shape}, {container}", data, contenders)


def _case(work, family, shape, container, n_classes):
    most_rows, ours, theirs = (WORK | PICTURES)[work]

    def data(warm_up):
        return shape, container, n_classes, warm_up

    def prepare(call, table, threads):
        split = _table(*table)
        model = _fitted(call is ours, family, table, threads)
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
    for k, shape in enumerate(["200 rows", "2,000 columns", "mostly text", "mostly gaps", "sorted rows"]):
        for work in ("importance", "PDP", "SHAP", "ALE"):
            yield _case(work, "workflow", shape, CONTAINERS[k % 3], 2 * (k % 2))
    for k, shape in enumerate(["200 rows", "mostly gaps", "sorted rows"]):
        for work in ("importance", "PDP", "sampled SHAP", "ALE"):
            yield _case(work, "GP", shape, CONTAINERS[k], 0)
    for k, shape in enumerate(SHAPES):
        yield _exploring(shape, CONTAINERS[1 + k % 2], 2 * (k % 2))
    for k, shape in enumerate(["200 rows", "5M rows", "2,000 columns", "mostly gaps"]):
        for work in PICTURES:
            yield _case(work, "boosting", shape, CONTAINERS[k % 3], 2 * (k % 2))


CASES = list(_cases())
