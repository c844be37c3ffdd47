"""The explanations behind a report, each on as many rows as it needs to be steady and no more."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.frames.series import values_of
from yanagi.data.frames.values import Level
from yanagi.data.schema import Schema
from yanagi.explain.background import typical_rows
from yanagi.explain.exploration.association import correlation, ranks
from yanagi.explain.exploration.explore import Exploration
from yanagi.explain.grid import grid_points
from yanagi.explain.interaction import Interactions, h_statistic
from yanagi.explain.partial_dependence import PartialDependence, partial_dependence
from yanagi.explain.permutation import Importance, permutation_importance
from yanagi.explain.probes.probe import quietly
from yanagi.explain.probes.structure import probe_for
from yanagi.explain.shap import ShapValues, shap_values
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.report.findings import Findings, estimates
from yanagi.report.privacy import hidden_codes, masked_schema
from yanagi.selection.evaluation import evaluate
from yanagi.tasks.base import unpredicted

_MOST_EFFECTS = 6
_MOST_SAMPLED_CELLS = 20_000_000
_NEGLIGIBLE = 0.01  # as a share of the leading column's importance
_CLEAR_TREND = 0.7  # the correlation of a column's rank with its effect


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The rows that each explanation gets."""

    importance: int
    effects: int
    interactions: int
    background: int


_MADE_UP_ROWS = 400
_MOST_EXAMPLES = 4
_USUAL = Budget(importance=2000, effects=300, interactions=120, background=50)
_FOR_SLOW_MODELS = Budget(importance=400, effects=100, interactions=40, background=20)


@dataclass(frozen=True, kw_only=True)
class Effect:
    """A column's partial dependence, and what can be said of it."""

    column: Column
    dependence: PartialDependence
    class_: Level | None
    """The class that is spoken of: the positive one or, of many, the one that moves most."""
    points: Floats
    estimates: Floats
    trend: int
    """1 if it clearly rises, -1 if it clearly falls, and otherwise 0."""
    raw_trend: int
    """The same of the outcome itself, with nothing held fixed."""

    @property
    def reverses(self) -> bool:
        return self.trend * self.raw_trend < 0


class Evidence:
    """Computes each part when it is first asked for."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.model = findings.model
        self.outcome = findings.model.outcome_
        self.report = findings.report
        self.budget = _FOR_SLOW_MODELS if _predicts_slowly(self.model) else _USUAL
        predictions = self.model.predict_encoded(self.model.encode(findings.rows))
        truth = np.zeros(len(predictions)) if findings.metrics is None else self.model.truth(findings.rows)
        kept = np.flatnonzero(self.outcome.task.is_known(truth) & ~unpredicted(predictions))
        self.rows = findings.rows[kept]
        self.positions = findings.positions[kept]
        self.truth = truth[kept]
        self.predictions = predictions[kept]
        self.weights = None if findings.weights is None else findings.weights[kept]
        self._options: dict[str, Any] = {"sample_weight": self.weights, "random_state": findings.seed}

    @cached_property
    def exploration(self) -> Exploration:
        """Of the whole table. Where that has no outcome, only its columns mean anything."""
        table = self.findings.table
        truth = np.zeros(len(table)) if self.findings.metrics is None else self.model.truth(table)
        known = np.flatnonzero(self.outcome.task.is_known(truth))
        truth = truth[known].astype(self.outcome.task.dtype)
        schema, columns = Schema.learn_and_encode(table, self.model.schema_.names, known)
        return Exploration(self.outcome, truth, masked_schema(schema, columns, self.findings), columns)

    def scores_on(self, scale: str) -> dict[str, float]:
        """The usual metrics, on another scale than the formula's."""
        return estimates(evaluate(self.model, self.findings.rows, sample_weight=self.findings.weights, scale=scale))

    @cached_property
    def importance(self) -> Importance | ShapValues:
        """Permutation importance, or SHAP values where there is no outcome to score against."""
        if self.findings.metrics is None:
            n_rows = self._affordable(self.budget.interactions, 10, fewest=10)
            return self.shap(self.rows.sample(min(len(self.rows), n_rows), seed=self.findings.seed))
        n_repeats = 3 if len(self.rows) >= self.budget.importance else 5
        options = {"n_repeats": n_repeats, "progress": False, "max_rows": self.budget.importance, **self._options}
        found = permutation_importance(self.model, self.rows, metric=self.findings.asked_metric, **options)
        if self.findings.asked_metric is None or (np.isfinite(found.repeats).all() and found.repeats.any()):
            return found
        # The metric is undefined for some shuffle, or too coarse to move, as when no row changes class.
        return permutation_importance(self.model, self.rows, **options)

    @cached_property
    def leading(self) -> list[str]:
        """The columns that matter, most important first."""
        table = self.importance.importance if isinstance(self.importance, ShapValues) else self.importance.table
        threshold = max(0.0, table["importance"][0] * _NEGLIGIBLE) if len(table) else 0.0
        return table.filter(pl.col("importance") > threshold)["feature"].to_list()

    @cached_property
    def _chartable(self) -> list[str]:
        """The leading columns, less any text that has no values to name. Its words are shown in their place."""
        schema = self.model.schema_
        return [
            name
            for name in self.leading
            if not schema[name].takes_any_string or len(schema[name].levels) - len(hidden_codes(schema[name])) > 1
        ]

    @cached_property
    def effects(self) -> list[Effect]:
        return [self._effect(name) for name in self._chartable[:_MOST_EFFECTS]]

    def _effect(self, name: str) -> Effect:
        column = self.model.schema_[name]
        width = self.outcome.task.n_outputs
        dependence = self.dependence(name, 30 if column.is_nominal else 25, ice=width == 1)
        points = column.encode(values_of(dependence.table["value"].gather_every(width), name)).astype(np.float64)
        estimates = dependence.table["estimate"].to_numpy().reshape(-1, width)
        known = ~np.isnan(estimates[:, 0])
        points = points[known]
        estimates = estimates[known]
        output = int(np.ptp(estimates, axis=0).argmax())
        trend, raw_trend = self._trends(column, points, estimates[:, output], output)
        return Effect(
            column=column,
            dependence=dependence,
            class_=self.report.class_of(output),
            points=points,
            estimates=estimates[:, output],
            trend=trend,
            raw_trend=raw_trend,
        )

    def dependence(self, features: str | tuple[str, str], resolution: int, ice: bool = False) -> PartialDependence:
        """Of one column or a pair."""
        n_rows = self.budget.effects if isinstance(features, str) else self.budget.interactions
        names = [features] if isinstance(features, str) else list(features)
        grids = {name: self._nameable_levels(name, resolution) for name in names}
        grid = {name: levels for name, levels in grids.items() if levels is not None}
        options = {"grid": grid or None, "max_rows": n_rows, **self._options}
        if len(grid) < len(names):
            options["grid_resolution"] = resolution
        return partial_dependence(self.model, self.rows, features, ice=ice, **options)

    def _nameable_levels(self, name: str, most: int) -> pl.Series | None:
        """A grid without a column's hidden levels, or None where it has none, or hardly any others."""
        column = self.model.schema_[name]
        if not hidden_codes(column):
            return None
        codes = self.model.encode(self.rows).column(self.model.schema_.index(name))
        shown = codes[~np.isin(codes, list(hidden_codes(column)))]
        if len(np.unique(shown)) < 2:
            return None
        return column.decode(grid_points(column, shown, most - bool(np.isnan(shown).any())))

    def _trends(self, column: Column, points: Floats, estimates: Floats, output: int) -> tuple[int, int]:
        present = ~np.isnan(points)
        if column.is_nominal or present.sum() < 2:
            return 0, 0
        seen = self.exploration
        rows = slice(None, None, len(seen.truth) // 20_000 + 1)
        values = seen.columns.column(seen.schema.index(column.name))[rows]
        places = ranks(values)
        truth = seen.truth[rows]
        modelled = correlation(places, np.interp(values, points[present], estimates[present]))
        raw = correlation(places, ranks(self.report.raw_outcome(truth, output)))
        # Lookalikes divide their effect at random, so the lesser one's may well point backwards.
        telling = abs(raw) > max(0.05, 3 / np.sqrt(len(values))) and column.name not in self.lookalikes[1:]
        trend = int(np.sign(modelled)) if abs(modelled) > _CLEAR_TREND else 0
        return trend, int(np.sign(raw)) if telling else 0

    @cached_property
    def lookalikes(self) -> list[str]:
        """The first set of leading columns that carry nearly the same information."""
        schema = self.exploration.schema
        columns = self.exploration.columns
        rows = slice(None, None, columns.n_rows // 5_000 + 1)
        places = {
            name: ranks(columns.column(schema.index(name))[rows])
            for name in self.leading[:8]
            if not schema[name].is_nominal
        }
        pairs = [
            pair
            for pair in itertools.combinations(places, 2)
            if abs(correlation(places[pair[0]], places[pair[1]])) > 0.9
        ]
        return list(dict.fromkeys(name for pair in pairs if pairs[0][0] in pair for name in pair))

    @cached_property
    def interactions(self) -> Interactions | None:
        """Among the leading columns, or None if there are not two. Lookalikes only seem to interact."""
        names = [name for name in self._chartable if name not in self.lookalikes[1:]][:4]
        if len(names) < 2:
            return None
        return h_statistic(
            self.model, self.rows, names, progress=False, max_rows=self.budget.interactions, **self._options
        )

    @cached_property
    def examples(self) -> dict[int, str]:
        """A few of `rows`, each with the reason for showing it."""
        level, reasons = self.report.ranking(self.predictions)
        order = np.argsort(level, kind="stable")
        chosen = {
            int(order[int(share * len(order))]): why for share, why in zip((0.05, 0.5, 0.95), reasons, strict=True)
        }
        if self.findings.metrics is None:
            return chosen
        misses = self.report.misses(self.truth, self.predictions)
        return chosen | {int(misses.argmax()): "The worst prediction"}

    def _affordable(self, wanted: int, others: int, fewest: int) -> int:
        """Rows for SHAP values, beside `others`. A Gaussian process's cost the square of the columns for each pair."""
        if self.budget is _USUAL:
            return wanted
        return int(np.clip(_MOST_SAMPLED_CELLS // (others * len(self.model.schema_) ** 2), fewest, wanted))

    def shap(self, rows: pl.DataFrame) -> ShapValues:
        """Against a few background rows spread evenly over their predictions, whose average is close to that of all."""
        background = self.rows
        predictions = self.predictions
        # An analysis has its test rows. In a table that is only explained, the other rows must have no say.
        if self.findings.selection is None and self.model.factors_.summary is not None:
            made_up = typical_rows(probe_for(self.model), self.model.factors_.summary, _MADE_UP_ROWS)
            background = self.model.schema_.decode(made_up)
            predictions = quietly(self.model.predict_encoded, made_up)
        level = self.report.places(predictions)
        n_rows = max(len(rows), _MOST_EXAMPLES)  # however many examples there are, each gets the same reasons
        count = min(len(level), self._affordable(self.budget.background, n_rows, fewest=3))
        spread = np.argsort(level, kind="stable")[((np.arange(count) + 0.5) * len(level) / count).astype(np.intp)]
        scale = self.report.shap_scale(n_rows * len(self.model.schema_))
        return shap_values(
            self.model, rows, background[spread], scale=scale, progress=False, random_state=self.findings.seed
        )


def _predicts_slowly(model: Model) -> bool:
    return any(family_of(member).predicts_slowly for member in family_of(model).members)
