"""Partial dependence: the average prediction when one or two columns are set to each value in turn."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_GRID_POINTS, check_limit
from yanagi.core.types import (
    ArrayLike,
    ColumnLike,
    FeaturesLike,
    Floats,
    Indices,
    Label,
    PredictorLike,
    SeedLike,
    TableLike,
)
from yanagi.core.wording import counted, listing
from yanagi.data.column import Column
from yanagi.data.frames.table import Table, vector_values
from yanagi.data.schema import Schema
from yanagi.data.text.opening import widened
from yanagi.explain.grid import given_points, grid_points, spread_points
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.result import Explanation, by_class, for_plot, labels_of
from yanagi.explain.subject import Subject, dressed, positions_of, with_schema
from yanagi.tasks.scale import Scale

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_MOST_PLAIN_GROUPS = 8  # a number with more distinct values is cut at its quartiles


@dataclass(frozen=True, repr=False, eq=False)
class _Groups:
    name: str
    labels: list[str]
    of_row: Indices


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PartialDependence(Explanation):
    """The average prediction along one or two columns, as `partial_dependence` returns it.

    Attributes
    ----------
    table : polars.DataFrame
        It has `value` (and `value_2`), then `group` and `class` where they apply, and `estimate`.
    features : list of str
        The names of the columns that were varied.
    scale : str
        What an estimate is, such as `log(price)` or `probability of churn = yes`.
    curves : ndarray
        With `ice=True`, each row's own curve. The shape is (rows, points), or (rows, points, classes) for many classes.
    ice : polars.DataFrame
        `curves` as a table like `table`, with each `row`'s position in the data.

    Examples
    --------
    $fitted
    >>> dependence = yg.partial_dependence(model, test[:20], "carat", grid=[0.5, 1, 2], ice=True)
    >>> dependence.curves.shape
    (20, 3)
    """

    _columns: tuple[Column, ...]
    _points: Floats  # (columns, points), encoded
    _scale: Scale
    _means: Floats  # (points, groups, outputs)
    _curves: Floats | None  # (rows, points, outputs)
    _groups: _Groups | None
    _rows: Indices
    _rug: Floats
    _centered: bool

    @property
    def features(self) -> list[str]:
        return [column.name for column in self._columns]

    @property
    def scale(self) -> str:
        """What an estimate is, such as `log(price)` or `probability of churn = yes`."""
        return self._scale.label()

    @property
    def _values(self) -> pl.DataFrame:
        named = zip(("value", "value_2"), self._columns, self._points, strict=False)
        return pl.DataFrame({name: column.decode(points) for name, column, points in named})

    @cached_property
    def table(self) -> pl.DataFrame:
        keys = self._values
        if self._groups is not None:
            groups = pl.DataFrame({"group": self._groups.labels}, {"group": pl.Enum(self._groups.labels)})
            keys = keys.join(groups, how="cross", maintain_order="left_right")
        return by_class(keys, "estimate", self._means, self._scale)

    @property
    def curves(self) -> Floats:
        """The ICE curves: (rows, points), or (rows, points, classes) for many classes."""
        if self._curves is None:
            raise YanagiError("The rows' own curves were not kept. Pass ice=True.")
        return self._curves[..., 0] if len(self._scale.codes) == 1 else self._curves

    @cached_property
    def ice(self) -> pl.DataFrame:
        """`curves` as a table like `table`, with each `row`'s position in the data."""
        keys = pl.DataFrame({"row": self._rows}).join(self._values, how="cross", maintain_order="left_right")
        return by_class(keys, "estimate", self.curves, self._scale)

    @property
    def _heading(self) -> str:
        return f"Partial dependence of {self.scale} on {' and '.join(self.features)}"

    @documented()
    def plot(self, class_: Label | None = None, max_curves: int = 60) -> "Plot":
        """Draw the curves above a rug of the data, or for two columns, curves by level or a heat map.

        Parameters
        ----------
        class_ : label, optional
            The class to draw. By default many classes are drawn together, or with two columns, `by` or `ice`, only the
            positive one is.
        max_curves : int, default=60
            The most rows whose own curves are drawn, with `ice=True`.

        Returns
        -------
        $plot
        """
        from yanagi.plots import effects

        check_number("max_curves", max_curves, at_least=0, whole=True)
        plain = len(self._columns) == 1 and self._groups is None and self._curves is None
        output = None if plain and class_ is None else self._scale.output_of(class_)
        label = ("change in " if self._centered else "") + self._scale.label(output)
        title = f"Partial dependence on {' and '.join(self.features)}"
        note = f"Average prediction over {counted(len(self._rows), 'row')}"
        for column, points in zip(self._columns, self._points, strict=True):
            n_shown = len(np.unique(points[~np.isnan(points)]))
            if n_shown < len(column.levels):
                note += f"; {n_shown} of {len(column.levels):,} levels"
        if len(self._columns) == 2:
            return self._plot_pair(self._means[:, 0, output], label, title, note)
        x = for_plot(self._columns[0], self._points[0])
        ice = None
        if self._groups is not None:
            legend = self._groups.name
            names = self._groups.labels
            means = self._means[..., output]
        elif output is None and len(self._scale.codes) > 1:
            legend = self._scale.outcome.label
            names = list(map(str, self._scale.classes))
            means = self._means[:, 0]
        else:
            legend = None
            names = [""]
            means = self._means[:, :, output or 0]
        if self._curves is not None and max_curves:
            shown = np.unique(np.linspace(0, len(self._rows) - 1, max_curves).astype(np.intp))
            groups = np.zeros(len(shown), np.intp) if self._groups is None else self._groups.of_row[shown]
            ice = effects.Individuals(self._curves[shown, :, output], groups)
            note += f"; thin lines are {len(shown)} of them"
        lines = effects.Lines(x, means.T, names, legend, joined=not self._columns[0].is_nominal)
        rug = for_plot(self._columns[0], self._rug)
        return effects.curves(lines, self.features[0], label=label, title=title, note=note, rug=rug, individuals=ice)

    def _plot_pair(self, estimates: Floats, label: str, title: str, note: str) -> "Plot":
        from yanagi.plots import effects

        axes = [(column, np.unique(points)) for column, points in zip(self._columns, self._points, strict=True)]
        surface = estimates.reshape(len(axes[0][1]), -1)
        if len(axes[0][1]) < len(axes[1][1]):
            axes = axes[::-1]
            surface = surface.T
        (long, along), (short, across) = axes
        if len(across) > effects.MOST_LINES or long.is_nominal:
            x = for_plot(long, along, as_levels=True)
            y = for_plot(short, across, as_levels=True)
            return effects.heat_map(x, y, surface, titles=(long.name, short.name, label), title=title, note=note)
        names = labels_of(short, across)
        ordered = not short.is_nominal and len(across) > 2
        lines = effects.Lines(for_plot(long, along), surface.T, names, short.name, ordered=ordered)
        return effects.curves(lines, long.name, label, title, note)


@documented(EXPLAINING)
def partial_dependence(
    model: PredictorLike,
    data: TableLike,
    features: FeaturesLike,
    *,
    ice: bool = False,
    centered: bool = False,
    by: ColumnLike | None = None,
    grid_resolution: int | None = None,
    grid: ArrayLike | Sequence[Any] | Mapping[Any, Any] | None = None,
    scale: str | None = None,
    class_: Label | None = None,
    sample_weight: ColumnLike | None = None,
    max_rows: int | None = None,
    random_state: SeedLike = 0,
) -> PartialDependence:
    """Average the predictions over the rows, as one column or a pair is set to each value of a grid.

    Where columns are correlated, this asks about rows that cannot exist. Prefer `ale` there.

    Parameters
    ----------
    $model
    $data
    features : str, int or list
        One column or two, each by name or by position.
    ice : bool, default=False
        Whether to keep each row's own curve too. It takes one column.
    centered : bool, default=False
        Whether every curve starts at 0.
    by : str or array, optional
        A column within whose levels, or whose quarters if it is a number, the averages are taken. It takes one column
        in `features`.
    grid_resolution : int, optional
        The most values in a column's grid. By default it is 50, or 20 each for a pair. They are values that occur, and
        a missing value is one more point.
    grid : list or dict, optional
        Your own values, as a list for one column or a dict of lists by column.
    $scale
        By default it is the response or the probability.
    $class_
    $sample_weight
    $max_rows
    $random_state

    Returns
    -------
    PartialDependence
        The average at each value, with a `table` and a `plot`.

    Examples
    --------
    $fitted
    >>> table = yg.partial_dependence(model, test, "carat", grid=[0.5, 1, 2]).table
    >>> table["estimate"].is_sorted()
    True
    """
    check_number("grid_resolution", grid_resolution, at_least=2, at_most=MOST_GRID_POINTS, whole=True, also=(None,))
    check_choice("ice", ice, (False, True))
    check_choice("centered", centered, (False, True))
    table = Table.of(data)
    model = dressed(model, table, reserved=(sample_weight,))
    varied = positions_of(model.schema_, features)
    chosen = model.outcome_.task.scale(scale, class_)
    if len(varied) > 2 or (len(varied) == 2 and (ice or by is not None)):
        raise YanagiError("Partial dependence takes one column, or two without ice and by.")
    given = _given_values(model.schema_, varied, grid)
    strings = {j: [vector_values(given[j], "grid")] for j in given if model.schema_[j].takes_any_string}
    model = with_schema(model, widened(model.schema_, strings))
    subject = Subject.of(model, table, sample_weight=sample_weight, max_rows=max_rows, random_state=random_state)
    axes = _axes(subject, varied, given, grid_resolution)
    check_limit(len(axes[0]) * len(axes[-1]) ** (len(axes) - 1), MOST_GRID_POINTS, "grid points", "Use fewer.")
    points = np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])
    groups = None if by is None else _grouped(table, by, subject.rows)
    members: list[slice | NDArray[np.bool_]] = (
        [slice(None)] if groups is None else [groups.of_row == k for k in range(len(groups.labels))]
    )
    at = dict(zip(varied, points, strict=True))
    curves = subject.curves(at, chosen) if ice else None
    if curves is None:
        means = np.stack([subject.take(rows).mean_curve(at, chosen) for rows in members], axis=1)
    else:
        means = np.stack([np.einsum("r,rpo->po", subject.take(rows).shares, curves[rows]) for rows in members], axis=1)
    if centered:
        first = int(np.isnan(means).any(axis=(1, 2)).argmin())
        means = means - means[first]
        curves = None if curves is None else curves - curves[:, [first]]
    columns = tuple(subject.schema[j] for j in varied)
    rug = subject.rug(varied[0])
    return PartialDependence(
        _columns=columns,
        _points=points,
        _scale=chosen,
        _means=means,
        _curves=curves,
        _groups=groups,
        _rows=subject.rows,
        _rug=rug,
        _centered=centered,
    )


def _given_values(schema: Schema, varied: list[int], grid: Any) -> dict[int, Any]:
    """The user's grid, by the columns' positions."""
    if grid is not None and not isinstance(grid, Mapping):
        if len(varied) > 1:
            raise YanagiError("For two columns, give grid as a dict from a column's name to its values.")
        grid = {schema.names[varied[0]]: grid}
    given = dict(zip(positions_of(schema, list(grid)), grid.values(), strict=True)) if grid else {}
    others = [schema.names[j] for j in given if j not in varied]
    if others:
        raise YanagiError(f"grid has values for {listing(others)}, which is not among the features.")
    return given


def _axes(subject: Subject, varied: list[int], given: dict[int, Any], resolution: int | None) -> list[Floats]:
    schema = subject.schema
    if resolution is not None and len(given) == len(varied):
        raise YanagiError("grid gives all the values already. Leave out grid_resolution.")
    resolution = resolution or (50 if len(varied) == 1 else 20)
    return [
        given_points(schema[j], given[j])
        if j in given
        else grid_points(schema[j], subject.columns.column(j), resolution)
        for j in varied
    ]


def _grouped(table: Table, by: ColumnLike, rows: Indices) -> _Groups:
    name = by if isinstance(by, str) else "group"
    (column,), encoded = Schema.from_values({name: table.beside(by, "by").take(rows).as_labels()}, len(rows), 1)
    values = encoded.column(0)
    distinct, codes = np.unique(values, return_inverse=True)
    if column.has_levels or len(distinct) <= _MOST_PLAIN_GROUPS:
        return _Groups(name, labels_of(column, distinct), codes)
    edges = spread_points(values, 5)
    ends = labels_of(column, edges)
    ranges = [f"{low} to {high}" for low, high in itertools.pairwise(ends)]
    labels = [*ranges[:1], *(f"over {text}" for text in ranges[1:]), "missing"]
    used, codes = np.unique(
        np.where(np.isnan(values), len(edges) - 1, edges[1:-1].searchsorted(values)), return_inverse=True
    )
    return _Groups(name, [labels[k] for k in used], codes)
