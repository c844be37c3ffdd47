"""What a model of two classes catches and misses at its threshold, and what that costs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from yanagi.core.docstrings import documented
from yanagi.core.types import Floats, TableLike
from yanagi.metrics.decision import Costs, Ranking
from yanagi.models.base import Model
from yanagi.models.internals import provenance_of, threshold_of
from yanagi.selection.scored_rows import known_rows

_POINTS_ON_A_CURVE = 200


@documented()
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decision:
    """The calls that a model of two classes makes on rows that it was not fitted to.

    A row is flagged if the model predicts the positive class for it. With weights, every count is a sum of weights.

    Attributes
    ----------
    threshold : float
        The probability from which a row is flagged.
    caught, missed : float
        The rows of the positive class that are flagged, and those that are not.
    false_alarms, cleared : float
        The other rows that are flagged, and those that are not.
    share_flagged : float
        Of all the rows.
    cost, cost_of_flagging_all, cost_of_flagging_none : float or None
        The total price of the mistakes, where `analyze` was given a `cost`.
    capacity : float or None
        The share of the rows that `analyze` was told may be flagged.
    curve : polars.DataFrame
        `share_flagged`, `caught`, `missed`, `false_alarms` and any `cost`, at each of many values of `threshold`.
    deciles : polars.DataFrame
        For each tenth of the rows, likeliest first: the `predicted_rate` and the `actual_rate`, their `lift` over
        the whole table's, and the `cumulative_share_caught`.

    Examples
    --------
    $diamonds
    >>> table = diamonds.with_columns(dear=diamonds["price"] > 10_000).drop("price")
    >>> analysis = yg.analyze(table, "dear", model="ridge", cost={"miss": 10, "false_alarm": 1})
    >>> analysis.decision.cost < analysis.decision.cost_of_flagging_all
    True
    """

    threshold: float
    caught: float
    false_alarms: float
    capacity: float | None
    costs: Costs | None
    is_set: bool
    """False where the model merely predicts the likelier class."""
    _ranking: Ranking

    @property
    def missed(self) -> float:
        return self._ranking.n_events - self.caught

    @property
    def cleared(self) -> float:
        return self._ranking.n_others - self.false_alarms

    @property
    def share_flagged(self) -> float:
        return (self.caught + self.false_alarms) / float(self._ranking.flagged[-1])

    @property
    def cost(self) -> float | None:
        return None if self.costs is None else self.costs.total(self.missed, self.false_alarms)

    @property
    def cost_of_flagging_all(self) -> float | None:
        return None if self.costs is None else self.costs.total(0, self._ranking.n_others)

    @property
    def cost_of_flagging_none(self) -> float | None:
        return None if self.costs is None else self.costs.total(self._ranking.n_events, 0)

    @property
    def curve(self) -> pl.DataFrame:
        ranking = self._ranking
        spread = np.quantile(ranking.chances, np.linspace(0, 1, _POINTS_ON_A_CURVE // 2), method="lower")
        thresholds = np.unique([*spread, *np.linspace(0, 1, _POINTS_ON_A_CURVE // 2 + 1), self.threshold])
        caught, false_alarms = ranking.at(thresholds)
        missed = ranking.n_events - caught
        table = {
            "threshold": thresholds,
            "share_flagged": (caught + false_alarms) / ranking.flagged[-1],
            "caught": caught,
            "missed": missed,
            "false_alarms": false_alarms,
        }
        if self.costs is not None:
            table["cost"] = self.costs.total(missed, false_alarms)
        return pl.DataFrame(table)

    @property
    def deciles(self) -> pl.DataFrame:
        return self._ranking.deciles()

    def to_dict(self) -> dict[str, Any]:
        """Gather the threshold, the counts and the costs as plain values.

        Returns
        -------
        dict
            What `metrics.json` holds under `decision`.
        """
        names = ["threshold", "share_flagged", "caught", "missed", "false_alarms", "cleared"]
        if self.capacity is not None:
            names.append("capacity")
        if self.costs is not None:
            names += ["cost", "cost_of_flagging_all", "cost_of_flagging_none"]
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"Decision({', '.join(f'{name}={value:g}' for name, value in self.to_dict().items())})"


def decision_on(model: Model, rows: TableLike, weights: Floats | None) -> Decision | None:
    """None unless the model has two classes, and some row has both a prediction and one of those classes."""
    outcome = model.outcome_
    if outcome.task.positive is None:
        return None
    known, _ = known_rows(model, rows, weights)
    if not len(known):
        return None
    weights = known.weights
    is_event = known.scored.truth == outcome.positive
    is_flagged = known.scored.decisions.argmax(axis=1) == outcome.positive
    ranking = Ranking.of(is_event, outcome.task.line(known.scored.predictions), weights)
    provenance = provenance_of(model)
    asked = {} if provenance is None else provenance.arguments
    return Decision(
        threshold=model.threshold_,
        caught=min(float(weights[is_flagged & is_event].sum()), ranking.n_events),
        false_alarms=min(float(weights[is_flagged & ~is_event].sum()), ranking.n_others),
        capacity=asked.get("capacity"),
        costs=Costs.of(asked["cost"]) if asked.get("cost") else None,
        is_set=threshold_of(model) is not None,
        _ranking=ranking,
    )
