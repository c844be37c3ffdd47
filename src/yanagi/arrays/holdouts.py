"""Which rows judge a model in place of training it. A holdout takes some rows and returns a mask."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.copies import copy_keys, holds_copies
from yanagi.arrays.folds import Units, follows_time
from yanagi.arrays.random import random_bits
from yanagi.arrays.row_set import RowSet


@dataclass(frozen=True, eq=False)
class Listed:
    """Given for each global row."""

    mask: NDArray[np.bool_]

    def __call__(self, rows: RowSet) -> NDArray[np.bool_]:
        return self.mask[rows.numbers]


@dataclass(frozen=True)
class Tail:
    """The rows past a cutoff, in time or in a random order that keeps groups or copies together."""

    order: Literal["time", "groups", "copies", "rows"]
    seed: int
    cutoff: float = 0.0

    def positions(self, rows: RowSet) -> NDArray[Any]:
        if self.order == "time":
            return np.asarray(rows.time)
        if self.order == "copies":
            keys: Any = copy_keys(rows.features, rows.outcome) if rows.keys is None else rows.keys
        else:
            keys = rows.groups if self.order == "groups" else rows.numbers
        return np.asarray(random_bits(~np.uint64(self.seed), keys) >> np.uint64(11), np.float64)

    def __call__(self, rows: RowSet) -> NDArray[np.bool_]:
        return self.positions(rows) > self.cutoff


def _random_order(sample: RowSet, seed: int) -> Tail:
    if sample.groups is not None and np.ptp(sample.groups) > 0:
        return Tail("groups", seed)
    return Tail("copies" if holds_copies(sample.features, sample.outcome) else "rows", seed)


def one_holdout(sample: RowSet, share: float, seed: int) -> Tail:
    """About `share` of at least two rows, and never none or all: the latest if there is time."""
    tail = Tail("time", seed) if follows_time(sample) else _random_order(sample, seed)
    positions = tail.positions(sample)
    below_top = positions[positions < positions.max()].max()
    return replace(tail, cutoff=min(np.quantile(positions, 1 - share, method="inverted_cdf"), below_top))


def folds(table: RowSet, n_folds: int, seed: int, by_class: bool) -> list[Listed]:
    """Deal out whole groups, or single rows, so that each fold gets its share of each class."""
    classes = table.outcome.astype(np.intp) if by_class else None
    units = Units.of(table.n_rows, classes, _random_order(table, seed).positions(table))
    n_units = len(units.sizes)
    order = units.by_stratum(np.arange(n_units))  # the units are numbered in a random order already
    fold_of_row = units.dealt_in_turn(order, n_folds)
    return [Listed(fold_of_row == k) for k in range(min(n_folds, n_units))]
