"""The task of predicting a number, perhaps on a scale such as its log."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.checks import check_choice
from yanagi.core.errors import YanagiError
from yanagi.core.limits import LARGEST_OUTCOME
from yanagi.core.types import Floats, Indices, Label
from yanagi.core.wording import counted, listing
from yanagi.data.column import Column
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression, quoted
from yanagi.data.frames.values import DATED, LEVELLED, Values
from yanagi.losses.links import IDENTITY, LOG, Link
from yanagi.metrics import Metric, MetricLike
from yanagi.metrics.lookup import number_metric
from yanagi.tasks.base import EstimatorType, Scored, Task
from yanagi.tasks.measures import Measure
from yanagi.tasks.regression.scale import NumberScale
from yanagi.tasks.scale import Scale

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot
    from yanagi.report.findings import Findings
    from yanagi.report.task_report import TaskReport


class Regression(Task):
    """The truth is a float on the formula's scale, and so is a prediction."""

    name = "regression"
    noun = "a number"
    estimator_type: ClassVar[EstimatorType] = "regressor"
    has_scale = True
    has_intervals = True
    dtype = np.float64
    usual_metrics: ClassVar[tuple[str, ...]] = ("rmse", "mae", "r_squared")
    leading_metric = "rmse"
    score_metric = "r_squared"

    @classmethod
    def learn(
        cls, expression: Expression, values: Values, rows: Indices | None = None, positive: Label | None = None
    ) -> tuple[Outcome, NDArray[Any]]:
        return Outcome(expression=expression, task_type=cls), _as_numbers(values, expression.label, rows)

    @classmethod
    def check_part(cls, label: str, values: Values, rows: Indices | None) -> None:
        _as_numbers(values, label, rows)

    def encode(self, values: Values) -> Floats:
        return _as_numbers(values, self.outcome.label, None)

    def decode(self, truth: NDArray[Any]) -> NDArray[Any]:
        return truth

    def is_known(self, truth: Floats) -> NDArray[np.bool_]:
        return ~np.isnan(truth)

    def is_valid(self) -> bool:
        return self.outcome.classes is None

    def with_positive(self, positive: Label | None) -> Outcome:
        if positive is not None:
            label = self.outcome.label
            raise YanagiError(f"positive names a class, but the outcome {label!r} is a number. Leave it out.")
        return self.outcome

    def strata(self, truth: NDArray[Any]) -> Floats:
        return truth

    @property
    def prediction_shape(self) -> tuple[int, ...]:
        return ()

    @property
    def link(self) -> Link:
        return IDENTITY

    def takes_scores(self, link: Link, n_outputs: int) -> bool:
        return link in (IDENTITY, LOG) and n_outputs == 1

    def from_scores(self, scores: Floats, link: Link) -> Floats:
        return link.inverse(scores)[..., 0]

    def baseline(self, truth: NDArray[Any], weights: Floats | None) -> Floats:
        return np.asarray(np.average(truth, weights=weights))

    def check_scale(self, scale: str | None) -> None:
        check_choice("scale", scale, (None, "original", "mean"))

    def answers(self, predictions: Floats, scale: str | None = None) -> NDArray[Any]:
        return predictions if scale is None else self.outcome.rescale(predictions, scale)

    def columns(self, name: str, predictions: Floats, decisions: Floats | None = None) -> dict[str, Any]:
        return {name: predictions}

    def text(self, prediction: Floats, digits: int) -> str:
        return Column(name="").text(float(prediction), digits)

    def metric(self, wanted: MetricLike | Metric | None = None) -> Metric:
        return number_metric(self.leading_metric if wanted is None else wanted)

    def measures(self, rows: Scored) -> dict[str, Measure]:
        outcome = self.outcome
        scale = "original" if outcome.inverse else None
        truth = outcome.rescale(rows.truth, scale)
        typical = outcome.rescale(rows.predictions, scale)
        mean = outcome.rescale(rows.predictions, "mean") if outcome.errors and scale else typical
        has_ratio = bool(truth.min() >= 0 and mean.min() >= 0)
        return {
            "error": Measure(values=np.abs(typical - truth)),
            "actual": Measure(values=truth, has_ratio=has_ratio),
            "predicted": Measure(values=mean, has_ratio=has_ratio),
            "calibration": Measure(values=mean - truth, has_ratio=False),
        }

    def errors(self, rows: Scored) -> Floats:
        """On the formula's scale: of a log, they are relative errors."""
        return np.abs(rows.predictions - rows.truth)

    def scale(self, name: str | None, class_: Label | None, link: Link = IDENTITY) -> Scale:
        return NumberScale.choose(self.outcome, name, class_, link)

    def shown(self, truth: NDArray[Any]) -> pl.Series:
        return pl.Series(truth)

    def line(self, predictions: Floats) -> Floats:
        return predictions

    def points(self, truth: Floats) -> Floats:
        return truth

    @property
    def line_title(self) -> str:
        return self.outcome.label

    def performance_plots(self, scored: Scored) -> dict[str, Callable[[], "Plot"]]:
        from yanagi.tasks.regression.plots import performance_plots

        return performance_plots(self.outcome.label, scored.truth, scored.predictions)

    def report(self, findings: "Findings") -> "TaskReport":
        from yanagi.tasks.regression.report import RegressionReport

        return RegressionReport(findings)


def _as_numbers(values: Values, label: str, rows: Indices | None) -> Floats:
    """The outcome as float64, from the rows at these positions."""
    values = values.take(rows)
    if values.kind in LEVELLED + DATED:
        if values.missing.all():
            return np.full(len(values.array), np.nan)
        found = "dates" if values.kind in DATED else f"text or categories ({listing(values.levels, 3)})"
        remedy = "Use a classifier, or convert it."
        if len(values.levels) == 2:
            event = f"I({quoted(label)} == {max(values.levels, key=str)!r})"
            remedy = f"Use a classifier or a binomial GLM, or write {event} as the formula's outcome."
        raise YanagiError(f"A regressor needs a numeric outcome, but {label!r} holds {found}. {remedy}")
    infinite = np.isinf(values.array)
    if infinite.any():
        first = int(infinite.argmax() if rows is None else rows[infinite.argmax()])
        hint = " A log needs values above 0; log1p also takes 0." if "log" in label and "(" in label else ""
        raise YanagiError(
            f"The outcome {label} is infinite or undefined in {counted(int(infinite.sum()), 'row')}, "
            f"first in row {first + 1:,}. Correct or remove them.{hint}"
        )
    outcome = np.ascontiguousarray(values.array, np.float64)
    if (np.abs(outcome) > LARGEST_OUTCOME).any():
        raise YanagiError(
            f"The outcome {label} goes beyond {LARGEST_OUTCOME:g}. Give it in larger units, or take its log."
        )
    return outcome
