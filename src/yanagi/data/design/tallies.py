"""The means and the levels' weights from which a design is learned. Each partition's merge into the table's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.model_matrix import Matrix
from yanagi.arrays.sparse import SparseColumns
from yanagi.core.types import Floats
from yanagi.data.design.coding import Numbers
from yanagi.data.design.sparse import sparse_means
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training


class _Means(NamedTuple):
    values: Floats
    weights: Floats
    """Of the rows behind each value."""


def feature_means(rows: PartitionedTraining) -> list[float]:
    """Weighted means that skip missing values; 0 for an empty column. A constant's mean is exactly that constant.

    That of a column with an infinite value is not finite.
    """
    if isinstance(rows.header.features, SparseColumns):
        return list(sparse_means(rows.header.features, rows.header.weights).tolist())
    means = rows.parts.map(lambda part: _means(part.features, part.weights)).reduce(_pooled)
    return list(means.values.tolist())


def column_means(rows: PartitionedTraining, codings: Sequence[Numbers]) -> list[tuple[float, ...]]:
    """As `feature_means`, for the columns of each coding."""

    def of_part(part: Training) -> list[_Means]:
        return [_means(Columns(coding.columns(part.features)), part.weights) for coding in codings]

    def merged(parts: list[list[_Means]]) -> list[_Means]:
        return [_pooled(list(of_coding)) for of_coding in zip(*parts, strict=True)]

    return [tuple(means.values.tolist()) for means in rows.parts.map(of_part).reduce(merged)]


def level_weights(rows: PartitionedTraining, n_levels: dict[int, int]) -> dict[int, Floats]:
    """For each of some features, the weight of each level and then that of the missing values."""

    def of_part(part: Training) -> dict[int, Floats]:
        weights = {}
        for j, count in n_levels.items():
            codes = np.fmin(part.features.column(j), count).astype(np.intp)
            weights[j] = np.bincount(codes, part.weights, count + 1).astype(np.float64)
        return weights

    def merged(parts: list[dict[int, Floats]]) -> dict[int, Floats]:
        return {j: np.sum([part[j] for part in parts], axis=0) for j in n_levels}

    return rows.parts.map(of_part).reduce(merged) if n_levels else {}


@np.errstate(invalid="ignore", over="ignore")
def _means(columns: Columns, weights: Floats | None) -> _Means:
    matrix = Matrix.of(columns)
    weights = np.ones(matrix.n_rows) if weights is None else weights
    total = weights.sum()
    wide = columns.wide_matrix
    if wide is None:
        shift = np.nan_to_num(matrix.rough_means())
        means = shift + matrix.dense_sums(weights, shift) / total
    else:
        means = np.einsum("r,rc->c", weights, wide) / total
        means = np.where((wide == wide[0]).all(axis=0), wide[0], means)
    behind = np.full(len(means), total)
    for j in np.flatnonzero(np.isnan(means)).tolist():
        present = ~np.isnan(columns.column(j))
        values = columns.column(j)[present].astype(np.float64)
        if len(values):
            distance, behind[j] = np.average(values - values[0], weights=weights[present], returned=True)
            means[j] = values[0] + distance
        else:
            means[j] = 0.0
            behind[j] = 0.0
    return _Means(means, behind)


@np.errstate(invalid="ignore", over="ignore")
def _pooled(parts: list[_Means]) -> _Means:
    values = np.array([part.values for part in parts])
    weights = np.array([part.weights for part in parts])
    origin = np.take_along_axis(values, weights.argmax(axis=0)[None], 0)[0]  # so that a constant stays exact
    total = weights.sum(axis=0)
    return _Means(origin + ((values - origin) * weights).sum(axis=0) / np.where(total, total, 1), total)
