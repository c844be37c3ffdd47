"""Adds numeric columns to a table that is binned already."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.parallel.shards import LocalShards
from yanagi.trees.binning import BinnedTable, Bins, learn_bins
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.shards.shard import Shard

MoreColumns = Callable[[NDArray[np.bool_] | None], Sequence[Floats]]
"""Given the rows that will judge a booster, if any, returns columns that know nothing of their outcomes."""

_BINS = 255


def widened(problem: BoostingProblem, more: MoreColumns) -> BoostingProblem:
    """A problem whose rows are all in this process, with more columns. Each holdout gets its own values of them."""
    arrays = more(None)
    columns = Columns(list(arrays))
    sample = problem.summary.sample
    bins = None
    if problem.bins is not None:
        sampled = columns if sample.n_rows == columns.n_rows else columns.take(np.asarray(sample.numbers))
        bins = learn_bins(sampled, np.zeros(columns.n_columns), sample.weights, _BINS)
    whole = _with_columns(problem, columns, bins)

    @functools.cache
    def hiding(holdout: Holdout) -> BoostingProblem:
        own = more(holdout(problem.own_shard.numbered()))
        if all(mine is theirs for mine, theirs in zip(own, arrays, strict=True)):
            return whole
        return _with_columns(problem, Columns(list(own)), bins)

    return replace(whole, unwidened=problem, hiding=hiding)


def _with_columns(problem: BoostingProblem, columns: Columns, bins: Bins | None) -> BoostingProblem:
    old = problem.own_shard
    sides = old.rows.features, columns
    features = Columns([side.column(j) for side in sides for j in range(side.n_columns)])
    shard = Shard(replace(old.rows, features=features))
    all_bins = None
    if problem.bins is not None and bins is not None:
        is_category = np.append(problem.bins.is_category, bins.is_category)
        all_bins = Bins(edges=problem.bins.edges + bins.edges, is_category=is_category)
        shard.hold(all_bins, BinnedTable(np.vstack([old.narrow, bins.apply(columns).narrow]), old.wide))
    sample = problem.summary.sample
    sampled = features if sample.n_rows == features.n_rows else features.take(np.asarray(sample.numbers))
    return replace(
        problem,
        shards=LocalShards([shard]),
        summary=replace(problem.summary, sample=replace(sample, features=sampled)),
        n_levels=np.pad(problem.n_levels, (0, columns.n_columns)),
        bins=all_bins,
    )
