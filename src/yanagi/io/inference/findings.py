"""What the cells of a column have shown so far, over all its batches."""

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl


class Strays(NamedTuple):
    """The cells that do not fit a convention."""

    n_rows: int
    row: int
    cell: str
    counted: bool = True
    """False where `n_rows` is only a bound."""


@dataclass(kw_only=True)
class ColumnFindings:
    """The cells that rule a convention out or that two conventions read differently, and the units and sizes."""

    n_cells: int = 0
    zones: set[str] = field(default_factory=set)
    strays: dict[str, Strays] = field(default_factory=dict)
    disputes: dict[tuple[str, str], str] = field(default_factory=dict)
    two_ways: bool = False
    grouped: bool = False
    year_first: bool | None = None
    """Whether the dates look as if the year came first, or None if none could."""
    units: set[str] = field(default_factory=set)
    """Those of the numbers other than 0. A bare number's is empty."""
    all_typed: bool = True
    largest: float = 0.0
    whole: bool = True
    short_year: str | None = None

    def add_strays(self, convention: str, strays: Strays) -> None:
        before = self.strays.get(convention)
        if before:
            strays = before._replace(n_rows=before.n_rows + strays.n_rows, counted=before.counted and strays.counted)
        self.strays[convention] = strays

    def measure(self, values: pl.Series) -> None:
        """Note the size of the numbers, which tells percentages from fractions, and yen from thousands of them."""
        if values.dtype.is_numeric():
            sizes = values.cast(pl.Float64).fill_nan(None).abs()
            self.largest = max(self.largest, sizes.fill_null(0).to_numpy().max(initial=0))
            self.whole = self.whole and (sizes == sizes.floor()).all()
