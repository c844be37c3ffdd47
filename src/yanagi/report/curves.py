"""The average prediction at each value of a column, in the outcome's own units, and what can be said of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.values import Level
from yanagi.explain.exploration.association import correlation, ranks
from yanagi.explain.grid import grid_points
from yanagi.explain.probes.probe import quietly
from yanagi.report.privacy import hidden_codes

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_MOST_POINTS = 25
_MOST_LEVELS = 100
_TAIL = 0.01  # at each end of a column, where the few rows say little
_ROWS_FOR_TAILS = 100
_CLEAR_TREND = 0.7  # the correlation of a column's rank with its effect
# Both as shares of the curve's whole range
_STEP = 0.6
_APART = 0.25


@dataclass(frozen=True, kw_only=True)
class Effect:
    """A column's partial dependence. Its lookalikes move along with it."""

    column: Column
    output: int
    class_: Level | None
    """The class that is spoken of: the positive one or, of many, the one that moves most."""
    points: Floats
    """Encoded values in rising order, and last NaN if many rows lack a value."""
    estimates: Floats
    trend: int
    """1 if it clearly rises, -1 if it clearly falls, and otherwise 0."""
    raw_trend: int
    """The same of the outcome itself, with nothing held fixed."""

    @property
    def reverses(self) -> bool:
        return self.trend * self.raw_trend < 0

    @property
    def _present(self) -> Floats:
        return self.estimates[~np.isnan(self.points)]

    @property
    def step(self) -> int | None:
        """The point after which most of the change happens at once, if it does."""
        present = self._present
        if self.column.is_nominal or len(present) < 4 or not np.ptp(present):
            return None
        jumps = np.abs(np.diff(present))
        largest = int(jumps.argmax())
        values = self.points[: len(present)]
        is_close = values[largest + 1] - values[largest] <= np.ptp(values) / 3  # a line climbs most in its widest gap
        return largest if is_close and jumps[largest] >= max(_STEP * np.ptp(present), jumps.sum() / 2) else None

    @property
    def contrast(self) -> tuple[int, int]:
        """The two points that sum the effect up."""
        if self.column.is_nominal or len(self._present) < 2:
            return int(self.estimates.argmin()), int(self.estimates.argmax())
        if self.step is not None:
            return self.step, self.step + 1
        first, last = sorted([int(self._present.argmin()), int(self._present.argmax())])
        return first, last

    @property
    def missing_contrast(self) -> tuple[int, int] | None:
        """A middling value and a missing one, where that lies well outside the rest of the curve."""
        present = self._present
        if self.column.is_nominal or not 1 < len(present) < len(self.points):
            return None
        beyond = max(self.estimates[-1] - present.max(), present.min() - self.estimates[-1])
        return (len(present) // 2, len(present)) if beyond > _APART * np.ptp(present) else None


def effect_of(evidence: "Evidence", name: str) -> Effect | None:
    """None where there are not two values to compare, or they make no difference."""
    column = evidence.explained.schema_[name]
    points = _points(column, evidence.values(name))
    if len(points) < 2:
        return None
    estimates = averaged(evidence, {name: points})
    known = np.isfinite(estimates).all(axis=1)
    if known.sum() < 2 or not np.ptp(estimates[known], axis=0).any():
        return None
    points = points[known]
    estimates = estimates[known]
    output = int(np.ptp(estimates, axis=0).argmax())
    trend, raw_trend = _trends(evidence, column, points, estimates[:, output], output)
    return Effect(
        column=column,
        output=output,
        class_=evidence.report.class_of(output),
        points=points,
        estimates=estimates[:, output],
        trend=trend,
        raw_trend=raw_trend,
    )


def _points(column: Column, values: Floats) -> Floats:
    hidden = list(hidden_codes(column))
    present = values[~np.isnan(values) & ~np.isin(values, hidden)]
    if not column.has_levels and len(present) >= _ROWS_FOR_TAILS:
        n_cut = max(FEWEST_ROWS_TO_NAME - 1, int(_TAIL * len(present)))
        inner = np.sort(present)[n_cut:-n_cut]
        present = inner if inner[0] < inner[-1] else present
    points = grid_points(column, present, _MOST_LEVELS if column.has_levels else _MOST_POINTS)
    points = points[~np.isnan(points) & ~np.isin(points, hidden)]
    return np.append(points, np.nan) if np.isnan(values).sum() >= FEWEST_ROWS_TO_NAME else points


def averaged(evidence: "Evidence", settings: Mapping[str, Floats]) -> Floats:
    """The average prediction, as (points, outputs), with some columns set to each of their points in turn."""
    model = evidence.explained
    rows, weights = evidence.sample
    n_points = len(next(iter(settings.values())))
    repeated = rows.take(np.tile(np.arange(rows.n_rows), n_points))
    changes = {}
    for name, points in settings.items():
        changes[model.schema_.index(name)] = np.repeat(points, rows.n_rows)
        for twin in evidence.lookalikes.get(name, ()):
            j = model.schema_.index(twin)
            along = np.repeat(_moving_along(evidence.values(name), evidence.values(twin), points), rows.n_rows)
            changes[j] = np.where(np.isnan(along), repeated.column(j), along)
    predictions = quietly(model.predict_encoded, repeated.replace(changes))
    task = evidence.outcome.task
    outputs = task.line(predictions) if task.n_outputs == 1 else predictions
    means = np.average(outputs.reshape(n_points, rows.n_rows, -1), axis=1, weights=weights)
    return evidence.report.in_own_units(means)


def _moving_along(values: Floats, twins: Floats, points: Floats) -> Floats:
    """The value of a lookalike that has the same rank as each point, counted from its other end if it falls."""
    both = ~np.isnan(values) & ~np.isnan(twins)
    direction = 1 if correlation(ranks(values[both]), ranks(twins[both])) > 0 else -1
    ordered = np.sort(values[both])
    places = (ordered.searchsorted(points, "left") + ordered.searchsorted(points, "right")) // 2
    return np.where(np.isnan(points), np.nan, np.sort(twins[both])[::direction][places.clip(max=len(ordered) - 1)])


def _trends(evidence: "Evidence", column: Column, points: Floats, estimates: Floats, output: int) -> tuple[int, int]:
    present = ~np.isnan(points)
    if column.is_nominal or present.sum() < 2:
        return 0, 0
    seen = evidence.exploration
    rows = slice(None, None, len(seen.truth) // 20_000 + 1)
    values = seen.columns.column(seen.schema.index(column.name))[rows]
    places = ranks(values)
    modelled = correlation(places, ranks(np.interp(values, points[present], estimates[present])))
    raw = correlation(places, ranks(evidence.report.raw_outcome(seen.truth[rows], output)))
    is_telling = abs(raw) > max(0.05, 3 / np.sqrt(len(values)))
    trend = int(np.sign(modelled)) if abs(modelled) > _CLEAR_TREND else 0
    return trend, int(np.sign(raw)) if is_telling else 0
