"""What follows from each cut-off. A table has `threshold`, and `cost` or `caught`, `missed` and `false_alarms`."""

import altair as alt
import polars as pl

from yanagi.core.translation import tr
from yanagi.plots.chart import Plot, finish
from yanagi.plots.theme import INK, MUTED, PRIMARY

_HEIGHT = 190


def cost_by_cutoff(curve: pl.DataFrame, threshold: float) -> Plot:
    line = alt.Chart(curve.select("threshold", "cost")).mark_line()
    chart = line.encode(_cutoff_axis(), alt.Y("cost:Q", title=tr("Cost")))
    subtitle = tr("The dashed line is the model's cut-off. The left end flags every row, and the right end none.")
    return finish(_with_the_cutoff(chart, threshold), tr("Cost against cut-off"), subtitle)


def counts_by_cutoff(curve: pl.DataFrame, threshold: float) -> Plot:
    labels = {"caught": tr("Caught"), "missed": tr("Missed"), "false_alarms": tr("False alarms")}
    table = curve.unpivot(list(labels), index="threshold").with_columns(pl.col("variable").replace(labels))
    colour = alt.Color("variable:N", title=None).scale(domain=list(labels.values()), range=[PRIMARY, INK, "#a5afb9"])
    # False alarms at the lowest cut-offs would flatten the rest.
    at_the_cutoff = curve.filter(pl.col("threshold") >= threshold)["false_alarms"].to_numpy().max(initial=0)
    top = 1.5 * max(curve["caught"][0] + curve["missed"][0], at_the_cutoff) or 1
    rows = alt.Y("value:Q", title=tr("Rows")).scale(domain=[0, top])
    chart = alt.Chart(table).mark_line(clip=True).encode(_cutoff_axis(), rows, colour.legend(orient="bottom"))
    return finish(
        _with_the_cutoff(chart, threshold), tr("Results against cut-off"), tr("The dashed line is the model's cut-off.")
    )


def _cutoff_axis() -> alt.X:
    return alt.X("threshold:Q", title=tr("Cut-off")).scale(domain=[0, 1]).axis(format="%")


def _with_the_cutoff(chart: alt.Chart, threshold: float) -> alt.LayerChart:
    rule = alt.Chart(pl.DataFrame({"threshold": [threshold]})).mark_rule(color=MUTED, strokeDash=[4, 3])
    return (chart + rule.encode(_cutoff_axis())).properties(height=_HEIGHT)
