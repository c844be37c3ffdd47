"""One column's distribution, as a model remembers it: how it is learned, read and saved."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.data.column import Column

FEWEST_SLICES = 8
_VALUES_IN_A_SLICE = 5
_FEWEST_ROWS_IN_A_SLICE = 3
_VERY_FEW_VALUES = 5
_FEW_VALUES = 16
_FEW_WHOLE_VALUES = 100


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """One column's encoded values in order, and the share of the training weight that each stands for.

    A category's levels are ordered by their mean outcome, so that its correlations carry what matters to a model.
    """

    values: Floats
    shares: Floats
    missing: float
    """The share that is missing or infinite. With `shares`, it adds up to 1."""
    sliced: bool
    """If so, the values are quantiles: the means of equally heavy slices. Otherwise they are the distinct ones."""
    counts: NDArray[np.int32]
    """Without weights, the sampled rows at each level, or above the value before and up to this one. Two more counts
    follow: of the rows above the last value, and of the missing."""

    def at(self, fractions: Floats) -> Floats:
        """The value at each of these fractions of the weight that is not missing."""
        if not len(self.values):
            return np.full(len(fractions), np.nan)
        ends = np.cumsum(self.shares)
        if self.sliced:
            return np.interp(fractions * ends[-1], ends - self.shares / 2, self.values)
        return self.values[ends[:-1].searchsorted(fractions * ends[-1], "right")]

    def ranks_of(self, value: float) -> tuple[float, float]:
        """The fractions of the weight that lie below a value, and at or below it. Of slices, they are bounds."""
        ends = np.append(0, np.cumsum(self.shares)) / self.shares.sum()
        below = int(self.values.searchsorted(value, "left"))
        through = int(self.values.searchsorted(value, "right"))
        if self.sliced:  # the value lies between the middles of the slices on either side of it
            middles = np.concatenate([[0], (ends[:-1] + ends[1:]) / 2, [1]])
            return middles[below], middles[through + 1]
        return ends[below], ends[through]


def learn_distribution(
    column: Column, values: NDArray[Any], outcome: NDArray[Any], weights: Floats, most_slices: int
) -> tuple[Distribution, Floats]:
    """A column's distribution, and each row's rank in it. With no slices, every distinct value is kept."""
    values = values.astype(np.float64)
    present = np.isfinite(values)
    distinct, codes = np.unique_inverse(values[present])
    shares = np.bincount(codes, weights[present], len(distinct)).astype(np.float64).clip(max=1)
    if column.is_nominal:
        totals = np.bincount(codes, (weights * outcome)[present], len(distinct))
        order = np.argsort(totals / shares.clip(min=np.finfo(float).tiny), kind="stable")
        distinct = distinct[order]
        shares = shares[order]
        codes = order.argsort()[codes]
    ranks = np.zeros(len(values))  # around 0, where a missing value lies
    ranks[present] = (np.cumsum(shares) - shares / 2 - shares.sum() / 2)[codes]
    sliced = most_slices > 0 and _has_many_values(column, distinct, len(codes))
    if sliced:
        n_slices = max(FEWEST_SLICES, min(most_slices, len(distinct) // _VALUES_IN_A_SLICE))
        n_slices = min(n_slices, len(codes) // _FEWEST_ROWS_IN_A_SLICE)
        distinct, shares = _slices(distinct, shares, n_slices)
        codes = distinct.searchsorted(values[present])
    counts = np.append(np.bincount(codes, minlength=len(distinct) + 1), (~present).sum()).astype(np.int32)
    missing = min(float(weights[~present].sum()), 1.0)
    return Distribution(values=distinct, shares=shares, missing=missing, sliced=sliced, counts=counts), ranks


def _has_many_values(column: Column, distinct: Floats, n_rows: int) -> bool:
    if column.has_levels or len(distinct) <= _VERY_FEW_VALUES:
        return False
    if 2 * len(distinct) > n_rows:  # in a small table, a list of salaries or birthdays would give each row's own
        return True
    if len(distinct) <= _FEW_VALUES:
        return False
    return len(distinct) > _FEW_WHOLE_VALUES or bool((np.floor(distinct) < distinct).any())


def _slices(distinct: Floats, shares: Floats, count: int) -> tuple[Floats, Floats]:
    """The means and shares of equally heavy slices. Unlike plain quantiles, they keep the mean and name no row."""
    ends = np.concatenate([[0], np.cumsum(shares)])
    width = ends[-1] / count
    edges = np.arange(count + 1) * width
    with np.errstate(all="ignore"):
        means = np.diff(np.interp(edges, ends, np.concatenate([[0], np.cumsum(shares * distinct)]))) / width
    # Rounding must not move a mean out of its slice. A slice of zeros, above all, has to give exactly 0.
    margin = width * 1e-9
    lowest = distinct[ends[1:-1].searchsorted(edges[:-1] + margin)]
    highest = distinct[ends[1:-1].searchsorted(edges[1:] - margin)]
    return np.nan_to_num(means).clip(lowest, highest), np.full(count, width)


def packed(distributions: list[Distribution]) -> dict[str, Any]:
    """As a few arrays, for the model file."""
    return {
        "sizes": np.array([len(each.values) for each in distributions], np.int32),
        "values": np.concatenate([np.empty(0), *(each.values for each in distributions)]),
        "shares": np.concatenate([np.empty(0), *(each.shares for each in distributions)]),
        "missing": np.array([each.missing for each in distributions], np.float64),
        "sliced": np.array([each.sliced for each in distributions], np.bool_),
        "counts": np.concatenate([np.empty(0, np.int32), *(each.counts for each in distributions)]),
    }


def unpacked(saved: dict[str, Any]) -> list[Distribution]:
    starts = np.cumsum(saved["sizes"]) - saved["sizes"]
    return [
        Distribution(
            values=saved["values"][start : start + size],
            shares=saved["shares"][start : start + size],
            missing=float(saved["missing"][j]),
            sliced=bool(saved["sliced"][j]),
            counts=saved["counts"][start + 2 * j : start + size + 2 * (j + 1)],
        )
        for j, (start, size) in enumerate(zip(starts, saved["sizes"], strict=True))
    ]


def is_valid(levels_of_each: list[int], saved: dict[str, Any], most_values: int) -> bool:
    """Whether these are the `packed` distributions of columns with so many levels."""
    n_columns = len(levels_of_each)
    sizes = saved["sizes"]
    if sizes.dtype != np.int32 or not ((sizes >= 0) & (sizes <= most_values)).all():
        return False
    layouts = {
        "sizes": (np.int32, (n_columns,)),
        "values": (np.float64, (sizes.sum(),)),
        "shares": (np.float64, (sizes.sum(),)),
        "missing": (np.float64, (n_columns,)),
        "sliced": (np.bool_, (n_columns,)),
        "counts": (np.int32, (sizes.sum() + 2 * n_columns,)),
    }
    if not all(saved[name].dtype == dtype and saved[name].shape == shape for name, (dtype, shape) in layouts.items()):
        return False
    # A level's code is used as an index.
    n_levels = np.array(levels_of_each, np.int64)
    limits = n_levels.repeat(sizes)
    codes = saved["values"][limits > 0]
    shares = np.concatenate([saved["shares"], saved["missing"]])
    return bool(
        np.isfinite(saved["values"]).all()
        and ((shares >= 0) & (shares <= 1)).all()
        and (saved["counts"] >= 0).all()
        and ((codes >= 0) & (codes < limits[limits > 0]) & (codes == np.floor(codes))).all()
        and not saved["sliced"][n_levels > 0].any()
    )
