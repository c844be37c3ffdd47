"""Ranges from the errors of the backtests.

An error's expected size is a power law in the lead, the series' recent noise and the height of the forecast. The errors
over their expected sizes then give conformal quantiles, as in the models' own intervals.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices
from yanagi.forecasting.features import Features
from yanagi.models.conformal import Calibration

# The powers of the lead, the noise and the height: what is assumed with few errors, and their bounds
_PRIOR = np.array([0.25, 0.8, 0.5])
_LOWEST = np.array([0.03, 0.3, 0.0])
_HIGHEST = np.array([1.0, 1.0, 1.0])
_PRIOR_ROWS = 20
_WIDENING = 0.8  # for the errors of one series over one horizon
_KEPT_RATIOS = 2_000
_MOST_ROWS = 100_000


def sampled_rows(n_rows: int) -> Indices | slice:
    """Enough of a backtest's rows. They are drawn at random, since even steps could meet only some of the leads."""
    return slice(None) if n_rows <= _MOST_ROWS else np.random.default_rng(0).choice(n_rows, _MOST_ROWS, replace=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Spread:
    """What the size of each forecast's error depends on."""

    leads: Indices
    scale: Floats
    noise: Floats
    floor: Floats

    @classmethod
    def of(cls, rows: Features) -> Self:
        outlook = rows.outlook
        return cls(
            leads=rows.queries.leads,
            scale=outlook.scale,
            noise=outlook.noise,
            floor=np.where(outlook.lowest >= 0, 0, -np.inf),
        )

    def take(self, rows: Any) -> Self:
        return type(self)(**{name: array[rows] for name, array in vars(self).items()})

    def joined(self, other: Self) -> Self:
        return type(self)(**{name: np.r_[array, getattr(other, name)] for name, array in vars(self).items()})

    def logs(self, forecasts: Floats, usual_noise: float) -> Floats:
        """(rows, 3). A series too short to have shown its noise is given the usual one."""
        scale = np.where(self.scale > 0, self.scale, 1)
        noise = np.where(np.isnan(self.noise), usual_noise, self.noise / scale) / usual_noise
        height = np.where(self.floor == 0, np.abs(forecasts) / scale + 0.1, 1.1)
        return np.log(np.column_stack([self.leads, np.clip(noise, 0.05, 100), np.minimum(height, 20)]))


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranges:
    powers: Floats
    usual_noise: float
    ratios: Floats
    """Evenly spaced quantiles of the errors over their expected sizes."""
    n_errors: int
    n_windows: float
    """How many horizons that do not overlap the errors span."""

    @classmethod
    def fit(cls, spread: Spread, actual: Floats, forecasts: Floats, n_windows: float, n_series: int) -> Self:
        rows = np.flatnonzero((spread.scale > 0) | (not spread.scale.any()))
        rows = rows[sampled_rows(len(rows))]
        spread = spread.take(rows)
        errors = (actual[rows] - forecasts[rows]) / np.where(spread.scale > 0, spread.scale, 1)
        noises = spread.noise[spread.noise > 0] / spread.scale[spread.noise > 0]
        usual_noise = float(np.median(noises)) if len(noises) else 1.0
        logs = spread.logs(forecasts[rows], usual_noise)
        powers = _powers(logs, np.abs(errors)) if errors.any() else _PRIOR
        ratios = np.sort(errors / np.exp(logs @ powers))
        # The errors within a horizon go together, and in part those of all series. Few that are apart seldom show
        # how large an error can be.
        ratios *= 1 + _WIDENING / (n_windows * max(n_series, 1) ** 0.5)
        if len(ratios) > _KEPT_RATIOS:
            ratios = np.quantile(ratios, (np.arange(_KEPT_RATIOS) + 0.5) / _KEPT_RATIOS)
        return cls(powers=powers, usual_noise=usual_noise, ratios=ratios, n_errors=len(rows), n_windows=n_windows)

    def around(self, spread: Spread, forecasts: Floats, level: float) -> Floats:
        """(rows, 2). The ends are missing if there were no backtests."""
        if self.n_errors == 0:
            return np.full((len(forecasts), 2), np.nan)
        sizes = spread.scale * np.exp(spread.logs(forecasts, self.usual_noise) @ self.powers)
        ends = forecasts[:, None] + sizes[:, None] * self._ends(level)
        return np.maximum(ends, spread.floor[:, None])

    def _ends(self, level: float) -> Floats:
        n_ratios = len(self.ratios)
        if n_ratios < 4 * (1 + level) / (1 - level):  # too few for their own quantiles: Student's t
            from scipy.special import stdtrit

            size = np.sqrt(np.mean(self.ratios**2)) * stdtrit(n_ratios / 2 + 1, (1 + level) / 2)
            return np.array([-size, size])
        # A lean of the errors to one side seldom lasts, so a share of them is mirrored: more, the fewer the windows.
        mirrored = min(0.5, 2 / self.n_windows)
        ratios = np.r_[self.ratios, -self.ratios]
        weights = np.repeat([1 - mirrored, mirrored], n_ratios)
        order = np.argsort(ratios)
        calibration = Calibration(sizes=None, ratios=ratios[order], weights=weights[order], floor=-np.inf)
        low, high = calibration.interval(Columns([], 1), np.zeros(1), level)[0]
        return np.array([min(low, 0), max(high, 0)])

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        ranges = cls(**state)
        storage.checked_array(ranges.powers, np.float64, 3, finite=True)
        storage.checked_array(ranges.ratios, np.float64, min(ranges.n_errors, _KEPT_RATIOS), finite=True)
        storage.checked_number(ranges.usual_noise, 1e-300)
        storage.checked_number(ranges.n_windows, 1)
        return ranges


def _powers(logs: Floats, sizes: Floats) -> Floats:
    """A gamma regression of the errors' sizes, by Fisher scoring, drawn toward the prior."""
    sizes = sizes + 0.05 * sizes.mean()
    centred = logs - logs.mean(axis=0)
    information = centred.T @ centred + _PRIOR_ROWS * np.eye(3)
    powers = _PRIOR
    for _ in range(12):
        ratios = sizes / np.exp(centred @ powers)
        ratios = np.minimum(ratios, np.quantile(ratios, 0.99))
        gradient = centred.T @ (ratios / ratios.mean() - 1) + _PRIOR_ROWS * (_PRIOR - powers)
        powers = np.clip(powers + np.linalg.solve(information, gradient), _LOWEST, _HIGHEST)
    return powers
