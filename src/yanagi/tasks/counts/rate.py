"""A count or an amount per unit of exposure, which is what explanations and checks speak of."""

from typing import ClassVar

import numpy as np

from yanagi.core.types import Floats
from yanagi.metrics import Metric, MetricLike
from yanagi.tasks.regression.task import Regression


def gini(rates: Floats, predicted: Floats, exposures: Floats | None) -> float:
    """Twice the area between the diagonal and the Lorenz curve of the rows in order of their predicted rate.

    It is 0 for one rate, and for an order that says nothing. Longer or shorter exposures leave it as it is.
    """
    weights = np.ones(len(rates)) if exposures is None else exposures
    total = (weights * rates).sum()
    if not total > 0:
        return np.nan
    places = np.unique_inverse(predicted).inverse_indices
    of_exposure = np.bincount(places, weights) / weights.sum()
    of_outcome = np.bincount(places, weights * rates) / total
    below = of_outcome.cumsum() - of_outcome
    above = of_outcome[::-1].cumsum()[::-1] - of_outcome
    return float((of_exposure * (above - below)).sum())


GINI = Metric(name="gini", compute=gini, needs_probabilities=False, n_classes=0, direction=True)


class Rate(Regression):
    """Each row's weight is its exposure. No model is fitted to it, so it is not in the registry.

    A row's deviance grows with its exposure, even under a perfect model, so it cannot tell a decline.
    """

    name = "rate"
    noun = "a rate"
    has_intervals = False
    is_rate = True
    variance_power = 1.0
    usual_metrics: ClassVar[tuple[str, ...]] = (GINI.name,)
    leading_metric = GINI.name

    def metric(self, wanted: MetricLike | Metric | None = None) -> Metric:
        return GINI if wanted in (None, GINI.name) else super().metric(wanted)
