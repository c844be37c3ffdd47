"""What the rest of yanagi may ask of a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.notices import Notice
from yanagi.core.types import Floats, Indices, Label
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression
from yanagi.data.frames.values import Level, Values
from yanagi.losses.links import IDENTITY, Link
from yanagi.metrics import Metric, MetricLike
from yanagi.metrics.lookup import several_metrics
from yanagi.tasks.measures import Measure
from yanagi.tasks.scale import Scale

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot
    from yanagi.report.findings import Findings
    from yanagi.report.task_report import TaskReport

A = TypeVar("A")
B = TypeVar("B")
EstimatorType = Literal["regressor", "classifier"]


def unpredicted(predictions: Floats) -> NDArray[np.bool_]:
    """The rows that have no prediction, of any task."""
    return np.isnan(predictions[:, 0] if predictions.ndim > 1 else predictions)


def per_exposure(
    truth: NDArray[Any], weights: Floats | None, exposures: Floats | None
) -> tuple[NDArray[Any], Floats | None]:
    """Each row's own rate, weighted by its exposure. Without exposures, the truth and the weights as they are."""
    if exposures is None:
        return truth, weights
    return truth / exposures, exposures if weights is None else weights * exposures


@dataclass(frozen=True, kw_only=True)
class Scored:
    """The arrays that metrics take."""

    truth: NDArray[Any]
    predictions: Floats
    decisions: Floats
    exposures: Floats | None = None

    def take(self, rows: NDArray[Any]) -> "Scored":
        return Scored(**{name: array[rows] for name, array in vars(self).items() if array is not None})

    def input_of(self, metric: Metric) -> Floats:
        """What a metric holds against the truth."""
        return self.predictions if metric.needs_probabilities else self.decisions


@dataclass(frozen=True)
class Task:
    """The class is a kind of problem, such as regression. An instance, `outcome.task`, answers for one outcome.

    `truth` is always the encoded outcome, and `predictions` are what `Model._predict` gives.
    """

    outcome: Outcome

    name: ClassVar[str]
    """As `analyze(task=)` takes it, and as a model file keeps it."""
    noun: ClassVar[str]
    """As in "it predicts price as a number"."""
    estimator_type: ClassVar[EstimatorType | None]
    """The models that serve it, in scikit-learn's word."""
    has_scale: ClassVar[bool]
    """Whether a formula such as `log(y)` puts predictions on another scale, rather than making other classes."""
    has_intervals: ClassVar[bool]
    """Whether held-out errors give intervals around a prediction."""
    no_intervals: ClassVar[str] = "Intervals are for a numeric outcome, but this one has classes."
    """Why they do not."""
    takes_exposure: ClassVar[bool] = False
    """Whether a prediction may be a rate times the row's exposure."""
    is_rate: ClassVar[bool] = False
    """Whether the outcome is already per unit of exposure."""
    variance_power: ClassVar[Any] = None
    """Where effects multiply, the power of the mean by which the variance grows. Models then fit that deviance."""
    dtype: ClassVar[type[np.generic]]
    """Of the encoded outcome, where none is missing."""
    usual_metrics: ClassVar[tuple[str, ...]]
    leading_metric: ClassVar[str]
    """Ranks models and columns, unless the user names another."""
    score_metric: ClassVar[str]
    """What `Model.score` gives. It needs no probabilities."""

    @property
    def description(self) -> str:
        """The task in a few words, for a terminal."""
        return self.name

    # Reading the outcome

    @classmethod
    def recognises(cls, values: Values) -> bool:
        """Whether an outcome with these values is of this task, when nobody has named one."""
        return False

    @classmethod
    def suggestion(cls, outcome: Outcome, truth: NDArray[Any], names: list[str]) -> Notice | None:
        """Advice to name this task, for an outcome that was read as another. `names` are the predictors'."""
        return None

    @classmethod
    def accepts(cls, other: type["Task"]) -> bool:
        """Whether a model that was written for this task can serve the other."""
        return issubclass(other, cls)

    @classmethod
    def served_by(cls, *, regressor: A, classifier: B) -> A | B:
        """Of a pair of models, or of things that go with them, the one for this task."""
        return classifier if cls.estimator_type == "classifier" else regressor

    @classmethod
    def learn(
        cls, expression: Expression, values: Values, rows: Indices | None = None, positive: Label | None = None
    ) -> tuple[Outcome, NDArray[Any]]:
        """The outcome, and the truth of these rows, none of which is missing."""
        raise NotImplementedError

    @classmethod
    def check_part(cls, label: str, values: Values, rows: Indices | None) -> None:
        """Refuse what `learn` would in these rows of one partition."""

    @classmethod
    def telling_rows(cls, values: Values) -> Indices:
        """The few rows of a partition that `learn` must see in order to know the whole table's outcome."""
        return np.arange(0)

    def encode(self, values: Values) -> Floats:
        """The truth of new rows. A missing value is NaN."""
        raise NotImplementedError

    def decode(self, truth: NDArray[Any]) -> NDArray[Any]:
        """The reverse of `encode`, where every row is known."""
        raise NotImplementedError

    def is_known(self, truth: Floats) -> NDArray[np.bool_]:
        """The rows whose truth a prediction can be held against."""
        raise NotImplementedError

    def is_valid(self) -> bool:
        """Whether an outcome from a file is one that `learn` could have made."""
        raise NotImplementedError

    def among(self, truth: NDArray[Any]) -> Outcome:
        """The outcome as a model would learn it from these rows alone."""
        return self.outcome

    def with_positive(self, positive: Label | None) -> Outcome:
        """The outcome with this class as the positive one, or as it is for None."""
        raise NotImplementedError

    def with_offset(self, offset: Expression | None) -> Outcome:
        """The outcome, knowing what the formula's offset means for it."""
        return self.outcome

    @property
    def per_exposure(self) -> Outcome:
        """The outcome as a rate, or as it is where there is no exposure."""
        return self.outcome

    @property
    def positive(self) -> Level | None:
        """The class that scores and coefficients speak of, where there is just one such."""
        return None

    # Dividing the rows

    def strata(self, truth: NDArray[Any]) -> pl.Series | Floats:
        """What a split keeps in proportion."""
        raise NotImplementedError

    def fold_strata(self, truth: NDArray[Any]) -> pl.Series | None:
        """What a plain number of folds keeps in proportion, if anything."""
        return None

    def aligned(self, predictions: Floats, of_fold: Outcome) -> Floats:
        """The predictions of a model that learned its outcome from one fold, as predictions of this outcome."""
        return predictions

    # Predicting

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        """Of one row's prediction."""
        raise NotImplementedError

    @property
    def n_outputs(self) -> int:
        """The scores that a model adds up for a row: one, or one for each of many classes."""
        return 1

    @property
    def link(self) -> Link:
        """That of a linear model."""
        raise NotImplementedError

    def takes_scores(self, link: Link, n_outputs: int) -> bool:
        """Whether `from_scores` can read the scores of a model with this link and this many outputs."""
        raise NotImplementedError

    def from_scores(self, scores: Floats, link: Link) -> Floats:
        """Predictions from scores, whose last axis is the outputs."""
        raise NotImplementedError

    def baseline(self, truth: NDArray[Any], weights: Floats | None) -> Floats:
        """The best prediction that is the same for every row."""
        raise NotImplementedError

    def check_scale(self, scale: str | None) -> None:
        """Refuse a `scale` that predictions cannot be put on."""
        raise NotImplementedError

    def answers(self, predictions: Floats, scale: str | None = None) -> NDArray[Any]:
        """What `Model.predict` gives: a value or a class for each row."""
        raise NotImplementedError

    def as_truth(self, predictions: Floats) -> Floats:
        """The answers, encoded as the truth is."""
        return predictions

    def columns(self, name: str, predictions: Floats, decisions: Floats | None = None) -> dict[str, Any]:
        """The columns that predictions add to a table. The first has this name."""
        raise NotImplementedError

    def result_columns(self, name: str, predictions: Floats, decisions: Floats) -> dict[str, Any]:
        """The same for a Polars table of our own, in which a class keeps its type."""
        return self.columns(name, predictions, decisions)

    def truth_column(self, truth: NDArray[Any]) -> pl.Series:
        """The truth for such a table."""
        return pl.Series(truth)

    def text(self, prediction: Floats, digits: int) -> str:
        """One prediction in a few characters, as in a node of a tree."""
        raise NotImplementedError

    # Scoring

    def metric(self, wanted: MetricLike | Metric | None = None) -> Metric:
        """The metric of this name or function; for None, the leading one."""
        raise NotImplementedError

    def default_metric(self, has_probabilities: bool) -> str:
        """The leading metric, or the nearest one that a model without `predict_proba` can be scored by."""
        return self.leading_metric

    def metrics(self, wanted: Any = None, has_probabilities: bool = True) -> list[Metric]:
        """From one name or function, a list of them, or a dict of named functions; for None, the usual ones."""
        return several_metrics(self.usual_metrics if wanted is None else wanted, self.metric)

    def scored(
        self, rows: Scored, chosen: Indices, wanted: Any, has_probabilities: bool
    ) -> tuple[Scored, list[Metric]]:
        """New rows and metrics for them, allowing for any truth in the `chosen` ones that training never saw."""
        return rows, self.metrics(wanted, has_probabilities)

    def score(self, truth: Floats, decisions: Floats, weights: Floats | None) -> float:
        """`score_metric`, of rows that have both a truth and a prediction."""
        return self.metric(self.score_metric)(truth, decisions, weights)

    def measures(self, rows: Scored) -> dict[str, Measure]:
        """The figures by which groups of these rows are compared, in the outcome's own units."""
        raise NotImplementedError

    def errors(self, rows: Scored) -> Floats:
        """How far off each row's prediction is, from 0 up, for finding where a model does worst."""
        raise NotImplementedError

    # Explaining. Plots and the report are slow to import, so a task imports its own only when they are asked for.

    def scale(self, name: str | None, class_: Label | None, link: Link = IDENTITY) -> Scale:
        """The scale of an explanation. With no `name`, that on which a model with this link adds up its parts."""
        raise NotImplementedError

    def shown(self, truth: NDArray[Any]) -> pl.Series:
        """The truth as plots take it."""
        raise NotImplementedError

    def line(self, predictions: Floats) -> Floats:
        """One number for each row, where `n_outputs` is 1: the prediction, or the positive class's probability."""
        raise NotImplementedError

    def points(self, truth: Floats) -> Floats:
        """The truth on the axis of `line`."""
        raise NotImplementedError

    @property
    def line_title(self) -> str:
        """The title of that axis."""
        raise NotImplementedError

    def performance_plots(self, scored: Scored) -> dict[str, Callable[[], "Plot"]]:
        """A way to draw each kind of plot that suits the task, from arrays with no missing value."""
        raise NotImplementedError

    def report(self, findings: "Findings") -> "TaskReport":
        """Its part of the report and of the cautions."""
        raise NotImplementedError
