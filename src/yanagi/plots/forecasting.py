"""Pictures of forecasts."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.theme import INK, LIGHT, MUTED, PRIMARY

_COLORS = [PRIMARY, INK, "#009e73", "#8a8a8a", "#56b4e9", "#999933"]  # a report keeps orange and purple for effects
_FEW_POINTS = 40
_MANY_POINTS = 250


def _time_axis(times: pl.Series) -> Any:
    if times.dtype.is_numeric():
        return alt.X("time:Q", title=None).scale(zero=False, nice=False).axis(format="~g")
    days = (times.dt.epoch("d").to_numpy().max() - times.dt.epoch("d").to_numpy().min()).item()
    form = "%m-%d %H:%M" if days < 4 else "%Y-%m-%d" if days < 200 else "%Y-%m"
    return alt.X("time:T", title=None).scale(type="utc").axis(format=form, tickCount=4)


def _in_utc(table: pl.DataFrame) -> pl.DataFrame:
    """So that the renderer's own zone moves no time."""
    return table if table["time"].dtype.is_numeric() else table.with_columns(pl.col("time").dt.replace_time_zone("UTC"))


def forecast_lines(table: pl.DataFrame, labels: Mapping[str, str], title: str, outcome: str) -> Plot:
    """`value` over `time` for each `piece` of a `line` (history, backtest or forecast), with `low` and `high`."""
    colors = {"history": MUTED, "backtest": "#009e73", "forecast": PRIMARY}
    present = [name for name in colors if name in table["line"]]
    base = alt.Chart(_in_utc(table).with_columns(pl.col("line").replace(dict(labels)))).encode(
        _time_axis(table["time"])
    )
    band = base.transform_filter("isValid(datum.low)").encode(alt.Y("low:Q"), alt.Y2("high:Q"))
    is_short = (table["line"] == "forecast").sum() == 1
    lines = base.mark_line(
        strokeWidth=1 if len(table) > _MANY_POINTS else 1.6, point=is_short or len(table) < _FEW_POINTS
    )
    lines = lines.encode(
        alt.Y("value:Q", title=outcome).scale(zero=False).axis(format=",~r"),
        alt.Color("line:N", title=None)
        .scale(domain=[labels[name] for name in present], range=[colors[name] for name in present])
        .legend(orient="top"),
        alt.Detail("piece:N"),
    )
    shaded = band.mark_rule(color=LIGHT, strokeWidth=6) if is_short else band.mark_area(color=LIGHT, opacity=0.7)
    return finish(alt.layer(shaded, lines), title)


def named_lines(table: pl.DataFrame, names: list[str], title: str, x_title: str | None, y_title: str) -> Plot:
    """`value` over `time` for each `line`, from 0."""
    width = 1 if len(table) > _MANY_POINTS else 1.8
    chart = alt.Chart(_in_utc(table)).mark_line(strokeWidth=width, point=len(table) < _FEW_POINTS)
    return finish(
        chart.encode(
            _time_axis(table["time"]).title(x_title),
            alt.Y("value:Q", title=y_title).axis(format=",~r"),
            alt.Color("line:N", title=None).scale(domain=names, range=_COLORS).legend(orient="top", columns=3),
        ),
        title,
    )
