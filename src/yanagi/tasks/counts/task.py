"""The tasks of predicting how many, or how much, over each row's exposure."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice
from yanagi.core.types import Floats, Indices, Label
from yanagi.core.wording import counted
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.expression import Expression
from yanagi.data.frames.values import Values
from yanagi.metrics.lookup import name_and_number
from yanagi.tasks.base import Scored
from yanagi.tasks.counts.rate import Rate
from yanagi.tasks.counts.recognising import likely_exposure, looks_like_amounts, looks_like_counts
from yanagi.tasks.measures import Measure
from yanagi.tasks.regression.task import Regression

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot
    from yanagi.report.findings import Findings
    from yanagi.report.task_report import TaskReport

_MANY_ZEROS = 0.25


class Multiplicative(Regression):
    """The prediction is a rate times the exposure, which enters the model as `offset(log(exposure))`.

    By itself it stands for counts or amounts, until the outcome's values tell which.
    """

    has_intervals = False
    no_intervals = (
        "Counts and amounts have no prediction intervals: where most rows are 0, those from held-out errors would "
        "not hold for a single row. A GLM gives the interval of the expected value, with kind='confidence'."
    )
    takes_exposure = True

    @classmethod
    def learn(
        cls, expression: Expression, values: Values, rows: Indices | None = None, positive: Label | None = None
    ) -> tuple[Outcome, NDArray[Any]]:
        if not expression.is_column:
            raise YanagiError(
                f"Counts and amounts are modelled in their own units, so the outcome is a plain column, and not "
                f"{expression.label}."
            )
        outcome, truth = super().learn(expression, values, rows, positive)
        _check_not_negative(expression.label, truth, rows)
        if cls is Multiplicative:
            outcome = replace(outcome, task_type=Amounts if looks_like_amounts(truth) else Counts)
        return outcome, truth

    @classmethod
    def check_part(cls, label: str, values: Values, rows: Indices | None) -> None:
        super().check_part(label, values, rows)
        _check_not_negative(label, values.take(rows).array, rows)

    def encode(self, values: Values) -> Floats:
        truth = super().encode(values)
        _check_not_negative(self.outcome.label, truth, None)
        return truth

    def is_valid(self) -> bool:
        return self.outcome.classes is None and self.outcome.expression.is_column

    def with_offset(self, offset: Expression | None) -> Outcome:
        if offset is None:
            return self.outcome
        if not is_log_of_a_column(offset):
            raise YanagiError(
                f"The only offset of {self.name} is the log of the exposure, and not {offset.label}. Put the exposure "
                "in a column, and give it as exposure= (--exposure)."
            )
        return replace(self.outcome, exposure=offset.arguments[0].value)

    @property
    def per_exposure(self) -> Outcome:
        outcome = self.outcome
        if outcome.exposure is None:
            return outcome
        return Outcome(expression=Expression.column(f"{outcome.name} per {outcome.exposure}"), task_type=Rate)

    @property
    def description(self) -> str:
        exposure = self.outcome.exposure
        return self.name if exposure is None else f"{self.name}, in proportion to {exposure}"

    def strata(self, truth: NDArray[Any]) -> pl.Series | Floats:  # type: ignore[override]
        """Quantiles of a column that is mostly 0 would all be the same."""
        return pl.Series(truth > 0) if np.mean(truth == 0) >= _MANY_ZEROS else truth

    def measures(self, rows: Scored) -> dict[str, Measure]:
        """Per unit of exposure, since groups differ in that."""
        among = rows.exposures
        return {
            "actual": Measure(values=rows.truth, among=among),
            "predicted": Measure(values=rows.predictions, among=among),
            "calibration": Measure(values=rows.predictions - rows.truth, among=among, has_ratio=False),
        }

    def errors(self, rows: Scored) -> Floats:
        """Squared Pearson residuals. A plain error is largest wherever the rate is high, however good the model."""
        return (rows.truth - rows.predictions) ** 2 / rows.predictions**self.variance_power

    def performance_plots(self, scored: Scored) -> dict[str, Callable[[], "Plot"]]:
        from yanagi.tasks.counts.experience import Experience
        from yanagi.tasks.counts.plots import performance_plots

        rates = scored.predictions if scored.exposures is None else scored.predictions / scored.exposures
        return performance_plots(self.outcome, Experience.of(scored.truth, rates, scored.exposures))

    def report(self, findings: "Findings") -> "TaskReport":
        from yanagi.tasks.counts.report import CountsReport

        return CountsReport(findings)


class Counts(Multiplicative):
    """How many times something happens, by Poisson's deviance. A count need not be whole."""

    name = "counts"
    noun = "a count"
    variance_power = 1.0
    leading_metric = "poisson_deviance"
    usual_metrics: ClassVar[tuple[str, ...]] = (leading_metric, "rmse")

    @classmethod
    def suggestion(cls, outcome: Outcome, truth: NDArray[Any], names: list[str]) -> Notice | None:
        return (
            _suggestion("counts", outcome, names) if is_a_plain_number(outcome) and looks_like_counts(truth) else None
        )


class Amounts(Multiplicative):
    """A total that is often 0, such as the cost of claims, by the Tweedie deviance."""

    name = "amounts"
    noun = "an amount"
    leading_metric = "tweedie_deviance_1.5"
    variance_power = name_and_number(leading_metric)[1] or 1.0
    usual_metrics: ClassVar[tuple[str, ...]] = (leading_metric, "rmse")

    @classmethod
    def suggestion(cls, outcome: Outcome, truth: NDArray[Any], names: list[str]) -> Notice | None:
        if not (is_a_plain_number(outcome) and truth.min() == 0 and np.mean(truth == 0) >= _MANY_ZEROS):
            return None
        is_skewed = truth[truth > 0].mean() > 1.2 * np.median(truth[truth > 0])
        return _suggestion("amounts", outcome, names) if is_skewed and looks_like_amounts(truth) else None


def is_log_of_a_column(offset: Expression) -> bool:
    """Whether an offset has the form that an exposure takes."""
    return offset.head == "log" and len(offset.arguments) == 1 and offset.arguments[0].is_column


def is_a_plain_number(outcome: Outcome) -> bool:
    """Whether it is a column of numbers that no task but regression has taken."""
    return outcome.task_type is Regression and not outcome.transformed


def _suggestion(task: str, outcome: Outcome, names: list[str]) -> Notice:
    exposure = likely_exposure(names)
    if exposure is None:
        return Notice("looks_like_counts" if task == "counts" else "looks_like_amounts", column=outcome.name)
    code = "looks_like_counts_with_exposure" if task == "counts" else "looks_like_amounts_with_exposure"
    return Notice(code, column=outcome.name, exposure=exposure)


def _check_not_negative(label: str, truth: Floats, rows: Indices | None) -> None:
    is_negative = truth < 0
    if is_negative.any():
        first = int(is_negative.argmax() if rows is None else rows[is_negative.argmax()])
        raise YanagiError(
            f"A count or an amount cannot be negative, but {label!r} is in {counted(int(is_negative.sum()), 'row')}, "
            f"first in row {first + 1:,}. Correct or remove them."
        )
