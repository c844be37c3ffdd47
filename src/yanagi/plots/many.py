"""Coefficients and fitted lines of many models."""

from typing import Any

import altair as alt
import polars as pl

from yanagi.plots.chart import Plot, finish
from yanagi.plots.density import cloud, position, span_of
from yanagi.plots.theme import ACCENT, CATEGORIES, ROW_HEIGHT, RULE

_MOST_TERMS = 30
_MOST_TERM_PANELS = 6
_MOST_NAMED_GROUPS = 30
_MOST_GROUPS = 150


def coefficients(table: pl.DataFrame, terms: list[str], by: str, outcomes: list[str], level: float) -> Plot:
    """`table` has `model`, `group`, `position`, `term`, `estimate`, `conf_low` and `conf_high`. With groups, which
    `by` names, each term has a panel."""
    known = table["term"].unique(maintain_order=True).to_list()
    slopes = [term for term in known if term.rpartition(": ")[2] != "Intercept"] or known
    shown = terms or slopes[: _MOST_TERM_PANELS if by else _MOST_TERMS]
    notes = []
    if table["conf_low"].count() > 0:
        notes.append(f"Lines are {level * 100:g}% confidence intervals")
    if not terms and len(shown) < len(slopes):
        notes.append(f"The first {len(shown)} of {len(slopes):,} terms")
    models = table["model"].unique(maintain_order=True).to_list()
    title = f"Coefficients for {' and '.join(outcomes)}"
    if not by:
        y = alt.Y("term:N", title=None, scale=alt.Scale(domain=shown))
        return finish(
            _intervals(table.filter(pl.col("term").is_in(shown)), y, len(shown), models, "Estimate"), title, notes
        )
    groups = table.sort("position")["group"].unique(maintain_order=True).to_list()
    if len(groups) <= _MOST_NAMED_GROUPS:
        y = alt.Y("group:N", title=by, scale=alt.Scale(domain=groups))
        charts = [_intervals(table.filter(term=term), y, len(groups), models, term) for term in shown]
    else:
        thinned = ", evenly thinned" if len(groups) > _MOST_GROUPS else ""
        notes.append(f"{len(groups):,} groups in order of their estimates{thinned}")
        charts = [_ranked(table.filter(term=term), models, term) for term in shown]
    return finish(alt.concat(*charts, columns=2, spacing=28), title, notes)


def _colour(models: list[str], channel: type = alt.Color, palette: list[str] = CATEGORIES) -> Any:
    legend = alt.Legend(orient="bottom", columns=2, labelLimit=260) if len(models) > 1 else None
    return channel("model:N", title=None, scale=alt.Scale(domain=models, range=palette), legend=legend)


def _intervals(table: pl.DataFrame, y: alt.Y, n_rows: int, models: list[str], x_title: str) -> Any:
    span = span_of(*(table[name].to_numpy() for name in ("estimate", "conf_low", "conf_high")))
    offset = alt.YOffset("model:N", scale=alt.Scale(domain=models))
    base = alt.Chart(table).encode(y, _colour(models), offset)
    lines = base.mark_rule(strokeWidth=2).encode(position(alt.X, "conf_low", x_title, span), x2="conf_high:Q")
    dots = base.mark_circle(size=45, opacity=1).encode(position(alt.X, "estimate", x_title, span))
    return (_zero(span) + lines + dots).properties(height=n_rows * max(ROW_HEIGHT, 9 * len(models) + 6))


def _ranked(table: pl.DataFrame, models: list[str], x_title: str) -> Any:
    rank = pl.col("estimate").rank("ordinal").over("model")
    count = pl.len().over("model")
    table = table.with_columns(share=(rank - 0.5) / count).filter((rank - 1) % (count // _MOST_GROUPS + 1) == 0)
    span = span_of(*(table[name].to_numpy() for name in ("estimate", "conf_low", "conf_high")))
    base = alt.Chart(table).encode(alt.Y("share:Q", title="Share of groups").axis(format="%"), _colour(models))
    lines = base.mark_rule(opacity=0.4).encode(position(alt.X, "conf_low", x_title, span), x2="conf_high:Q")
    return _zero(span) + lines + base.mark_circle(size=14, opacity=1).encode(position(alt.X, "estimate", x_title, span))


def _zero(span: tuple[float, float]) -> alt.Chart:
    return alt.Chart(pl.DataFrame({"x": [0.0] if span[0] < 0 < span[1] else []})).mark_rule(color=RULE).encode(x="x:Q")


def panels(
    groups: list[tuple[str, pl.DataFrame, pl.DataFrame]],
    x_title: str,
    y_title: str,
    dates: bool,
    title: str,
    n_groups: int,
) -> Plot:
    """Each of `groups` is a title, points (`x`, `y`) and lines (`x`, `y`, `model`). All panels share their axes."""
    x_span, y_span = (span_of(*(points[axis].to_numpy() for _, points, _ in groups)) for axis in "xy")
    models = list(dict.fromkeys(model for _, _, lines in groups for model in lines["model"]))
    columns = 4 if len(groups) > 6 else min(len(groups), 3)
    charts = []
    colour = _colour(models, alt.Stroke, [ACCENT, *CATEGORIES[2:]])
    for k, (name, points, lines) in enumerate(groups):
        x = position(alt.X, "x", x_title if k >= len(groups) - columns else None, x_span, dates)
        y = position(alt.Y, "y", y_title if k % columns == 0 else None, y_span)
        rows = cloud(points["x"].to_numpy(), points["y"].to_numpy(), x_span, y_span).encode(x, y)
        fitted = alt.Chart(lines).mark_line(clip=True).encode(x, y, stroke=colour)
        chart = rows + fitted
        if len(groups) > 1:
            chart = chart.properties(width=170, height=140, title=alt.Title(name, fontSize=12, offset=4, frame="group"))
        charts.append(chart)
    notes = [f"The first {len(groups)} of {n_groups:,} groups"] if len(groups) < n_groups else []
    return finish(
        alt.concat(*charts, columns=columns, spacing=14).resolve_scale(color="independent", stroke="shared"),
        title,
        notes,
    )
