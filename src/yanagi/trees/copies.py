"""Finds identical rows. A model that is judged on copies of its own training rows looks better than it is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.columns import Columns
from yanagi.native.random import random_bits

_FEWEST_DISTINCT = 20
_MOST_DISAGREEING = 0.05


def _mixed(keys: NDArray[np.uint64], column: NDArray[Any]) -> NDArray[np.uint64]:
    return np.asarray(random_bits(keys, np.add(column, 0.0, dtype=np.float64).view(np.uint64)))


def copy_keys(features: Columns, outcome: NDArray[Any] | None = None) -> NDArray[np.uint64]:
    """A hash of each row."""
    keys = np.zeros(features.n_rows, np.uint64)
    for j in range(features.n_columns):
        keys = _mixed(keys, features.column(j))
    return keys if outcome is None else _mixed(keys, outcome)


def holds_copies(features: Columns, outcome: NDArray[Any]) -> bool:
    """Whether identical rows would be copies, and not cases that agree by chance.

    With a few coarse columns and a coarse outcome, separate cases often look alike, and new rows will look like
    them too. The sign of that is rows with the same features and different outcomes.
    """
    keys = copy_keys(features)
    n_features, n_whole = len(np.unique(keys)), len(np.unique(_mixed(keys, outcome)))
    outcome_is_fine = 2 * len(np.unique(outcome)) > n_whole
    return n_whole >= _FEWEST_DISTINCT and (outcome_is_fine or n_whole - n_features <= _MOST_DISAGREEING * n_whole)
