"""Finds copies of rows. A model that is judged on copies of its own training rows looks better than it is.

Not all equal rows are copies. With a few coarse columns, separate cases often look alike, and new rows will look
like them too. The sign of that is many rows that differ in just one column: had it come out the same, as it easily
might, they would have been equal.
"""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import random_bits
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats, Indices

Keys = NDArray[np.uint64]

_FEWEST_DISTINCT = 20
_LEAST_SHARE = 0.01  # of the rows; fewer repeats than this cannot flatter a score
_LARGEST_SHARE = 0.1  # of the rows; what repeats more often than this is a common case
_MOST_BY_CHANCE = 0.25  # of the repeats
_MOST_CROWDED = 0.2  # of the distinct rows: those that differ from another in just one coarse column
_ODDS_OF_A_COARSE_COLUMN = 0.05
_FEWEST_SCREENED = 10_000
_PAIRS_TO_EXPECT = 20
_MOST_CELLS_COMPARED = 10_000_000  # of a sparse matrix, zeros included
_SKETCH_WIDTH = 16
_LAST_BITS = np.uint64(2**20 - 1)


def _mixed(keys: Any, column: NDArray[Any]) -> Keys:
    """Each value is first rounded to 33 bits: a computed one, such as a log, ends otherwise on another processor."""
    bits = np.add(column, 0.0, dtype=np.float64).view(np.uint64)
    if column.dtype != np.float32:  # which has fewer bits than that
        bits += _LAST_BITS // 2 + 1
        bits &= ~_LAST_BITS
    return np.asarray(random_bits(keys, bits))


def comparable(features: Columns) -> Columns:
    """Dense columns in which rows are equal where these are.

    A large sparse matrix gives a few, each the sum of a run of its columns times random factors.
    """
    if not isinstance(features, SparseColumns) or features.n_cells <= _MOST_CELLS_COMPARED:
        return features
    from scipy.sparse import csr_array

    matrix = features.matrix
    factors: Any = 1 + np.random.default_rng(0).random(features.n_columns)
    runs = (np.arange(features.n_columns) * _SKETCH_WIDTH // features.n_columns).astype(matrix.indices.dtype)
    values = np.where(np.isfinite(matrix.data), matrix.data, np.pi) * factors[matrix.indices]
    return Columns(csr_array((values, runs[matrix.indices], matrix.indptr), (features.n_rows, _SKETCH_WIDTH)).toarray())


def _columns(features: Columns, outcome: NDArray[Any] | None) -> list[NDArray[Any]]:
    features = comparable(features)
    columns = [features.column(j) for j in range(features.n_columns)]
    return columns if outcome is None else [*columns, outcome]


def row_keys(columns: Iterable[NDArray[Any]], n_rows: int) -> Keys:
    """A hash of each row of these columns."""
    keys = np.zeros(n_rows, np.uint64)
    for column in columns:
        keys = _mixed(keys, column)
    return keys


def copy_keys(features: Columns, outcome: NDArray[Any] | None = None) -> Keys:
    """A hash of each row."""
    return row_keys(_columns(features, outcome), features.n_rows)


def screened_rows(n_rows: int) -> Indices:
    """Enough random rows, in rising order, that copies worth finding are all but sure to meet among them."""
    size = max(_FEWEST_SCREENED, math.isqrt(int(_PAIRS_TO_EXPECT / _LEAST_SHARE) * n_rows))
    if n_rows <= size:
        return np.arange(n_rows)
    drawn = np.sort(np.random.default_rng(0).integers(n_rows, size=size))
    return drawn[np.diff(drawn, prepend=-1) > 0]


def _n_distinct(values: NDArray[Any]) -> int:
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _if_rows_repeat(columns: Iterable[NDArray[Any]], least: float = 1) -> list[NDArray[Any]] | None:
    """The columns, or None as soon as the first few leave under `least` repeats, as one or two mostly do."""
    seen: list[NDArray[Any]] = []
    keys: Any = np.uint64(0)
    for column in columns:
        seen.append(column)
        keys = _mixed(keys, column)
        if len(seen).bit_count() == 1 and len(keys) - _n_distinct(keys) < least:
            return None
    return seen if seen and len(keys) - _n_distinct(keys) >= least else None


def _others_alike(keys: Keys, sizes: Indices) -> Floats:
    """For each distinct row, how many rows besides its own share its key."""
    codes = np.unique(keys, return_inverse=True)[1]
    return np.asarray(np.bincount(codes, sizes)[codes] - sizes)


def _needed(hashes: list[Keys]) -> list[int]:
    """Columns that are enough to tell distinct rows apart. One that follows from coarser ones says nothing more."""
    keys = np.sum(hashes, axis=0)
    needed = []
    for j in sorted(range(len(hashes)), key=lambda j: -_n_distinct(hashes[j])):
        if _n_distinct(keys - hashes[j]) == len(keys):
            keys -= hashes[j]
        else:
            needed.append(j)
    return needed


def _are_copies(columns: list[NDArray[Any]]) -> bool:
    """Whether rows repeat far more than chance explains."""
    n_rows = len(columns[0])
    _, firsts, sizes = np.unique(row_keys(columns, n_rows), return_index=True, return_counts=True)
    if len(sizes) < _FEWEST_DISTINCT:
        return False
    is_stacked = np.gcd.reduce(sizes) > 1  # chance never gives every row, say, exactly three times
    if len(columns) <= 2 and n_rows >= (10 if is_stacked else 3) * len(sizes):
        finest = max(_n_distinct(column) for column in columns)
        if any(_is_whole(column) and _n_distinct(column) == finest for column in columns):
            return False  # an outcome beside one column of levels, which have no other column to differ in
    # The sum of these is a hash of the row, from which any column can be taken out again.
    hashes = [_mixed(_mixed(np.uint64(0), np.array([j])), column[firsts]) for j, column in enumerate(columns)]
    needed = [hashes[j] for j in _needed(hashes)]
    keys = np.sum(needed, axis=0)
    for column in needed:
        near = _others_alike(keys - column, sizes)
        agreeing = _others_alike(column, sizes)
        odds = agreeing / (n_rows - sizes - agreeing)
        by_chance = np.minimum(near * odds, 2 * sizes).sum()  # capped, or one rare value could decide
        if by_chance > (2 if is_stacked else 1) * _MOST_BY_CHANCE * (n_rows - len(sizes)):
            return False
        if not is_stacked and np.mean((near > 0) & (odds > _ODDS_OF_A_COARSE_COLUMN)) > _MOST_CROWDED:
            return False
    return True


def _is_whole(column: NDArray[Any]) -> bool:
    return not (column > np.floor(column)).any()


def shows_copies(columns: Iterable[NDArray[Any]], n_rows: int) -> bool:
    """Whether the `screened_rows` of a table this long show copies. The columns are read only as far as need be."""
    at_the_least_share = min(_LEAST_SHARE * n_rows, _PAIRS_TO_EXPECT)
    repeating = _if_rows_repeat(columns, at_the_least_share / 2)
    return repeating is not None and _are_copies(repeating)


def holds_copies(features: Columns, outcome: NDArray[Any]) -> bool:
    """Whether identical rows, if there are any, are copies, and not cases that agree by chance."""
    rows = screened_rows(len(outcome))
    repeating = _if_rows_repeat(column[rows] for column in _columns(features, outcome)[::-1])
    return len(rows) >= _FEWEST_DISTINCT if repeating is None else _are_copies(repeating)


def codes_of_copies(keys: Keys) -> Indices | None:
    """A code for each row that its copies share, in order of first appearance. None if too few rows repeat."""
    _, firsts, codes, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    own = np.arange(len(keys))
    originals = np.where(sizes[codes] > _LARGEST_SHARE * len(keys), own, firsts[codes])
    is_original = originals == own
    if np.count_nonzero(~is_original) < _LEAST_SHARE * len(keys):
        return None
    return (np.cumsum(is_original) - 1)[originals]


def find_copies(features: Columns, outcome: NDArray[Any]) -> Indices | None:
    """`codes_of_copies`, or None if no rows repeat other than by chance."""
    features = comparable(features)
    rows = screened_rows(len(outcome))
    columns = itertools.chain([outcome], map(features.column, range(features.n_columns)))
    if not shows_copies((column[rows] for column in columns), len(outcome)):
        return None
    return codes_of_copies(copy_keys(features, outcome))
