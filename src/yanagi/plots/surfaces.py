"""A model's predictions under the rows of a table. Positions are floats or datetimes."""

from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from yanagi.core.types import Floats
from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import Span, as_numbers, cloud, position, span_of
from yanagi.plots.effects import colours
from yanagi.plots.theme import ACCENT, INK, WIDTH

_MOST_POINTS = 1500
_SHADES = 24


class Axis(NamedTuple):
    """With `levels`, positions are their codes, and each has a band of width 1."""

    name: str
    levels: list[str]

    def position(self, channel: type, field: str, span: Span, dates: bool) -> alt.X:
        if self.levels:
            return position(channel, field, None, (-0.5, len(self.levels) - 0.5)).axis(None)
        return position(channel, field, self.name, span, dates)

    def labelled(self, chart: Any, channel: type, field: str) -> Any:
        """The chart with the levels' names along this axis. They come as values, so they stay text."""
        if not self.levels:
            return chart
        bands = alt.Scale(domain=self.levels, padding=0, type="band", reverse=field == "y")
        labels = channel("level:N", title=self.name, scale=bands).axis(labelAngle=-30 if field == "x" else 0)
        names = alt.Chart(pl.DataFrame({"level": self.levels})).mark_point(opacity=0).encode(labels)
        return alt.layer(chart, names, resolve=alt.Resolve(scale={field: "independent"}))


def regions(
    edges: list[pl.Series],
    predictions: Floats,
    points: pl.DataFrame,
    axes: list[Axis],
    outcome: str,
    classes: list[str],
    note: str | None,
) -> Plot:
    """`predictions[row, column]` lies between `edges` of x and y. It and `points["truth"]` index `classes`, if any."""
    x_edges, y_edges = (as_numbers(each).to_numpy() for each in edges)
    if not classes:  # few shades make long runs
        low, high = span_of(predictions.ravel())
        predictions = low + np.round((predictions - low) / (high - low) * _SHADES) * (high - low) / _SHADES
    row, first = np.nonzero(np.diff(predictions, prepend=np.nan) != 0)
    stop = np.where(np.diff(row, append=-1) == 0, np.roll(first, -1), predictions.shape[1])
    bounds = {"x": x_edges[first], "x2": x_edges[stop], "y": y_edges[row], "y2": y_edges[row + 1]}
    runs = pl.DataFrame({**bounds, "value": predictions[row, first]}).drop_nans()
    points = points.drop_nulls().select(pl.col("x", "y").to_physical().cast(pl.Float64), value="truth")
    notes = [note] if note else []
    if len(points) > _MOST_POINTS:
        notes.append(f"{_MOST_POINTS:,} of {len(points):,} rows are shown")
        points = points.sample(_MOST_POINTS, seed=0)
    known = pl.col("value").is_finite() & ((pl.col("value") >= 0) | (not classes))
    unknown = points.filter(~known)
    points = points.filter(known)
    shade: Any = alt.Color("value:Q", title=outcome, scale=alt.Scale(range="heatmap"))
    if classes:
        name = pl.lit(pl.Series(classes)).gather(pl.col("value").cast(pl.Int64))
        runs = runs.with_columns(name=name)
        points = points.with_columns(name=name)
        shade = colours(classes, outcome)
    x = axes[0].position(alt.X, "x", (x_edges[0], x_edges[-1]), edges[0].dtype.is_temporal())
    y = axes[1].position(alt.Y, "y", (y_edges[0], y_edges[-1]), edges[1].dtype.is_temporal())
    size = 40 if len(points) < 400 else 16
    # Runs are opaque and outlined in their own colour, or seams show. A veil then pales them all at once.
    layers = [
        alt.Chart(runs).mark_rect(strokeWidth=0.8).encode(x, y, shade, x2="x2", y2="y2", stroke=_outline(shade)),
        alt.Chart(runs[:1]).mark_rect(color="white", stroke="white", opacity=0.72 if classes else 0),
        alt.Chart(unknown).mark_circle(size=size / 2, color=INK, opacity=0.5).encode(x, y),
        alt.Chart(points).mark_circle(size=size, opacity=1, stroke="white", strokeWidth=0.7).encode(x, y, shade),
    ]
    chart = alt.layer(*layers).resolve_legend(stroke="independent")
    chart = axes[1].labelled(axes[0].labelled(chart, alt.X, "x"), alt.Y, "y")
    return finish(chart.properties(width=WIDTH, height=WIDTH * 5 // 6), f"Predicted {outcome}", notes)


def _outline(shade: Any) -> alt.Stroke:
    return alt.Stroke(shade.shorthand, scale=shade["scale"], legend=None)


def fitted_curve(curve: pl.DataFrame, points: pl.DataFrame, axis: Axis, outcome: str, note: str | None) -> Plot:
    """Both tables have `x` and `y`."""
    curve_x = as_numbers(curve["x"]).to_numpy()
    point_x = as_numbers(points["x"]).to_numpy()
    inside = (curve_x[0] <= point_x) & (point_x <= curve_x[-1])
    point_x = point_x[inside]
    point_y = points["y"].to_numpy()[inside]
    x_span = (curve_x[0], curve_x[-1]) if axis.levels else span_of(curve_x)
    y_span = span_of(curve["y"].to_numpy(), point_y)
    line = alt.Chart(curve.with_columns(x=curve_x)).mark_line(color=ACCENT, strokeJoin="round")
    x = axis.position(alt.X, "x", x_span, curve["x"].dtype.is_temporal())
    y = position(alt.Y, "y", outcome, y_span)
    layers = cloud(point_x, point_y, x_span, y_span).encode(x, y), line.encode(x, y)
    return finish(axis.labelled(alt.layer(*layers), alt.X, "x").properties(width=WIDTH), f"Fitted {outcome}", note)
