"""How closely one column follows the outcome, with no model and whatever the shape of the relation."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices


def ranks(values: NDArray[Any]) -> Floats:
    """Each value's place from 0 to 1. Ties share a place, and a missing value stays missing."""
    series = pl.Series(values, nan_to_null=True)
    return ((series.rank() - 0.5) / max(1, series.count())).to_numpy()


def slices(values: NDArray[Any], has_levels: bool) -> Indices:
    """A code for each row: its level, or one of about equally large slices of the numbers. Missing values are 0."""
    if not has_levels:
        values = np.floor(ranks(values) * np.clip(np.sqrt(len(values)) / 2, 2, 50))
    return np.nan_to_num(values + 1).astype(np.intp)


def association(codes: Indices, outcome: NDArray[Any], n_classes: int) -> float:
    """The share of the outcome's variation that lies between the codes' groups, less what chance gives, 0 to 1."""
    counts = np.bincount(codes)
    n_rows = len(codes)
    n_groups = np.count_nonzero(counts)
    if n_classes:
        cells, in_cell = np.unique(codes * n_classes + outcome, return_counts=True)
        within = n_rows - (in_cell**2 / counts[cells // n_classes]).sum()
        total = n_rows - (np.bincount(outcome) ** 2).sum() / n_rows
    else:
        within = ((outcome - np.bincount(codes, outcome)[codes] / counts[codes]) ** 2).sum()
        total = outcome.var() * n_rows
    if total <= 0 or n_groups > 0.9 * n_rows:
        return 0.0
    return float(max(0.0, 1 - within / (n_rows - n_groups) / (total / (n_rows - 1))))


def correlation(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Pearson's, over the rows that have both; 0 where either is constant."""
    both = np.isfinite(first) & np.isfinite(second)
    first = first[both]
    second = second[both]
    if len(first) < 3 or first.min() == first.max() or second.min() == second.max():
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
