"""The layer of every model that turns the probability of one of two classes into a decision."""

import numpy as np

from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.formula.factors import Factors
from yanagi.models.intervals import CalibratedLearner


class DecidingLearner(CalibratedLearner):
    """A learner whose setting `threshold`, if it has one, takes the place of the likeliest class."""

    @property
    def threshold_(self) -> float:
        """The probability of the positive class from which a model of two classes predicts that class."""
        if not self.__sklearn_is_fitted__() or self.outcome_.task.positive is None:
            raise AttributeError("Only a fitted model of two classes has threshold_.")
        threshold = self._threshold
        return 0.5 if threshold is None else threshold

    @property
    def _threshold(self) -> float | None:
        """It is checked whenever it is read, since it may be changed without another fit."""
        threshold = getattr(self, "threshold", None) if self._has_classes() else None
        if threshold is None:
            return None
        check_threshold(threshold, self.outcome_)
        return float(threshold)

    def _adopt(self, factors: Factors, outcome: Outcome, n_rows: int) -> None:
        super()._adopt(factors, outcome, n_rows)
        if self._has_classes():
            check_threshold(getattr(self, "threshold", None), outcome)

    def _cut(self, predictions: Floats) -> Floats:
        """The predictions, each row largest at the class that the threshold picks."""
        threshold = self._threshold
        if threshold is None or self.outcome_.task.positive is None:  # a fold may hold a single class
            return predictions
        chances = self.outcome_.task.line(predictions)[:, None]
        is_positive_class = np.arange(2) == self.outcome_.positive
        return np.where(np.isnan(chances), np.nan, (chances >= threshold) == is_positive_class)


def check_threshold(threshold: object, outcome: Outcome, name: str = "threshold") -> None:
    """Refuse a threshold that is no probability, or that is for anything but two classes."""
    if threshold is None:
        return
    check_number(name, threshold, at_least=0, at_most=1)
    check_two_classes(name, outcome)


def check_two_classes(name: str, outcome: Outcome) -> None:
    """Refuse an argument that is about a decision between two classes."""
    if outcome.n_classes not in (1, 2):
        found = f"has {outcome.n_classes}" if outcome.n_classes else "is a number"
        raise YanagiError(
            f"{name} is for an outcome of two classes, but {outcome.label!r} {found}. Leave it out.", setting=name
        )
