"""What would make a score dishonest: columns that only name rows, and copied rows."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import copy_keys, holds_copies
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME, are_mostly_rare

_ID_WORDS = {"id", "uuid", "guid", "key", "index", "idx", "rowid", "rownames", "unnamed", "番号"}
_TIME_WORDS = {"year", "month", "week", "day", "hour", "time", "t", "period", "quarter", "age", "step"}
_PERSONAL_WORDS = {"email", "mail", "phone", "telephone", "mobile", "address", "username", "ssn", "iban", "passport"}
_AN_ADDRESS = r"[^@\s]+@[^@\s]+\.\w+"
_FEWEST_ROWS = 20
_ROWS_FOR_A_RUN = 50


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
    mostly_rare = are_mostly_rare(counts["count"].to_numpy())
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
