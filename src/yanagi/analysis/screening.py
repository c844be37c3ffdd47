"""What would make a score dishonest: columns that only name rows or give the outcome away, and copied rows."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import copy_keys, holds_copies
from yanagi.explain.exploration.association import ranks
from yanagi.explain.exploration.explore import Exploration
from yanagi.models.tree.decision_tree import TreeClassifier, TreeRegressor
from yanagi.report.privacy import FEWEST_ROWS_TO_NAME

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "rowid", "rownames", "unnamed", "番号"}
_TIME_WORDS = {"year", "month", "week", "day", "hour", "time", "t", "period", "quarter", "age", "step"}
_PERSONAL_WORDS = {"email", "mail", "phone", "telephone", "mobile", "address", "username", "ssn", "iban", "passport"}
_AN_ADDRESS = r"[^@\s]+@[^@\s]+\.\w+"
_MANY_RARE_LEVELS = 10
_FEWEST_ROWS = 20
_ROWS_FOR_A_RUN = 50
_ROWS_FOR_GIVEAWAYS = 6000
_ROWS_FOR_ONE_FOLD = 3000
_LEAST_ASSOCIATION = 0.1  # low, since the slices behind it blur a rare class
# The most error that a giveaway leaves, as a share of a constant's. Real leaks are seldom perfect. Honest columns come
# closest for a number (a diamond's weight leaves 0.07 of its price) and for many classes (a petal, 0.07 of an iris).
_ALMOST_NO_ERROR = {"number": 0.03, "two classes": 0.15, "many classes": 0.04}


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
    words = _words(column.name)
    distinct = present.n_unique()
    if text or named_like_an_id(column.name):
        return distinct >= 0.9 * len(present)
    if distinct < len(present) or words & _TIME_WORDS:
        return False
    # Measurements this close together would have repeated by chance.
    dense = len(present) >= _ROWS_FOR_A_RUN and present.max() - present.min() < 2 * len(present)  # type: ignore[operator]
    return bool(dense or (words & _ID_WORDS and (len(words) == 1 or present.is_sorted())))


def shared_levels(column: pl.Series) -> list[str] | None:
    """Where a column's rare levels may each name a person or a case: its other levels. Otherwise None.

    A model's file lists the levels that it knows. They may be names where most of them are rare, or where the
    column's own name or an e-mail address says so.
    """
    if column.dtype not in (pl.String, pl.Categorical):
        return None
    counts = column.alias("level").drop_nulls().value_counts().with_columns(pl.col("level").cast(pl.String))
    is_rare = counts["count"] < FEWEST_ROWS_TO_NAME
    rare = counts["level"].filter(is_rare)
    if rare.is_empty():
        return None
    mostly_rare = len(rare) >= _MANY_RARE_LEVELS and 2 * len(rare) > len(counts)
    personal = named_like_an_id(column.name) or _words(column.name) & _PERSONAL_WORDS
    if mostly_rare or personal or rare.str.contains(_AN_ADDRESS).any():
        return sorted(counts["level"].filter(~is_rare))
    return None


def copies(features: Columns, outcome: NDArray[Any]) -> NDArray[np.intp] | None:
    """A code for each row that its copies share, or None if no row repeats other than by chance."""
    keys = copy_keys(features, outcome)
    if np.diff(np.sort(keys)).all() or not holds_copies(features, outcome):
        return None
    # In order of first appearance: a hash's own order would follow the last bits of a computed outcome.
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(firsts[codes], return_inverse=True)[1]


def giveaways(seen: Exploration, seed: int) -> list[str]:
    """The columns from which a tree predicts held-out rows almost perfectly, with nothing else to go on."""
    if len(seen.truth) < 2 * _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(seed).permutation(len(seen.truth))[:_ROWS_FOR_GIVEAWAYS]
    folds = np.array_split(rows, 3)[: 1 if len(rows) > _ROWS_FOR_ONE_FOLD else 3]
    held = np.concatenate(folds)
    classify = seen.outcome.classes is not None
    kind = "number" if not classify else "two classes" if len(seen.outcome.labels) == 2 else "many classes"
    outcome = seen.truth if classify else ranks(seen.truth)
    guess = np.bincount(outcome).argmax() if classify else outcome.mean()

    def error(predictions: Any) -> float:
        return float(np.mean(predictions != outcome[held] if classify else (predictions - outcome[held]) ** 2))

    # A leaf of one row would repeat each stray outcome, and so double the error.
    leaf = int(np.clip(len(rows) // 100, 1, 10))
    if classify:
        counts = np.bincount(outcome[rows])
        leaf = max(1, min(leaf, int(np.sort(counts)[-2:][0]) // 4))
    tree = (TreeClassifier if classify else TreeRegressor)(min_samples_leaf=leaf)
    found = []
    for name in seen.table.filter(pl.col("association") > (_LEAST_ASSOCIATION if classify else 0.5))["column"][:5]:
        column = seen.schema[name].decode(seen.columns.column(seen.schema.index(name))).to_frame("x")
        predictions = []
        for fold in folds:
            learned = np.setdiff1d(rows, fold)
            predictions.append(tree.fit(column[learned], outcome[learned]).predict(column[fold]))
        if error(np.concatenate(predictions)) < _ALMOST_NO_ERROR[kind] * error(guess):
            found.append(name)
    return found
