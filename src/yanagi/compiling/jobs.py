"""Small jobs that together call every kernel, with each kind of argument that it is compiled for.

They use yanagi as a user would, so they know nothing of the kernels. A test names any kernel that they miss.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.arrays.gram import beats_blas, gram_matrix
from yanagi.core.types import Floats
from yanagi.jit.numba_internals.cache import require_saving
from yanagi.parallel.threads import limited_to

_N_ROWS = 1200
_OTHER_LOSSES = ("absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie")

_random = np.random.default_rng(0)
_MATRIX = _random.normal(size=(_N_ROWS, 4))
_SIGNAL = _MATRIX[:, 0] + _MATRIX[:, 1] * _MATRIX[:, 2] + _random.normal(size=_N_ROWS) / 2
_AMOUNT = np.exp(_SIGNAL / 2)
_TWO_CLASSES = _SIGNAL > 0
_THREE_CLASSES = np.digitize(_SIGNAL, [-0.5, 0.5])
_MANY_CLASSES = _SIGNAL.argsort().argsort() % 20
_WEIGHTS = _random.uniform(1, 2, _N_ROWS)
# A smaller matrix would have its zeros filled in.
_SPARSE = sparse.csr_array(np.hstack([_MATRIX, _MATRIX > 2, _random.random((_N_ROWS, 900)) < 0.002]))
_TABLE = pl.DataFrame(_MATRIX, schema=["a", "b", "c", "d"]).with_columns(
    pl.col("d").shift(9),  # leaves some cells missing
    level=_random.choice(["x", "y", "z"], _N_ROWS),
    code=_random.integers(400, size=_N_ROWS).astype(str),
)
_COMPLETE = _TABLE.drop("d", "code")
_WIDE = _TABLE.drop("code").hstack(pl.DataFrame(_random.normal(size=(_N_ROWS, 60))))


def _predict(model: Any, data: Any) -> None:
    """How a model predicts depends on how many rows it is given."""
    for n_rows in 1, 50, _N_ROWS:
        model.predict(data[:n_rows])
    if isinstance(data, pl.DataFrame):
        model.predict_row(data.row(0, named=True))


def _explain(model: Any, data: pl.DataFrame, y: Any) -> None:
    _predict(model, data)
    for rows in data[:3], data:
        yg.shap_values(model, rows, progress=False)
        yg.shap_values(model, rows, data[:5], progress=False)
    yg.reasons(model, data, progress=False)
    yg.permutation_importance(model, data, y, n_repeats=1, progress=False)
    yg.partial_dependence(model, data, "a", ice=True, max_rows=50)
    yg.partial_dependence(model, data, "a")
    yg.h_statistic(model, data[:50], ["a", "b"], progress=False)
    yg.ale(model, data, "a")


def _every_loss(regressor: Any, classifier: Any, **settings: Any) -> Iterator[Any]:
    for weights in None, _WEIGHTS:
        for loss in "squared_error", *_OTHER_LOSSES:
            yield regressor(loss=loss, **settings).fit(_COMPLETE, _AMOUNT, sample_weight=weights)
        for classes in _TWO_CLASSES, _THREE_CLASSES:
            yield classifier(**settings).fit(_COMPLETE, classes, sample_weight=weights)


def _own_loss(y: Floats, scores: Floats) -> tuple[Floats, Floats]:
    return scores - y, np.ones_like(scores)


def _trees_and_forests() -> None:
    for data in _TABLE, _SPARSE:
        for criterion in "squared_error", "absolute_error":
            yg.TreeRegressor(criterion=criterion, max_depth=3, ccp_alpha=0.001).fit(data, _AMOUNT)
        for classes in _TWO_CLASSES, _THREE_CLASSES:
            for criterion in "gini", "entropy":
                yg.TreeClassifier(criterion=criterion, max_depth=3).fit(data, classes)
        for splitter in "best", "random":
            settings: dict[str, Any] = {"splitter": splitter, "oob_importance": data is _TABLE}
            _predict(yg.ForestRegressor(3, **settings).fit(data, _AMOUNT), data)
            for classes in _TWO_CLASSES, _THREE_CLASSES:
                yg.ForestClassifier(3, **settings).fit(data, classes)
        yg.BoostingRegressor(n_estimators=2, max_bins=None).fit(data, _AMOUNT)
    yg.ForestRegressor(3, quantiles=True).fit(_TABLE, _AMOUNT).predict_quantiles(_TABLE)


def _boosting() -> None:
    for model in _every_loss(yg.BoostingRegressor, yg.BoostingClassifier, n_estimators=3, early_stopping=True):
        _predict(model, _COMPLETE)
    yg.BoostingRegressor(n_estimators=2, loss=_own_loss).fit(_TABLE, _AMOUNT)
    yg.BoostingRegressor(n_estimators=2, max_bins=1000).fit(_TABLE, _AMOUNT)
    yg.BoostingClassifier(learning_rate=0.5).fit(_MATRIX, _MANY_CLASSES)
    for data in _MATRIX.astype(np.float32), _SPARSE, _SPARSE.astype(np.float32):
        for loss in "squared_error", "quantile":
            _predict(yg.BoostingRegressor(n_estimators=2, loss=loss).fit(data, _AMOUNT), data)
    words = [f"{sign} is {'ab' * (row % 23)} or {'cd' * (row % 29)}" for row, sign in enumerate(_TWO_CLASSES)]
    with_text = _TABLE.with_columns(text=pl.Series(words))
    for y, kind in (_AMOUNT, yg.BoostingRegressor), (_THREE_CLASSES, yg.BoostingClassifier):
        _predict(kind(learning_rate=0.5).fit(with_text, y), with_text)


def _explanations_of_trees() -> None:
    for n_leaves in 4, 31, 200:
        model = yg.BoostingRegressor(n_estimators=50, max_leaf_nodes=n_leaves, min_samples_leaf=1)
        _explain(model.fit(_TABLE, _AMOUNT), _TABLE, _AMOUNT)
        yg.shap_values(model, _TABLE[:3], interactions=True, progress=False)
    long = pl.concat([_TABLE] * 4)  # many rows are explained from tables
    yg.shap_values(model, long, progress=False)
    model.set_params(n_estimators=200, max_leaf_nodes=16).fit(_TABLE, _AMOUNT)
    for background in None, long[:100]:
        yg.shap_values(model, long, background, progress=False)
    model.set_params(n_estimators=300, max_leaf_nodes=200)  # too large to be exact as a small part of a blend
    blend = yg.Blend({"large": model, "small": yg.TreeRegressor(max_depth=1)}, {"large": 1, "small": 9})
    yg.reasons(blend.fit(_WIDE, _AMOUNT), pl.concat([_WIDE] * 2), progress=False)
    classifier = yg.BoostingClassifier(n_estimators=20).fit(_TABLE, _THREE_CLASSES)
    _explain(classifier, _TABLE, _THREE_CLASSES)
    classifier.fit(_WIDE, _TWO_CLASSES)
    yg.shap_values(classifier, _WIDE[:2], _WIDE[:5], scale="probability", progress=False)
    _explain(yg.ForestRegressor(5).fit(_TABLE, _AMOUNT), _TABLE, _AMOUNT)
    mixed_leaves = yg.TreeClassifier(max_depth=6, min_samples_leaf=20).fit(_TABLE, _MANY_CLASSES)
    yg.shap_values(mixed_leaves, _TABLE[:2], progress=False)
    yg.reasons(yg.ForestRegressor(100).fit(_TABLE, _AMOUNT), long, progress=False)


def _linear_models() -> None:
    with_levels = _TABLE.drop("d")
    for data in _MATRIX, _MATRIX.astype(np.float32), with_levels, _SPARSE:
        yg.Ridge(alpha=1).fit(data, _AMOUNT).predict(data)
        yg.Lasso(0.1).fit(data, _AMOUNT)
        for classes in _TWO_CLASSES, _THREE_CLASSES:
            yg.LogisticRegression(alpha=1).fit(data, classes)
    wide = _random.normal(size=(20, 3000))
    yg.ElasticNet(0.01, l1_ratio=0.01).fit(wide, wide[:, 0])
    yg.Ridge(alpha=1).fit(wide, wide[:, 0])
    beats_blas(1_000_000, 100)  # a fit calls these two only for a large table
    gram_matrix(Columns(_MATRIX), np.zeros(4), None)
    yg.LogisticRegression(alpha=1).fit(_random.normal(size=(_N_ROWS, 200)), _MANY_CLASSES)
    for family in "poisson", "gamma", "tweedie":
        yg.GLM(family=family).fit(_COMPLETE, np.ceil(_AMOUNT))
    nearly_alike = _MATRIX[:, :1] + 1e-5 * _MATRIX
    yg.LinearRegression().fit(nearly_alike, _AMOUNT)
    yg.fit_many(yg.LinearRegression(formula="a ~ b"), _TABLE, by="level")


def _additive_models() -> None:
    for model in _every_loss(yg.AdditiveRegressor, yg.AdditiveClassifier, interactions=[(0, 1)], max_bins=8):
        _predict(model, _COMPLETE)


def _networks() -> None:
    small: dict[str, Any] = {"width": 8, "n_networks": 1, "max_steps": 2}
    for model in _every_loss(yg.NetworkRegressor, yg.NetworkClassifier, **small):
        _predict(model, _COMPLETE)
    for dropout in 0.0, 0.1:
        model = yg.NetworkRegressor(dropout=dropout, **small).fit(_TABLE, _AMOUNT)
    _explain(model, _TABLE[:20], _AMOUNT[:20])
    _explain(model.fit(_WIDE, _AMOUNT), _WIDE[:20], _AMOUNT[:20])


def _gaussian_processes() -> None:
    data, y = _COMPLETE[:60], _AMOUNT[:60]
    for method in "vecchia", "centres", "exact":
        for kernel in None, yg.kernels.RBF():
            model = yg.GaussianProcess(kernel, method=method, n_neighbors=5).fit(data, y)
            model.predict_interval(data)
    _explain(model, data, y)


def _forecasts() -> None:
    table = pl.DataFrame({"day": np.datetime64("2024-01-01") + np.arange(200), "y": _AMOUNT[:200]})
    table = table.with_columns(_TABLE["level"][:200])
    for metric in "mae", "rmse":
        yg.forecast(table[:190], "y", time="day", horizon=7, future=table, metric=metric, progress=False)


JOBS: dict[str, Callable[[], None]] = {
    "trees and forests": _trees_and_forests,
    "boosting": _boosting,
    "linear models": _linear_models,
    "networks": _networks,
    "Gaussian processes": _gaussian_processes,
    "explanations of trees": _explanations_of_trees,
    "additive models": _additive_models,
    "forecasts": _forecasts,
}
"""The longest comes first, and those that need another's kernels come last."""


def run(job: str) -> None:
    """Do one job, in a process that was started for it."""
    warnings.simplefilter("ignore")
    require_saving()
    with limited_to(1):
        JOBS[job]()
