"""From whatever a user passes as `folds=` to the rows of each fold."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.folds import Fold
from yanagi.core.errors import YanagiError
from yanagi.core.types import Indices, SeedLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.training import read_groups
from yanagi.selection.splits import Folds, time_folds, vfold
from yanagi.tasks.base import Task


def make_folds(
    wanted: Any,
    dataset: Dataset,
    *,
    task: Task,
    truth: NDArray[Any],
    rows: Indices | None,
    predictors: Sequence[str],
    random_state: SeedLike,
) -> list[Fold]:
    """Folds of the `rows` that count. `truth` has a number, or a whole code, for every row of the table.

    A number of folds follows the time if there is one, and otherwise the task's strata, and the groups or else the
    copies of a row: rows with the same `predictors` and truth.
    """
    table = dataset.table
    groups = dataset.groups
    time = dataset.time
    if isinstance(wanted, Integral):
        if time is not None and groups is not None:
            raise YanagiError("With both groups and time, say which the folds follow: group_vfold or time_folds.")
        strata = task.fold_strata(truth)
        count = int(wanted)
        wanted = vfold(count, strata=strata, random_state=random_state) if time is None else time_folds(count)
    if isinstance(wanted, Folds):
        return wanted.following(groups, time).split_among(table, rows, truth, predictors)
    if isinstance(wanted, str) or not (hasattr(wanted, "split") or isinstance(wanted, Iterable)):
        raise YanagiError(f"folds must be a number, a plan such as yanagi.vfold(10), or a splitter; got {wanted!r}.")
    if hasattr(wanted, "split"):
        try:
            wanted = list(wanted.split(table.data, truth, read_groups(table, groups)))
        except ValueError as problem:
            raise YanagiError(f"{type(wanted).__name__} cannot split this table: {problem}") from problem
    counts = np.ones(table.n_rows, np.bool_) if rows is None else np.bincount(rows, minlength=table.n_rows) > 0
    folds = [_checked(pair, counts, number) for number, pair in enumerate(wanted, 1)]
    folds = [fold for fold in folds if len(fold.assessment)]
    if not folds:
        raise YanagiError("No fold has a row to assess. If the folds come from a generator, pass a list instead.")
    return folds


def check_seed_serves(folds: object, random_state: SeedLike) -> None:
    """Refuse a seed that was meant for random folds, where those have another of their own."""
    if isinstance(folds, Folds):
        own = random_state if folds.kind == "time_folds" else folds.seed
    else:
        own = getattr(folds, "random_state", random_state) if getattr(folds, "shuffle", True) else random_state
    if random_state not in (0, own):
        raise YanagiError(f"{folds!r} has a seed of its own. Give random_state to it, or make folds a number.")


def _checked(pair: Any, counts: NDArray[np.bool_], number: int) -> Fold:
    try:
        to_fit, to_assess = pair
        numbers = np.arange(len(counts))
        analysis = numbers[np.asarray(to_fit)]
        assessment = numbers[np.asarray(to_assess)]
        fold = Fold(analysis[counts[analysis]], assessment[counts[assessment]])
    except (TypeError, ValueError, IndexError):
        raise YanagiError(f"Fold {number} must be a pair of arrays of row numbers under {len(counts):,}.") from None
    if not len(fold.analysis):
        raise YanagiError(f"Fold {number} has no rows to fit on.")
    if np.isin(fold.assessment, fold.analysis).any():
        raise YanagiError(f"Fold {number} assesses rows that it is fitted on, which would flatter every model.")
    return fold
