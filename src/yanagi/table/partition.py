"""Which rows go where. A unit is what must stay together: a row, a group, or the rows of one moment."""

import heapq
import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.errors import YanagiError, counted

Rows = NDArray[np.intp]

_MOST_BINS = 10
_FEWEST_ROWS_IN_BIN = 10


class Fold(NamedTuple):
    """Row numbers, in ascending order: a model is fitted on `analysis` and scored on `assessment`."""

    analysis: Rows
    assessment: Rows


def binned(numbers: NDArray[Any]) -> Rows:
    """Strata for a number: its values if they are few, or else bins of about equal size."""
    _, codes, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
    if len(sizes) <= _MOST_BINS:
        return codes
    n_bins = min(_MOST_BINS, max(2, len(codes) // _FEWEST_ROWS_IN_BIN))
    return ((np.cumsum(sizes) - sizes) * n_bins // len(codes))[codes]


@dataclass(frozen=True)
class Units:
    """`of_row` gives each row's unit; `sizes` and `strata` have an entry for each unit."""

    of_row: Rows
    sizes: Rows
    strata: Rows
    noun: str

    @classmethod
    def of(cls, n_rows: int, strata: Rows | None, together: NDArray[Any] | None, noun: str = "group") -> "Units":
        """Units in sorted order of `together`, or single rows. A group takes the stratum of its median row."""
        codes = np.zeros(n_rows, np.intp) if strata is None else strata
        if together is None:
            return cls(np.arange(n_rows), np.ones(n_rows, np.intp), codes, "row")
        _, of_row, sizes = np.unique(together, return_inverse=True, return_counts=True)
        return cls(of_row, sizes, codes[np.lexsort((codes, of_row))][np.cumsum(sizes) - 1 - sizes // 2], noun)

    def require(self, n_units: int, purpose: str) -> None:
        """Refuse a table that is too small."""
        if len(self.sizes) < n_units:
            raise YanagiError(
                f"Too few {self.noun}s for {purpose}: the table has {counted(len(self.sizes), self.noun)}, "
                f"and at least {n_units} are needed."
            )

    def shuffled(self, rng: np.random.Generator) -> Rows:
        """The units stratum by stratum, in random order within each."""
        order = rng.permutation(len(self.sizes))
        return order[np.argsort(self.strata[order], kind="stable")]

    def interleaved(self, rng: np.random.Generator) -> Rows:
        """The units in a random order of which every stretch holds the strata in proportion."""
        order = self.shuffled(rng)
        strata, sizes = self.strata[order], self.sizes[order]
        totals = np.bincount(strata, sizes)
        position = np.empty(len(order))
        position[order] = (np.cumsum(sizes) - sizes / 2 - (np.cumsum(totals) - totals)[strata]) / totals[strata]
        tie_break = rng.permutation(len(order))
        return tie_break[np.argsort(position[tie_break], kind="stable")]

    def cuts(self, order: Rows, shares: NDArray[np.float64]) -> list[int]:
        """Where to cut `order`, so that the pieces hold about these cumulative shares of the rows and none is empty."""
        sizes = self.sizes[order]
        wanted = np.searchsorted(np.cumsum(sizes) - sizes / 2, np.floor(shares * len(self.of_row) + 1e-6))
        cuts = [0]
        for k, cut in enumerate(wanted):
            cuts.append(min(max(int(cut), cuts[-1] + 1), len(order) - len(wanted) + k))
        return [*cuts, len(order)]

    def rows(self, units: Rows) -> Rows:
        """The rows of these units, each as often as its unit occurs."""
        return np.repeat(np.arange(len(self.of_row)), np.bincount(units, minlength=len(self.sizes))[self.of_row])


def dealt_folds(units: Units, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Folds that are even in size and in each stratum."""
    units.require(n_folds, counted(n_folds, "fold"))
    order = units.shuffled(rng)
    fold_of_unit = np.empty(len(order), np.intp)
    if units.sizes.max() == 1:
        fold_of_unit[order] = np.arange(len(order)) % n_folds
    else:
        # Large groups go first, each to the lightest fold. Sizes count only roughly, so that repeats differ.
        order = order[np.argsort(-np.log2(units.sizes[order]).astype(int), kind="stable")]
        loads = [(0, fold) for fold in range(n_folds)]
        for unit, size in zip(order.tolist(), units.sizes[order].tolist(), strict=True):
            load, fold_of_unit[unit] = lightest = loads[0]
            heapq.heapreplace(loads, (load + size, lightest[1]))
    fold_of_row = fold_of_unit[units.of_row]
    return [Fold(np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k)) for k in range(n_folds)]


def rolling_folds(moments: Units, n_folds: int, gap: int, window: int | None) -> list[Fold]:
    """Cut time into one block more than there are folds, and assess each block from the time before it."""
    moments.require(n_folds + 1, counted(n_folds, "fold"))
    order = np.arange(len(moments.sizes))
    cuts = moments.cuts(order, np.arange(1, n_folds + 1) / (n_folds + 1))
    if gap >= cuts[1]:
        raise YanagiError(f"gap={gap} leaves the first fold nothing to fit on: use under {cuts[1]}, or fewer folds.")
    folds = []
    for start, stop in itertools.pairwise(cuts[1:]):
        first = 0 if window is None else max(0, start - gap - window)
        folds.append(Fold(moments.rows(order[first : start - gap]), moments.rows(order[start:stop])))
    return folds


def bootstrap_fold(units: Units, rng: np.random.Generator) -> Fold:
    """Draw units with replacement within each stratum, and assess those never drawn."""
    order = np.argsort(units.strata, kind="stable")
    totals = np.bincount(units.strata)
    if totals.max() < 2:
        raise YanagiError(f"A bootstrap needs at least 2 {units.noun}s in a stratum, so that one can be left out.")
    starts = (np.cumsum(totals) - totals)[units.strata]
    while True:
        drawn = order[starts + rng.integers(totals[units.strata])]
        left_out = np.flatnonzero(np.bincount(drawn, minlength=len(order)) == 0)
        if len(left_out):
            return Fold(units.rows(drawn), units.rows(left_out))
