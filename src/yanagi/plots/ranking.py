"""Named things as bars, in the order given."""

from typing import Any

import altair as alt
import polars as pl

from yanagi.data.names import unique_names
from yanagi.plots.chart import Plot, finish
from yanagi.plots.labels import USUAL_LENGTH, shortened
from yanagi.plots.theme import ACCENT, INK, PRIMARY, WIDTH


def pair_name(first: str, second: str) -> str:
    """Short enough for a bar. Each name gives up its own middle, so that the sign between them stays."""
    room = USUAL_LENGTH - len(" × ")
    first = shortened(first, max(room // 2, room - len(second)))
    return f"{first} × {shortened(second, room - len(first))}"


def names_axis(names: list[str]) -> alt.Y:
    """The field `name`, listed downwards."""
    return alt.Y("name:N", title=None, scale=alt.Scale(domain=names), axis=alt.Axis(labelLimit=190))


def by_sign(field: str) -> Any:
    """The colour of a rise or a fall."""
    return alt.when(alt.datum[field] > 0).then(alt.value(ACCENT)).otherwise(alt.value(PRIMARY))


def bars(table: pl.DataFrame, most: int, title: str, label: str, note: str | list[str], signed: bool = False) -> Plot:
    """The first rows of a table of `name` and `x`, and perhaps a range from `low` to `high`."""
    notes = [note] if isinstance(note, str) else note
    if len(table) > most:
        notes = [*notes, f"The first {most} of {len(table):,}"]
    names = unique_names(map(shortened, table["name"][:most]))
    base = alt.Chart(table[:most].with_columns(name=pl.Series(names))).encode(names_axis(names))
    chart = base.mark_bar(height={"band": 0.7}).encode(alt.X("x:Q", title=label))
    if signed:
        chart = chart.encode(color=by_sign("x"))
    if "low" in table.columns:
        chart += base.mark_rule(color=INK, strokeWidth=1.5).encode(alt.X("low:Q", title=label), x2="high:Q")
    return finish(chart.properties(width=WIDTH - 30), title, notes)
