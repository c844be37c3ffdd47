"""A binned table with its loss and initial scores, which several boosters can share.

A row's initial scores are the baseline plus its offset. Earlier trees are continued by making their scores offsets.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.row_set import RowSet
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats
from yanagi.losses.base import Loss
from yanagi.losses.classification import MultinomialLoss
from yanagi.losses.regression import HuberLoss
from yanagi.parallel.shards import LocalShards, Shards
from yanagi.trees.binning import Bins
from yanagi.trees.boosting.summary import TrainingSummary
from yanagi.trees.boosting.watching import Monitor
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.rare_values import learn_complete_bins
from yanagi.trees.sparse_binning import learn_sparse_bins

Holdout = Callable[[RowSet], NDArray[np.bool_]]


def offset_of(rows: RowSet) -> Floats | None:
    """As (output, row). The rows hold it as (row,) or (row, output)."""
    return None if rows.offset is None else np.atleast_2d(rows.offset.T)


def initial_scores(rows: RowSet, baseline: Floats) -> Floats:
    """(output, row)."""
    scores = np.repeat(baseline[:, None], rows.n_rows, axis=1)
    offset = offset_of(rows)
    if offset is not None:
        scores += offset
    return scores


def continued(rows: RowSet, earlier: TreeEnsemble | None) -> RowSet:
    """The rows, with the scores of any earlier trees added to their offsets."""
    if earlier is None:
        return rows
    scores = earlier.scores(rows.features)
    offset = offset_of(rows)
    return replace(rows, offset=scores if offset is None else scores + offset.T)


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostingProblem:
    shards: Shards
    summary: TrainingSummary
    n_levels: NDArray[np.int64]
    bins: Bins | None
    """None for exact greedy boosting."""
    loss: Loss
    baseline: Floats
    earlier: TreeEnsemble | None = None
    """Trees whose scores are in the offsets."""
    validation: Holdout | None = None
    """The rows that were given only to judge by. The summary leaves them out."""
    unwidened: "BoostingProblem | None" = None
    """The same problem without its derived columns, if it has any."""
    has_level_means: bool = False
    """Whether derived columns can stand in for the categories of many levels."""
    hiding: Callable[[Holdout], "BoostingProblem"] | None = None
    """Gives the same problem with derived columns that know nothing of a holdout's outcomes."""
    monitor: Monitor | None = None
    """Is told of the rounds of each training, but for a refit."""

    def judged_by(self, holdout: Holdout) -> "BoostingProblem":
        """What a booster with this holdout learns from."""
        return self if self.hiding is None or holdout is self.validation else self.hiding(holdout)

    @property
    def own_shard(self) -> Any:
        """The one shard, if all rows are in this process."""
        shards = self.shards
        return shards.shards[0] if isinstance(shards, LocalShards) and len(shards.shards) == 1 else None

    @property
    def first_round(self) -> int:
        """Rounds are numbered on from the earlier trees', so that they do not repeat those rounds' random draws."""
        earlier = self.earlier
        return 0 if earlier is None else earlier.n_trees * earlier.nodes.value.shape[1] // earlier.n_outputs

    @property
    def takes_vector_leaves(self) -> bool:
        """Whether one tree a round can serve all classes. Rounds go on in the form of any earlier ones."""
        is_open = self.earlier is None or self.earlier.nodes.value.shape[1] > 1
        return is_open and isinstance(self.loss, MultinomialLoss) and self.bins is not None

    @cached_property
    def initial_loss(self) -> float:
        """Roughly the total loss before any new tree. It counts the extreme outcomes, which the sample may lack."""
        summary = self.summary
        sample = summary.sample
        scores = initial_scores(sample, self.baseline)
        usual = np.average(self.loss.values(sample.outcome, scores), weights=sample.weights)
        extreme = self.loss.values(np.array([summary.lowest, summary.highest]), scores[:, [0, 0]])
        return float(usual * summary.total_weight + extreme.sum())


def prepare(
    shards: Shards,
    summary: TrainingSummary,
    n_levels: NDArray[np.int64],
    loss: Loss,
    max_bins: int | None,
    earlier: TreeEnsemble | None = None,
) -> BoostingProblem:
    """Settle the initial scores, learn the bins from the sample, and have the shards bin their rows."""
    loss.check_range(summary.lowest, summary.highest)
    if earlier is None:
        baseline = _baseline(loss, summary)
    else:
        baseline = np.zeros(loss.n_outputs)
        summary = replace(summary, sample=continued(summary.sample, earlier))
        shards.ask("continue_from", earlier)
    bins: Bins | None = None
    if max_bins is not None and isinstance(summary.sample.features, SparseColumns):
        assert isinstance(shards, LocalShards)
        rows = shards.shards[0].rows  # a sample would miss rare columns
        bins = learn_sparse_bins(rows.features, rows.weights, max_bins)
        shards.ask("bin", bins)
    elif isinstance(summary.sample.features, SparseColumns):
        summary.sample.features.check_can_fill("Boosting with max_bins=None")
    elif max_bins is not None:
        bins = learn_complete_bins(
            sample=summary.sample.features,
            weights=summary.sample.weights,
            n_levels=n_levels,
            max_bins=max_bins,
            n_rows=summary.n_rows,
            survey=lambda known: shards.ask("missed_values", known),
        )
        shards.ask("bin", bins)
    return BoostingProblem(
        shards=shards, summary=summary, n_levels=n_levels, bins=bins, loss=loss, baseline=baseline, earlier=earlier
    )


def _baseline(loss: Loss, summary: TrainingSummary) -> Floats:
    """The constant that all rows start from. Sharding changes neither the means nor the sample."""
    sample = summary.sample
    if sample.offset is None and loss.predicts_mean:
        return loss.link.link(summary.means)
    if sample.offset is None and isinstance(loss, HuberLoss):
        return np.array([summary.quantile(0.5)])  # near the best constant, and needs no search
    return loss.best_constant(sample.outcome, sample.weights, offset_of(sample))
