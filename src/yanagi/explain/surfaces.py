"""What a model predicts along one column or over two, drawn with the data."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.limits import check_limit
from yanagi.core.types import ColumnLike, FeatureLike, FeaturesLike, Floats, PredictorLike, TableLike
from yanagi.core.wording import listing
from yanagi.data.column import Column
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import level_text
from yanagi.explain.grid import given_points
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.result import for_plot
from yanagi.explain.subject import dressed, positions_of
from yanagi.models.base import Model
from yanagi.models.internals import decisions_of

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_MOST_LEVELS = 40


@documented(EXPLAINING)
def plot_decision_regions(
    model: PredictorLike,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    features: FeaturesLike | None = None,
    grid_resolution: int = 160,
) -> "Plot":
    """Draw a model's predicted class, or value, over two columns.

    Any other columns are held at their median or commonest level.

    Parameters
    ----------
    $model
    data : table
        The rows to draw on top, which also set the ranges.
    $known_y
    features : list of str or int, optional
        The two columns, by name or by position. They may be left out if the model has no others.
    grid_resolution : int, default=160
        The number of cells along a numeric column, up to 500.

    Returns
    -------
    $plot

    Examples
    --------
    $diamonds
    >>> tree = yg.TreeClassifier(formula="cut ~ depth + table", max_depth=3).fit(diamonds)
    >>> plot = yg.plot_decision_regions(tree, diamonds, grid_resolution=40)
    """
    from yanagi.plots.surfaces import Axis, regions

    check_number("grid_resolution", grid_resolution, at_least=2, at_most=500, whole=True)
    model, columns, truth, chosen = _subject(model, data, y, features, 2)
    shown = [model.schema_[j] for j in chosen]
    edges = [_edges(model.schema_[j], columns.column(j), grid_resolution) for j in chosen]
    centres = np.meshgrid(*((own[:-1] + own[1:]) / 2 for own in edges))
    grid = {j: own.ravel() for j, own in zip(chosen, centres, strict=True)}
    predictions = _predict_at(model, columns, grid, decided=True)
    predictions = model.outcome_.task.as_truth(predictions)
    points = {axis: _scattered(model.schema_[j], columns.column(j), j) for axis, j in zip("xy", chosen, strict=True)}
    return regions(
        edges=[_plotted(column, own) for column, own in zip(shown, edges, strict=True)],
        predictions=predictions.reshape(centres[0].shape),
        points=pl.DataFrame({**points, "truth": truth}),
        axes=[Axis(column.name, _level_names(column)) for column in shown],
        outcome=model.outcome_.label,
        classes=[level_text(label) for label in model.outcome_.classes or ()],
        note=_note(model, chosen),
    )


@documented(EXPLAINING)
def plot_fitted_curve(
    model: PredictorLike,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    feature: FeatureLike | None = None,
    limits: tuple[float, float] | None = None,
    grid_resolution: int = 600,
) -> "Plot":
    """Draw a model's prediction, or the positive class's probability, along one column.

    Any other columns are held at their median or commonest level.

    Parameters
    ----------
    $model
    data : table
        The rows to draw beneath the curve.
    $known_y
    feature : str or int, optional
        The column's name or position. It may be left out if the model has no others.
    limits : pair of values, optional
        The range to draw, which may go beyond the data. By default it is that of the data.
    grid_resolution : int, default=600
        The number of points on the curve, up to 10,000.

    Returns
    -------
    $plot

    Examples
    --------
    $fitted
    >>> plot = yg.plot_fitted_curve(model, test, feature="carat", limits=(0.2, 3))
    """
    from yanagi.plots.surfaces import Axis, fitted_curve

    check_number("grid_resolution", grid_resolution, at_least=2, at_most=10_000, whole=True)
    model, columns, truth, (j,) = _subject(model, data, y, feature, 1)
    column = model.schema_[j]
    outcome = model.outcome_
    label = model.outcome_.label
    levels = _level_names(column)
    if levels:
        if limits is not None:
            raise YanagiError(f"limits is for a number or a date, but {column.name!r} has levels. Leave it out.")
        codes = np.repeat(np.arange(len(levels), dtype=np.float64), 2)
        grid = codes + np.tile([-0.5, 0.5], len(levels))  # a step across each level's band
    else:
        ends = _span(columns.column(j)) if limits is None else _encoded_limits(column, limits)
        grid = np.linspace(*ends, grid_resolution)
        codes = grid
    predictions = _predict_at(model, columns, {j: codes})
    if outcome.positive is not None:
        predictions = predictions[:, outcome.positive]
        truth = np.where(truth >= 0, truth == outcome.positive, np.nan)
        label = f"P({label} = {level_text(outcome.labels.tolist()[outcome.positive])})"
    curve = pl.DataFrame({"x": _plotted(column, grid), "y": predictions})
    points = pl.DataFrame({"x": _scattered(column, columns.column(j), j), "y": truth})
    return fitted_curve(curve, points, Axis(column.name, levels), label, _note(model, [j]))


def _subject(
    model: PredictorLike, data: TableLike, y: ColumnLike | None, features: FeaturesLike | None, count: int
) -> tuple[Model, Columns, Floats, list[int]]:
    """The model as one of ours, the encoded rows, their outcomes (NaN if unknown) and the columns to draw."""
    table = Table.of(data)
    model = dressed(model, table, y)
    schema = model.schema_
    wanted = "one column, as feature=" if count == 1 else "two columns, as features="
    chosen = list(range(len(schema))) if features is None else positions_of(schema, features)
    if len(chosen) != count:
        raise YanagiError(f"Name {wanted}, from {listing(schema.names, most=12)}.")
    for j in chosen:
        check_limit(len(schema[j].levels), _MOST_LEVELS, f"levels of {schema.names[j]!r}", "Use partial_dependence.")
    known = y is not None or table.has(model.outcome_.expression.columns)
    return model, model.encode(table), model.truth(table, y) if known else np.full(table.n_rows, np.nan), chosen


def _level_names(column: Column) -> list[str]:
    """Empty for a column that is drawn as a number. A level is drawn in a band around its code."""
    return [column.text(code) for code in range(2 if column.kind == "boolean" else len(column.levels))]


def _edges(column: Column, values: NDArray[Any], n_cells: int) -> Floats:
    levels = _level_names(column)
    if levels:
        return np.arange(-0.5, len(levels), dtype=np.float64)
    return np.linspace(*_span(values, margin=0.06), n_cells + 1)


def _span(values: NDArray[Any], margin: float = 0) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if not len(finite):
        raise YanagiError("A column to draw holds no finite value.")
    low = float(finite.min())
    high = float(finite.max())
    room = (high - low) * margin if low < high else 0.5
    return low - room, high + room


def _encoded_limits(column: Column, limits: Any) -> tuple[float, float]:
    ends = given_points(column, limits)
    if len(ends) != 2 or not np.isfinite(ends).all():
        raise YanagiError(f"limits must be two different values of {column.name!r}; got {limits!r}.")
    return ends[0], ends[1]


def _predict_at(model: Model, columns: Columns, grid: dict[int, Floats], *, decided: bool = False) -> Floats:
    shape = next(iter(grid.values())).shape
    held = [np.broadcast_to(_typical(column, columns.column(j)), shape) for j, column in enumerate(model.schema_)]
    rows = Columns(held).replace(grid)
    predictions = model.predict_encoded(rows)
    return decisions_of(model, rows, predictions) if decided else predictions


def _typical(column: Column, values: NDArray[Any]) -> float:
    """A value that occurs: the lower median, or the commonest level."""
    present = values[~np.isnan(values)]
    if not len(present):
        return np.nan
    if column.is_nominal:
        return float(np.bincount(present.astype(np.intp)).argmax())
    middle = (len(present) - 1) // 2
    return float(np.partition(present, middle)[middle])  # `np.quantile` is several times slower


def _plotted(column: Column, values: NDArray[Any]) -> pl.Series:
    finite = np.where(np.isfinite(values), values, np.nan).astype(np.float64)
    return pl.Series(finite, nan_to_null=True) if _level_names(column) else for_plot(column, finite)


def _scattered(column: Column, values: NDArray[Any], seed: int) -> pl.Series:
    """The rows of a level are spread across its band, so that they do not hide each other."""
    jitter = np.random.default_rng(seed).uniform(-0.35, 0.35, len(values)) if _level_names(column) else 0
    return _plotted(column, values + jitter)


def _note(model: Model, chosen: list[int]) -> str | None:
    return "Other columns are held at typical values" if len(model.schema_) > len(chosen) else None
