"""The folds on which a penalised model chooses its alpha."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.errors import YanagiError, check_number
from yanagi.table.training import Training

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]


def dealt_folds(training: Training, count: int) -> list[Fold]:
    """Folds that keep each group whole and, without groups, spread each class evenly. Fewer if rows are few."""
    n_rows, shuffle = len(training.outcome), np.random.default_rng(0).permutation
    if training.groups is not None:
        units = np.unique(training.groups, return_inverse=True)[1]
        places = shuffle(units.max() + 1)[units]
    else:
        places = np.argsort(np.lexsort([shuffle(n_rows), training.outcome * bool(training.n_classes)]))
    fold_of = places % count
    return _usable([(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(count)])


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
    return [(fitted[fitted >= 0], held[held >= 0]) for fitted, held in pairs]


def _usable(folds: list[Fold]) -> list[Fold]:
    return [(fitted, held) for fitted, held in folds if len(fitted) and len(held)]
