"""The explanations behind a report, each on as many rows as it needs to be steady and no more."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.translation import tr
from yanagi.core.types import Floats, Indices
from yanagi.data.frames.table import Table
from yanagi.data.schema import Schema
from yanagi.explain.exploration.association import ranks
from yanagi.explain.exploration.explore import Exploration
from yanagi.explain.interaction import Interactions, h_statistic
from yanagi.explain.probes.probe import quietly
from yanagi.explain.reasons.effects import Effects, effects_of
from yanagi.models.base import Model
from yanagi.models.family import family_of
from yanagi.models.internals import decisions_of
from yanagi.models.rates import as_rate
from yanagi.report.curves import Effect, effect_of
from yanagi.report.findings import Findings
from yanagi.report.importance import Reliance, reliance_of
from yanagi.report.privacy import hidden_codes, masked_schema
from yanagi.report.wording import group_text, missing_text, value_text
from yanagi.selection.segments import Estimate, grouping, overall_estimate
from yanagi.tasks.base import Scored, per_exposure, unpredicted
from yanagi.tasks.measures import Measure

_MOST_EFFECTS = 6
_MOST_INTERACTING = 4
_MOST_ROWS_FOR_VALUES = 50_000
_ROWS_FOR_LOOKALIKES = 3000
_FEWEST_ROWS_FOR_LOOKALIKES = 20
_ALIKE = 0.9  # the correlation of two columns' ranks
_MOST_TWINS_NAMED = 3
_BACKGROUND_ROWS = 50


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The rows that each explanation gets. Importance gets as many in each of its parts."""

    importance: int
    effects: int
    interactions: int
    reasons: int


_USUAL = Budget(importance=1000, effects=300, interactions=120, reasons=120)
_FOR_SLOW_MODELS = Budget(importance=250, effects=100, interactions=40, reasons=20)


class Evidence:
    """Computes each part when it is first asked for. Its `rows` are those that have a prediction and an outcome."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.model = findings.model
        self.explained = as_rate(findings.model)
        """The model itself or, where it has an exposure, that of its rate."""
        self.outcome = findings.model.outcome_
        self.report = findings.report
        self.budget = _FOR_SLOW_MODELS if _predicts_slowly(self.model) else _USUAL
        self.budget = replace(self.budget, importance=self.budget.importance * self.report.rarity())
        predictions = self.model.predict_encoded(self.model.encode(findings.rows))
        truth = np.zeros(len(predictions)) if findings.metrics is None else self.model.truth(findings.rows)
        exposures = self.model.exposures(findings.rows)
        rates = predictions if exposures is None else predictions / exposures
        kept = np.flatnonzero(self.outcome.task.is_known(truth) & ~unpredicted(rates))
        self.rows = findings.rows[kept]
        self.positions = findings.positions[kept]
        self.truth = truth[kept]
        self.predictions = predictions[kept]
        self.exposures = None if exposures is None else exposures[kept]
        self.rates = rates[kept]
        """The predictions of `explained`."""
        self.weights = None if findings.weights is None else findings.weights[kept]
        self.clusters = None
        if findings.clusters is not None:
            self.clusters = np.unique_inverse(findings.clusters[kept]).inverse_indices

    # Scores

    @cached_property
    def scored(self) -> Scored:
        decisions = decisions_of(self.model, self.rows, self.predictions)
        return Scored(truth=self.truth, predictions=self.predictions, decisions=decisions)

    def estimate(self, measure: Measure) -> Estimate:
        """A mean over `rows`, with its 95% interval."""
        return overall_estimate(measure, self.weights, self.clusters)

    @cached_property
    def latest(self) -> "Evidence | None":
        """Of the latest rows, predicted from the earlier ones, where the model does clearly worse on them."""
        latest = self.findings.latest
        if latest is None or not self.findings.is_worse_on_the_latest:
            return None
        own = {name: getattr(latest, name) for name in ("model", "rows", "weights", "metrics")}
        return Evidence(replace(self.findings, **own, positions=np.arange(len(latest.rows)), clusters=None))

    # The columns

    @cached_property
    def exploration(self) -> Exploration:
        """Of the whole table. Where that has no outcome, only its columns mean anything."""
        table = self.findings.table
        truth = np.zeros(len(table)) if self.findings.metrics is None else self.explained.truth(table)
        known = np.flatnonzero(self.outcome.task.is_known(truth))
        truth = truth[known].astype(self.outcome.task.dtype)
        schema, columns = Schema.learn_and_encode(table, self.explained.schema_.names, known)
        exposures = None if self.findings.metrics is None else self.model.exposures(table)
        schema = masked_schema(schema, columns, self.findings)
        return Exploration(self.outcome, truth, schema, columns, None if exposures is None else exposures[known])

    @cached_property
    def _encoded_table(self) -> Columns:
        table = self.findings.table
        return self.explained.encode(table.gather_every(len(table) // _MOST_ROWS_FOR_VALUES + 1))

    def values(self, name: str) -> Floats:
        """A column of the whole table, as the model encodes it."""
        return self._encoded_table.column(self.explained.schema_.index(name)).astype(np.float64)

    def value_text(self, name: str, value: float) -> str:
        """To the model, a level that it does not know is missing too."""
        column = self.explained.schema_[name]
        if not (np.isnan(value) and column.has_levels and name in self.findings.table.columns):
            return value_text(column, value)
        n_empty = self.findings.table[name].null_count()
        return missing_text() if n_empty >= np.isnan(self.values(name)).sum() else tr("(missing or rare)")

    def groups_of(self, name: str) -> tuple[list[str], Indices]:
        """The names of a column's levels or quarters, and the one that each of `rows` is in."""
        table = Table(self.rows)
        schema = self.explained.schema_
        names, groups = grouping(
            table, schema.names_in(table, "the model")[schema.index(name)], np.arange(table.n_rows)
        )
        return list(map(group_text, names)), groups

    @cached_property
    def lookalikes(self) -> dict[str, list[str]]:
        """Each column, with the later ones that carry nearly the same information. Those have no entry themselves."""
        schema = self.explained.schema_
        found: dict[str, list[str]] = {name: [] for name in schema.names}
        names = [column.name for column in schema if not column.is_nominal]
        n_rows = self._encoded_table.n_rows
        if len(names) < 2 or n_rows < _FEWEST_ROWS_FOR_LOOKALIKES:
            return found
        places = np.array([ranks(self.values(name)[:: n_rows // _ROWS_FOR_LOOKALIKES + 1]) for name in names])
        places = np.ma.masked_invalid(places)
        places = (places - places.mean(axis=1, keepdims=True)).filled(0)
        places /= np.linalg.norm(places, axis=1, keepdims=True).clip(min=1e-300)
        for j, k in np.argwhere(np.triu(np.abs(places @ places.T) > _ALIKE, 1)).tolist():
            if names[j] in found and names[k] in found:
                found[names[j]].append(names[k])
                del found[names[k]]
        return found

    def label(self, name: str) -> str:
        """A column's name, with its lookalikes'."""
        twins = self.lookalikes[name]
        if len(twins) > _MOST_TWINS_NAMED:
            return tr("{name} (with {n_twins:,} columns like it)", name=name, n_twins=len(twins))
        return tr("{name} (with {twins:and})", name=name, twins=twins) if twins else name

    # Explanations

    @cached_property
    def reliance(self) -> Reliance:
        return reliance_of(self)

    @cached_property
    def leading(self) -> list[str]:
        """The columns that matter, most important first, less their lookalikes."""
        return self.reliance.leading

    @cached_property
    def sample(self) -> tuple[Columns, Floats | None]:
        """The encoded rows over which an effect is averaged, and their weights."""
        rows = np.random.default_rng(self.findings.seed).permutation(len(self.rows))[: self.budget.effects]
        weights = per_exposure(self.truth, self.weights, self.exposures)[1]
        return self.explained.encode(self.rows[rows]), None if weights is None else weights[rows]

    def mean_with(self, name: str, values: Floats) -> float:
        """The mean prediction of the `sample`, with these encoded values in one column."""
        rows, weights = self.sample
        changed = rows.replace({self.explained.schema_.index(name): values})
        return float(np.average(quietly(self.explained.predict_encoded, changed), weights=weights))

    @cached_property
    def effects(self) -> list[Effect]:
        """Of the leading columns, less any text that has no values to name. Its words are shown in their place."""
        columns = [self.explained.schema_[name] for name in self.leading]
        nameable = [
            each for each in columns if not each.takes_any_string or len(each.levels) - len(hidden_codes(each)) > 1
        ]
        return [effect for column in nameable[:_MOST_EFFECTS] if (effect := effect_of(self, column.name))]

    @cached_property
    def interactions(self) -> Interactions | None:
        """Among the leading columns, or None if there are not two."""
        names = [effect.column.name for effect in self.effects[:_MOST_INTERACTING]]
        if len(names) < 2:
            return None
        return h_statistic(
            self.explained,
            self.rows,
            names,
            sample_weight=self.weights,
            max_rows=self.budget.interactions,
            random_state=self.findings.seed,
            progress=False,
        )

    def reasons(self, rows: pl.DataFrame) -> Effects:
        """Those of `yanagi predict --reasons`. A model that knows no typical rows is held against some of these."""
        background = None
        if self.explained.factors_.summary is None:
            background = self.explained.encode(self.rows.gather_every(len(self.rows) // _BACKGROUND_ROWS + 1))
        return effects_of(self.explained, self.explained.encode(rows), background=background)


def _predicts_slowly(model: Model) -> bool:
    return any(family_of(member).predicts_slowly for member in family_of(model).members)
