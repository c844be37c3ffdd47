"""The columns x0, x1, ... of a wide matrix, described by arrays. An object for each would take longer than a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.ranges import ranges
from yanagi.data.sparse_ranges import sparse_ranges


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberedColumns(Sequence[Column]):
    """It stands for a tuple of columns of numbers, which is made only if it is gone through."""

    lows: Floats
    highs: Floats
    """Under `lows` where no value is finite."""
    has_missing: NDArray[np.bool_]
    whole: bool

    @staticmethod
    def learn(columns: Columns, whole: bool, n_jobs: int | None) -> "NumberedColumns":
        found = sparse_ranges(columns) if isinstance(columns, SparseColumns) else ranges(columns, n_jobs)
        return NumberedColumns(
            lows=found[:, 0].copy(), highs=found[:, 1].copy(), has_missing=found[:, 2] > 0, whole=whole
        )

    def __len__(self) -> int:
        return len(self.lows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return self._spelled_out[index]
        j = range(len(self))[index]
        low = float(self.lows[j])
        high = float(self.highs[j])
        return Column(
            name=f"x{j}",
            whole=self.whole,
            low=low if low <= high else None,
            high=high if low <= high else None,
            has_missing=bool(self.has_missing[j]),
        )

    @cached_property
    def _spelled_out(self) -> tuple[Column, ...]:
        return tuple(self[j] for j in range(len(self)))

    def __iter__(self) -> Iterator[Column]:
        return iter(self._spelled_out)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Sequence) and tuple(self) == tuple(other))

    def __hash__(self) -> int:
        return hash(self._spelled_out)

    def to_json(self) -> dict[str, Any]:
        return {"lows": self.lows, "highs": self.highs, "has_missing": self.has_missing, "whole": self.whole}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "NumberedColumns":
        """Rebuild the columns, or raise ValueError."""
        lows = np.asarray(saved["lows"], np.float64)
        highs = np.asarray(saved["highs"], np.float64)
        has_missing = np.asarray(saved["has_missing"], np.bool_)
        if lows.ndim != 1 or not lows.shape == highs.shape == has_missing.shape:
            raise ValueError("the columns' ranges are not valid")
        return NumberedColumns(lows=lows, highs=highs, has_missing=has_missing, whole=bool(saved["whole"]))
