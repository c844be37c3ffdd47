"""Exact greedy boosting: the same rounds as `HistogramBooster`, on the grower that tries every split point."""

from dataclasses import replace

import numpy as np

from yanagi.arrays.random import is_drawn, random_bits
from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats
from yanagi.parallel.threads import checkpoint
from yanagi.trees.boosting.grower.state import rate_in
from yanagi.trees.boosting.problem import BoostingProblem, Holdout, initial_scores
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.watching import WatchedRows
from yanagi.trees.ensemble import TreeEnsemble, concatenate


class GreedyBooster:
    def __init__(self, problem: BoostingProblem, growth: Growth, seed: int, holdout: Holdout | None = None) -> None:
        from yanagi.trees.cart.single import ExactBooster

        self.problem = problem
        self.growth = growth
        self.seed = seed
        rows = problem.own_shard.numbered()
        self.rows = rows
        self.held_out = holdout(rows) if holdout else np.zeros(len(rows.outcome), bool)
        self.judged_weights = np.where(self.held_out, 1.0 if rows.weights is None else rows.weights, 0.0)
        self.held_out_weight = float(self.judged_weights.sum())
        self.scores = initial_scores(rows, problem.baseline)
        self.grower = ExactBooster(rows.features, problem.n_levels)
        self.trees: list[TreeEnsemble] = []

    def grow(self, n_rounds: int) -> Floats:
        loss = self.problem.loss
        growth = self.growth
        rows = self.rows
        losses = np.zeros(n_rounds)
        for k in range(n_rounds):
            checkpoint()
            round_number = self.problem.first_round + len(self.trees) // loss.n_outputs
            gradients, hessians = loss.gradient_hessian(rows.outcome, self.scores)
            chosen = ~self.held_out
            seeds = random_bits(self.seed, round_number * loss.n_outputs + np.arange(loss.n_outputs)) >> np.uint64(1)
            rate = rate_in(round_number, growth.learning_rate, growth.quickening)
            if growth.subsample < 1:
                drawn = chosen & is_drawn(seeds[0], rows.numbers, growth.subsample)
                chosen = drawn if drawn.any() else chosen
            for output, seed in enumerate(seeds.tolist()):
                tree, leaves = self.grower.grow(
                    gradients[output],
                    hessians[output],
                    rows.weights,
                    l2_regularization=growth.l2_regularization,
                    leaf_penalty=growth.leaf_penalty,
                    min_child_weight=growth.min_child_weight,
                    min_samples_leaf=growth.min_samples_leaf if growth.min_samples_leaf > 1 else 0,
                    max_depth=growth.max_depth,
                    max_leaf_nodes=growth.max_leaf_nodes,
                    max_features=growth.n_tried,
                    rows=None if chosen.all() else chosen,
                    seed=seed,
                )
                values = tree.nodes.value
                np.clip(values * rate, -loss.largest_step, loss.largest_step, out=values)
                self.scores[output] += values[leaves, 0]
                self.trees.append(tree)
            if self.held_out_weight:
                losses[k] = np.sum(loss.values(rows.outcome, self.scores) * self.judged_weights)
        return losses

    def watch(self, share: float) -> list[RowSet]:
        self._watched = WatchedRows(self.rows, self.held_out, share)
        return self._watched.sides

    def watched_scores(self) -> list[Floats]:
        return self._watched.pick(self.scores)

    def finish(self, n_rounds: int) -> TreeEnsemble:
        loss = self.problem.loss
        outputs = np.tile(np.arange(loss.n_outputs, dtype=np.int32), n_rounds)
        joined = concatenate(self.trees[: len(outputs)])
        return replace(joined, tree_outputs=outputs, baseline=self.problem.baseline, link=loss.link)
