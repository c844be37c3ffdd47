"""The parts that predictions are split into: for all rows, along one column, and for one row."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.data.names import unique_names
from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import position, span_of
from yanagi.plots.effects import MOST_LINES, Horizontal, colours
from yanagi.plots.labels import shortened
from yanagi.plots.ranking import by_sign, names_axis
from yanagi.plots.theme import ACCENT, HEIGHT, MUTED, PRIMARY, RULE, WIDTH

_SWARM_BINS = 70
_LOW_TO_HIGH = [PRIMARY, "#a08cb0", ACCENT]


def _ranks(values: NDArray[Any]) -> pl.Series:
    """From 0 for the lowest value to 1 for the highest, and null if missing."""
    ranks = pl.Series(values, nan_to_null=True).rank()
    return ((ranks - ranks.min()) / (ranks.max() - ranks.min())).fill_nan(0.5) if ranks.count() else ranks  # type: ignore[operator]


def _by_rank(dots: alt.Chart, title: str) -> list[alt.Chart]:
    """Coloured by the field `rank`, and grey where that is null."""
    legend = alt.Legend(title=title, orient="bottom", values=[0, 1], labelExpr="datum.value ? 'high' : 'low'")
    shade = alt.Color("rank:Q", scale=alt.Scale(domain=[0, 1], range=_LOW_TO_HIGH, interpolate="rgb"), legend=legend)
    unranked = dots.data.filter(pl.col("rank").is_null())
    ranked = dots.data.drop_nulls("rank")
    layers = [dots.properties(data=unranked).encode(color=alt.value(MUTED)), dots.properties(data=ranked).encode(shade)]
    return [layer for layer in layers if len(layer.data)]


def _piled(values: Floats, span: tuple[float, float]) -> Floats:
    """Offsets within -1 to 1 that spread close values to either side."""
    bins = pl.Series((values - span[0]) / (span[1] - span[0]) * _SWARM_BINS).floor()
    place = bins.to_frame("bin").select(pl.int_range(pl.len()).over("bin")).to_series().to_numpy()
    offsets = (place + 1) // 2 * np.where(place % 2, 1, -1)
    return offsets / max(8, np.abs(offsets).max(initial=0))


def _zero(channel: str) -> alt.Chart:
    return alt.Chart(pl.DataFrame({channel: [0.0]})).mark_rule(color=RULE)


def beeswarm(values: Floats, cells: dict[str, NDArray[Any] | None], label: str, note: str) -> Plot:
    """`values` is (rows, features). `cells` has each feature's own values, or None if they have no order."""
    span = span_of(values.ravel(), np.zeros(1))
    parts = []
    for (name, own), shares in zip(cells.items(), values.T, strict=True):
        ranks = _ranks(np.full(len(shares), np.nan) if own is None else own).cast(pl.Float64)
        parts.append(pl.DataFrame({"name": name, "x": shares, "offset": _piled(shares, span), "rank": ranks}))
    table = pl.concat(parts)
    across = position(alt.X, "x", f"change in {label}", span)
    dots = alt.Chart(table).mark_circle(size=14, opacity=0.8)
    offset = alt.YOffset("offset:Q", scale=alt.Scale(domain=[-1.05, 1.05]))
    dots = dots.encode(across, names_axis(list(cells)), offset)
    notes = note + ("; grey for missing values and levels with no order" if table["rank"].has_nulls() else "")
    chart = alt.layer(_zero("x").encode(across), *_by_rank(dots, "The column's value")).properties(
        width=WIDTH - 20, height=max(28 * len(cells), 90)
    )
    return finish(chart, "What moves each prediction", notes)


def dependence(values: Floats, x: pl.Series, colour: pl.Series | None, label: str, title: str, note: str) -> Plot:
    """One column's parts against its own values. The series carry the columns' names."""
    across = Horizontal(x, x.name)
    upward = position(alt.Y, "y", f"change in {label}", span_of(values, np.zeros(1)))
    fields: dict[str, Any] = {"y": values, "offset": np.random.default_rng(0).uniform(-1, 1, len(values))}
    channels: dict[str, Any] = {}
    if across.levels:
        channels["xOffset"] = alt.XOffset("offset:Q", scale=alt.Scale(domain=[-1.3, 1.3]))
    if colour is not None and isinstance(colour.dtype, pl.Enum) and len(colour.dtype.categories) <= MOST_LINES:
        fields["name"] = colour.cast(pl.String)
        channels["color"] = colours(colour.dtype.categories.to_list(), colour.name)
    elif colour is not None:
        fields["rank"] = _ranks(colour.to_physical().cast(pl.Float64).to_numpy())
    dots = alt.Chart(across.table(x, **fields)).mark_circle(size=18, opacity=0.6, clip=True)
    dots = dots.encode(across.channel(), upward, **channels)
    layers = _by_rank(dots, colour.name) if colour is not None and "rank" in fields else [dots]
    chart = alt.layer(_zero("y").encode(upward), *layers, *across.marks()).properties(width=WIDTH, height=HEIGHT)
    return finish(chart, title, [note, *across.notes()])


def waterfall(names: list[str], values: Floats, base: float, most: int, label: str, title: str) -> Plot:
    """From the base at the top down to the prediction, largest step first."""
    order = np.argsort(-np.abs(values), kind="stable")
    n_shown = len(order) if len(order) <= most + 1 else most
    shown = order[:n_shown]
    rest = order[n_shown:]
    names = [names[j] for j in shown]
    steps = values[shown]
    if len(rest):
        names = [*names, f"{len(rest):,} other columns"]
        steps = np.append(steps, values[rest].sum())
    first, *names, last = unique_names(["average", *map(shortened, names), "prediction"])
    ends = base + steps.cumsum()
    largest = np.abs(steps).max() or 1.0
    style = ".4g"
    if 1e-5 < largest < 1e10:  # the same decimals for all, so that they add up
        n_decimals = max(0, 2 - int(np.floor(np.log10(largest))))
        style = f",.{n_decimals}f"
    table = pl.DataFrame(
        {"name": names, "x": ends - steps, "x2": ends, "step": steps, "text": [f"{step:+{style}}" for step in steps]}
    )
    totals = pl.DataFrame(
        {"name": [first, last], "x": [base, ends[-1]], "text": [f"{base:{style}}", f"{ends[-1]:{style}}"]}
    )
    low, high = span_of(ends, np.array([base]))
    axes = position(alt.X, "x", label, (low, high + (high - low) * 0.2)), names_axis([first, *names, last])
    figures = pl.concat([table.select("name", pl.max_horizontal("x", "x2"), "text"), totals])
    layers = [
        alt.Chart(table).mark_bar(height={"band": 0.7}).encode(*axes, x2="x2:Q", color=by_sign("step")),
        alt.Chart(totals).mark_tick(color="black", thickness=2, opacity=1).encode(*axes),
        alt.Chart(figures).mark_text(align="left", dx=5, fontSize=11).encode(*axes, text="text:N"),
    ]
    return finish(alt.layer(*layers).properties(width=WIDTH - 50), title, "From the average prediction to this row's")
