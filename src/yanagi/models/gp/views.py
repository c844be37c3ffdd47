"""A fitted Gaussian process in the user's terms: its table of hyperparameters, and its plot."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.core.wording import counted, listing
from yanagi.data.column import Column
from yanagi.data.design.design import Design
from yanagi.data.frames.values import DATED
from yanagi.data.zones import clock_series
from yanagi.models.gp.process import Process

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_MOST_PLOTTED = 500
_CURVE_POINTS = 400
_MARGIN = 0.05  # of the data's range: enough to show the band widen beyond it


def hyperparameter_table(process: Process) -> pl.DataFrame:
    """A row for each number. One that has a column's unit gets a row for each column, even if they share it."""
    kernel = process.posterior.kernel
    scaling = process.scaling
    design = process.design
    families = [type(part).__name__ for part in kernel.parts()]
    owners = [f"{name} {k}" if families.count(name) > 1 else name for k, name in enumerate(families, 1)]
    labels = _column_labels(design)
    rows: dict[tuple[str | None, str, str | None], float] = {}
    for each in kernel.hyperparameters():
        estimate = each.value * np.float64(scaling.outcome_spread) ** each.outcome_power
        if each.column is None and not each.input_power:
            rows[owners[each.owner], each.name, None] = estimate
            continue
        for j in labels if each.column is None else labels.keys() & {each.column}:
            rows[owners[each.owner], each.name, labels[j]] = estimate * scaling.spreads[j] ** each.input_power
    rows[None, "noise", None] = process.posterior.noise * np.float64(scaling.outcome_spread) ** 2

    def term(owner: str | None, name: str, column: str | None) -> str:
        return (f"{owner}: " if owner and len(owners) > 1 else "") + name + ("" if column is None else f"[{column}]")

    return pl.DataFrame(
        [
            (term(owner, name, column), float(estimate), owner, name, column)
            for (owner, name, column), estimate in rows.items()
        ],
        {"term": pl.String, "estimate": pl.Float64, "kernel": pl.String, "parameter": pl.String, "column": pl.String},
        orient="row",
    )


def _column_labels(design: Design) -> dict[int, str]:
    """The encoded columns that stand for the user's: each number, and the first dummy of each category."""
    labels = {}
    for term, factors in zip(design.terms, design.factors.formula.terms, strict=True):
        if term.levelled:
            labels[term.span.start] = ":".join(factor.label for factor in factors)
        else:
            labels |= {j: design.names[j] for j in term.span}
    return labels


def plotted_rows(features: Columns, truth: Floats, order: Indices) -> Floats:
    """The first rows in `order`, as a matrix of their features and, last, their outcome."""
    chosen = order[:_MOST_PLOTTED]
    return np.column_stack([features.take(chosen).to_matrix(), truth[chosen]])


def plot_predictions(
    process: Process, rows: Floats, *, name: str | None, outcome: str, level: float, include_noise: bool
) -> "Plot":
    """A band along a single numeric input; otherwise each row's interval against one input."""
    from yanagi.plots import gaussian_process as plots

    features = process.design.factors.features
    if name is not None and name not in features.names:
        raise YanagiError(f"The model has no input {name!r}. Choose column from {listing(features.names, most=20)}.")
    j = 0 if name is None else features.index(name)
    column = features[j]
    rows = rows[np.argsort(rows[:, j], kind="stable")]
    is_levelled = column.has_levels or column.kind == "boolean"
    rows = rows if is_levelled else rows[np.isfinite(rows[:, j])]
    if not len(rows):
        raise YanagiError(f"Column {column.name!r} has no value in these rows, so there is nothing to plot.")

    def banded(inputs: Floats) -> pl.DataFrame:
        mean, low, high = process.band(Columns(inputs), level, noise_share=1.0 if include_noise else 0.0)
        return pl.DataFrame({"x": _axis(column, inputs[:, j]), "mean": mean, "low": low, "high": high})

    shown = counted(len(rows), "row") if len(rows) < _MOST_PLOTTED else f"a sample of {len(rows)} rows"
    subtitle = f"{level * 100:g}% for {'a new observation' if include_noise else 'the function'}; {shown}"
    if len(features) > 1 or is_levelled:
        table = banded(rows[:, :-1]).with_columns(truth=rows[:, -1])
        return plots.intervals(table, column.name, outcome, subtitle)
    ends = [end for end in (rows[0, 0], rows[-1, 0], column.low, column.high) if end is not None]
    low = min(ends)
    high = max(ends)
    margin = _MARGIN * (high - low) or 1.0
    grid = np.union1d(np.linspace(low - margin, high + margin, _CURVE_POINTS), rows[:, 0])
    points = pl.DataFrame({"x": _axis(column, rows[:, 0]), "truth": rows[:, -1]})
    return plots.band(banded(grid[:, None]), points, column.name, outcome, subtitle)


def _axis(column: Column, values: Floats) -> pl.Series:
    if column.has_levels or column.kind == "boolean":
        return pl.Series([column.text(value) for value in values], dtype=pl.String)
    return clock_series(column.decode(values)).cast(pl.Datetime("ms")) if column.kind in DATED else pl.Series(values)
