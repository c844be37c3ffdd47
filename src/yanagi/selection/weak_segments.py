"""The groups of rows in which a model does worst, beyond chance."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from yanagi.core.notices import collected
from yanagi.core.types import Floats, Indices, TableLike
from yanagi.data.frames.table import Table
from yanagi.models.base import Model
from yanagi.models.rates import as_rate
from yanagi.selection.scored_rows import known_rows
from yanagi.selection.segments import OTHER, cluster_codes, grouping

_FEWEST_IN_A_SEGMENT = 20
_SHUFFLES = 399
_MOST_ROWS_SHUFFLED = 20_000
_CHANCE = 0.05
_LEAST_EXCESS = 1.2  # on very many rows, any trifle is beyond chance
_MOST_SEGMENTS = 3


def weak_segments(
    model: Model, data: TableLike, weights: Floats | None, seed: int, clusters: NDArray[Any] | None = None
) -> pl.DataFrame:
    """The few groups of the predictors whose mean `error` is higher than the other rows', beyond chance.

    The errors are shuffled among the rows. A segment counts if it stands out more than the most striking of all
    segments does in 19 shuffles of 20, so that trying many segments finds no more by luck than trying one.
    """
    rows, positions = known_rows(model, data, weights)
    rng = np.random.default_rng(seed)
    errors = model.outcome_.task.errors(rows.scored)
    keys, members = _segments(as_rate(model), Table.of(data), positions)
    sizes = np.diff(members.indptr)
    totals = members @ rows.weights
    inside = members @ (rows.weights * errors)
    with np.errstate(all="ignore"):
        table = keys.with_columns(
            rows=sizes,
            error=inside / totals,
            error_elsewhere=(rows.weights @ errors - inside) / (rows.weights.sum() - totals),
        )
    judged = rng.permutation(len(errors))[:_MOST_ROWS_SHUFFLED]
    members = members[:, judged]
    codes = cluster_codes(clusters, positions[judged])
    if codes is None:
        excess, by_chance = _standing_out(members, errors[judged], rows.weights[judged], rng)
    else:
        excess, by_chance = _clusters_standing_out(members, errors[judged], rows.weights[judged], codes, rng)
    table = table.with_columns(excess=excess).filter(
        pl.col("excess") > by_chance, pl.col("error") > _LEAST_EXCESS * pl.col("error_elsewhere")
    )
    worst = table.sort("excess", descending=True, maintain_order=True).unique(
        "column", keep="first", maintain_order=True
    )
    return worst.drop("excess").head(_MOST_SEGMENTS)


def _segments(model: Model, table: Table, rows: Indices) -> tuple[pl.DataFrame, sparse.csr_array]:
    """Each segment's `column` and `group`, and a row of 0 and 1 for its members."""
    keys = []
    members = [np.arange(0)]
    for name in model.schema_.names_in(table, type(model).__name__):
        with collected():
            names, groups = grouping(table, name, rows)
        for k, size in enumerate(np.bincount(groups)):
            if names[k] != OTHER and _FEWEST_IN_A_SEGMENT <= size <= len(rows) - _FEWEST_IN_A_SEGMENT:
                keys.append((name, names[k]))
                members.append(np.flatnonzero(groups == k))
    ends = np.cumsum([len(each) for each in members])
    matrix = sparse.csr_array((np.ones(ends[-1]), np.concatenate(members), ends), shape=(len(keys), len(rows)))
    return pl.DataFrame(keys, {"column": pl.String, "group": pl.String}, orient="row"), matrix


def _standing_out(
    members: sparse.csr_array, errors: Floats, weights: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    """How far each segment's errors lie above the others', and how far the highest does by chance."""
    shares = weights / weights.sum()
    inside = members @ shares
    squares = members @ shares**2
    spreads = np.sqrt((1 - inside) ** 2 * squares + inside**2 * ((shares**2).sum() - squares)).clip(min=1e-300)

    def excess_of(values: Floats) -> Floats:
        """For (rows, shuffles)."""
        weighted = shares[:, None] * values
        return (members @ weighted - inside[:, None] * weighted.sum(axis=0)) / spreads[:, None]

    shuffled = rng.permuted(np.tile(errors, (_SHUFFLES, 1)), axis=1).T
    highest = excess_of(shuffled).max(axis=0, initial=0)
    return excess_of(errors[:, None])[:, 0], float(np.quantile(highest, 1 - _CHANCE, method="higher"))


def _clusters_standing_out(
    members: sparse.csr_array, errors: Floats, weights: Floats, clusters: Indices, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The same where rows come in clusters, which a shuffle would break up. Chance flips each one's part instead."""
    shares = weights / weights.sum()
    excesses = sparse.csr_array((shares * (errors - shares @ errors), (np.arange(len(errors)), clusters)))
    parts = (members @ excesses).toarray() - np.outer(members @ shares, excesses.sum(axis=0))
    parts /= np.linalg.norm(parts, axis=1, keepdims=True).clip(min=1e-300)
    highest = (parts @ rng.choice([-1.0, 1.0], (parts.shape[1], _SHUFFLES))).max(axis=0, initial=0)
    return parts.sum(axis=1), float(np.quantile(highest, 1 - _CHANCE, method="higher"))
