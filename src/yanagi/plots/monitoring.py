"""Pictures of a check on new rows."""

from collections.abc import Mapping

import altair as alt
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.theme import INK, PRIMARY


def lines_by_period(periods: pl.DataFrame, labels: Mapping[str, str], title: str, *, as_percent: bool) -> Plot:
    """A line over `period` for each of the columns `actual` and `predicted` that `labels` names."""
    table = periods.unpivot(list(labels), index="period").with_columns(pl.col("variable").replace(dict(labels)))
    colors = [INK if name == "actual" else PRIMARY for name in labels]
    chart = alt.Chart(table).mark_line(point=True)
    return finish(
        chart.encode(
            alt.X("period:T", title=None).scale(type="utc").axis(format="%Y-%m-%d", tickCount=4),
            alt.Y("value:Q", title=title).scale(zero=False).axis(format="~%" if as_percent else ",~r"),
            alt.Color("variable:N", title=None).scale(domain=list(labels.values()), range=colors).legend(orient="top"),
        )
    )
