"""The cells of curves and surfaces, and the cell that each training row lies in."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.types import Floats, Indices
from yanagi.trees.binning import Bins, learn_bins, sample_rows

Codes = NDArray[np.uint16]


@dataclass(frozen=True, eq=False, kw_only=True)
class Axis:
    """A column's bins. One more, the last, holds the missing values and the levels that have no bin."""

    column: int
    is_category: bool
    edges: Floats
    """Each bin's highest number, or its level. Levels go from the commonest to the rarest."""
    codes: Codes
    """Each training row's bin."""

    @property
    def n_bins(self) -> int:
        return len(self.edges) + 1

    def coarser(self, n_bins: int, weights: Floats | None) -> "Axis":
        """With few enough bins for a surface."""
        if len(self.edges) <= n_bins:
            return self
        if self.is_category:
            kept = np.arange(n_bins)
        else:
            totals = np.bincount(self.codes, weights, self.n_bins)[:-1].astype(np.float64)
            numbers = Columns([np.arange(len(totals), dtype=np.float64)])
            cuts = learn_bins(numbers, np.zeros(1), totals, n_bins, n_jobs=1).edges[0]
            kept = np.minimum(cuts, len(totals) - 1).astype(np.intp)
        merged = kept.searchsorted(np.arange(self.n_bins)).astype(np.uint16)
        return Axis(column=self.column, is_category=self.is_category, edges=self.edges[kept], codes=merged[self.codes])


@dataclass(frozen=True, eq=False)
class Term:
    """A curve has one axis, and a surface two."""

    axes: tuple[Axis, ...]
    direction: int = 0
    """1 or -1 for a curve that may only rise, or only fall."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.n_bins for axis in self.axes)

    @property
    def n_cells(self) -> int:
        return self.axes[0].n_bins * (self.axes[1].n_bins if len(self.axes) > 1 else 1)

    @property
    def grid(self) -> tuple[int, int, int]:
        """The height and the width of its ordered cells, and the number of the others."""
        if len(self.axes) > 1:
            return self.axes[0].n_bins, self.axes[1].n_bins, 0
        return (0, 0, self.n_cells) if self.axes[0].is_category else (self.n_cells - 1, 1, 1)

    def cells(self) -> Codes:
        """Each training row's."""
        if len(self.axes) == 1:
            return self.axes[0].codes
        first, second = self.axes
        return first.codes * np.uint16(second.n_bins) + second.codes


def learn_axes(
    features: Columns,
    n_levels: NDArray[Any],
    weights: Floats | None,
    *,
    ordered: Collection[int],
    max_bins: int,
    seed: int,
    n_jobs: int | None,
) -> list[Axis]:
    """One for each column. Those that are `ordered` hold the codes of levels, and split as numbers."""
    sample = sample_rows(features.n_rows, seed)
    sample_weights = None if weights is None else weights[sample]
    bins = learn_bins(features.take(sample), n_levels, sample_weights, max_bins, n_jobs=n_jobs, fine_tails=True)
    edges = [_common_levels(features.column(j), max_bins) if j in ordered else own for j, own in enumerate(bins.edges)]
    bins = replace(bins, edges=edges)
    return [_axis(column, bins, codes) for column, codes in enumerate(bins.by_column(bins.apply(features, n_jobs)))]


def _common_levels(codes: NDArray[Any], max_bins: int) -> Floats:
    """The edges of ordered levels. A rare one ends no bin, so that no scorecard can name it."""
    common = np.flatnonzero(np.bincount(codes[codes >= 0].astype(np.intp)) >= FEWEST_ROWS_TO_NAME)[:-1]
    return np.append(common[:: len(common) // max_bins + 1], np.inf)


def _axis(column: int, bins: Bins, codes: NDArray[Any]) -> Axis:
    edges = bins.edges[column]
    if not bins.is_category[column]:
        return Axis(column=column, is_category=False, edges=edges, codes=codes.astype(np.uint16))
    # A rare level gets no bin, so that no scorecard can name it.
    counts = np.bincount(codes, minlength=len(edges) + 1)[:-1]
    common: Indices = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= FEWEST_ROWS_TO_NAME)]
    renumbered = np.full(len(edges) + 1, len(common), np.uint16)
    renumbered[common] = np.arange(len(common))
    return Axis(column=column, is_category=True, edges=edges[common], codes=renumbered[codes])
