"""A scatter that stays readable, and small, at any number of rows."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl

from yanagi.core.translation import ENGLISH, current_language, tr
from yanagi.core.types import Floats, Indices
from yanagi.plots.theme import ACCENT, SEQUENTIAL

MOST_POINTS = 600
_CELLS = 44
_MOST_SORTED = 100_000
_BLOCK = 32_768  # rows whose working arrays stay in the cache

Span = tuple[float, float]


def _finite(values: Floats) -> Floats:
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]


def span_of(*arrays: Floats) -> Span:
    """The range of the finite values, with a margin, and never empty."""
    ends = [float(end) for values in map(_finite, arrays) if len(values) for end in (values.min(), values.max())]
    low = min(ends, default=0.0)
    high = max(ends, default=0.0)
    margin = (high - low) / 40 or abs(low) / 10 or 1.0
    return low - margin, high + margin


def as_numbers(values: pl.Series) -> pl.Series:
    """Numbers or dates, as `position` takes them."""
    return (values.dt.epoch("ms") if values.dtype.is_temporal() else values).cast(pl.Float64)


def position(channel: type, field: str, title: str | None, span: Span, dates: bool = False) -> alt.X:
    """An `alt.X` or `alt.Y` over exactly `span`. Dates are milliseconds since 1970."""
    if dates:
        return channel(f"{field}:T", title=title, scale=alt.Scale(domain=span, nice=False, type="utc"))
    axis: Any = alt.Undefined
    if max(map(abs, span)) >= 1e6 and span[1] - span[0] >= 1e5:
        # Not every language counts in thousands and millions.
        is_abridged = current_language() == ENGLISH or max(map(abs, span)) >= 1e10
        axis = alt.Axis(format="~s") if is_abridged else alt.Axis(format=",.0f", tickCount=4, labelSeparation=8)
    elif span[0] > 1000 and span[1] < 3000:  # perhaps years, which take no comma
        axis = alt.Axis(format="~f")
    return channel(f"{field}:Q", title=title, scale=alt.Scale(domain=span, nice=False, zero=False), axis=axis)


def cloud(x: Floats, y: Floats, x_span: Span, y_span: Span) -> alt.Chart:
    """Points where they are few, and otherwise cells shaded by their rows. The caller encodes `x` and `y`."""
    finite = np.isfinite(x) & np.isfinite(y)
    if not finite.all():
        x = x[finite]
        y = y[finite]
    if len(x) <= MOST_POINTS:
        return alt.Chart(pl.DataFrame({"x": x, "y": y})).mark_circle(size=30, opacity=0.55, clip=True)
    x_edges = np.linspace(*x_span, _CELLS + 1)
    y_edges = np.linspace(*y_span, _CELLS + 1)
    counts = _cell_counts(x, y, x_span, y_span)
    i, j = np.nonzero(counts)
    cells = {"x": x_edges[i], "x2": x_edges[i + 1], "y": y_edges[j], "y2": y_edges[j + 1], "rows": counts[i, j]}
    shade = alt.Color("rows:Q", scale=alt.Scale(type="log", range=SEQUENTIAL), legend=None)
    return alt.Chart(pl.DataFrame(cells)).mark_rect().encode(x2="x2:Q", y2="y2:Q", color=shade)


def _cell_counts(x: Floats, y: Floats, x_span: Span, y_span: Span) -> Indices:
    """As `np.histogram2d`, which searches for each row's cell and takes several times as long."""
    size = _CELLS + 2  # the outermost cells catch what lies beyond the spans

    def cell(values: Floats, low: float, high: float) -> Indices:
        return np.clip((values - low) * (_CELLS / (high - low)) + 1, 0, size - 1).astype(np.intp)

    blocks = (slice(start, start + _BLOCK) for start in range(0, len(x), _BLOCK))
    counts = [np.bincount(cell(x[b], *x_span) * size + cell(y[b], *y_span), minlength=size**2) for b in blocks]
    return np.sum(counts, axis=0).reshape(size, size)[1:-1, 1:-1]


def shading_note(n_rows: int) -> str:
    """What a reader must know about `cloud`."""
    if n_rows > MOST_POINTS:
        return tr("{n_rows:,} rows; darker cells hold more", n_rows=n_rows)
    return tr("{n_rows:,} rows", n_rows=n_rows)


def sampled(n_rows: int) -> Any:
    """An index of all rows, or of enough random ones that their quantiles are the same to the eye."""
    return slice(None) if n_rows <= _MOST_SORTED else np.random.default_rng(0).integers(n_rows, size=_MOST_SORTED)


def median_line(x: Floats, y: Floats, colour: str = ACCENT) -> alt.Chart:
    """Through the medians of `x` and `y` in slices of `x` that hold about as many rows each."""
    rows = sampled(len(x))
    table = pl.DataFrame({"x": x[rows], "y": y[rows]}).filter(pl.all_horizontal(pl.all().is_finite()))
    n_slices = int(np.clip(np.sqrt(len(table)) / 3, 3, 20))
    medians = table.group_by(part=pl.col("x").rank() * n_slices // (len(table) + 1)).median().drop("part").sort("x")
    return alt.Chart(medians).mark_line(color=colour)


def histogram(values: Floats, title: str | None) -> alt.Chart:
    """Bars over round bins. Whole numbers never fall on an edge, which would make a comb of the bars."""
    values = _finite(values)
    low, high = span_of(values)
    n_bins = int(np.clip(2 * np.sqrt(len(values)), 5, 40))
    if (values == np.round(values)).all() and high - low < 1e6:
        width = np.ceil((high - low) / n_bins)
        edges = np.arange(np.ceil(low) - 0.5, high + width, width)
    else:
        edges = np.linspace(low, high, n_bins + 1)
    are_apart = (np.diff(edges) > 0).all()  # the quicker way refuses edges that rounding has merged
    counts = np.histogram(values, len(edges) - 1 if are_apart else edges, (edges[0], edges[-1]))[0]
    bins = pl.DataFrame({"x": edges[:-1], "x2": edges[1:], "rows": counts})
    return (
        alt.Chart(bins)
        .mark_rect(stroke="white", strokeWidth=0.5)
        .encode(
            position(alt.X, "x", title, (edges[0], edges[-1])),
            alt.Y("rows:Q", title=tr("Rows")),
            x2="x2:Q",
            y2=alt.datum(0),
        )
    )
