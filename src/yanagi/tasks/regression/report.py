"""What a report says of a predicted number."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.number_format import amount_text
from yanagi.core.translation import tr
from yanagi.core.types import Floats
from yanagi.data.frames.values import Level
from yanagi.explain.reasons.effects import log_growth
from yanagi.metrics.labels import metric_label
from yanagi.metrics.lookup import name_and_number
from yanagi.plots import performance
from yanagi.plots.chart import finish
from yanagi.plots.density import histogram
from yanagi.report.page import Figure, Section
from yanagi.report.task_report import Headline, TaskReport, bold
from yanagi.report.wording import effect_text, from_to, interval_text, number, score, share
from yanagi.tasks.measures import Measure

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_LARGEST_LOG_RATIO = math.log(100)  # a percentage of next to nothing says nothing


class RegressionReport(TaskReport):
    def subject(self) -> str:
        name = bold(self._name)
        return (
            name
            if self._quantile is None
            else tr("the {level:g} quantile of {outcome}", level=self._quantile, outcome=name)
        )

    def constrained(self) -> str:
        return self.outcome.label

    def predicted(self, class_: Level | None) -> str:
        return self._name

    def estimate_header(self) -> str:
        return tr("Predicted {subject}", subject=self.predicted(None))

    def error_label(self) -> str:
        return tr("Average error")

    def weakness(self, error: float, elsewhere: float) -> str:
        ratio = number(error / elsewhere, 2) if elsewhere else "∞"
        if self._is_in_logs:
            return tr("its errors in percent are {ratio} times as large as elsewhere", ratio=ratio)
        return tr("its errors are {ratio} times as large as elsewhere", ratio=ratio)

    def coefficient_scale(self) -> str:
        return self.outcome.label

    def in_own_units(self, values: Floats) -> Floats:
        return self.outcome.rescale(values, "original" if self.outcome.inverse else None)

    def own_prediction(self, prediction: Floats) -> float:
        return float(self.in_own_units(np.array([prediction]))[0])

    def estimate(self, value: float | None) -> str:
        return number(value)

    def difference(self, value: float) -> str:
        return effect_text(value, "amount")

    def change(self, before: float, after: float) -> tuple[float, str]:
        multiplies = self._is_in_logs or self.outcome.task.variance_power is not None
        if not (multiplies and before > 0 and after > 0):
            return super().change(before, after)
        size = float(np.log(after / before))
        if abs(size) > _LARGEST_LOG_RATIO:
            return math.copysign(_LARGEST_LOG_RATIO, size), self.difference(after - before)
        return size, effect_text(after / before - 1, "percent")

    def shift(self, evidence: "Evidence", size: float) -> tuple[float, str]:
        before, after = self.in_own_units(np.median(evidence.predictions) + np.array([0, size]))
        return self.change(before, after)

    def truth_text(self, truth: float) -> str:
        return amount_text(self.own_prediction(np.asarray(truth)))

    def headlines(self, evidence: "Evidence") -> list[Headline]:
        if self._quantile is not None:
            aim = tr("The aim is {share}", share=share(self._quantile))
            return [Headline(tr("At or below the prediction"), share(_share_at_or_below(evidence)), aim)]
        error = evidence.estimate(Measure(values=self._errors(evidence)))
        metric = None if self.outcome.transformed else "mae"
        found = [Headline(self.error_label(), number(error.value), interval_text(error, number), metric)]
        truth = self.in_own_units(evidence.truth)
        if self._is_in_logs and (truth > 0).all():
            typical = _median(self._errors(evidence) / truth, evidence.weights)
            found.append(Headline(tr("Typical error"), share(typical), tr("Half of the predictions are closer")))
        elif not self.outcome.transformed and "r_squared" in self.scores:
            explained = score("r_squared", self.scores["r_squared"])
            found.append(
                Headline(metric_label("r_squared"), explained, tr("1 is perfect, and 0 is no help"), "r_squared")
            )
        guessing = tr("The average error of always guessing the same")
        return [*found, Headline(tr("Without a model"), number(self._error_of_guessing(evidence)), guessing)]

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        if self._quantile is not None:
            return tr(
                "{rows}, {below} of the outcomes are at or below the prediction, where {aim} should be.",
                rows=rows,
                below=bold(share(_share_at_or_below(evidence))),
                aim=share(self._quantile),
            )
        error = number(np.average(self._errors(evidence), weights=evidence.weights))
        average = number(np.average(self.in_own_units(evidence.truth), weights=evidence.weights))
        return tr(
            "{rows}, it is off by {error} on average, where the outcome averages {average}.",
            rows=rows,
            error=bold(error),
            average=average,
        )

    def actions(self, evidence: "Evidence") -> list[str]:
        if self._quantile is not None:
            return [
                tr(
                    "Use the prediction as a bound that holds for {share} of the rows, not as a best guess.",
                    share=share(self._quantile),
                )
            ]
        said = [self._about_the_ranges(evidence) or tr("Allow for an error of about that size in each prediction.")]
        if self._is_in_logs:
            said.append(
                tr("Each prediction is a middle value. For a total or a budget, ask for means, which are higher.")
            )
        return said

    def performance(self, evidence: "Evidence") -> Section | None:
        said = tr(
            "The predicted {outcome} against the actual one, on the {rows}. Perfect ones lie on the dashed line.",
            outcome=self._name,
            rows=self.findings.rows_name,
        )
        table = pl.DataFrame(
            {"truth": self.in_own_units(evidence.truth), "prediction": self.in_own_units(evidence.predictions)}
        )
        plots = [performance.truth_against_prediction(table, None), performance.residuals(table, None)]
        return Section(tr("How well it predicts"), [said], [Figure(plot) for plot in plots])

    def diagnostics(self, evidence: "Evidence") -> list[Figure]:
        chart = histogram(self.in_own_units(evidence.exploration.truth), None).properties(height=160)
        return [Figure(finish(chart, tr("Distribution of {outcome}", outcome=self._name)))]

    def raw_outcome(self, truth: NDArray[Any], output: int) -> Floats:
        return truth

    def misses(self, truth: Floats, predictions: Floats) -> Floats:
        return np.abs(truth - predictions)

    @property
    def _quantile(self) -> float | None:
        """The level of the quantile by which the model is judged, if it is."""
        family, level = name_and_number(self.findings.metric.name)
        return level if family == "pinball" else None

    @property
    def _name(self) -> str:
        """That of `in_own_units`, which keeps a transform only if it cannot be undone."""
        return self.outcome.name if self.outcome.inverse else self.outcome.label

    @cached_property
    def _is_in_logs(self) -> bool:
        return bool(self.outcome.transformed and self.outcome.inverse and log_growth(self.outcome) is not None)

    def _errors(self, evidence: "Evidence") -> Floats:
        return np.abs(self.in_own_units(evidence.predictions) - self.in_own_units(evidence.truth))

    def _error_of_guessing(self, evidence: "Evidence") -> float:
        """The baseline's average error, in the outcome's own units."""
        if not self.outcome.transformed and "mae" in self.baseline:
            return float(self.baseline["mae"])
        guess = self.in_own_units(np.asarray(self.findings.constant).reshape(-1))
        return float(np.average(np.abs(self.in_own_units(evidence.truth) - guess), weights=evidence.weights))

    def _about_the_ranges(self, evidence: "Evidence") -> str | None:
        """None if the model gives no intervals."""
        try:
            ends = evidence.model.predict_interval(evidence.rows, 0.9)
        except YanagiError:
            return None
        inside = (ends[:, 0] <= evidence.truth) & (evidence.truth <= ends[:, 1])
        typical = np.argsort(evidence.predictions, kind="stable")[len(ends) // 2]
        if not np.isfinite(ends[typical]).all():
            return None
        low, high = np.sort(self.in_own_units(ends[typical]))
        return tr(
            "Plan with a range, not one figure: a middling prediction of {typical} comes with {range}. These 90% "
            "prediction intervals hold the true value in {inside} of the {rows}.",
            typical=self.prediction_text(evidence.predictions[typical]),
            range=bold(from_to(number(low), number(high))),
            inside=share(np.average(inside, weights=evidence.weights)),
            rows=self.findings.rows_name,
        )


def _median(values: Floats, weights: Floats | None) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _share_at_or_below(evidence: "Evidence") -> float:
    """The share of the outcomes that do not exceed their prediction, which a quantile aims at."""
    return float(np.average(evidence.truth <= evidence.predictions, weights=evidence.weights))
