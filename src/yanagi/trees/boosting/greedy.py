"""Exact greedy boosting: the same rounds as `Booster`, on the grower that tries every split point."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from yanagi.arrays.random import is_drawn, random_bits
from yanagi.core.types import Floats
from yanagi.parallel.threads import checkpoint
from yanagi.trees.boosting.grower.state import rate_in
from yanagi.trees.boosting.problem import Holdout, Problem
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.ensemble import TreeEnsemble, concatenate


class GreedyBooster:
    def __init__(self, problem: Problem, growth: Growth, seed: int, holdout: Holdout | None = None) -> None:
        from yanagi.trees.cart.single import ExactBooster

        self.problem = problem
        self.growth = growth
        self.seed = seed
        self.rows = rows = problem.own_shard.numbered()
        self.held_out = holdout(rows) if holdout else np.zeros(len(rows.outcome), bool)
        self.judged_weights = self.held_out * (1.0 if rows.weights is None else rows.weights)
        self.held_out_weight = float(self.judged_weights.sum())
        self.scores = np.repeat(problem.baseline[:, None], len(rows.outcome), axis=1)
        self.grower = ExactBooster(rows.features, problem.n_levels)
        self.trees: list[TreeEnsemble] = []
        self.losses: list[float] = []

    def grow(self, n_rounds: int, advance: Callable[[int], None]) -> None:
        loss = self.problem.loss
        growth = self.growth
        rows = self.rows
        for _ in range(n_rounds):
            checkpoint()
            derivatives = loss.differentiate(rows.outcome, self.scores)
            chosen = ~self.held_out
            seeds = random_bits(self.seed, len(self.trees) + np.arange(loss.n_outputs)) >> np.uint64(1)
            rate = rate_in(len(self.trees) // loss.n_outputs, growth.learning_rate, growth.quickening)
            if growth.subsample < 1:
                drawn = chosen & is_drawn(seeds[0], rows.numbers, growth.subsample)
                chosen = drawn if drawn.any() else chosen
            for output, seed in enumerate(seeds.tolist()):
                tree, leaves = self.grower.grow(
                    derivatives[output],
                    derivatives[loss.n_outputs + output],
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
                self.losses.append(float(np.sum(loss.of_rows(rows.outcome, self.scores) * self.judged_weights)))
            advance(1)

    def held_out_losses(self) -> Floats:
        return np.array(self.losses)

    def finish(self, n_rounds: int) -> TreeEnsemble:
        loss = self.problem.loss
        outputs = np.tile(np.arange(loss.n_outputs, dtype=np.int32), n_rounds)
        joined = concatenate(self.trees[: len(outputs)])
        return replace(joined, tree_outputs=outputs, baseline=self.problem.baseline, link=loss.link)
