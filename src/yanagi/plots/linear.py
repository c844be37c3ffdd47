"""Diagnostics of a linear fit, and the path of a penalty."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl
import scipy

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import MOST_POINTS, cloud, median_line, position, shading_note, span_of
from yanagi.plots.exploring import side_by_side
from yanagi.plots.theme import ACCENT, CATEGORIES, RULE

_NAMED_TERMS = 7
_MOST_TERMS = 200
_NAMED_ROWS = 3


def diagnostics(columns: dict[str, Any], outcome: str) -> Plot:
    """Four panels from the columns of `augment`."""
    if "leverage" not in columns:
        raise YanagiError("Residual plots need the outcome, and the weights of a weighted fit. Pass them too.")
    table = pl.DataFrame(columns)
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


def _alpha_axis() -> alt.X:
    scale = alt.Scale(type="log", nice=False)
    return alt.X("alpha:Q", title="alpha", scale=scale, axis=alt.Axis(format=",~g", tickCount=4))


def _chosen(alpha: float) -> alt.Chart:
    table = pl.DataFrame({"alpha": [alpha] if alpha > 0 else []})
    return alt.Chart(table).mark_rule(strokeDash=[4, 3]).encode(_alpha_axis())


def coefficient_path(
    terms: list[str], alphas: Floats, slopes: Floats, used: Floats, *, alpha: float, title: str, standardised: bool
) -> Plot:
    """`slopes` is (terms, alphas). The terms with the largest of the slopes `used`, at `alpha`, are named."""
    leading = np.lexsort([-np.count_nonzero(slopes, axis=1), -np.abs(used)])[:_MOST_TERMS]
    path = pl.DataFrame(
        {
            "term": pl.Series(np.repeat(np.array(terms, str)[leading], len(alphas)), dtype=pl.String),
            "alpha": np.tile(alphas, len(leading)),
            "estimate": slopes[leading].ravel(),
        }
    ).filter(pl.col("alpha") > 0)
    named = [terms[j] for j in leading[:_NAMED_TERMS]]
    x = _alpha_axis()
    y = alt.Y("estimate:Q", title="Coefficient per standard deviation" if standardised else "Coefficient")
    colour = alt.Color("term:N", scale=alt.Scale(domain=named, range=CATEGORIES), title=None).legend(
        orient="bottom", columns=4
    )
    is_named = pl.col("term").is_in(named)
    rest = alt.Chart(path.filter(~is_named)).mark_line(color=RULE, strokeWidth=1).encode(x, y, detail="term:N")
    lines = alt.Chart(path.filter(is_named)).mark_line(strokeWidth=1.75).encode(x, y, colour)
    return finish(rest + lines + _chosen(alpha), title, f"The dashed line is alpha = {alpha:.4g}")


def path_with_errors(path: Plot, errors: pl.DataFrame, alpha: float, title: str, one_standard_error: bool) -> Plot:
    """`errors` has `alpha`, the held-out `error` and perhaps its `std_error`."""
    errors = errors.filter(pl.col("alpha") > 0, pl.col("error").is_finite())
    y = alt.Y("error:Q", title=title, scale=alt.Scale(zero=False))
    chart = alt.Chart(errors).mark_line().encode(_alpha_axis(), y) + _chosen(alpha)
    note = "Alpha is chosen at the lowest point"
    if one_standard_error:
        note = "Alpha is the largest within a standard error of the lowest point"
    if "std_error" in errors:
        ends = errors.with_columns(
            error=pl.col("error") - pl.col("std_error"), high=pl.col("error") + pl.col("std_error")
        )
        chart = alt.Chart(ends).mark_area(opacity=0.2).encode(_alpha_axis(), y, y2="high:Q") + chart
    return side_by_side([path, finish(chart, "Held-out error", note)])
