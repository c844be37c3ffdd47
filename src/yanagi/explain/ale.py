"""Accumulated local effects: a column's effect from small moves of real rows, never from unlikely ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ColumnLike, FeatureLike, Floats, Indices, Label, PredictorLike, SeedLike, TableLike
from yanagi.core.wording import counted
from yanagi.data.column import Column
from yanagi.data.frames.table import Table
from yanagi.explain.grid import spread_points
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.result import Explanation, by_class, for_plot
from yanagi.explain.subject import Subject, dressed, positions_of
from yanagi.tasks.scale import Scale

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LocalEffects(Explanation):
    """One column's accumulated local effect, as `ale` returns it.

    Attributes
    ----------
    table : polars.DataFrame
        It has `value`, `n_rows`, `class` for many classes, and `estimate`, which averages 0 over the rows. `n_rows`
        counts a level's rows, or those of the interval that ends at the value.
    feature : str
        The column's name.
    scale : str
        What an estimate is a change in.

    Examples
    --------
    $fitted
    >>> effects = yg.ale(model, test, "carat")
    >>> effects.feature, effects.scale
    ('carat', 'log(price)')
    """

    _column: Column
    _points: Floats
    _counts: Indices
    _effects: Floats  # (points, outputs)
    _scale: Scale
    _rug: Floats

    @property
    def feature(self) -> str:
        return self._column.name

    @property
    def scale(self) -> str:
        """What an estimate is a change in."""
        return self._scale.label()

    @cached_property
    def table(self) -> pl.DataFrame:
        keys = pl.DataFrame({"value": self._column.decode(self._points), "n_rows": self._counts})
        return by_class(keys, "estimate", self._effects, self._scale)

    @property
    def _heading(self) -> str:
        return f"Accumulated local effect of {self.feature} on {self.scale}"

    @documented()
    def plot(self, class_: Label | None = None) -> "Plot":
        """Draw the effect above a rug of the data.

        Parameters
        ----------
        class_ : label, optional
            The class to draw. By default many classes are drawn together.

        Returns
        -------
        $plot
        """
        from yanagi.plots import effects

        x = for_plot(self._column, self._points)
        joined = not self._column.is_nominal
        output = None if class_ is None and len(self._scale.codes) > 1 else self._scale.output_of(class_)
        if output is None:
            names = [str(name) for name in self._scale.classes]
            lines = effects.Lines(x=x, y=self._effects.T, names=names, legend=self._scale.outcome.label, joined=joined)
        else:
            lines = effects.Lines(x=x, y=self._effects.T[[output]], names=[""], legend=None, joined=joined)
        title = f"Accumulated local effect of {self.feature}"
        note = f"Against the average of {counted(int(self._counts.sum()), 'row')}"
        label = f"change in {self._scale.label(output)}"
        return effects.curves(
            lines, self.feature, label=label, title=title, note=note, rug=for_plot(self._column, self._rug)
        )


@documented(EXPLAINING)
def ale(
    model: PredictorLike,
    data: TableLike,
    feature: FeatureLike,
    *,
    grid_resolution: int = 20,
    scale: str | None = None,
    class_: Label | None = None,
    sample_weight: ColumnLike | None = None,
    max_rows: int | None = None,
    random_state: SeedLike = 0,
) -> LocalEffects:
    """Find one column's accumulated local effect, which unlike partial dependence holds for correlated columns.

    Each row moves only across its own interval, or to the next level. Levels with no order are lined up by how alike
    their rows are. A missing value is compared with the commonest level or the median.

    Parameters
    ----------
    $model
    $data
    feature : str or int
        The column's name or position.
    grid_resolution : int, default=20
        The most intervals that a number is cut into, with about as many rows in each.
    $scale
        By default it is the response or the probability.
    $class_
    $sample_weight
    $max_rows
    $random_state

    Returns
    -------
    LocalEffects
        The effect at each value, with a `table` and a `plot`.

    Examples
    --------
    $fitted
    >>> yg.ale(model, test, "carat", grid_resolution=5).table.columns
    ['value', 'n_rows', 'estimate']
    """
    check_number("grid_resolution", grid_resolution, at_least=1, whole=True)
    table = Table.of(data)
    model = dressed(model, table, reserved=(sample_weight,))
    j, *others = positions_of(model.schema_, feature)
    chosen = model.outcome_.task.scale(scale, class_)
    if others:
        raise YanagiError("ale takes one column. For two, use partial_dependence.")
    subject = Subject.of(model, table, sample_weight=sample_weight, max_rows=max_rows, random_state=random_state)
    column = subject.schema[j]
    values = subject.columns.column(j).astype(np.float64)
    if np.isinf(values).any():
        warn(Notice("infinite_values", column=column.name, count=int(np.isinf(values).sum())))
    known = np.isfinite(values)
    missing = np.isnan(values)
    if not known.any():
        raise YanagiError(f"Column {column.name!r} has no values in these rows, so it has no effect to show.")
    present = subject if known.all() else subject.take(known)
    if column.has_levels or column.kind == "boolean":
        points, counts, effects, at_rows = _across_levels(present, j, chosen)
        anchor = int(counts.argmax())
    else:
        points, counts, effects, at_rows = _across_intervals(present, j, chosen, grid_resolution)
        anchor = int(counts.cumsum().searchsorted(counts.sum() / 2))
    shares = subject.shares
    total = shares[known] @ at_rows
    if missing.any():
        without = subject.take(missing)
        effect = effects[anchor] + without.shares @ _moves(without, j, chosen, points[anchor], np.nan)
        points = np.append(points, np.nan)
        counts = np.append(counts, missing.sum())
        effects = np.vstack([effects, effect])
        total += shares[missing].sum() * effect
    return LocalEffects(
        _column=column,
        _points=points,
        _counts=counts,
        _effects=effects - total / shares[known | missing].sum(),
        _scale=chosen,
        _rug=subject.rug(j),
    )


def _moves(subject: Subject, j: int, scale: Scale, start: float | Floats, end: float | Floats) -> Floats:
    """How far each row's prediction moves as column j goes from `start` to `end`."""
    before = subject.columns.replace({j: np.full(len(subject.rows), start)})
    after = subject.columns.replace({j: np.full(len(subject.rows), end)})
    return subject.predict(after, scale) - subject.predict(before, scale)


def _accumulated(step_of: Indices, moves: Floats, shares: Floats, n_steps: int) -> Floats:
    """From 0, the running sum of each step's average move."""
    known = ~np.isnan(moves).any(axis=1)
    if not known.all():
        step_of = step_of[known]
        moves = moves[known]
        shares = shares[known]
    sums = np.column_stack([np.bincount(step_of, shares * move, n_steps) for move in moves.T])
    with np.errstate(invalid="ignore"):
        means = sums / np.bincount(step_of, shares, n_steps)[:, None]
    return np.pad(means.cumsum(axis=0), ((1, 0), (0, 0)))


def _across_intervals(
    subject: Subject, j: int, scale: Scale, n_intervals: int
) -> tuple[Floats, Indices, Floats, Floats]:
    values = subject.columns.column(j).astype(np.float64)
    edges = spread_points(values, n_intervals + 1)
    ends_at = edges.searchsorted(values)
    effects = np.zeros((1, len(scale.codes)))
    if len(edges) > 1:
        interval = (ends_at - 1).clip(0)
        moves = _moves(subject, j, scale, edges[interval], edges[interval + 1])
        effects = _accumulated(interval, moves, subject.shares, len(edges) - 1)
    at_rows = np.column_stack([np.interp(values, edges, effect) for effect in effects.T])
    return edges, np.bincount(ends_at), effects, at_rows


def _across_levels(subject: Subject, j: int, scale: Scale) -> tuple[Floats, Indices, Floats, Floats]:
    levels, code, counts = np.unique(
        subject.columns.column(j).astype(np.float64), return_inverse=True, return_counts=True
    )
    line = _by_likeness(subject, j, code, counts) if subject.schema[j].is_nominal else np.arange(len(levels))
    place_of = np.argsort(line)
    effects = np.zeros((1, len(scale.codes)))
    if len(levels) > 1:
        # A row counts in the step up from its level, and in the step up to it.
        rising = np.flatnonzero(place_of[code] < len(levels) - 1)
        risen = np.flatnonzero(place_of[code] > 0)
        both = subject.take(np.append(rising, risen))
        step = np.append(place_of[code[rising]], place_of[code[risen]] - 1)
        moves = _moves(both, j, scale, levels[line[step]], levels[line[step + 1]])
        effects = _accumulated(step, moves, both.shares, len(levels) - 1)[place_of]
    return levels, counts, effects, effects[code]


def _by_likeness(subject: Subject, j: int, code: Indices, counts: Indices) -> Indices:
    """Levels along the main axis of their rows' profiles: mean ranks of numbers, and shares of common levels."""
    profiles = [np.zeros(len(counts))]
    for other, column in enumerate(subject.schema):
        if other == j:
            continue
        _, ranks, sizes = np.unique(subject.columns.column(other), return_inverse=True, return_counts=True)
        if column.is_nominal:
            traits = [ranks == level for level in np.argsort(-sizes, kind="stable")[:10]]
        else:
            traits = [(sizes.cumsum() - sizes / 2)[ranks] / len(code)]
        profiles += [np.bincount(code, trait) / counts - trait.mean() for trait in traits]
    axis = np.linalg.svd(np.column_stack(profiles), full_matrices=False)[0][:, 0]
    return np.argsort(axis if axis[0] <= axis[-1] else -axis, kind="stable")
