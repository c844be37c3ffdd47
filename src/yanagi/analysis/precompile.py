"""The first run on a machine compiles every model's kernels. A second process takes half of them."""

import contextlib

import numpy as np

from yanagi.core.progress import steps
from yanagi.explain.partial_dependence import partial_dependence
from yanagi.explain.permutation import permutation_importance
from yanagi.explain.shap.values import shap_values
from yanagi.jit.numba_internals.cache import is_cold
from yanagi.models.additive.estimators import AdditiveRegressor
from yanagi.models.boosting.estimators import BoostingRegressor
from yanagi.models.linear.ridge import Ridge
from yanagi.models.network.estimators import NetworkRegressor
from yanagi.models.tree.forest import ForestClassifier, ForestRegressor
from yanagi.parallel.other_process import other_process
from yanagi.parallel.threads import thread_count
from yanagi.trees.boosting.grower.growth import plan


def compile_side_by_side(classify: bool) -> None:
    """Does nothing once the cache is warm. Whatever the other process fails to compile is compiled when needed."""
    if thread_count() < 2 or plan.signatures or not is_cold(plan):
        return
    with (
        steps("Compiling", None),
        contextlib.suppress(OSError),
        other_process(_use_the_other_kernels, classify) as other,
    ):
        for model in (BoostingRegressor(n_estimators=1), Ridge(), AdditiveRegressor()):
            model.fit([[0.0], [1.0], [2.0]], [0.0, 1.0, 3.0])
        other.wait()


def _use_the_other_kernels(classify: bool) -> None:
    """What the second process does."""
    X = np.random.default_rng(0).normal(size=(2000, 3))
    y = X[:, 0] > 0 if classify else X[:, 0]
    forest = (ForestClassifier if classify else ForestRegressor)(n_estimators=20, n_jobs=1)
    forest.fit(X, X[:, 1] ** 2 > 1 if classify else y).predict(X)
    forest.set_params(max_depth=3).fit(X, y).predict(X)
    NetworkRegressor(n_networks=1, max_steps=1, n_jobs=1).fit(X, X[:, 0]).predict(X)
    permutation_importance(forest, X, y, n_repeats=1)
    partial_dependence(forest, X, forest.schema_.names[0])
    shap_values(forest, X[:5], X[:5])
