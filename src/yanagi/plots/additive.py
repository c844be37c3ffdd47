"""The terms of an additive model: steps with a band for a curve, and a map for a surface."""

from typing import Any, NamedTuple

import altair as alt
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import Span, position, span_of
from yanagi.plots.effects import colours
from yanagi.plots.theme import DIVERGING, MUTED, PRIMARY, RULE

_WIDTH = 250
_HEIGHT = 170
_PANELS_IN_A_ROW = 3


class Scale(NamedTuple):
    """With `levels`, the one at `k` stretches from `k` to `k + 1`."""

    name: str
    span: Span
    levels: list[str]
    dates: bool = False
    missing_at: float | None = None

    def channel(self, kind: type, field: str, title: str | None) -> Any:
        if self.levels:
            return kind(f"{field}:Q", scale=alt.Scale(domain=self.span, nice=False), axis=None)
        found = position(kind, field, title, self.span, self.dates)
        found["scale"]["nice"] = False
        return found

    def labelled(self, chart: Any, kind: type, field: str, title: str | None) -> Any:
        """The chart with the levels' names, or the word for missing values. They come as values, so they stay text."""
        if self.missing_at is not None:
            word = alt.Chart(pl.DataFrame({field: [self.missing_at]}))
            word = word.mark_text(text="missing", color=MUTED, fontSize=10, angle=0 if field == "x" else 90)
            across = {"y": alt.value(-6)} if field == "x" else {"x": alt.value(_WIDTH + 7)}
            return alt.layer(chart, word.encode(self.channel(kind, field, title), **across))
        if not self.levels:
            return chart
        bands = alt.Scale(domain=self.levels, padding=0, type="band", reverse=field == "y")
        is_crowded = field == "x" and max(map(len, self.levels)) * len(self.levels) > 34
        axis = alt.Axis(labelAngle=-45 if is_crowded else 0, labelLimit=90, labelFontSize=10, labelOverlap=False)
        names = alt.Chart(pl.DataFrame({"level": self.levels})).mark_point(opacity=0)
        names = names.encode(kind("level:N", title=title, scale=bands, axis=axis))
        return alt.layer(chart, names, resolve=alt.Resolve(scale={field: "independent"}))


def curve(steps: pl.DataFrame, scale: Scale, title: str) -> Plot:
    """Each row of `steps` holds from `x` to `x2`, with its `points`, their `error` and its line's `name`."""
    error = 2 * pl.col("error").fill_nan(0)
    steps = steps.with_columns(low=pl.col("points") - error, high=pl.col("points") + error).sort("name", "x")
    if scale.levels:
        steps = steps.with_columns(x=pl.col("x") + 0.15, x2=pl.col("x2") - 0.15)
    names = steps["name"].unique(maintain_order=True).to_list()
    colour = alt.value(PRIMARY) if names == [""] else colours(names, None)
    span = span_of(steps["low"].to_numpy(), steps["high"].to_numpy())
    x = scale.channel(alt.X, "x", None)
    risers = steps.with_columns(before=pl.col("points").shift()).filter(pl.col("x") == pl.col("x2").shift())

    def upward(field: str) -> Any:
        return position(alt.Y, field, "points", span)

    chart = alt.layer(
        alt.Chart(pl.DataFrame({"points": [0.0]})).mark_rule(color=RULE).encode(upward("points")),
        alt.Chart(steps).mark_rect(opacity=0.25).encode(x, upward("low"), x2="x2", y2="high", color=colour),
        alt.Chart(risers).mark_rule(strokeWidth=1).encode(x, upward("points"), y2="before", color=colour),
        alt.Chart(steps).mark_rule(strokeWidth=2).encode(x, upward("points"), x2="x2", color=colour),
    )
    return finish(scale.labelled(chart, alt.X, "x", None).properties(width=_WIDTH, height=_HEIGHT), title)


def surface(cells: pl.DataFrame, across: Scale, upward: Scale, title: str) -> Plot:
    """Each row of `cells` is a rectangle, from `x` to `x2` and `y` to `y2`, with its `points`."""
    reach = max(map(abs, span_of(cells["points"].to_numpy())))
    shades = alt.Scale(domain=[-reach, -reach / 2, 0, reach / 2, reach], range=DIVERGING, interpolate="rgb")
    chart: Any = alt.Chart(cells).mark_rect(stroke="white", strokeWidth=0.3)
    chart = chart.encode(
        across.channel(alt.X, "x", across.name),
        upward.channel(alt.Y, "y", upward.name),
        alt.Color("points:Q", title=None, scale=shades, legend=alt.Legend(gradientLength=_HEIGHT - 20)),
        x2="x2",
        y2="y2",
    )
    chart = upward.labelled(across.labelled(chart, alt.X, "x", across.name), alt.Y, "y", upward.name)
    return finish(chart.properties(width=_WIDTH, height=_HEIGHT), title)


def panels(charts: list[Plot], title: str, notes: list[str]) -> Plot:
    grid = alt.concat(*charts, columns=_PANELS_IN_A_ROW, spacing=24)  # type: ignore[arg-type]
    return finish(grid.resolve_scale(color="independent"), title, notes)
