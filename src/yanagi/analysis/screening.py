"""What would make a score dishonest: columns that only name rows or give the outcome away, and copied rows."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.explain.association import ranks
from yanagi.explain.explore import Exploration
from yanagi.models.tree import TreeClassifier, TreeRegressor
from yanagi.native.columns import Columns
from yanagi.trees.copies import copy_keys, holds_copies

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "rowid", "rownames", "unnamed", "番号"}
_TIME_WORDS = {"year", "month", "week", "day", "hour", "time", "t", "period", "quarter", "age", "step"}
_FEWEST_ROWS = 20
_ROWS_FOR_A_RUN = 50
_ROWS_FOR_GIVEAWAYS = 6000
_ALMOST_NO_ERROR = 0.015  # as a share of the error of a constant


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[^A-Z])(?=[A-Z])|(?=番号)", " ", name)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def named_like_an_id(name: str) -> bool:
    """`id`, `customer_id`, `OrderID`; not `humid`."""
    return bool(_words(name) & {"id", "uuid", "guid"})


def identifies_rows(column: pl.Series) -> bool:
    """Whether a column is a label for each row, such as a name or a serial number, and not a measurement."""
    present = column.alias("").drop_nulls()  # Polars would take a name such as ^a$ for a pattern
    text = column.dtype in (pl.String, pl.Categorical)
    if len(present) < _FEWEST_ROWS or not (text or column.dtype.is_integer()):
        return False
    words, distinct = _words(column.name), present.n_unique()
    if text or named_like_an_id(column.name):
        return distinct >= 0.9 * len(present)
    if distinct < len(present) or words & _TIME_WORDS:
        return False
    # Measurements this close together would have repeated by chance.
    dense = len(present) >= _ROWS_FOR_A_RUN and present.max() - present.min() < 2 * len(present)  # type: ignore[operator]
    return bool(dense or (words & _ID_WORDS and (len(words) == 1 or present.is_sorted())))


def copies(features: Columns, outcome: NDArray[Any]) -> NDArray[np.intp] | None:
    """A code for each row that its copies share, or None if no row repeats other than by chance."""
    keys = copy_keys(features, outcome)
    if np.diff(np.sort(keys)).all() or not holds_copies(features, outcome):
        return None
    return np.unique(keys, return_inverse=True)[1]


def giveaways(seen: Exploration, seed: int) -> list[str]:
    """The columns from which a tree predicts held-out rows almost perfectly, with nothing else to go on."""
    if len(seen.truth) < 2 * _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(seed).permutation(len(seen.truth))[:_ROWS_FOR_GIVEAWAYS]
    held, learned = np.split(rows, [len(rows) // 3])
    classify = seen.outcome.classes is not None
    outcome = seen.truth if classify else ranks(seen.truth)
    guess = np.bincount(outcome[learned]).argmax() if classify else outcome[learned].mean()

    def error(predictions: Any) -> float:
        return float(np.mean(predictions != outcome[held] if classify else (predictions - outcome[held]) ** 2))

    found = []
    for name in seen.table.filter(pl.col("association") > 0.5)["column"][:5]:
        column = seen.schema[name].decode(seen.columns.column(seen.schema.index(name))).to_frame("x")
        tree = (TreeClassifier if classify else TreeRegressor)().fit(column[learned], outcome[learned])
        if error(tree.predict(column[held])) < _ALMOST_NO_ERROR * error(guess):
            found.append(name)
    return found
