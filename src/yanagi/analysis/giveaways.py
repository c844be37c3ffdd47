"""Columns that give the outcome away, as a leak does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.types import Indices
from yanagi.explain.exploration.association import ranks
from yanagi.explain.exploration.explore import Exploration
from yanagi.models.base import Model
from yanagi.models.tree.decision_tree import TreeClassifier, TreeRegressor

_FEWEST_ROWS = 40
_MOST_ROWS = 6000
_ROWS_FOR_ONE_FOLD = 3000
_MOST_SUSPECTS = 5


@dataclass(frozen=True, kw_only=True)
class _Trial:
    """How a single column is put to the test."""

    tree: Model
    outcome: NDArray[Any]
    constant: float
    """The best guess without any column."""
    errors: Callable[[Any, NDArray[Any]], NDArray[Any]]
    """Each row's error, from the predictions and the outcomes."""
    least_association: float
    """A column with no more is not tried."""
    most_error: float
    """That a giveaway leaves, as a share of the constant's. Real leaks are seldom perfect."""


def giveaways(seen: Exploration, seed: int) -> list[str]:
    """The columns from which a tree predicts held-out rows almost perfectly, with nothing else to go on."""
    if len(seen.truth) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(seed).permutation(len(seen.truth))[:_MOST_ROWS]
    folds = np.array_split(rows, 3)[: 1 if len(rows) > _ROWS_FOR_ONE_FOLD else 3]
    trial = seen.outcome.task.served_by(regressor=_trial_of_number, classifier=_trial_of_classes)(seen, rows)
    held_out = trial.outcome[np.concatenate(folds)]
    most_error = trial.most_error * trial.errors(trial.constant, held_out).mean()
    suspects = seen.table.filter(pl.col("association") > trial.least_association)["column"][:_MOST_SUSPECTS]
    found = []
    for name in suspects:
        column = seen.schema[name].decode(seen.columns.column(seen.schema.index(name))).to_frame("x")
        predictions = []
        for fold in folds:
            learned = np.setdiff1d(rows, fold)
            predictions.append(trial.tree.fit(column[learned], trial.outcome[learned]).predict(column[fold]))
        if trial.errors(np.concatenate(predictions), held_out).mean() < most_error:
            found.append(name)
    return found


def _trial_of_number(seen: Exploration, rows: Indices) -> _Trial:
    outcome = ranks(seen.truth)
    return _Trial(
        tree=TreeRegressor(min_samples_leaf=_rows_in_a_leaf(rows)),
        outcome=outcome,
        constant=outcome.mean(),
        errors=lambda predictions, truth: (predictions - truth) ** 2,
        least_association=0.5,
        most_error=0.03,  # an honest column can come close: a diamond's weight leaves 0.07 of its price
    )


def _trial_of_classes(seen: Exploration, rows: Indices) -> _Trial:
    second_largest = int(np.sort(np.bincount(seen.truth[rows]))[-2:][0])
    return _Trial(
        tree=TreeClassifier(min_samples_leaf=max(1, min(_rows_in_a_leaf(rows), second_largest // 4))),
        outcome=seen.truth,
        constant=int(np.bincount(seen.truth).argmax()),
        errors=np.not_equal,
        least_association=0.1,  # low, since the slices behind it blur a rare class
        most_error=0.15 if seen.outcome.n_classes == 2 else 0.04,  # a petal leaves 0.07 of an iris
    )


def _rows_in_a_leaf(rows: Indices) -> int:
    """A leaf of one row would repeat each stray outcome, and so double the error."""
    return int(np.clip(len(rows) // 100, 1, 10))
