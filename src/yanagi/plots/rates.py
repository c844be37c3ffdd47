"""How well predicted rates match what happened."""

import altair as alt
import polars as pl

from yanagi.core.translation import tr
from yanagi.plots.chart import Plot, finish
from yanagi.plots.performance import on_a_square
from yanagi.plots.theme import HEIGHT, INK, PRIMARY, WIDTH


def actual_against_expected(bands: pl.DataFrame, rate: str) -> Plot:
    """For each `band`, `expected_rate` as a line, and `actual_rate` as a dot with a bar from `low` to `high`."""
    actual = tr("Actual")
    expected = tr("Expected")
    colour = alt.Color("series:N", title=None).scale(domain=[actual, expected], range=[INK, PRIMARY])
    across = alt.X("band:O", title=tr("From the lowest predicted rates to the highest")).axis(labelAngle=0)
    of_actual, of_expected = (
        alt.Chart(bands.with_columns(series=pl.lit(name))).encode(across, colour.legend(orient="top"))
        for name in (actual, expected)
    )
    line = of_expected.mark_line().encode(alt.Y("expected_rate:Q", title=None))
    bars = of_actual.mark_rule(strokeWidth=1).encode(y="low:Q", y2="high:Q")
    dots = of_actual.mark_circle(size=55, opacity=1).encode(y="actual_rate:Q")
    title = tr("Actual against expected {rate}", rate=rate)
    return finish(
        (line + bars + dots).properties(width=WIDTH, height=HEIGHT),
        title,
        tr("The bars are 95% intervals"),
    )


def lorenz(curve: pl.DataFrame, outcome: str) -> Plot:
    """The share `y` of the outcome that falls in the share `x` of the exposure with the highest predicted rates."""
    line = alt.Chart(curve).mark_line(color=PRIMARY)
    chart = on_a_square(line, tr("Exposure, highest predicted rates first"), tr("Share of the total"))
    return finish(chart, tr("Where {outcome} is concentrated", outcome=outcome), tr("The diagonal is one rate for all"))
