"""Peers' fitted trees in our format, so that both libraries can work on the very same trees."""

import json

import numpy as np
from joblib import Memory

from benchmarks.tables import synthetic
from yanagi.jit.numba_internals.cache import cache_folder
from yanagi.losses.links import IDENTITY
from yanagi.models.base import Regressor
from yanagi.models.tree.ensemble_model import EnsembleModel
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes

NO_SETS = LevelSets(np.zeros(1), np.zeros(0))


def _join(trees, baseline, link, n_features):
    """Each tree is (left, right, feature, threshold, missing_left, weight, gain, value), with children anywhere."""
    parts = []
    starts = [0]
    for left, right, feature, threshold, missing_left, *rest in trees:
        splits = np.flatnonzero(left >= 0)
        order = np.append(0, np.column_stack([left[splits], right[splits]]))
        new_left = np.full(len(left), LEAF)
        new_left[splits] = starts[-1] + 1 + 2 * np.arange(len(splits))
        fields = (
            np.where(left >= 0, feature, LEAF),
            threshold,
            new_left,
            missing_left,
            np.full(len(left), NO_SET),
            *rest,
        )
        parts.append([field[order] for field in fields])
        starts.append(starts[-1] + len(order))
    nodes = Nodes(*map(np.concatenate, zip(*parts, strict=True)))
    return TreeEnsemble(
        nodes=nodes,
        level_sets=NO_SETS,
        tree_starts=np.array(starts),
        tree_outputs=np.zeros(len(parts)),
        baseline=baseline,
        link=link,
        n_features=n_features,
    )


def from_xgboost(booster):
    """A regression model, for float32 rows: XGBoost tests `x < c`, which is `x <=` the float just below c."""
    learner = json.loads(booster.save_raw("json"))["learner"]

    def convert(tree):
        cut = np.float32(tree["split_conditions"])
        shape = [np.array(tree[name]) for name in ("left_children", "right_children", "split_indices")]
        rest = [np.array(tree[name]) for name in ("default_left", "sum_hessian", "loss_changes")]
        return *shape, np.nextafter(cut, np.float32(-np.inf)), *rest, cut[:, None]

    trees = map(convert, learner["gradient_booster"]["model"]["trees"])
    return _join(trees, json.loads(learner["learner_model_param"]["base_score"]), IDENTITY, booster.num_features())


def from_scikit_learn(forest):
    """A random forest, for float32 rows."""

    def convert(tree):
        left = tree.children_left
        right = tree.children_right
        weight = tree.weighted_n_node_samples
        loss = weight * tree.impurity
        gain = np.where(left >= 0, loss - loss[left] - loss[right], 0)
        value = tree.value[:, 0] / len(forest.estimators_)
        return left, right, tree.feature, tree.threshold, tree.missing_go_to_left, weight, gain, value

    trees = [convert(estimator.tree_) for estimator in forest.estimators_]
    return _join(trees, np.zeros(trees[0][-1].shape[1]), IDENTITY, forest.n_features_in_)


class GivenTrees(EnsembleModel, Regressor):
    """A yanagi regressor whose trees are given, and not grown."""

    def __init__(self, trees=None, n_jobs=None):
        self.trees = trees
        self.n_jobs = n_jobs

    def _fit(self, training):
        self.ensemble_ = self.trees


@Memory(cache_folder() / "benchmarks", verbose=0).cache
def boosted_by_xgboost(n_rows):
    """300 trees of depth 6, on the synthetic table. Kept on disk, since every contender's process needs them."""
    import xgboost

    table = synthetic(n_rows, n_test=0)
    return xgboost.XGBRegressor(n_estimators=300, max_depth=6, learning_rate=0.1).fit(table.X, table.y)


def with_xgboosts_trees(model, X, threads):
    return GivenTrees(from_xgboost(model.get_booster()), threads).fit(X, np.zeros(len(X)))
