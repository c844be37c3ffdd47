"""The folds on which a penalised model chooses its alpha."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from yanagi.arrays import folds as partition
from yanagi.arrays.copies import find_copies
from yanagi.arrays.folds import Fold
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.data.training import Training


def follows_time(training: Training) -> bool:
    """Whether the rows have times that can put them in order."""
    return training.time is not None and bool(np.ptp(training.time) > 0)


def dealt_folds(training: Training, count: int) -> list[Fold]:
    """Folds that follow the time, or else keep each group or a row's copies whole and spread each class evenly.

    There are fewer if rows are few.
    """
    n_rows = len(training.outcome)
    if follows_time(training):
        moments = partition.Units.of(n_rows, None, training.time, "distinct time")
        return _usable(partition.rolling_folds(moments, min(count, len(moments.sizes) - 1), 0, None))[::-1]
    together = find_copies(training.features, training.outcome) if training.groups is None else training.groups
    units = partition.Units.of(n_rows, training.outcome if training.n_classes else None, together)
    units = replace(units, sizes=np.ones_like(units.sizes))  # so that a cluster deals alike without counting rows
    return _usable(partition.dealt_folds(units, min(count, len(units.sizes)), np.random.default_rng(0)))


def given_folds(folds: Any, training: Training) -> list[Fold]:
    """Folds of the training rows from a number, a splitter, or pairs of row numbers in the user's table."""
    if isinstance(folds, Integral):
        check_number("folds", folds, at_least=2, at_most=len(training.outcome), whole=True)
        found = dealt_folds(training, int(folds))
    else:
        found = _usable(_from_table_rows(folds, training))
    if not found:
        raise YanagiError("No fold has both rows to fit and rows to assess. Give other folds, or a number for alpha.")
    return found


def _from_table_rows(folds: Any, training: Training) -> list[Fold]:
    rows = np.arange(len(training.outcome)) if training.rows is None else training.rows
    table = None if training.source is None else training.source.table
    place = np.full(rows[-1] + 1 if table is None else table.n_rows, -1)
    place[rows] = np.arange(len(rows))
    if training.time is not None and hasattr(folds, "following"):  # a plan of ours that may name no time itself
        folds = folds.following(None, training.time[place])
    if hasattr(folds, "split") and not isinstance(folds, str):
        data = place[:, None] if table is None else table.data
        groups = training.groups
        folds = folds.split(data, training.outcome[place], None if groups is None else groups[place])
    try:
        pairs = [(place[np.asarray(fitted)], place[np.asarray(held)]) for fitted, held in folds]
    except (TypeError, IndexError, ValueError) as problem:
        raise YanagiError(
            f"folds must be a number, a splitter such as yanagi.vfold(5), or pairs of row numbers ({problem})."
        ) from problem
    return [Fold(fitted[fitted >= 0], held[held >= 0]) for fitted, held in pairs]


def _usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.analysis) and len(fold.assessment)]
