"""Boosting of many classes by one tree a round, with a vector in each leaf.

Each round deals the classes into two teams at random, and grows the tree that best tells the teams apart, as for two
classes. Each of its leaves then takes a Newton step for every class.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.losses import kernels
from yanagi.losses.base import Loss
from yanagi.trees.boosting.booster import HistogramBooster
from yanagi.trees.boosting.grower.state import rate_in
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shards.class_odds import EXPECTED, HESSIANS, SEEN, padded
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF

_SUM_BITS = 44  # leaves room, within a float's 53, for the largest loss of a row
_LARGEST_STEP = 1.0  # a class that a leaf hardly expects has next to no curvature


@dataclass(frozen=True)
class _TeamLoss(Loss):
    """The log loss of the two teams. The shards keep its derivatives in the cache."""

    gradient_kernel = staticmethod(kernels.cached_gradient)
    bounded_gradients = True

    @property
    def cache_size(self) -> int:
        return 2


class VectorBooster(HistogramBooster):
    """For the log loss of more than two classes. Its `problem` is that of the two teams."""

    def __init__(self, problem: BoostingProblem, growth: Growth, seed: int, holdout: Holdout | None = None) -> None:
        super().__init__(replace(problem, loss=_TeamLoss()), growth, seed, holdout)
        self._class_loss = problem.loss
        self._growth = growth
        self._random = np.random.default_rng([seed, self.problem.first_round])
        self._scale = 2.0 ** (_SUM_BITS - math.frexp(problem.summary.total_weight + self.held_out_weight)[1])
        self._leaf_values: list[NDArray[np.float32]] = []
        problem.shards.ask("open_odds", self.name, problem.baseline, self._deal_team())

    def _deal_team(self) -> Floats:
        """1 for half of the classes, and 0 for the others."""
        n_classes = self._class_loss.n_outputs
        team = np.zeros(padded(n_classes))
        team[: n_classes // 2] = 1
        self._random.shuffle(team[:n_classes])
        return team

    def grow(self, n_rounds: int) -> Floats:
        shards = self.problem.shards
        losses = np.empty(n_rounds)
        for k in range(n_rounds):
            rate = rate_in(self.message.order["round"][0], self._growth.learning_rate, self._growth.quickening)
            nodes = self._grow_nodes(1)
            leaves = nodes["source"][nodes["left"] == 0].astype(np.int64)
            sums = np.add.reduce(shards.ask("sum_by_leaf", self.name, leaves, self._scale)) / self._scale
            self._leaf_values.append(self._newton_steps(sums, rate))
            factors = np.exp(self._leaf_values[-1], dtype=np.float64)
            losses[k] = sum(shards.ask("apply_leaves", self.name, leaves, factors, self._deal_team(), self._scale))
        return losses / self._scale

    def _newton_steps(self, sums: Floats, rate: float) -> NDArray[np.float32]:
        """(leaf, padded class). Short floats halve the memory, and the rows are moved by just these values."""
        growth = self._growth
        residuals = sums[:, SEEN] - sums[:, EXPECTED]
        if growth.l1_regularization:
            residuals -= residuals.clip(-growth.l1_regularization, growth.l1_regularization)
        steps: Floats = residuals * rate / (sums[:, HESSIANS] + max(growth.l2_regularization, 1 / self._scale))
        return steps.clip(-_LARGEST_STEP, _LARGEST_STEP).astype(np.float32)

    def finish(self, n_rounds: int) -> TreeEnsemble:
        trees = super().finish(n_rounds)
        loss = self._class_loss
        values = np.empty((len(trees.nodes.feature), loss.n_outputs))
        values[trees.nodes.feature == LEAF] = np.concatenate(self._leaf_values[:n_rounds])[:, : loss.n_outputs]
        self._leaf_values.clear()
        trees = replace(trees, nodes=trees.nodes._replace(value=values), link=loss.link)
        _average_children(trees)
        return trees


def _average_children(trees: TreeEnsemble) -> None:
    """Give each inner node the weighted mean of its children's values, the deepest first."""
    nodes = trees.nodes
    by_depth = []
    reached = trees.tree_starts[:-1]
    while len(reached):
        by_depth.append(reached[nodes.feature[reached] != LEAF])
        reached = np.append(nodes.left[by_depth[-1]], nodes.left[by_depth[-1]] + 1)
    for inner in reversed(by_depth):
        left = nodes.left[inner]
        share = (nodes.weight[left] / np.maximum(nodes.weight[inner], np.finfo(float).tiny))[:, None]
        nodes.value[inner] = share * nodes.value[left] + (1 - share) * nodes.value[left + 1]
