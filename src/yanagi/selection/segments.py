"""How a model does in each group of rows. These are figures, and no verdict on fairness."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse, special

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.types import Floats, Indices, TableLike
from yanagi.data.column import Column
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import DATED
from yanagi.data.schema import Schema
from yanagi.models.base import Model
from yanagi.selection.scored_rows import known_rows
from yanagi.tasks.measures import Measure

OTHER = "(other)"
MISSING = "(missing)"

_TAIL = 0.975  # of 95% intervals
_MOST_GROUPS = 30
_MOST_VALUES_AS_GROUPS = 12
_N_BANDS = 4


def cluster_codes(clusters: NDArray[Any] | None, rows: Indices) -> Indices | None:
    """For these rows, a code from 0 for each set that is not independent, such as one customer's."""
    return None if clusters is None else np.unique_inverse(clusters[rows]).inverse_indices


def grouping(table: Table, name: str, rows: Indices) -> tuple[list[str], Indices]:
    """The groups' names, and each row's group: a level, one of a few values, or a quarter of a column of numbers.

    Levels of so few rows that they could name a person, and the rarest of very many, are taken together.
    """
    schema, columns = Schema.learn_and_encode(table, [name])
    column = schema[0]
    values = columns.column(0)[rows].astype(np.float64)
    is_present = ~np.isnan(values)
    distinct, codes, counts = np.unique(values[is_present], return_inverse=True, return_counts=True)
    if column.has_levels or len(distinct) <= _MOST_VALUES_AS_GROUPS:
        commonest = np.argsort(-counts, kind="stable")[:_MOST_GROUPS]
        named = np.sort(commonest[counts[commonest] >= FEWEST_ROWS_TO_NAME])
        names = [column.text(value, None) for value in distinct[named]]
        group_of_code = np.full(len(distinct), len(named))
        group_of_code[named] = np.arange(len(named))
        present = group_of_code[codes]
    else:
        names, present = _bands(column, values[is_present])
    groups = np.full(len(values), len(names) + 1)
    groups[is_present] = present
    used, groups = np.unique_inverse(groups)
    return [[*names, OTHER, MISSING][k] for k in used], groups


def _bands(column: Column, values: Floats) -> tuple[list[str], Indices]:
    """Quarters, cut at round numbers, so that each name says exactly which rows it holds."""
    quartiles = np.quantile(values, np.arange(1, _N_BANDS) / _N_BANDS, method="lower")
    if column.kind in DATED:
        cuts = np.floor(quartiles) if np.ptp(quartiles) >= _N_BANDS else quartiles
    else:
        spread = np.ptp(quartiles) or np.abs(quartiles).max()
        cuts = quartiles.round(1 - math.floor(math.log10(spread))) if 0 < spread < np.inf else quartiles
    cuts = np.unique(cuts)
    texts = [column.text(cut, None) for cut in cuts]
    between = [f"> {low}, ≤ {high}" for low, high in itertools.pairwise(texts)]
    return [f"≤ {texts[0]}", *between, f"> {texts[-1]}"], cuts.searchsorted(values)


def group_scores(
    model: Model, data: TableLike, by: Sequence[str], weights: Floats | None, clusters: NDArray[Any] | None = None
) -> pl.DataFrame:
    """A row for each `column`, `group` and `measure`, with a 95% interval, and its ratio to the largest group's."""
    rows, positions = known_rows(model, data, weights)
    codes = cluster_codes(clusters, positions)
    measures = model.outcome_.task.measures(rows.scored)
    tables = []
    for name in by:
        names, groups = grouping(Table.of(data), name, positions)
        sizes = np.bincount(groups)
        reference = max(range(len(names)), key=lambda k: (names[k] not in (OTHER, MISSING), sizes[k]))
        keys = pl.DataFrame({"column": name, "group": names, "rows": sizes}).with_row_index("order")
        parts = [
            keys.with_columns(measure=pl.lit(label), **_estimates(measure, groups, rows.weights, codes, reference))
            for label, measure in measures.items()
        ]
        table = pl.concat(parts).sort("order", maintain_order=True).drop("order")
        tables.append(table.with_columns(reference=pl.lit(names[reference])))
    figures = pl.selectors.float()
    is_shown = figures.is_finite() & (pl.col("rows") >= FEWEST_ROWS_TO_NAME)  # or it would give a few rows' outcomes
    return pl.concat(tables).with_columns(pl.when(is_shown).then(figures).name.keep())


class Estimate(NamedTuple):
    """With the ends of its 95% interval."""

    value: float
    low: float
    high: float


def overall_estimate(measure: Measure, weights: Floats | None, clusters: Indices | None) -> Estimate:
    """Of all the rows as one group."""
    n_rows = len(measure.values)
    found = _estimates(measure, np.zeros(n_rows, np.intp), np.ones(n_rows) if weights is None else weights, clusters, 0)
    return Estimate(*(float(found[name][0]) for name in ("estimate", "low", "high")))


def _estimates(
    measure: Measure, groups: Indices, weights: Floats, clusters: Indices | None, reference: int
) -> dict[str, NDArray[Any]]:
    """Each group's estimate and its ratio to the reference group's, with the ends of their intervals."""
    among = weights if measure.among is None else weights * measure.among
    totals = np.bincount(groups, among)
    with np.errstate(all="ignore"):  # a group may have none of the rows that a measure is about
        estimates = np.bincount(groups, weights * measure.values) / totals
        n_effective = totals**2 / np.bincount(groups, among**2)
        residuals = weights * measure.values - among * estimates[groups]
        n_independent = totals**2 / _squared_sums(among, groups, clusters)
        variances = _squared_sums(residuals, groups, clusters) * n_independent / (n_independent - 1) / totals**2
        if measure.is_share:
            if clusters is not None:  # as many independent rows as would give this variance
                n_effective = np.fmin(n_effective, np.fmax(estimates * (1 - estimates) / variances, n_independent))
            low, high = _wilson(estimates, n_effective)
        else:
            margins = special.stdtrit(n_independent - 1, _TAIL) * np.sqrt(variances)
            low = (estimates - margins).clip(min=0 if measure.has_ratio else -np.inf)
            high = estimates + margins
        ratios = np.array([estimates / estimates[reference], *_ratio_interval(estimates, low, high, reference)])
    ratios[1:, reference] = np.nan
    if not measure.has_ratio:
        ratios[:] = np.nan
    names = ("estimate", "low", "high", "ratio", "ratio_low", "ratio_high")
    return dict(zip(names, (estimates, low, high, *ratios), strict=True))


def _squared_sums(values: Floats, groups: Indices, clusters: Indices | None) -> Floats:
    """For each group, the sum of the squares of its clusters' totals. Without clusters, each row is one."""
    if clusters is None:
        return np.bincount(groups, values**2).astype(np.float64)
    return sparse.csr_array((values, (groups, clusters))).power(2).sum(axis=1)


def _wilson(shares: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval for a share, which holds also near 0 and 1."""
    z = special.ndtri(_TAIL)
    centres = (shares + z**2 / (2 * counts)) / (1 + z**2 / counts)
    margins = z * np.sqrt(shares * (1 - shares) / counts + (z / (2 * counts)) ** 2) / (1 + z**2 / counts)
    return (centres - margins).clip(0, shares), (centres + margins).clip(shares, 1)


def _ratio_interval(estimates: Floats, low: Floats, high: Floats, reference: int) -> tuple[Floats, Floats]:
    """The interval of a ratio from those of its two parts (Donner and Zou, 2012), which need not be symmetric."""
    base = estimates[reference]
    product = estimates * base
    upper_term = high[reference] * (2 * base - high[reference])
    lower_term = low[reference] * (2 * base - low[reference])
    own_low = low * (2 * estimates - low)
    lowest = own_low / (product + np.sqrt(product**2 - own_low * upper_term))
    highest = (product + np.sqrt(product**2 - high * (2 * estimates - high) * lower_term)) / lower_term
    return np.where(own_low == 0, 0, lowest), highest
