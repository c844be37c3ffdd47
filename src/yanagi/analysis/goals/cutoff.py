"""Choosing the threshold of a model of two classes, from held-out predictions and what the user's mistakes cost."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.types import Floats
from yanagi.data.fitting.outcome import Outcome
from yanagi.losses.links import LOGIT
from yanagi.metrics.decision import CostLike, Costs, Ranking, read_capacity
from yanagi.models.cutoff import check_threshold, check_two_classes
from yanagi.models.linear.logistic import LogisticRegression

_STANDARD_ERRORS = 2  # the best of many cut-offs wins by about one through chance alone
_SUREST = 1e-6  # keeps a tree's probabilities of 0 and 1 from ruling the calibration
_SLIGHT_PENALTY = 1e-3  # keeps the calibration finite where the classes are separated


@dataclass(frozen=True, kw_only=True)
class CutoffGoal:
    """What `analyze` was told of the decision. With nothing, the likelier class is predicted."""

    threshold: float | None = None
    costs: Costs | None = None
    capacity: float | None = None

    @classmethod
    def asked(
        cls, outcome: Outcome, *, threshold: float | None, cost: CostLike | None, capacity: float | str | None
    ) -> "CutoffGoal":
        """From `analyze`'s arguments. Beside a `threshold`, a `cost` only prices the result."""
        check_threshold(threshold, outcome)
        for name, given in (("cost", cost), ("capacity", capacity)):
            if given is not None:
                check_two_classes(name, outcome)
        if threshold is not None and capacity is not None:
            raise YanagiError("threshold and capacity each set the cut-off. Leave one out.", setting="threshold")
        return cls(
            threshold=None if threshold is None else float(threshold),
            costs=None if cost is None else Costs.of(cost),
            capacity=None if capacity is None else read_capacity(capacity),
        )

    @property
    def arguments(self) -> dict[str, Any]:
        """As `analyze` takes them."""
        return {"threshold": self.threshold, "cost": self.costs and asdict(self.costs), "capacity": self.capacity}

    def choose(self, outcome: Outcome, truth: NDArray[Any], held_out: Floats, weights: Floats | None) -> float | None:
        """The cheapest threshold that keeps within the capacity. `held_out` is NaN where no fold assessed a row."""
        if self.threshold is not None or (self.costs is None and self.capacity is None):
            return self.threshold
        chances = outcome.task.line(held_out)
        known = ~np.isnan(chances)
        chances = chances[known]
        is_event = truth[known] == outcome.positive
        weights = np.ones(len(chances)) if weights is None else weights[known]
        ranking = Ranking.of(is_event, chances, weights)
        lowest = 0.0 if self.capacity is None else _lowest_within(self.capacity, ranking)
        if self.costs is None:
            return lowest
        return max(lowest, _cheapest(self.costs, ranking, is_event, chances, weights))


def _lowest_within(capacity: float, ranking: Ranking) -> float:
    """Rows of equal chances are flagged together or not at all, so fewer than the capacity may be."""
    n_flagged = int(np.searchsorted(ranking.flagged, capacity * ranking.flagged[-1] * (1 + 1e-12), "right"))
    return _after(n_flagged, ranking.chances)


def _after(n_flagged: int, chances: Floats) -> float:
    """A threshold of few digits that flags just the first `n_flagged` of these falling chances."""
    if n_flagged == len(chances):
        return 0.0
    above = chances[n_flagged - 1] if n_flagged else 1.0
    below = chances[n_flagged]
    candidates = (_rounded((above + below) / 2, digits) for digits in range(2, 17))
    return next((each for each in candidates if below < each <= above), float(above))


def _rounded(threshold: float, digits: int) -> float:
    """To some significant digits of its distance from 0 or from 1, whichever is nearer."""
    distance = min(threshold, 1 - threshold)
    if distance <= 0:
        return float(threshold)
    return round(float(threshold), digits - 1 - math.floor(math.log10(distance)))


def _cheapest(costs: Costs, ranking: Ranking, is_event: NDArray[np.bool_], chances: Floats, weights: Floats) -> float:
    """The threshold from a smooth calibration, unless the one that was cheapest on these rows is clearly better.

    The cheapest alone would follow the luck of a few rows.
    """
    totals = costs.total(ranking.n_events - np.append(0, ranking.caught), np.append(0, ranking.false_alarms))
    cheapest = _after(int(totals.argmin()), ranking.chances)
    smooth = _break_even(costs, is_event, chances, weights)
    if smooth is None:
        return cheapest

    def cost_of_each_row(threshold: float) -> Floats:
        is_flagged = chances >= threshold
        return costs.total(weights * (is_event & ~is_flagged), weights * (~is_event & is_flagged))

    savings = cost_of_each_row(smooth) - cost_of_each_row(cheapest)
    return cheapest if savings.sum() > _STANDARD_ERRORS * np.linalg.norm(savings) else smooth


def _break_even(costs: Costs, is_event: NDArray[np.bool_], chances: Floats, weights: Floats) -> float | None:
    """The predicted chance at which the true one, by Platt's calibration, makes flagging pay.

    This also undoes the shift that class weights give. It is None where the chances do not rank the rows.
    """
    if is_event.all() or not is_event.any():
        return None
    log_odds = LOGIT.link(chances.clip(_SUREST, 1 - _SUREST))
    with collected():
        line = LogisticRegression(alpha=_SLIGHT_PENALTY).fit(log_odds[:, None], is_event, weights / weights.mean())
    slope = float(line.coef_[0, 0])
    if not slope > 0:
        return None
    wanted = LOGIT.link(np.array(costs.break_even))
    return _rounded(float(LOGIT.inverse((wanted - line.intercept_[0]) / slope)), 2)
