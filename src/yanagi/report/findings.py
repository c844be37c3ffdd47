"""What a report is about: a model, the rows that judge it, and how it was chosen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from yanagi.core.notices import Notice
from yanagi.core.translation import Message, tr
from yanagi.core.types import Floats, Indices
from yanagi.metrics import Metric
from yanagi.models.base import Model
from yanagi.selection.decision import Decision, decision_on
from yanagi.selection.segments import group_scores
from yanagi.selection.weak_segments import weak_segments

if TYPE_CHECKING:
    from yanagi.report.task_report import TaskReport

FEW_ROWS = 100
"""Scores on fewer are rough."""

# Both as shares of how far a score is from perfect
_LEAST_GAIN = 0.02
_LEAST_DECLINE = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """A model, and rows that it was not fitted to."""

    model: Model
    rows: pl.DataFrame
    weights: Floats | None


@dataclass(frozen=True, kw_only=True)
class Readable:
    """The best of the candidates that a person can read in full."""

    name: str
    description: str
    gap: float
    """By how much it scored worse than the chosen one, on average over the folds."""
    gap_error: float


@dataclass(frozen=True, kw_only=True)
class Selection:
    """How the model came to be chosen."""

    leaderboard: pl.DataFrame
    chosen: str
    n_train: int
    split: str
    """How the test rows were picked, as in "the test rows are ..."."""
    folds: str
    notes: list[str]
    """Candidates that were skipped or that failed, and what tuning found."""
    other_folds: Iterable[HeldOut] = ()
    """The same kind of model, on folds of the training rows."""
    readable: Readable | None = None
    """None where there was no such candidate, or no other."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Latest(HeldOut):
    """The chosen model's scores when it learns from earlier rows only."""

    column: str
    since: str
    metrics: pl.DataFrame

    @property
    def description(self) -> str:
        return tr(
            "Latest rows: the {n_rows:,} with {column} from {since}, predicted by the same kind of model fitted to "
            "the earlier ones only.",
            n_rows=len(self.rows),
            column=self.column,
            since=self.since,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Findings:
    """`model` is explained on `rows`, which it was not fitted to. `table` is all that the user gave."""

    model: Model
    table: pl.DataFrame
    rows: pl.DataFrame
    positions: Indices
    """Where each of `rows` stands in the user's table."""
    source: str
    command: str
    seed: int
    weights: Floats | None = None
    metrics: pl.DataFrame | None = None
    """None where the rows have no outcome."""
    baseline: pl.DataFrame | None = None
    constant: Floats | None = None
    """What the baseline predicts, as it learned that from the training rows."""
    selection: Selection | None = None
    latest: Latest | None = None
    cautions: list[str] = field(default_factory=list)
    asked_metric: Metric | None = None
    """The metric or loss that the user chose, if any."""
    monotone: Mapping[str, int] = field(default_factory=dict)
    """1 or -1 for each column with which the prediction can only rise or only fall."""
    id: str | None = None
    """The column that names the rows."""
    by: Sequence[str] = ()
    """The columns whose groups are scored apart."""
    verdict: Notice | None = None
    """Of a saved model on other rows, what `check` says."""
    clusters: Indices | None = None
    """Of each of `rows`, where rows are not independent: the user's groups, or the copies of a row."""

    @cached_property
    def decision(self) -> Decision | None:
        """What a model of two classes catches and misses in `rows`."""
        return None if self.metrics is None else decision_on(self.model, self.rows, self.weights)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        """The figures of each group of the columns in `by`."""
        if self.metrics is None or not self.by:
            return None
        return group_scores(self.model, self.rows, self.by, self.weights, self.clusters)

    @cached_property
    def weak_segments(self) -> pl.DataFrame | None:
        """Where the model does worst, beyond chance."""
        if self.metrics is None:
            return None
        return weak_segments(self.model, self.rows, self.weights, self.seed, self.clusters)

    @property
    def metric(self) -> Metric:
        """The one by which the model is chosen and judged."""
        return self.asked_metric or self.model.outcome_.task.metric()

    @property
    def report(self) -> "TaskReport":
        """The task's part of the report."""
        return self.model.outcome_.task.report(self)

    @property
    def rows_name(self) -> str:
        return Message("test rows") if self.selection else Message("rows")

    @property
    def gain(self) -> float | None:
        """How much better the leading score is than the baseline's, where both are known."""
        ours = estimates(self.metrics).get(self.metric.name)
        baseline = estimates(self.baseline).get(self.metric.name)
        return None if ours is None or baseline is None else float(self.metric.sign * (baseline - ours))

    @property
    def is_like_the_baseline(self) -> bool:
        """Whether it is hardly better than the baseline, or worse."""
        if self.gain is None:
            return False
        return self.gain <= _LEAST_GAIN * shortfall(self.metric, estimates(self.baseline)[self.metric.name])

    @property
    def is_worse_on_the_latest(self) -> bool:
        ours = estimates(self.metrics).get(self.metric.name)
        later = estimates(self.latest.metrics if self.latest else None).get(self.metric.name)
        if ours is None or later is None:
            return False
        return bool(self.metric.sign * (later - ours) > _LEAST_DECLINE * shortfall(self.metric, ours))


def shortfall(metric: Metric, value: float) -> float:
    """How far a score is from perfect, which is 0 for a loss and 1 for a share. Of any other score, its size."""
    return 1 - value if metric.greater_is_better and value <= 1 else abs(value)


def estimates(metrics: pl.DataFrame | None) -> dict[str, Any]:
    """`evaluate`'s table as a dict from a metric's name to its value."""
    return {} if metrics is None else dict(metrics.select("metric", "estimate").rows())
