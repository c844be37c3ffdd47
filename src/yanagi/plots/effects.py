"""A prediction against one column or two.

A column's values are floats with null if missing, datetimes, or an Enum in the order in which to draw them.
"""

from typing import Any, NamedTuple

import altair as alt
import numpy as np
import polars as pl

from yanagi.core.translation import tr
from yanagi.core.types import Floats, Indices
from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import position, span_of
from yanagi.plots.theme import CATEGORIES, HEIGHT, INK, MUTED, PRIMARY, WIDTH

MOST_LINES = 8
_MOST_LEVELS = 30
_MOST_LABELS = 8


class Lines(NamedTuple):
    x: pl.Series
    y: Floats  # (lines, points)
    names: list[str]
    legend: str | None  # its title; None for a single line
    joined: bool = True  # whether the points of x follow one another
    ordered: bool = False  # whether the lines do


class Individuals(NamedTuple):
    y: Floats  # (rows, points)
    line: Indices  # the line that each row is a part of


class Horizontal:
    """An x axis for any kind of column. Levels stand at 0, 1, ..., and missing numbers right of the range."""

    def __init__(self, values: pl.Series, title: str) -> None:
        self.title = title
        self.dates = values.dtype.is_temporal()
        self.levels: list[str] = values.dtype.categories.to_list() if isinstance(values.dtype, pl.Enum) else []
        self.has_missing = values.has_nulls()
        self.missing_at = np.nan
        self.span = (-0.5, len(self.levels) - 0.5) if self.levels else span_of(self.places(values))
        if self.has_missing:
            low, high = self.span
            self.missing_at = high + (high - low) * 0.1
            self.span = (low, high + (high - low) * 0.2)

    def places(self, values: pl.Series) -> Floats:
        return values.to_physical().cast(pl.Float64).fill_null(self.missing_at).to_numpy()

    def channel(self) -> alt.X:
        if not self.levels:
            return position(alt.X, "x", self.title, self.span, self.dates)
        crowded = max(map(len, self.levels)) * len(self.levels) > 48
        axis = alt.Axis(labelAngle=-40 if crowded else 0, labelLimit=90)
        return alt.X("level:N", title=self.title, scale=alt.Scale(domain=self.levels[:_MOST_LEVELS]), axis=axis)

    def table(self, values: pl.Series, **others: Any) -> pl.DataFrame:
        """The field that `channel` reads, beside `missing` and the others."""
        own = {"level": values.cast(pl.String)} if self.levels else {"x": self.places(values)}
        table = pl.DataFrame({**own, "missing": values.is_null(), **others})
        return table.filter(values.to_physical() < _MOST_LEVELS) if self.levels else table

    def marks(self) -> list[alt.Chart]:
        """The word over the place of the missing values."""
        word = alt.Chart(pl.DataFrame({"x": [self.missing_at]})).mark_text(text=tr("missing"), color=MUTED, fontSize=11)
        return [word.encode(self.channel(), y=alt.value(-7))] if self.has_missing else []

    def notes(self) -> list[str]:
        return [f"The first {_MOST_LEVELS} of {len(self.levels):,} levels"] if len(self.levels) > _MOST_LEVELS else []


def colours(names: list[str], title: str | None, ordered: bool = False, field: str = "name") -> alt.Color:
    """A colour for each name. Names that follow one another get shades that do."""
    shades: dict[str, Any] = {"scheme": {"name": "viridis", "extent": [0, 0.9]}} if ordered else {"range": CATEGORIES}
    n_columns = int(np.clip(54 // (max(map(len, names)) + 5), 2, MOST_LINES))
    legend = alt.Legend(title=title, orient="bottom", columns=n_columns, labelLimit=140, symbolOpacity=1)
    return alt.Color(f"{field}:{'O' if ordered else 'N'}", scale=alt.Scale(domain=names, **shades), legend=legend)


def curves(
    lines: Lines,
    column: str,
    label: str,
    title: str,
    note: str,
    rug: pl.Series | None = None,
    individuals: Individuals | None = None,
) -> Plot:
    """Lines over a column's values, perhaps with thin ones for single rows and a rug of where the data lie."""
    movement = np.nan_to_num(np.fmax.reduce(lines.y, axis=1) - np.fmin.reduce(lines.y, axis=1))
    kept = np.sort(np.argsort(-movement, kind="stable")[:MOST_LINES])
    across = Horizontal(lines.x, column)
    names = [lines.names[k] for k in kept]
    notes = [note, *across.notes()]
    if len(lines.names) > MOST_LINES:
        notes.append(f"Of {len(lines.names):,} lines, the {MOST_LINES} that move most")
    colour = alt.value(PRIMARY) if lines.legend is None else colours(names, lines.legend, lines.ordered)
    shown = [lines.y[kept].ravel(), *([] if individuals is None else [individuals.y.ravel()])]
    low, high = span_of(*shown)
    upward = position(alt.Y, "y", label, (low - (high - low) * 0.04, high))

    def drawn(y: Floats, line: Indices, colour: Any, **style: Any) -> list[alt.Chart]:
        y = y[np.isin(line, kept)]
        line = line[np.isin(line, kept)]
        curve, point = np.divmod(np.arange(y.size), y.shape[1])
        table = across.table(lines.x[point], y=y.ravel(), curve=curve, name=pl.Series(lines.names)[line[curve]])
        joined = table.filter(~pl.col("missing")) if lines.joined or style else table.clear()
        dots = table if not style and (across.levels or len(lines.x) <= 12) else table.filter("missing")
        charts = [
            alt.Chart(joined).mark_line(**style).encode(detail="curve:N"),
            alt.Chart(dots).mark_circle(size=12 if style else 55, opacity=style.get("opacity", 1)),
        ]
        return [chart.encode(across.channel(), upward, color=colour) for chart in charts if len(chart.data)]

    layers = across.marks()
    if individuals is not None:
        faint = alt.value(MUTED) if lines.legend is None else colour
        layers += drawn(individuals.y, individuals.line, faint, strokeWidth=0.7, opacity=0.3)
    layers += drawn(lines.y, np.arange(len(lines.y)), colour)
    if rug is not None and not across.levels:
        ticks = across.table(rug.drop_nulls()).filter(pl.col("x").is_between(*across.span))
        mark = alt.Chart(ticks).mark_rule(color=INK, opacity=0.3)
        layers.append(mark.encode(across.channel(), y=alt.value(HEIGHT - 6), y2=alt.value(HEIGHT)))
    return finish(alt.layer(*layers).properties(width=WIDTH, height=HEIGHT), title, notes)


def single_curve(x: pl.Series, y: Floats, *, title: str, subtitle: str, as_percent: bool) -> Plot:
    """A line over numbers or dates. The title names the column, so no axis can cut a name short."""
    across = Horizontal(x, "")
    table = across.table(x, y=y)
    channel = across.channel().title(None)
    if across.dates:
        channel = channel.axis(format="%Y-%m-%d", tickCount=3, labelOverlap=True, labelFlush=True)
    upward = alt.Y("y:Q", title=None).scale(zero=as_percent)
    upward = upward.axis(format="~%") if as_percent else upward
    line = alt.Chart(table.filter(~pl.col("missing"))).mark_line()
    dots = alt.Chart(table if len(x) <= 12 else table.filter("missing")).mark_circle(size=55, opacity=1)
    layers = [each.encode(channel, upward) for each in (line, dots) if len(each.data)]
    words = [each.encode(channel) for each in across.marks()]
    return finish(alt.layer(*layers, *words).properties(height=180), title, subtitle)


def heat_map(x: pl.Series, y: pl.Series, surface: Floats, titles: tuple[str, str, str], title: str, note: str) -> Plot:
    """A cell for each pair of two Enums' values. `titles` are those of x, y and the surface, which is (x, y)."""

    def axis(values: pl.Series, angle: int) -> dict[str, Any]:
        labels = values.to_list()
        numeric = all(label.lstrip("-")[:1].isdigit() for label in labels[:-1])
        shown = labels[::-1][:: -(-len(labels) // _MOST_LABELS) if numeric else 1]
        return {"axis": alt.Axis(values=shown, labelAngle=angle, labelLimit=90)}

    i, j = np.divmod(np.arange(surface.size), len(y))
    table = pl.DataFrame({"x": x[i].cast(pl.String), "y": y[j].cast(pl.String), "z": surface.ravel()})
    legend = alt.Legend(orient="bottom", gradientLength=200, titleLimit=WIDTH)
    chart = (
        alt.Chart(table)
        .mark_rect(stroke="white", strokeWidth=0.5)
        .encode(
            alt.X("x:N", title=titles[0], scale=alt.Scale(domain=x.to_list()), **axis(x, -40)),
            alt.Y("y:N", title=titles[1], scale=alt.Scale(domain=y.to_list()[::-1]), **axis(y, 0)),
            alt.Color("z:Q", title=titles[2], legend=legend, scale=alt.Scale(zero=False)),
        )
    )
    return finish(chart.properties(width=WIDTH - 20, height=HEIGHT), title, note)
