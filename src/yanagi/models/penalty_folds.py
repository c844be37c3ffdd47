"""The folds on which a penalised model chooses its alpha."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from yanagi.errors import YanagiError, check_number
from yanagi.table import partition
from yanagi.table.partition import Fold
from yanagi.table.training import Training


def dealt_folds(training: Training, count: int) -> list[Fold]:
    """Folds that keep each group whole and, without groups, spread each class evenly. Fewer if rows are few."""
    units = partition.Units.of(len(training.outcome), training.outcome if training.n_classes else None, training.groups)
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
    table = getattr(training, "table", None)
    place = np.full(rows[-1] + 1 if table is None else table.n_rows, -1)
    place[rows] = np.arange(len(rows))
    if hasattr(folds, "split") and not isinstance(folds, str):
        data, groups = place[:, None] if table is None else table.data, training.groups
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
