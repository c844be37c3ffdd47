"""A binned table with its loss, which several boosters can share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats
from yanagi.parallel.shards import LocalShards, Shards
from yanagi.trees.binning import Bins
from yanagi.trees.boosting.losses import Loss
from yanagi.trees.boosting.summary import Summary
from yanagi.trees.rare_values import learn_complete_bins

Holdout = Callable[[RowSet], NDArray[np.bool_]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    shards: Shards
    summary: Summary
    n_levels: NDArray[np.int64]
    bins: Bins | None
    """None for exact greedy boosting."""
    loss: Loss
    baseline: Floats

    @property
    def own_shard(self) -> Any:
        """The one shard, if all rows are in this process."""
        shards = self.shards
        return shards.shards[0] if isinstance(shards, LocalShards) and len(shards.shards) == 1 else None

    @cached_property
    def baseline_loss(self) -> float:
        """Roughly the total loss before any tree. It counts the extreme outcomes, which the sample may lack."""
        summary = self.summary
        outcome = np.append(summary.sample.outcome, [summary.lowest, summary.highest])
        losses = self.loss.of_rows(outcome, np.repeat(self.baseline[:, None], len(outcome), axis=1))
        usual = np.average(losses[:-2], weights=summary.sample.weights) * summary.total_weight
        return float(usual + losses[-2:].sum())


def prepare(shards: Shards, summary: Summary, n_levels: NDArray[Any], loss: Loss, max_bins: int | None) -> Problem:
    """Learn the bins from the sample, and have the shards bin their rows."""
    baseline = loss.baseline(summary)
    sample = summary.sample
    if max_bins is None:
        return Problem(shards=shards, summary=summary, n_levels=n_levels, bins=None, loss=loss, baseline=baseline)
    bins = learn_complete_bins(
        sample=sample.features,
        weights=sample.weights,
        n_levels=n_levels,
        max_bins=max_bins,
        n_rows=summary.n_rows,
        survey=lambda known: shards.ask("missed_values", known),
    )
    shards.ask("bin", bins)
    return Problem(shards=shards, summary=summary, n_levels=n_levels, bins=bins, loss=loss, baseline=baseline)
