"""A table before any model: the outcome alone, and against one column.

A table has the outcome in `y` and the column in `x`. Numbers are floats, dates are datetimes, and levels
and classes are an Enum in the order in which to draw them.
"""

import altair as alt
import numpy as np
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import as_numbers, cloud, histogram, median_line, position, sampled, shading_note, span_of
from yanagi.plots.theme import CATEGORIES, HEIGHT, INK, LIGHT, PRIMARY, WIDTH

_MOST_LEVELS = 12


def distribution(values: pl.Series, name: str) -> Plot:
    """A histogram of numbers, or the count of each class."""
    if values.dtype != pl.Enum:
        return finish(histogram(values.to_numpy(), name), f"Distribution of {name}")
    table, levels, subtitle = _commonest(values.to_frame("x"), "x", 20)
    base = alt.Chart(table.group_by("x").len("rows").sort("x")).encode(
        _levels_axis(levels, None), alt.X("rows:Q", title="Rows")
    )
    counts = base.mark_text(align="left", dx=4).encode(text=alt.Text("rows:Q", format=","))
    chart = (base.mark_bar(height={"band": 0.7}) + counts).properties(width=WIDTH - 40, height=_height(levels))
    return finish(chart, f"Rows in each class of {name}", subtitle)


def relation(table: pl.DataFrame, column: str, outcome: str) -> Plot:
    """A scatter for two numbers, box plots for a number and levels, and shares for two sets of levels."""
    table = table.drop_nulls()
    title = f"{outcome} by {column}"
    if table["y"].dtype == pl.Enum:
        if table["x"].dtype == pl.Enum:
            return _shares(table, column, outcome)
        return _boxes(table.select(x="y", y="x"), outcome, column, f"{column} by {outcome}")
    if table["x"].dtype == pl.Enum:
        return _boxes(table, column, outcome, title)
    x = as_numbers(table["x"]).to_numpy()
    y = table["y"].to_numpy()
    # A few wild values would squeeze every other row into one cell.
    some = x[sampled(len(x))]
    finite = some[np.isfinite(some)]
    ends = np.quantile(finite, [0.001, 0.999], method="nearest") if len(finite) else finite
    x_span = span_of(ends)
    y_span = span_of(y)
    chart = (cloud(x, y, x_span, y_span) + median_line(x, y)).encode(
        position(alt.X, "x", column, x_span, table["x"].dtype.is_temporal()), position(alt.Y, "y", outcome, y_span)
    )
    return finish(chart, title, f"{shading_note(len(table))}; the line is the median")


def side_by_side(plots: list[Plot], columns: int = 2) -> Plot:
    """Several plots in a grid, each with its own colours."""
    return finish(alt.concat(*plots, columns=columns, spacing=32).resolve_scale(color="independent"))  # type: ignore[arg-type]


def _boxes(table: pl.DataFrame, levels_name: str, numbers_name: str, title: str) -> Plot:
    dates = table["y"].dtype.is_temporal()
    table, levels, subtitle = _commonest(table.with_columns(as_numbers(table["y"])), "x", _MOST_LEVELS)
    shares = {"low": 0.05, "lower": 0.25, "median": 0.5, "upper": 0.75, "high": 0.95}
    boxes = (
        table.filter(pl.col("y").is_finite())
        .group_by("x")
        .agg(**{name: pl.col("y").quantile(share, "linear") for name, share in shares.items()})
        .sort("x")
    )
    span = span_of(boxes["low"].to_numpy(), boxes["high"].to_numpy())
    base = alt.Chart(boxes).encode(_levels_axis(levels, levels_name))
    thickness = min(26, 0.62 * _height(levels) / max(1, len(levels)))

    def at(field: str) -> alt.X:
        return position(alt.X, field, numbers_name, span, dates)

    chart = alt.layer(
        base.mark_rule(color=PRIMARY).encode(at("low"), x2="high"),
        base.mark_bar(color=LIGHT, stroke=PRIMARY, size=thickness).encode(at("lower"), x2="upper"),
        base.mark_tick(color=INK, size=thickness, thickness=2, opacity=1).encode(at("median")),
    ).properties(width=WIDTH - 20, height=_height(levels))
    return finish(chart, title, subtitle or "Median, middle half, and 5th to 95th percentile")


def _shares(table: pl.DataFrame, column: str, outcome: str) -> Plot:
    table, levels, subtitle = _commonest(table, "x", _MOST_LEVELS)
    counts = table.group_by("x", "y").len("rows").with_columns(share=pl.col("rows") / pl.col("rows").sum().over("x"))
    classes = _commonest(table, "y", len(CATEGORIES))[1]
    counts = counts.filter(pl.col("y").is_in(classes)).with_columns(order=pl.col("y").to_physical()).sort("x", "y")
    legend = alt.Legend(title=None, orient="bottom", columns=3, labelLimit=100)
    chart = (
        alt.Chart(counts)
        .mark_bar(height={"band": 0.75})
        .encode(
            _levels_axis(levels, column),
            alt.X("share:Q", title="Share of rows").axis(format="%").scale(domain=[0, 1]),
            alt.Color("y:N", scale=alt.Scale(domain=classes), legend=legend),
            order="order:Q",
        )
        .properties(width=WIDTH - 20, height=_height(levels) - 20)
    )
    return finish(chart, f"{outcome} by {column}", subtitle or "Share of each class")


def _commonest(table: pl.DataFrame, field: str, most: int) -> tuple[pl.DataFrame, list[str], str | None]:
    """The rows of the commonest levels, those levels in order, and a note if some were left out."""
    counts = table.group_by(field).len().sort("len", field, descending=[True, False])
    levels = counts[field][:most].sort().to_list()
    note = f"The {most} commonest of {len(counts):,} levels" if len(counts) > most else None
    return table.filter(pl.col(field).is_in(levels)), levels, note


def _levels_axis(levels: list[str], title: str | None) -> alt.Y:
    return alt.Y("x:N", title=title, scale=alt.Scale(domain=levels), axis=alt.Axis(labelLimit=110))


def _height(levels: list[str]) -> int:
    return max(min(HEIGHT, 60 * len(levels) + 40), 18 * len(levels))
