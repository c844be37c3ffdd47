"""Predictions with their intervals, over the data. Tables have `x`, and `truth` or `mean`, `low` and `high`."""

import altair as alt
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import as_numbers, position, span_of
from yanagi.plots.theme import ACCENT, LIGHT, PRIMARY, WIDTH

_SERIES = alt.Scale(domain=["Actual", "Predicted"], range=[ACCENT, PRIMARY])
_MOST_LEVELS = 20


def band(curve: pl.DataFrame, rows: pl.DataFrame, column: str, outcome: str, subtitle: str) -> Plot:
    """The mean along one input, inside its band."""
    line = alt.Chart(_numbered(curve))
    both = pl.concat([curve, rows], how="diagonal_relaxed")
    layers = [
        line.mark_area(color=LIGHT, opacity=0.6).encode(y="low:Q", y2="high:Q"),
        _points(_numbered(rows), "truth", "Actual"),
        line.mark_line().transform_calculate(series="'Predicted'").encode(y="mean:Q", color=_colour()),
    ]
    return finish(_on_axes(layers, both, column, outcome), "Mean and band", subtitle)


def intervals(rows: pl.DataFrame, column: str, outcome: str, subtitle: str) -> Plot:
    """Each row's truth, prediction and interval, against one of several inputs."""
    if rows["x"].dtype == pl.String:
        common = rows["x"].value_counts().sort("count", "x", descending=True)["x"][:_MOST_LEVELS]
        rows = rows.filter(pl.col("x").is_in(common.implode()))
        rows = rows.with_columns(offset=pl.col("mean").rank("ordinal").over("x") / (pl.len().over("x") + 1))
    drawn = _numbered(rows)
    layers = [
        alt.Chart(drawn).mark_rule(color=LIGHT, opacity=0.8).encode(y="low:Q", y2="high:Q"),
        _points(drawn, "mean", "Predicted"),
        _points(drawn, "truth", "Actual"),
    ]
    return finish(_on_axes(layers, rows, column, outcome), "Predictions with their intervals", subtitle)


def _numbered(table: pl.DataFrame) -> pl.DataFrame:
    return table if table["x"].dtype == pl.String else table.with_columns(as_numbers(table["x"]))


def _colour() -> alt.Color:
    return alt.Color("series:N", scale=_SERIES, legend=alt.Legend(title=None, orient="bottom", symbolOpacity=1))


def _points(table: pl.DataFrame, field: str, series: str) -> alt.Chart:
    chart = alt.Chart(table.select("x", field, *{"offset"} & set(table.columns), series=pl.lit(series)))
    return chart.mark_circle(size=30 if len(table) < 100 else 14, opacity=0.75).encode(y=f"{field}:Q", color=_colour())


def _on_axes(
    layers: list[alt.Chart], table: pl.DataFrame, column: str, outcome: str
) -> alt.LayerChart | alt.FacetChart:
    heights = span_of(*(table[name].to_numpy() for name in ("truth", "low", "high")))
    if table["x"].dtype == pl.String:
        levels = alt.Scale(domain=table["x"].unique(maintain_order=True).to_list(), paddingInner=0.25)
        across = [
            alt.X("x:N", title=column, scale=levels).axis(labelAngle=-30),
            alt.XOffset("offset:Q").scale(domain=[0, 1]),
        ]
    else:
        span = span_of(as_numbers(table["x"]).to_numpy())
        across = [position(alt.X, "x", column, span, dates=table["x"].dtype.is_temporal())]
    upward = (position(alt.Y, layer.encoding.y.shorthand.removesuffix(":Q"), outcome, heights) for layer in layers)
    return alt.layer(*(layer.encode(*across, y) for layer, y in zip(layers, upward, strict=True))).properties(
        width=WIDTH
    )
