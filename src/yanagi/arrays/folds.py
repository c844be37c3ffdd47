"""Which rows go where. A unit is what must stay together: a row, a group, or the rows of one moment."""

import heapq
import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.ranks import ranked
from yanagi.arrays.row_set import RowSet
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import counted

_MOST_BINS = 10
_FEWEST_ROWS_IN_BIN = 10
_ROUNDING = 1e-13  # relative
_MOST_WEIGHED = 10_000  # groups, each handed to the lightest fold; any more are small, and even out by themselves
_GOLDEN_RATIO = (1 + 5**0.5) / 2  # the fractional parts of its multiples fill 0 to 1 evenly, in every stretch


class Fold(NamedTuple):
    """Row numbers, in ascending order: a model is fitted on `analysis` and scored on `assessment`."""

    analysis: Indices
    assessment: Indices


def _distinct(numbers: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The values in rising order, and their counts. Those that differ only by rounding count as their lowest.

    A computed value such as `log(a) - log(b)` has other last bits, and so other ties, on another processor.
    """
    values, sizes = np.unique(numbers, return_counts=True)
    finite = np.abs(values[np.isfinite(values)])
    if values.dtype.kind != "f" or len(finite) < 2:
        return values, sizes
    tolerance = _ROUNDING * np.maximum(np.abs(values[1:]), np.median(finite))
    starts = np.flatnonzero(np.append(True, ~(np.diff(values) < tolerance)))
    return values[starts], np.add.reduceat(sizes, starts)


def binned(numbers: NDArray[Any]) -> Indices:
    """Strata for a number: its values if they are few or all common, as classes are, or else bins of equal size."""
    values, sizes = _distinct(numbers)
    if len(sizes) > _MOST_BINS and sizes.min() < _FEWEST_ROWS_IN_BIN:
        n_bins = min(_MOST_BINS, max(2, len(numbers) // _FEWEST_ROWS_IN_BIN))
        bins = (np.cumsum(sizes) - sizes) * n_bins // len(numbers)
        values = values[np.flatnonzero(np.diff(bins, prepend=-1))]
    return values[1:].searchsorted(numbers, "right")


@dataclass(frozen=True, kw_only=True)
class Units:
    """`of_row` gives each row's unit; `sizes` and `strata` have an entry for each unit."""

    of_row: Indices
    sizes: Indices
    strata: Indices
    noun: str

    @classmethod
    def of(cls, n_rows: int, strata: Indices | None, together: NDArray[Any] | None, noun: str = "group") -> "Units":
        """Units in sorted order of `together`, or single rows. A group takes the stratum of its median row."""
        if together is None:
            ones = np.broadcast_to(np.intp(1), n_rows)
            zeros = np.broadcast_to(np.intp(0), n_rows)
            return cls(of_row=np.arange(n_rows), sizes=ones, strata=zeros if strata is None else strata, noun="row")
        of_row = ranked(together)[1].astype(np.intp)
        sizes = np.bincount(of_row)
        if strata is None:
            return cls(of_row=of_row, sizes=sizes, strata=np.zeros_like(sizes), noun=noun)
        n_strata = int(strata.max()) + 1
        in_order = np.sort(of_row * n_strata + strata)
        medians = in_order[np.cumsum(sizes) - 1 - sizes // 2] % n_strata
        return cls(of_row=of_row, sizes=sizes, strata=medians, noun=noun)

    @property
    def are_rows(self) -> bool:
        """Whether unit k is row k, which saves looking anything up."""
        return self.noun == "row"

    def require(self, n_units: int, purpose: str) -> None:
        """Refuse a table that is too small."""
        if len(self.sizes) < n_units:
            raise YanagiError(
                f"Too few {self.noun}s for {purpose}: the table has {counted(len(self.sizes), self.noun)}, "
                f"and at least {n_units} are needed."
            )

    def by_stratum(self, order: Indices) -> Indices:
        """These units stratum by stratum, in their given order within each."""
        highest = self.strata.max()
        if not highest:
            return order
        return order[self.strata.astype(np.min_scalar_type(highest))[order].argsort(kind="stable")]  # a radix sort

    def shuffled(self, rng: np.random.Generator) -> Indices:
        """The units stratum by stratum, in random order within each."""
        return self.by_stratum(rng.permutation(len(self.sizes)))

    def interleaved(self, rng: np.random.Generator) -> Indices:
        """The units in a random order of which every stretch holds the strata in proportion."""
        order = self.shuffled(rng)
        counts = np.bincount(self.strata)
        if len(counts) == 1:
            return order
        strata = np.split(order, np.cumsum(counts)[:-1])
        strata = [strata[k] for k in rng.permutation(np.flatnonzero(counts))]  # their order settles the ties
        shares = [self._middles(units) / self.sizes[units].sum() for units in strata]
        return np.concatenate(strata)[np.concatenate(shares).argsort(kind="stable")]

    def dealt_in_turn(self, order: Indices, n_folds: int) -> Indices:
        """Each row's fold, where the units in `order` go to one fold after another, whatever their sizes.

        An order that runs stratum by stratum gives each fold its share of each stratum.
        """
        fold_of_unit = np.empty(len(order), np.min_scalar_type(n_folds))
        for fold in range(n_folds):
            fold_of_unit[order[fold::n_folds]] = fold
        return self.for_rows(fold_of_unit)

    def _middles(self, order: Indices) -> Floats:
        """For each unit, the rows before it in this order and half of its own."""
        if self.are_rows:
            return np.arange(0.5, len(order))
        sizes = self.sizes[order]
        return np.cumsum(sizes) - sizes / 2

    def cuts(self, order: Indices, shares: Floats) -> list[int]:
        """Where to cut `order`, so that the pieces hold about these cumulative shares of the rows and none is empty."""
        wanted = self._middles(order).searchsorted(np.floor(shares * len(self.of_row) + 1e-6))
        cuts = [0]
        for k, cut in enumerate(wanted):
            cuts.append(min(max(int(cut), cuts[-1] + 1), len(order) - len(wanted) + k))
        return [*cuts, len(order)]

    def for_rows(self, of_unit: NDArray[Any]) -> NDArray[Any]:
        """From a value for each unit to one for each row."""
        return of_unit if self.are_rows else of_unit[self.of_row]

    def rows(self, units: Indices) -> Indices:
        """The rows of these units."""
        chosen = np.zeros(len(self.sizes), np.bool_)
        chosen[units] = True
        return np.flatnonzero(self.for_rows(chosen))

    def rows_between(self, start: int, stop: int) -> Indices:
        """The rows of a range of units."""
        if self.are_rows:
            return self.of_row[start:stop]
        return np.flatnonzero((self.of_row >= start) & (self.of_row < stop))


def dealt_folds(units: Units, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Folds that are even in size and in each stratum."""
    units.require(n_folds, counted(n_folds, "fold"))
    order = units.shuffled(rng)
    if units.sizes.max() == 1:
        return folds_from(units.dealt_in_turn(order, n_folds), n_folds)
    # Large groups go first. Sizes count only roughly, so that repeats differ.
    order = order[np.argsort(-np.log2(units.sizes[order]).astype(np.int8), kind="stable")]
    fold_of_unit = np.empty(len(order), np.min_scalar_type(n_folds))
    fold_of_unit[order] = _balanced(units.sizes[order], n_folds)
    return folds_from(units.for_rows(fold_of_unit), n_folds)


def folds_from(fold_of_row: Indices, n_folds: int) -> list[Fold]:
    """The folds that each assess the rows which bear their number."""
    return [Fold(np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k)) for k in range(n_folds)]


def _balanced(sizes: Indices, n_folds: int) -> Indices:
    """A fold for each group. The first go to the lightest fold so far, and the rest fill the room that is left."""
    folds = np.empty(len(sizes), np.intp)
    lightest_first = [(0, fold) for fold in range(n_folds)]
    n_weighed = min(len(sizes), max(_MOST_WEIGHED, 100 * n_folds))
    for group, size in enumerate(sizes[:n_weighed].tolist()):
        load, fold = lightest_first[0]
        folds[group] = fold
        heapq.heapreplace(lightest_first, (load + size, fold))
    if n_weighed < len(sizes):
        loads = np.bincount(folds[:n_weighed], sizes[:n_weighed])
        level = ((np.sort(loads).cumsum() + sizes[n_weighed:].sum()) / np.arange(1, n_folds + 1)).min()
        room = (level - loads).clip(0).cumsum()
        places = np.arange(len(sizes) - n_weighed) * _GOLDEN_RATIO % 1
        folds[n_weighed:] = room[:-1].searchsorted(places * room[-1], "right")
    return folds


def follows_time(rows: RowSet) -> bool:
    """Whether the rows have times that can put them in order."""
    return rows.time is not None and bool(np.ptp(rows.time) > 0)


def rolling_folds(moments: Units, n_folds: int, gap: int, window: int | None) -> list[Fold]:
    """Cut time into one block more than there are folds, and assess each block from the time before it."""
    moments.require(n_folds + 1, counted(n_folds, "fold"))
    cuts = moments.cuts(np.arange(len(moments.sizes)), np.arange(1, n_folds + 1) / (n_folds + 1))
    if gap >= cuts[1]:
        raise YanagiError(f"gap={gap} leaves the first fold nothing to fit on: use under {cuts[1]}, or fewer folds.")
    folds = []
    for start, stop in itertools.pairwise(cuts[1:]):
        first = 0 if window is None else max(0, start - gap - window)
        folds.append(Fold(moments.rows_between(first, start - gap), moments.rows_between(start, stop)))
    return folds


def bootstrap_folds(units: Units, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Draw units with replacement within each stratum, and assess those never drawn."""
    totals = np.bincount(units.strata)
    every_row = np.arange(len(units.of_row))
    if totals.max() < 2:
        raise YanagiError(f"A bootstrap needs at least 2 {units.noun}s in a stratum, so that one can be left out.")
    order = units.by_stratum(np.arange(len(units.sizes)))
    folds = list[Fold]()
    while len(folds) < n_folds:
        draws = np.empty(len(order), np.intp)
        draws[order] = np.concatenate([np.bincount(rng.integers(n, size=n), minlength=n) for n in totals[totals > 0]])
        if not draws.all():
            draws = units.for_rows(draws)
            folds.append(Fold(every_row.repeat(draws), np.flatnonzero(draws == 0)))
    return folds
