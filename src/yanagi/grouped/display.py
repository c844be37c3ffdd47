"""The tables behind what `fit_many` prints and plots."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.number_format import number_text
from yanagi.core.text_table import TextTable
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.data.column import Column
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.frames.values import DATED
from yanagi.data.zones import MILLISECONDS_A_DAY, to_clock
from yanagi.grouped.fits import GroupedFits, Keyed
from yanagi.grouped.groups import Groups
from yanagi.models.base import Model

_FOOTER = {
    "nobs": "Rows",
    "alpha": "alpha",
    "r_squared": "R²",
    "adj_r_squared": "Adjusted R²",
    "log_lik": "Log likelihood",
    "aic": "AIC",
}
_GRID_POINTS = 60


@dataclass(frozen=True, kw_only=True)
class ShownFit:
    """One column of a summary."""

    heading: str
    outcome: str
    tidy: pl.DataFrame
    glance: pl.DataFrame


def fit_label(name: str, group: int, groups: Groups, n_models: int) -> str:
    """One fit, by its model and its group, or by whichever of them tells it from the others."""
    names_model = n_models > 1 or not groups.keys.width
    return ", ".join(filter(None, [name if names_model else "", groups.label(group)]))


def _estimates_of(tidy: pl.DataFrame) -> pl.DataFrame:
    """Whatever kind of model made `tidy`, the same five columns. A model with no estimates has only nulls."""
    term = pl.format("{}: {}", "class", "term") if "class" in tidy else pl.col("term") if "term" in tidy else pl.lit("")
    numbers = ("estimate", "std_error", "conf_low", "conf_high")
    filled = ((pl.col(name) if name in tidy else pl.lit(None)).cast(pl.Float64).alias(name) for name in numbers)
    return tidy.with_columns(*filled, term=term).select("term", *numbers)


def side_by_side(title: str, fits: list[ShownFit], notes: list[str], digits: int) -> TextTable:
    """A column for each fit: its estimates, each above its standard error, and then what its `glance` says."""
    terms = _term_rows(fits, digits)
    facts = [fit.glance.row(0, named=True) for fit in fits]
    rows = [["term", *(fit.heading for fit in fits)], *terms, ["Outcome", *(fit.outcome for fit in fits)]]
    for name, label in _FOOTER.items():
        if any(name in own for own in facts):
            rows.append([label, *(_fact_text(own, name, digits) for own in facts)])
    explained = []
    if any(not row[0] for row in terms):
        explained.append("Standard errors are in brackets.")
    if any(map(_is_uncentred, facts)):
        explained.append("† Uncentred: the model has no intercept.")
    return TextTable(title, rows, explained + notes)


def _term_rows(fits: list[ShownFit], digits: int) -> list[list[str]]:
    """A row of standard errors has no label."""
    columns = [
        {term: rest for term, *rest in _estimates_of(fit.tidy).rows()} if "estimate" in fit.tidy else {} for fit in fits
    ]
    rows = []
    for term in dict.fromkeys(term for column in columns for term in column):
        rows.append([term, *(number_text(column[term][0], digits) if term in column else "" for column in columns)])
        errors = [column[term][1] if term in column else None for column in columns]
        if any(error is not None for error in errors):
            rows.append(["", *("" if error is None else f"({number_text(error, digits)})" for error in errors)])
    return rows


def _is_uncentred(facts: dict[str, Any]) -> bool:
    return facts.get("r_squared_kind") == "uncentred"


def _fact_text(facts: dict[str, Any], name: str, digits: int) -> str:
    if name not in facts:
        return ""
    text = number_text(facts[name], digits)
    return f"{text}†" if "r_squared" in name and _is_uncentred(facts) else text


def estimates(tidied: dict[str, Keyed], groups: Groups) -> pl.DataFrame:
    """Every estimate, with its `model`, its group's `position` and that `group` as text."""
    labels = pl.Series(list(map(groups.label, range(len(groups)))))
    parts = [
        _estimates_of(table).with_columns(model=pl.lit(name), position=codes, group=labels.gather(codes))
        for name, (codes, table) in tidied.items()
        if "estimate" in table
    ]
    if not parts:
        raise YanagiError("None of these models has coefficients to plot. Try plot_fits(), or glance().")
    return pl.concat(parts).filter(pl.col("estimate").is_finite())


def fitted_lines(
    fits: dict[str, GroupedFits], groups: Groups, x: str | None, max_panels: int
) -> tuple[list[tuple[str, pl.DataFrame, pl.DataFrame]], str, str, bool]:
    """For each panel its title, points and lines; then the axes' titles, and whether x is in milliseconds."""
    fitted = [group for group in range(len(groups)) if any(group not in each.failures for each in fits.values())]
    models = {
        group: {name: each.own(group) for name, each in fits.items() if group not in each.failures}
        for group in fitted[:max_panels]
    }
    every = [model for named in models.values() for model in named.values()]
    column = _axis_column(every, x)
    rows = next(iter(fits.values())).rows
    panels = []
    on_axis = _transform_of(column.name, every)
    dated = column.kind in DATED and on_axis is None
    stretched = pl.col("x") * (MILLISECONDS_A_DAY if dated else 1)
    for group, named in models.items():
        with collected():  # the fit has said it all already
            points, lines = _panel(named, rows.take(groups.rows[group]), column, on_axis)
        panels.append((groups.label(group), points.with_columns(stretched), lines.with_columns(stretched)))
    outcome = every[0].outcome_
    y_title = outcome.task.line_title
    return panels, column.name if on_axis is None else on_axis.factors_.features.names[0], y_title, dated


def _axis_column(models: list[Model], x: str | None) -> Column:
    outcomes = {model.outcome_.label for model in models}
    if len(outcomes) > 1:
        raise YanagiError(f"The models predict different things ({listing(sorted(outcomes))}), so they share no plot.")
    if any(model.outcome_.task.n_outputs > 1 for model in models):
        raise YanagiError("A fitted line needs a numeric outcome or two classes.")
    for column in (column for model in models for column in model.schema_):
        if not column.has_levels and x in (None, column.name):
            return column
    raise YanagiError(f"A fitted line needs a numeric predictor{f', and {x!r} is not one' if x else ''}.")


def _panel(
    models: dict[str, Model], rows: Dataset, column: Column, on_axis: Model | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    first = next(iter(models.values()))
    values = np.asarray(column.encode(rows.table.values(column.name)), float)
    truth = first.outcome_.task.points(first.truth(rows.table, rows.y))
    grid = values[np.isfinite(values)]
    if len(grid):
        shares = np.linspace(0, 1, _GRID_POINTS // 2)
        grid = np.union1d(np.quantile(grid, shares), grid.min() + np.ptp(grid) * shares)
    zone = column.time_zone if on_axis is None else None
    along = to_clock(_along(on_axis, grid), zone)
    lines = []
    for name, model in models.items():
        line = pl.DataFrame({"x": along, "y": _line(model, model.encode(rows.table), column.name, grid)})
        lines.append(line.with_columns(model=pl.lit(name)))
    return pl.DataFrame({"x": to_clock(_along(on_axis, values), zone), "y": truth}), pl.concat(lines)


def _transform_of(name: str, models: list[Model]) -> Model | None:
    """If every model is of one transform of the column, such as its log, lines are straight along that."""
    factors = models[0].factors_
    alone = factors.inputs.names == [name] and len(factors.features) == 1 and not factors.plain and not factors.learned
    same = all(model.factors_.formula.factors == factors.formula.factors for model in models)
    return models[0] if alone and same and factors.features[0].kind == "number" else None


def _along(transform: Model | None, values: Floats) -> Floats:
    return values if transform is None else transform.factors_.evaluate(Columns([values])).column(0)


def _line(model: Model, columns: Columns, name: str, grid: Floats) -> Floats:
    """Predictions along a column, with the others at their medians or commonest levels."""
    typical = []
    for j, column in enumerate(model.schema_):
        values, counts = np.unique(columns.column(j)[~np.isnan(columns.column(j))], return_counts=True)
        middle = (
            counts.argmax() if column.has_levels and len(values) else np.searchsorted(counts.cumsum(), counts.sum() / 2)
        )
        typical.append(grid if column.name == name else np.full(len(grid), values[middle] if len(values) else np.nan))
    predictions = model.predict_encoded(Columns(typical, len(grid)))
    return model.outcome_.task.line(predictions)
