"""What a yes-or-no decision costs. An event is a row of the positive class, and a flagged row is one called that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.metrics.classification import ranked_counts

CostLike = Mapping[str, float] | str
"""`{"miss": 10, "false_alarm": 1}`, or the same as text: `"miss=10,false_alarm=1"`."""


@dataclass(frozen=True, kw_only=True)
class Costs:
    """The price of each kind of mistake. A right call costs nothing."""

    miss: float
    false_alarm: float

    @classmethod
    def of(cls, given: CostLike) -> "Costs":
        """From the user's argument."""
        try:
            pairs = [pair.split("=") for pair in given.split(",")] if isinstance(given, str) else list(given.items())
            prices = {name.strip().lower().replace("-", "_").replace(" ", "_"): float(price) for name, price in pairs}
        except (AttributeError, TypeError, ValueError):
            pairs = []
            prices = {}
        if len(pairs) != 2 or set(prices) != {"miss", "false_alarm"}:
            raise YanagiError(
                "cost takes the price of a miss and of a false alarm, as in miss=10,false_alarm=1, with no commas "
                f"inside a number; got {given!r:.80}.",
                setting="cost",
            )
        if not all(0 < price < math.inf for price in prices.values()):
            raise YanagiError(f"Each cost must be a number above 0; got {given!r:.80}.", setting="cost")
        return cls(**prices)

    @property
    def break_even(self) -> float:
        """The true chance of an event at which flagging a row and leaving it cost the same."""
        return self.false_alarm / (self.miss + self.false_alarm)

    def total(self, missed: Any, false_alarms: Any) -> Any:
        """Of counts, or of arrays of counts."""
        return self.miss * missed + self.false_alarm * false_alarms


def read_capacity(given: float | str) -> float:
    """The share of the rows that may be flagged, from `0.1` or `"10%"`."""
    share = math.nan
    try:
        if isinstance(given, str):
            text = given.strip()
            share = float(text[:-1]) / 100 if text.endswith(("%", "％")) else float(text)
        elif isinstance(given, Real):
            share = float(given)
    except ValueError:
        pass
    if not 0 < share < 1:
        raise YanagiError(
            f"capacity is the share of the rows that may be flagged, such as 10% or 0.1; got {given!r:.80}. "
            "For a number of rows, use `yanagi predict --top`.",
            setting="capacity",
        )
    return share


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Rows from the likeliest event down. Every count is a sum of weights."""

    chances: Floats
    """The distinct predicted probabilities, highest first."""
    caught: Floats
    """For each, the events that are flagged if it is the threshold."""
    false_alarms: Floats

    @classmethod
    def of(cls, is_event: NDArray[np.bool_], chances: Floats, weights: Floats | None) -> "Ranking":
        caught, false_alarms = ranked_counts(is_event, chances, weights)
        return cls(chances=np.unique(chances)[::-1], caught=caught, false_alarms=false_alarms)

    @property
    def n_events(self) -> float:
        return float(self.caught[-1])

    @property
    def n_others(self) -> float:
        return float(self.false_alarms[-1])

    @property
    def flagged(self) -> Floats:
        return self.caught + self.false_alarms

    def at(self, thresholds: Any) -> tuple[Any, Any]:
        """The events caught and the false alarms, at one threshold or at each of an array."""
        n_above = np.searchsorted(-self.chances, -np.asarray(thresholds), "right")
        return np.append(0, self.caught)[n_above], np.append(0, self.false_alarms)[n_above]

    def deciles(self) -> pl.DataFrame:
        """A row for each tenth, likeliest first. Rows with equal chances share a border between them."""
        flagged = np.append(0, self.flagged)
        borders = np.linspace(0, flagged[-1], 11)
        caught = np.interp(borders, flagged, np.append(0, self.caught))
        expected = np.interp(borders, flagged, np.append(0, np.cumsum(np.diff(flagged) * self.chances)))
        size = flagged[-1] / 10
        last_in_each = np.searchsorted(self.flagged, borders[1:] - size * 1e-9).clip(max=len(self.chances) - 1)
        with np.errstate(invalid="ignore"):  # there may be no event at all
            table = {
                "decile": np.arange(1, 11),
                "rows": np.full(10, size),
                "lowest_probability": self.chances[last_in_each],
                "predicted_rate": np.diff(expected) / size,
                "actual_rate": np.diff(caught) / size,
                "events": np.diff(caught),
                "lift": 10 * np.diff(caught) / self.n_events,
                "cumulative_share_caught": caught[1:] / self.n_events,
            }
        return pl.DataFrame(table).fill_nan(None)
