"""What a report says of a predicted number."""

from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.number_format import percent
from yanagi.core.types import Floats
from yanagi.data.frames.values import Level
from yanagi.metrics.lookup import name_and_number
from yanagi.report.task_report import Headline, TaskReport, bold
from yanagi.report.wording import number, score

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence


class RegressionReport(TaskReport):
    def subject(self) -> str:
        label = bold(self.outcome.label)
        return label if self._quantile is None else f"the {self._quantile:g} quantile of " + label

    def constrained(self) -> str:
        return self.outcome.label

    def predicted(self, class_: Level | None) -> str:
        return self.outcome.label

    def estimate(self, value: float) -> str:
        return number(value)

    def coefficient_scale(self) -> str:
        return self.outcome.label

    def verdict(self, prediction: Floats, truth: float) -> tuple[str, str]:
        undo = self.outcome.inverse or np.asarray
        predicted, actual = undo(np.array([prediction, truth]))
        return f"Predicted {self.outcome.name} {number(predicted)}", number(actual)

    def sketch_score(self, share: str) -> str:
        return f"accounts for {share} of the variation"

    def headlines(self, evidence: "Evidence") -> list[Headline]:
        outcome = self.outcome
        if self._quantile is not None:
            below = percent(_share_at_or_below(evidence))
            return [Headline("At or below the prediction", below, f"The aim is {percent(self._quantile)}")]
        original = self._in_original_units(evidence)
        if original:
            average = Headline(f"Average error in {outcome.name}", number(original["mae"]), "In its own units", "mae")
        else:
            average = self.against_baseline("Average error (MAE)", "mae")
        typical = f"RMSE in {outcome.label}" if outcome.transformed else "Typical error (RMSE)"
        return [
            self.against_baseline(typical, "rmse"),
            Headline("R²", score("r_squared", self.scores["r_squared"]), "1 is perfect", "r_squared"),
            average,
        ]

    def how_well(self, evidence: "Evidence", rows: str) -> str:
        said = Markup("{}, its typical error (RMSE) is {}, against {} for always guessing the average.").format(
            rows, bold(number(self.scores["rmse"])), number(self.baseline["rmse"])
        )
        original = self._in_original_units(evidence)
        if original:
            said += f" In the units of {self.outcome.name}, it is off by {number(original['mae'])} on average"
            if "relative" in original:
                said += f", and half of the predictions are within {percent(original['relative'])}"
            said += "."
        elif (self.scores["r_squared"] or 0) > 0:
            said += f" It accounts for {percent(self.scores['r_squared'])} of the variation."
        return said

    def how_well_by_metric(self, evidence: "Evidence", rows: str) -> str:
        said = super().how_well_by_metric(evidence, rows)
        if self._quantile is not None:
            share = percent(_share_at_or_below(evidence))
            aim = percent(self._quantile)
            said += f" {share} of the outcomes are at or below the prediction, where {aim} should be."
        return said

    def about_the_scores(self, evidence: "Evidence") -> list[str]:
        said = []
        original = self._in_original_units(evidence)
        if original:
            said.append(
                f"In the original units of {self.outcome.name}, the RMSE is {number(original['rmse'])} and the MAE is "
                f"{number(original['mae'])}."
            )
        coverage = self._coverage(evidence)
        if coverage:
            share, width = coverage
            said.append(
                f"The model's 90% prediction intervals hold the true value in {share:.1%} of these rows. "
                f"A typical one is {number(width)} wide, in the units of {self.outcome.name}."
            )
        return said

    def raw_outcome(self, truth: NDArray[Any], output: int) -> Floats:
        return truth

    def misses(self, truth: Floats, predictions: Floats) -> Floats:
        return np.abs(truth - predictions)

    def places(self, predictions: Floats) -> Floats:
        return predictions

    @property
    def _quantile(self) -> float | None:
        """The level of the quantile by which the model is judged, if it is."""
        family, level = name_and_number(self.findings.metric.name)
        return level if family == "pinball" else None

    def _in_original_units(self, evidence: "Evidence") -> dict[str, float]:
        """`rmse` and `mae` of a transformed outcome, and its median `relative` error if it is positive; or nothing."""
        inverse = self.outcome.inverse
        if not self.outcome.transformed or inverse is None:
            return {}
        found = evidence.scores_on("original")
        truth = inverse(evidence.truth)
        if (truth > 0).all():
            found["relative"] = float(np.median(np.abs(inverse(evidence.predictions) / truth - 1)))
        return found

    def _coverage(self, evidence: "Evidence") -> tuple[float, float] | None:
        """The share of the rows inside their 90% interval, and its median width, if the model gives intervals."""
        try:
            low, high = evidence.model.predict_interval(evidence.rows, 0.9).T
        except YanagiError:
            return None
        inside = (low <= evidence.truth) & (evidence.truth <= high)
        ends = self.outcome.rescale(np.array([low, high]), "original" if self.outcome.inverse else None)
        return float(np.average(inside, weights=evidence.weights)), float(np.median(np.ptp(ends, axis=0)))


def _share_at_or_below(evidence: "Evidence") -> float:
    """The share of the outcomes that do not exceed their prediction, which a quantile aims at."""
    return float(np.average(evidence.truth <= evidence.predictions, weights=evidence.weights))
