"""LIME: a straight-line stand-in for the model, near one row."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Label, PredictorLike, SeedLike, TableLike
from yanagi.core.wording import counted
from yanagi.data.column import Column
from yanagi.data.frames.table import Table
from yanagi.explain.background import why_no_summary
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.probes.structure import probe_for
from yanagi.explain.result import Explanation
from yanagi.explain.subject import Subject, dressed
from yanagi.models.base import Model

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_ROWS_FOR_VALUES = 100_000
_MADE_UP_VALUES = 2_000
_RIDGE = 1e-12  # for terms that move together by chance, among few neighbours


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Surrogate(Explanation):
    """A linear model that stands in for another near one row, as `lime` returns it.

    Attributes
    ----------
    table : polars.DataFrame
        It has `feature`, the row's `value` as text, `slope` and `effect`, largest effect first. For a number, `slope`
        is for one unit (a day, for dates) and `effect` for one standard deviation more. For a level or a missing value
        there is no slope, and `effect` is that of this value against the column's others.
    scale : str
        The units of the predictions and the effects.
    prediction : float
        The model's prediction for the row.
    local_prediction : float
        The stand-in's prediction for the row.
    r_squared : float
        The share of the model's variation near the row that the stand-in follows.
    method : str
        Where the neighbours' values come from.

    Examples
    --------
    $fitted
    >>> surrogate = yg.lime(model, test, row=0)
    >>> surrogate.method
    'neighbours from the background learned in fit'
    """

    table: pl.DataFrame
    scale: str
    prediction: float
    local_prediction: float
    r_squared: float
    method: str

    @property
    def _fit_note(self) -> str:
        return f"R² {self.r_squared:.2f}; gives {self.local_prediction:.4g} where the model gives {self.prediction:.4g}"

    @property
    def _heading(self) -> str:
        return f"Local linear fit of {self.scale}: {self._fit_note}"

    @documented()
    def plot(self, max_features: int = 10) -> "Plot":
        """Draw bars for the largest effects.

        Parameters
        ----------
        max_features : int, default=10
            The most columns to draw.

        Returns
        -------
        $plot
        """
        from yanagi.plots.ranking import bars

        check_number("max_features", max_features, at_least=1, whole=True)
        table = self.table.select(name=pl.concat_str("feature", "value", separator=" = "), x="effect")
        notes = ["A number one standard deviation higher; a level against the others", self._fit_note]
        return bars(table, max_features, "Local linear fit", f"change in {self.scale}", notes, signed=True)


@documented(EXPLAINING)
def lime(
    model: PredictorLike,
    data: TableLike,
    row: int | TableLike = 0,
    *,
    background: TableLike | None = None,
    n_samples: int = 5000,
    width: float = 0.25,
    scale: str | None = None,
    class_: Label | None = None,
    random_state: SeedLike = 0,
) -> Surrogate:
    """Fit a linear model to the predictions for made-up neighbours of one row.

    Parameters
    ----------
    $model
    data : table
        The table that holds the row.
    row : int or table, default=0
        A position in `data`, or a table of one row.
    background : table, optional
        Rows whose quantiles and levels the neighbours follow. By default they follow what the model learned in `fit`. A
        model that yanagi did not fit, or one saved in format 1, takes them from `data`.
    n_samples : int, default=5000
        The number of neighbours.
    width : float, default=0.25
        How far the neighbours stray, above 0 and up to 1. For a number it is the standard deviation of the distance, in
        quantiles. For a level it is the probability of being drawn afresh.
    $scale
        By default it is the response or the probability.
    class_ : label, optional
        The class to explain. By default it is the positive one of two, and the likeliest of more.
    $random_state

    Returns
    -------
    Surrogate
        The slopes and effects, with a `table` and a `plot`. Trust them only as far as its `r_squared` allows.

    Examples
    --------
    $fitted
    >>> yg.lime(model, test, row=3).table["feature"][0]
    'carat'
    """
    check_number("width", width, above=0, at_most=1)
    table = Table.of(data)
    seed = seed_from(random_state)
    by_position = isinstance(row, Integral)
    source = table if background is None else Table.of(background)
    home = table if by_position else cast(TableLike, row)
    model = dressed(model, source, other=None if home is source else home)
    check_number("n_samples", n_samples, at_least=2 * len(model.schema_) + 2, whole=True)
    if by_position:
        check_number("row", row, at_least=0, below=table.n_rows, whole=True)
        position = cast(int, row)
        own = model.encode(table).take(slice(position, position + 1))
    else:
        own = model.encode(home)
    if own.n_rows != 1:
        raise YanagiError(f"row must be a position in data or a table of one row; it has {counted(own.n_rows, 'row')}.")
    probe = probe_for(model)
    chosen = model.outcome_.task.scale(scale, class_)
    rng = np.random.default_rng(seed)
    cells = own.to_matrix()[0]
    predicted = chosen(probe.scores(own), probe.link)[0]
    if np.isnan(predicted).any():
        raise YanagiError("The model has no prediction for that row, so there is nothing to explain.")
    usual, method = _usual_values(model, source, background is not None, seed)
    drawn = [
        _neighbours(column, values, cell, count=n_samples, width=width, rng=rng)
        for column, values, cell in zip(model.schema_, usual, cells, strict=True)
    ]
    values, terms, units = zip(*drawn, strict=True)
    output = int(predicted.argmax())
    targets = chosen(probe.scores(Columns(values)), probe.link)[:, output]
    intercept, effects, r_squared = _fit(np.array(terms).T, targets)
    summary = pl.DataFrame(
        {
            "feature": model.schema_.names,
            "value": [column.text(cell, 4) for column, cell in zip(model.schema_, cells, strict=True)],
            "slope": pl.Series(effects / units, nan_to_null=True),
            "effect": effects,
        }
    ).sort(pl.col("effect").abs(), descending=True, maintain_order=True)
    return Surrogate(
        table=summary,
        scale=chosen.label(output),
        prediction=float(predicted[output]),
        local_prediction=intercept,
        r_squared=r_squared,
        method=method,
    )


def _usual_values(model: Model, source: Table, is_given: bool, seed: int) -> tuple[Iterable[Floats], str]:
    """For each column, the values that neighbours are drawn from; and a few words on where they come from."""
    summary = model.factors_.summary
    positions = range(len(model.schema_))
    if summary is not None and not is_given:
        values = (summary.typical_values(position, _MADE_UP_VALUES) for position in positions)
        return values, "neighbours from the background learned in fit"
    columns = Subject.of(model, source, max_rows=_ROWS_FOR_VALUES, random_state=seed).columns
    if columns.n_rows < 2:
        raise YanagiError("LIME learns what values a column takes from data. Pass more rows, and pick one with row=.")
    method = "neighbours from background rows" if is_given else f"neighbours from the data, as {why_no_summary(model)}"
    return map(columns.column, positions), method


def _neighbours(
    column: Column, values: Floats, own: float, *, count: int, width: float, rng: np.random.Generator
) -> tuple[Floats, Floats, float]:
    """The neighbours' values, their term in the fit (0 at the row's own), and the term's unit (NaN for a level)."""
    ordered = np.sort(values[np.isfinite(values)]).astype(np.float64)
    if column.has_levels or column.kind == "boolean" or not np.isfinite(own) or not len(ordered):
        drawn = np.where(rng.random(count) < width, rng.choice(values, count), own)
        return drawn, ((drawn == own) | (np.isnan(drawn) & np.isnan(own))) - 1.0, np.nan
    # Among tied values the row may lie anywhere, or a column of mostly zeros would never move.
    start = rng.uniform(ordered.searchsorted(own), ordered.searchsorted(own, "right"), count) / len(ordered)
    quantiles = np.abs((start + rng.normal(0, width, count) + 1) % 2 - 1)  # folded back at both ends
    drawn = ordered[(quantiles * len(ordered)).astype(np.intp).clip(max=len(ordered) - 1)]
    size = np.abs(ordered).max() or 1.0  # squares of huge values would overflow
    unit = (ordered / size).std() * size or 1.0
    return drawn, drawn / unit - own / unit, unit


def _fit(terms: Floats, targets: Floats) -> tuple[float, Floats, float]:
    """Intercept, coefficients and R² by least squares. A term that never moves gets 0."""
    known = np.isfinite(targets)
    if not known.all():
        terms = terms[known]
        targets = targets[known]
    moving = np.ptp(terms, axis=0) > 0
    effects = np.zeros(terms.shape[1])
    if np.ptp(targets) == 0:
        return float(targets[0]), effects, 1.0
    means = terms.mean(axis=0)
    centred = terms[:, moving] - means[moving]
    deviations = targets - targets.mean()
    products = centred.T @ centred  # the terms are drawn apart, so squaring them loses nothing
    products[np.diag_indices_from(products)] *= 1 + _RIDGE
    effects[moving] = np.linalg.solve(products, centred.T @ deviations)
    r_squared = 1 - np.sum((deviations - centred @ effects[moving]) ** 2) / np.sum(deviations**2)
    return float(targets.mean() - means @ effects), effects, float(r_squared)
