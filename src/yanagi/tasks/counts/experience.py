"""What happened on some rows, beside what a model of their rate expected."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import special

from yanagi.core.types import Floats, Indices
from yanagi.tasks.counts.rate import gini

_TAIL = 0.975  # of 95% intervals
_MOST_BANDS = 10
_FEWEST_EVENTS_IN_A_BAND = 10
_FEWEST_ROWS_IN_A_BAND = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Experience:
    """Rows that each have an outcome, a prediction and an exposure above 0. All three are multiplied by the weight."""

    actual: Floats
    expected: Floats
    exposures: Floats
    rates: Floats
    """As predicted."""
    spans: Floats
    """The exposures without the weights."""
    rows: Indices
    """Their positions among those that were given."""
    clusters: Indices | None = None
    """A code for each set of rows that are not independent."""

    @classmethod
    def of(
        cls,
        truth: Floats,
        rates: Floats,
        exposures: Floats | None = None,
        weights: Floats | None = None,
        clusters: NDArray[Any] | None = None,
    ) -> "Experience":
        """Without exposures, each row has one of 1. Rows that lack any part are left out."""
        weights = np.ones(len(truth)) if weights is None else weights
        spans = np.ones(len(truth)) if exposures is None else exposures
        exposures = weights * spans
        kept = np.flatnonzero(~np.isnan(truth + rates) & (exposures > 0))
        return cls(
            actual=(weights * truth)[kept],
            expected=(rates * exposures)[kept],
            exposures=exposures[kept],
            rates=rates[kept],
            spans=spans[kept],
            rows=kept,
            clusters=None if clusters is None else np.unique_inverse(clusters[kept]).inverse_indices,
        )

    @property
    def rate(self) -> float:
        """The actual one of all rows."""
        return float(self.actual.sum() / self.exposures.sum())

    @property
    def gini(self) -> float:
        return gini(self.actual / self.exposures, self.rates, self.exposures)

    def _standard_error(self, terms: Floats) -> float:
        """Of a sum of terms whose mean is 0."""
        return float(np.linalg.norm(terms if self.clusters is None else np.bincount(self.clusters, terms)))

    def by_group(self, groups: Indices) -> pl.DataFrame:
        """The totals and rates of each group from 0 on, and its actual over expected with a 95% interval."""
        table = [self._totals(groups == k) for k in range(groups.max() + 1)]
        return pl.DataFrame(table).fill_nan(None)

    @cached_property
    def overall(self) -> dict[str, float]:
        """The same of all rows."""
        return self._totals(np.ones(len(self.actual), np.bool_))

    def _totals(self, is_member: NDArray[np.bool_]) -> dict[str, float]:
        actual, expected, exposure = (each[is_member].sum() for each in (self.actual, self.expected, self.exposures))
        with np.errstate(all="ignore"):  # a group may have no rows, or no events
            ratio = actual / expected
            # On the log scale, so that the interval stays above 0. It assumes no distribution.
            error = self._standard_error(is_member * (self.actual - ratio * self.expected)) / actual
            reach = np.exp(special.ndtri(_TAIL) * error)
            figures = {
                "exposure": exposure,
                "actual": actual,
                "expected": expected,
                "actual_rate": actual / exposure,
                "expected_rate": expected / exposure,
                "ratio": ratio,
                "ratio_low": ratio / reach,
                "ratio_high": ratio * reach,
            }
        return {"rows": int(is_member.sum()), **{name: float(value) for name, value in figures.items()}}

    @cached_property
    def bands(self) -> pl.DataFrame:
        """`by_group` for tenths of the exposure, from the lowest predicted rates up, or fewer where events are few."""
        n_events = int(np.count_nonzero(self.actual))
        affordable = min(n_events // _FEWEST_EVENTS_IN_A_BAND, len(self.rates) // _FEWEST_ROWS_IN_A_BAND)
        n_bands = max(1, min(affordable, _MOST_BANDS))
        table = self.by_group(equal_parts(self.rates, self.exposures, n_bands))
        return table.with_row_index("band", offset=1)

    @property
    def lift(self) -> float | None:
        """The actual rate of the highest band over that of the lowest, if there are two and that is above 0."""
        rates = self.bands["actual_rate"]
        return float(rates[-1] / rates[0]) if len(rates) > 1 and rates[0] > 0 else None

    @property
    def ranking_statistic(self) -> float:
        """By how many standard errors the outcome rises with the predicted rate.

        It is the score test of one rate for all. A gain in deviance would need four times the rows to show as clearly.
        """
        return self._trend(np.log(self.rates), self.exposures)

    @property
    def proportion_statistic(self) -> float:
        """By how many standard errors the actual over the expected rises with the exposure. It should not."""
        return self._trend(np.log(self.spans), self.expected)

    def _trend(self, values: Floats, shares: Floats) -> float:
        """Of the actual outcome along some values, beyond a division of its total by these shares."""
        if not np.ptp(values) > 1e-9:
            return 0.0
        residuals = self.actual - shares * self.actual.sum() / shares.sum()
        terms = residuals * (values - np.average(values, weights=shares))
        return float(terms.sum() / (self._standard_error(terms - terms.mean()) or np.inf))


def equal_parts(values: Floats, weights: Floats, n_parts: int) -> Indices:
    """Each row's part from 0, in order of the values, with about the same weight in each. Ties stay together."""
    places = np.unique_inverse(values).inverse_indices
    shares = np.bincount(places, weights) / weights.sum()
    parts = ((shares.cumsum() - shares / 2) * n_parts).astype(np.intp)
    return np.unique_inverse(parts).inverse_indices[places]
