"""Diagnostics of a linear fit, and the ridge path."""

import altair as alt
import numpy as np
import polars as pl
import scipy

from yanagi.core.types import Floats
from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import MOST_POINTS, cloud, median_line, position, shading_note, span_of
from yanagi.plots.exploring import side_by_side
from yanagi.plots.theme import ACCENT, CATEGORIES, RULE

_NAMED_TERMS = 7
_NAMED_ROWS = 3


def diagnostics(table: pl.DataFrame, outcome: str) -> Plot:
    """Four panels from the columns of `augment`."""
    fitted = table["fitted"].to_numpy()
    standardised = table["std_residual"].to_numpy()
    x_title = f"Fitted {outcome}"
    note = f"{shading_note(len(table))}; the line is the median"
    against_fit = _with_median(fitted, table["residual"].to_numpy(), x_title, "Residual")
    spread = _with_median(fitted, np.sqrt(np.abs(standardised)), x_title, "√|standardised residual|")
    return side_by_side(
        [
            finish(against_fit, "Residuals", note),
            finish(_normal_quantiles(standardised), "Normal Q-Q", "Normal errors follow the line"),
            finish(spread, "Spread", "Errors of equal variance give a level line"),
            finish(_leverage(table), "Leverage", "The rows with the largest Cook's distance are numbered"),
        ]
    )


def _with_median(x: Floats, y: Floats, x_title: str, y_title: str) -> alt.LayerChart:
    x_span = span_of(x)
    y_span = span_of(y)
    chart = cloud(x, y, x_span, y_span) + median_line(x, y)
    return chart.encode(position(alt.X, "x", x_title, x_span), position(alt.Y, "y", y_title, y_span))


def _normal_quantiles(standardised: Floats) -> alt.LayerChart:
    y = np.sort(standardised[np.isfinite(standardised)])
    x = scipy.special.ndtri((np.arange(len(y)) + 0.5) / len(y))
    if len(y) > MOST_POINTS:  # evenly along the axis, which keeps every point in the tails
        shown = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], MOST_POINTS)))
        x = x[shown]
        y = y[shown]
    x_span = span_of(x)
    y_span = span_of(x, y)
    line = alt.Chart(pl.DataFrame({"x": x_span, "y": x_span})).mark_line(color=ACCENT, clip=True)
    return (cloud(x, y, x_span, y_span) + line).encode(
        position(alt.X, "x", "Normal quantile", x_span), position(alt.Y, "y", "Standardised residual", y_span)
    )


def _leverage(table: pl.DataFrame) -> alt.LayerChart:
    rows = table.select(x="leverage", y="std_residual", distance="cooks_distance").with_row_index("row", 1)
    x = rows["x"].to_numpy()
    y = rows["y"].to_numpy()
    x_span = span_of(x, np.zeros(1))
    y_span = span_of(y)
    largest = alt.Chart(rows.filter(pl.col("distance").is_finite()).top_k(_NAMED_ROWS, by="distance"))
    marks = largest.mark_circle(color=ACCENT, size=40, opacity=1) + largest.mark_text(align="right", dx=-6).encode(
        text="row:N"
    )
    return (cloud(x, y, x_span, y_span) + marks).encode(
        position(alt.X, "x", "Leverage", x_span), position(alt.Y, "y", "Standardised residual", y_span)
    )


def ridge_path(path: pl.DataFrame, errors: pl.DataFrame | None, alpha: float, outcome: str, standardised: bool) -> Plot:
    """`path` has `term`, `alpha` and `estimate`, with the leading terms first; `errors` has `alpha` and `rmse`."""
    named = path["term"].unique(maintain_order=True).head(_NAMED_TERMS).to_list()
    path = path.filter(pl.col("alpha") > 0)
    x = alt.X(
        "alpha:Q", title="alpha", scale=alt.Scale(type="log", nice=False), axis=alt.Axis(format=",~g", tickCount=4)
    )
    y = alt.Y("estimate:Q", title="Coefficient per standard deviation" if standardised else "Coefficient")
    colour = alt.Color("term:N", scale=alt.Scale(domain=named, range=CATEGORIES), title=None).legend(
        orient="bottom", columns=4
    )
    is_named = pl.col("term").is_in(named)
    rest = alt.Chart(path.filter(~is_named)).mark_line(color=RULE, strokeWidth=1).encode(x, y, detail="term:N")
    leading = alt.Chart(path.filter(is_named)).mark_line(strokeWidth=1.75).encode(x, y, colour)
    chosen = alt.Chart(pl.DataFrame({"alpha": [alpha] if alpha > 0 else []})).mark_rule(strokeDash=[4, 3]).encode(x)
    plot = finish(rest + leading + chosen, f"Ridge path for {outcome}", f"The dashed line is alpha = {alpha:.4g}")
    if errors is None:
        return plot
    curve = alt.Chart(errors.filter(pl.col("alpha") > 0, pl.col("rmse").is_finite())).mark_line()
    curve = curve.encode(x, alt.Y("rmse:Q", title=f"RMSE in {outcome}", scale=alt.Scale(zero=False)))
    return side_by_side([plot, finish(curve + chosen, "Held-out error", "Alpha is chosen at the lowest point")])
