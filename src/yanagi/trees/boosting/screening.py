"""Ranks many candidate columns by the use that one small booster makes of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats
from yanagi.parallel.shards import LocalShards
from yanagi.trees.binning import learn_bins
from yanagi.trees.boosting.fitting import new_booster
from yanagi.trees.boosting.problem import BoostingProblem
from yanagi.trees.boosting.settings import Growth
from yanagi.trees.boosting.shards.shard import Shard
from yanagi.trees.boosting.summary import summarise
from yanagi.trees.nodes import LEAF

_GROWTH = Growth(learning_rate=0.35, max_leaf_nodes=12, min_samples_leaf=10, level_penalty=0.5)
_TREES = 28
_FEWEST_ROUNDS = 8
_BINS = 48
_ROWS_FOR_BINS = 1000


def merits(problem: BoostingProblem, rows: RowSet, rivals: Sequence[int], candidates: Sequence[Floats]) -> Floats:
    """Each numeric candidate's share of the splits, where it competes with the columns `rivals` of some rows.

    A split counts by the root of its gain, or the first few would decide everything.
    """
    features = Columns([*map(rows.features.column, rivals), *candidates])
    n_levels = np.pad(problem.n_levels[list(rivals)], (0, len(candidates)))
    bins = learn_bins(features.take(slice(None, None, 1 + rows.n_rows // _ROWS_FOR_BINS)), n_levels, None, _BINS)
    shard = Shard(replace(rows, features=features))
    shard.bin(bins)
    shards = LocalShards([shard])
    loss = problem.loss
    summary = summarise(shards, loss.n_outputs, 0)
    small = BoostingProblem(
        shards=shards, summary=summary, n_levels=n_levels, bins=bins, loss=loss, baseline=problem.baseline
    )
    n_rounds = max(_TREES // loss.n_outputs, _FEWEST_ROUNDS)
    booster = new_booster(small, _GROWTH, 0)
    booster.grow(n_rounds)
    nodes = booster.finish(n_rounds).nodes
    is_split = nodes.feature != LEAF
    totals = np.bincount(nodes.feature[is_split], np.sqrt(nodes.gain[is_split]), features.n_columns)
    return totals[len(rivals) :] / (totals.sum() or 1.0)
