"""Many series laid end to end in one array, with a cell for each period, and the queries that are put to them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices, Singles
from yanagi.forecasting.axis import TimeAxis

_SERIES_LOOKED_AT = 60


@dataclass(frozen=True, eq=False, kw_only=True)
class Queries:
    """Each asks, from an origin, about the period that is `lead` later."""

    series: Indices
    origins: Indices
    """As cells."""
    leads: Indices

    def __len__(self) -> int:
        return len(self.leads)

    @property
    def cells(self) -> Indices:
        return self.origins + self.leads

    def take(self, rows: Any) -> "Queries":
        return Queries(series=self.series[rows], origins=self.origins[rows], leads=self.leads[rows])

    @staticmethod
    def joined(parts: "list[Queries]") -> "Queries":
        return Queries(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """A series' cells run from its first value to the end of its forecast, so a short series takes little room."""

    axis: TimeAxis
    keys: pl.DataFrame
    """A row for each series. It has no columns if there is just one."""
    first: Indices
    """Each series' first period."""
    last: Indices
    """The last period that it can be forecast from. For a series that has not stopped, that is `end`."""
    end: int
    """The last period in which any series has a value."""
    starts: Indices
    """Each series' first cell, and then the number of cells."""
    values: Floats
    reach: int
    """The periods that a forecast covers: the horizon, and any that daylight saving may skip."""
    known: list[Singles] = field(default_factory=list)
    lagged: list[Singles] = field(default_factory=list)
    static: list[Singles] = field(default_factory=list)
    """These have a value for each series, and the others for each cell."""

    @property
    def n_series(self) -> int:
        return len(self.first)

    def cells(self, series: Indices, positions: Indices | int) -> Indices:
        return (self.starts[:-1] - self.first)[series] + positions

    def positions(self, series: Indices, cells: Indices) -> Indices:
        return cells - (self.starts[:-1] - self.first)[series]

    def holds(self, series: Indices, positions: Indices) -> NDArray[np.bool_]:
        """Whether these periods have cells."""
        ages = positions - self.first[series]
        return (ages >= 0) & (ages < np.diff(self.starts)[series])

    def queries_from(self, origins: list[int]) -> Queries:
        """Every lead of every series that is running at each origin. A series' leads stand together, in order."""
        times = np.array(origins, np.int64)
        origin, series = np.nonzero((self.first <= times[:, None]) & (times[:, None] <= self.last))
        return Queries(
            series=np.repeat(series, self.reach),
            origins=np.repeat(self.cells(series, times[origin]), self.reach),
            leads=np.tile(np.arange(1, self.reach + 1), len(series)),
        )

    def sampled_series(self, until: int) -> list[slice]:
        """The cells up to a period, of some of the series that have begun by then."""
        begun = np.flatnonzero(self.first <= until)
        chosen = begun[:: -(-len(begun) // _SERIES_LOOKED_AT) or 1]
        ends = self.cells(chosen, np.minimum(self.last[chosen], until)) + 1
        return [slice(start, end) for start, end in zip(self.starts[chosen], ends, strict=True)]

    def histories(self, until: int) -> list[Floats]:
        """Their values, with a straight line across each gap."""
        histories = []
        for cells in self.sampled_series(until):
            values = self.values[cells]
            seen = np.flatnonzero(~np.isnan(values))
            histories.append(np.interp(np.arange(seen[-1] + 1), seen, values[seen]))
        return histories
