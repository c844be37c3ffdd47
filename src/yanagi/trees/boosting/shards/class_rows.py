"""A shard's rows as a booster with a vector in each leaf sees them."""

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.simd import aligned_zeros
from yanagi.parallel.threads import Threads
from yanagi.trees.boosting.shards.class_odds import ClassOdds, apply_leaves, sum_by_leaf
from yanagi.trees.boosting.shards.kernels import ShardArrays


class ClassRows:
    """It reads each leaf's rows from the booster that grows the trees, and writes that booster's derivatives."""

    def __init__(self, rows: ShardArrays, scores: Floats, team: Floats) -> None:
        """`scores` are (class, row)."""
        self._n_classes, n_rows = scores.shape
        self._parts = range(len(rows.ranges))
        self._rows = ClassOdds(
            odds=aligned_zeros((n_rows, len(team)), np.float64),
            to_shares=np.ones(n_rows),
            outcome=rows.outcome,
            weights=rows.weights,
            held_out=rows.held_out,
            team_derivatives=rows.cache,
            sample_indices=rows.sample_indices,
            ranges=rows.ranges,
        )
        self._rows.odds[:, : self._n_classes] = np.exp(scores - scores.max(axis=0)).T
        # The first derivatives come from a tree of one leaf, which holds all rows and changes none.
        rows.sample_indices[:n_rows] = np.arange(n_rows)
        rows.ranges[:, 0] = rows.bounds[1:, None]
        rows.ranges[:, 0, 0] = rows.bounds[:-1]
        self.apply_leaves(np.zeros(1, np.int64), np.ones((1, len(team))), team, 1.0)

    def sum_by_leaf(self, leaves: NDArray[np.int64], scale: float) -> Floats:
        sums = np.zeros((len(self._parts), len(leaves), 3, self._rows.odds.shape[1]))
        Threads().map(lambda part: sum_by_leaf(self._rows, leaves, scale, part, sums[part]), self._parts)
        return np.asarray(sums.sum(axis=0))

    def apply_leaves(self, leaves: NDArray[np.int64], factors: Floats, team: Floats, scale: float) -> float:
        losses = Threads().map(lambda part: apply_leaves(self._rows, leaves, factors, team, scale, part), self._parts)
        return float(sum(losses))

    def scores(self) -> Floats:
        """(class, row), but for a constant in each row."""
        return np.log(self._rows.odds[:, : self._n_classes].T, order="C")
