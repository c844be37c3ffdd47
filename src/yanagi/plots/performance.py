"""How well predictions match the truth.

For numbers, a table has the columns `truth` and `prediction`. For classes it has `truth` and `prediction` as
text, or, to judge probabilities, a row for each case and class: `class`, `happened` and `probability`.
"""

import altair as alt
import numpy as np
import polars as pl

from yanagi.core.translation import tr
from yanagi.metrics.classification import ranked_counts
from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import Span, cloud, median_line, position, shading_note, span_of
from yanagi.plots.effects import colours
from yanagi.plots.theme import INK, MUTED, PRIMARY, SEQUENTIAL, WIDTH

_MOST_CLASSES = 20
_CURVE_POINTS = 200
_SQUARE = 280


def truth_against_prediction(table: pl.DataFrame, outcome: str | None) -> Plot:
    """The rows as a density, with the diagonal on which perfect predictions lie."""
    truth = table["truth"].to_numpy()
    prediction = table["prediction"].to_numpy()
    span = span_of(truth, prediction)
    actual = tr("Actual") if outcome is None else f"Actual {outcome}"
    axes = position(alt.X, "x", _predicted(outcome), span), position(alt.Y, "y", actual, span)
    chart = (cloud(prediction, truth, span, span) + _guide(span, span)).encode(*axes).properties(height=_SQUARE)
    return finish(chart, tr("Actual against predicted"), shading_note(len(table)))


def residuals(table: pl.DataFrame, outcome: str | None) -> Plot:
    """Errors against predictions, with their running median, which should stay near zero."""
    prediction = table["prediction"].to_numpy()
    errors = table["truth"].to_numpy() - prediction
    x_span = span_of(prediction)
    y_span = span_of(errors, -errors)
    chart = (
        cloud(prediction, errors, x_span, y_span) + _guide(x_span, (0, 0)) + median_line(prediction, errors, INK)
    ).encode(
        position(alt.X, "x", _predicted(outcome), x_span), position(alt.Y, "y", tr("Actual minus predicted"), y_span)
    )
    return finish(chart.properties(height=_SQUARE), tr("Residuals"), tr("The black line is the median error"))


def _predicted(outcome: str | None) -> str:
    """A report names the outcome elsewhere, where a long name has room."""
    return tr("Predicted") if outcome is None else f"Predicted {outcome}"


def confusion(table: pl.DataFrame, classes: list[str]) -> Plot:
    """Rows by actual and predicted class, shaded by their share of the actual class."""
    subtitle = "Rows, shaded by their share of the actual class"
    pairs = table.group_by("truth", "prediction").len("rows")
    totals = pairs.group_by("truth").agg(total=pl.col("rows").sum())
    if len(classes) > _MOST_CLASSES:
        common = set(totals.sort("total", "truth", descending=True)["truth"][:_MOST_CLASSES])
        classes = [name for name in classes if name in common]
        subtitle = f"The {len(common)} commonest classes"
    cells = (
        pl.DataFrame({"truth": classes})
        .join(pl.DataFrame({"prediction": classes}), how="cross")
        .join(pairs, on=["truth", "prediction"], how="left")
        .join(totals, on="truth", how="left")
        .with_columns(pl.col("rows").fill_null(0), share=(pl.col("rows") / pl.col("total")).fill_null(0))
        .sort("truth", "prediction")
    )
    fits = max(map(len, classes)) * 7 < _SQUARE / len(classes)
    scale = alt.Scale(domain=classes)
    base = alt.Chart(cells).encode(
        alt.X("prediction:N", title="Predicted", scale=scale).axis(labelAngle=0 if fits else -40, domain=False),
        alt.Y("truth:N", title="Actual", scale=scale),
    )
    shade = alt.Color("share:Q", scale=alt.Scale(domain=[0, 1], range=["#f5f8fb", *SEQUENTIAL[:4]]), legend=None)
    counts = (
        base.transform_filter("datum.rows > 0" if len(classes) > 5 else "true")
        .mark_text(fontSize=int(np.clip(100 / len(classes), 7, 15)))
        .encode(
            text=alt.Text("rows:Q", format=","),
            color=alt.when("datum.share > 0.6").then(alt.value("white")).otherwise(alt.value(INK)),
        )
    )
    chart = base.mark_rect(stroke="white", strokeWidth=2).encode(color=shade) + counts
    return finish(chart.properties(width=WIDTH - 20, height=_SQUARE), "Confusion matrix", subtitle)


def roc(table: pl.DataFrame) -> Plot:
    """The share of a class that is found, against the share of the other rows that are flagged with it."""
    return _ranked_curves(
        table, tr("ROC curve"), tr("False positive rate"), tr("True positive rate"), of_all_rows=False
    )


def gain(table: pl.DataFrame) -> Plot:
    """The share of a class that is found by taking the rows in order of their probability."""
    return _ranked_curves(table, "Gain", "Rows taken, likeliest first", "Share of the class found", of_all_rows=True)


def _ranked_curves(table: pl.DataFrame, title: str, x_title: str, y_title: str, of_all_rows: bool) -> Plot:
    curves = []
    for part in table.partition_by("class"):
        events, others = ranked_counts(part["happened"].to_numpy(), part["probability"].to_numpy(), None)
        x, y = (np.r_[0, count / max(1, count[-1])] for count in (others + events * of_all_rows, events))
        kept = np.unique(np.searchsorted(x + y, np.linspace(0, x[-1] + y[-1], _CURVE_POINTS)))
        curves.append(pl.DataFrame({"class": part["class"][0], "x": x[kept], "y": y[kept], "order": kept}))
    lines = alt.Chart(pl.concat(curves)).mark_line().encode(order="order:Q", color=_by_class(curves))
    return finish(
        on_a_square(lines, x_title, y_title), title, tr("{classes}; the diagonal is guessing", classes=_about(curves))
    )


def calibration(table: pl.DataFrame, about: str = "") -> Plot:
    """How often a class happens, against the probability that it was given."""
    curves = []
    for part in table.partition_by("class"):
        n_bins = int(np.clip(len(part) // 25, 3, 10))
        # Halfway between equal widths and equal counts, so that neither a rare class nor a sure model gets one bin.
        place = (pl.col("probability") + pl.col("probability").rank() / len(part)) / 2
        bins = part.group_by(bin=(place * n_bins).floor().clip(0, n_bins - 1)).agg(
            pl.col("class").first(), x=pl.col("probability").mean(), y=pl.col("happened").mean(), rows=pl.len()
        )
        curves.append(bins.drop("bin").sort("x"))
    points = pl.concat(curves)
    base = alt.Chart(points).encode(color=_by_class(curves))
    shares = points.select("x", "y").to_numpy()  # a rare class has all its points in one corner
    span = min(np.floor(shares.min() * 10) / 10, 0.9), max(np.ceil(shares.max() * 10 + 1e-9) / 10, 0.1)
    size = alt.Size("rows:Q", scale=alt.Scale(range=[15, 160]), legend=None)
    lines = base.mark_line(strokeWidth=1.5) + base.mark_circle(opacity=1).encode(size=size)
    chart = on_a_square(lines, tr("Predicted probability"), tr("Share that happened"), (span[0], min(span[1], 1)))
    return finish(
        chart, tr("Calibration"), tr("{classes}; larger dots hold more rows", classes=about or _about(curves))
    )


def leaderboard(table: pl.DataFrame, metric: str) -> Plot:
    """Each `model`'s `mean` score, with one `std_error` to either side, in the table's order."""
    table = table.select(
        "model", "mean", low=pl.col("mean") - pl.col("std_error"), high=pl.col("mean") + pl.col("std_error")
    )
    base = alt.Chart(table).encode(alt.Y("model:N", title=None, sort=None))
    dots = base.mark_circle(size=70, opacity=1).encode(alt.X("mean:Q", title=metric).scale(zero=False))
    bars = base.mark_rule(color=PRIMARY, strokeWidth=1.5).encode(x="low:Q", x2="high:Q")
    return finish(bars + dots, "Models compared", "Mean over the folds, with one standard error")


def _guide(x: tuple[float, float], y: tuple[float, float]) -> alt.Chart:
    ends = pl.DataFrame({"x": x, "y": y}, dict.fromkeys("xy", pl.Float64))
    return alt.Chart(ends).mark_line(color=MUTED, strokeWidth=1, strokeDash=[4, 3])


def on_a_square(layers: alt.Chart | alt.LayerChart, x_title: str, y_title: str, span: Span = (0, 1)) -> alt.LayerChart:
    return (
        alt.layer(_guide(span, span), layers)
        .encode(
            alt.X("x:Q", title=x_title).scale(domain=span).axis(format="%"),
            alt.Y("y:Q", title=y_title).scale(domain=span).axis(format="%"),
        )
        .properties(height=_SQUARE)
    )


def _by_class(curves: list[pl.DataFrame]) -> alt.Color:
    colour = colours([curve["class"][0] for curve in curves], None, field="class")
    return colour if len(curves) > 1 else colour.legend(None)


def _about(curves: list[pl.DataFrame]) -> str:
    if len(curves) == 1:
        return tr("For “{label}”", label=curves[0]["class"][0])
    return f"{len(curves)} classes, each against the rest"
