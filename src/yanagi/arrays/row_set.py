"""Rows as the mathematics takes them: numbers only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import SparseColumns, stacked
from yanagi.core.types import Floats

_BY_ROW = "outcome", "weights", "groups", "time", "offset", "numbers", "keys"


@dataclass(frozen=True, eq=False, kw_only=True)
class RowSet:
    """Encoded rows, with all that goes with each. The arrays may be the user's own: never write to them."""

    features: Columns
    outcome: NDArray[Any]
    """Numbers, or class codes."""
    weights: Floats | None = None
    groups: NDArray[Any] | None = None
    """Codes from 0."""
    time: Floats | None = None
    offset: Floats | None = None
    """A known part of each row's score."""
    numbers: NDArray[np.int64] | None = None
    """Each row's number among the rows of all partitions."""
    keys: NDArray[np.uint64] | None = None
    """A hash of each row, where the features themselves were not kept."""

    @property
    def n_rows(self) -> int:
        return len(self.outcome)

    @property
    def arrays(self) -> dict[str, Any]:
        """Those beside the features that are present, by name."""
        return {name: getattr(self, name) for name in _BY_ROW if getattr(self, name) is not None}

    def take(self, rows: slice | NDArray[Any]) -> Self:
        """Some rows: views for a slice, and copies for positions or a mask."""
        taken = {name: array[rows] for name, array in self.arrays.items()}
        return replace(self, features=self.features.take(rows), **taken)


def joined(parts: Sequence[RowSet]) -> RowSet:
    """One after another. Every part must have the arrays that the first has."""
    first = parts[0]
    if len(parts) == 1:
        return first
    arrays: dict[str, Any] = {name: np.concatenate([part.arrays[name] for part in parts]) for name in first.arrays}
    if isinstance(first.features, SparseColumns):
        return RowSet(features=stacked([part.features for part in parts]), **arrays)
    columns = [np.concatenate([part.features.column(j) for part in parts]) for j in range(first.features.n_columns)]
    return RowSet(features=Columns(columns, sum(part.features.n_rows for part in parts)), **arrays)
