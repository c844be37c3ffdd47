"""Pictures of cross-validation, of paired differences and of a search."""

from typing import Any

import altair as alt
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.theme import ACCENT, LIGHT, MUTED, PRIMARY

_MOST_SETTINGS = 8


def _with_band(table: pl.DataFrame, *others: str) -> pl.DataFrame:
    mean = pl.col("mean")
    error = pl.col("std_error")
    return table.select(*others, mean, low=mean - error, high=mean + error)


def fold_scores(per_fold: pl.DataFrame, summary: pl.DataFrame, outcome: str) -> Plot:
    """A strip for each `metric`: the folds' `estimate`s behind their `mean` and `std_error`."""
    strips = []
    for metric in summary["metric"]:
        x = alt.X("mean:Q", title=metric).scale(zero=False)
        folds = alt.Chart(per_fold.filter(metric=metric).select(mean="estimate")).mark_circle(size=60, color=LIGHT)
        mean = alt.Chart(_with_band(summary.filter(metric=metric)))
        band = mean.mark_rule(color=PRIMARY, strokeWidth=2).encode(x="low:Q", x2="high:Q")
        tick = mean.mark_tick(thickness=2.5, size=20, opacity=1).encode(x)
        strips.append(alt.layer(folds.encode(x), band, tick).properties(height=28))
    return finish(
        alt.vconcat(*strips), f"Held-out scores for {outcome}", "Each fold, and the mean with one standard error"
    )


def paired_differences(table: pl.DataFrame, reference: str) -> Plot:
    """Each `model`'s `difference` with `conf_low` and `conf_high`, in the table's order."""
    title = f"{table['metric'][0]} less that of {reference}"
    base = alt.Chart(table.select("model", "difference", "conf_low", "conf_high")).encode(
        alt.Y("model:N", title=None, sort=table["model"].to_list())
    )
    zero = alt.Chart(pl.DataFrame({"difference": [0.0]})).mark_rule(strokeDash=[4, 3]).encode(x="difference:Q")
    bars = base.mark_rule(color=PRIMARY, strokeWidth=1.5).encode(x="conf_low:Q", x2="conf_high:Q")
    dots = base.mark_circle(size=70, opacity=1).encode(alt.X("difference:Q", title=title))
    return finish(zero + bars + dots, "Paired differences", "With 95% intervals; one that crosses 0 may be noise")


def search_results(scores: pl.DataFrame, settings: pl.DataFrame, metric: str) -> Plot:
    """A panel for each column of `settings`, with each candidate's `mean`, `std_error` and `standing`."""
    names = settings.columns[:_MOST_SETTINGS]
    standings = {"best": ACCENT, "other": PRIMARY, "dropped early": MUTED}
    shown = [standing for standing in standings if standing in scores["standing"]]
    color = (
        alt.Color("standing:N", title=None)
        .scale(domain=shown, range=[standings[s] for s in shown])
        .legend(orient="bottom", symbolOpacity=1)
    )
    best = alt.Chart(scores.head(1).select("mean")).mark_rule(color=ACCENT, strokeDash=[4, 3], opacity=0.6)
    panels = []
    for k, name in enumerate(names):
        table = _with_band(scores, "standing").with_columns(setting=settings[name]).drop_nulls("setting").reverse()
        base = alt.Chart(table).encode(_setting_axis(table["setting"], name))
        y = alt.Y("mean:Q", title=None if k % 2 else metric).scale(zero=False)
        layers = [
            best.encode(y),
            base.mark_rule(opacity=0.45).encode(alt.Y("low:Q"), alt.Y2("high:Q"), color),
            base.mark_circle(size=55, opacity=1).encode(y, color),
        ]
        if len(names) == 1 and table["setting"].dtype.is_numeric():
            layers.insert(0, base.mark_line(color=LIGHT, strokeWidth=1.5).encode(y))
        size = {"width": 360, "height": 240} if len(names) == 1 else {"width": 185, "height": 140}
        panels.append(alt.layer(*layers).encode(y=y).properties(**size))
    chart = alt.concat(*panels, columns=2).resolve_scale(y="shared")
    return finish(chart, "Settings searched", "Mean over the folds, with one standard error; the best is dashed")


def _setting_axis(values: pl.Series, name: str) -> alt.X:
    if not values.dtype.is_numeric():
        return alt.X("setting:N", title=name).axis(labelAngle=0 if values.n_unique() <= 3 else -35)
    low = values.to_numpy().min()
    high = values.to_numpy().max()
    ticks: dict[str, Any] = {"tickMinStep": 1} if values.dtype.is_integer() else {}
    if values.n_unique() <= 6:
        ticks["values"] = values.unique().sort().to_list()
    x = alt.X("setting:Q", title=name).axis(format=".6~g", grid=False, labelOverlap=True, **ticks)
    return (
        x.scale(type="log", nice=False, padding=12)
        if 0 < 12 * low <= high
        else x.scale(zero=False, nice=False, padding=12)
    )
