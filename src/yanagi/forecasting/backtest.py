"""Rolling backtests. The earlier origins choose the forecast, and the later ones, which had no say, score it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.forecasting.candidates import COPY, LAST, RECURSIVE, SINGLE, SMOOTHING, fit_and_forecast
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.ranges import Spread, sampled_rows
from yanagi.forecasting.setup import Setup

_SHARE_BACKTESTED = 0.45
_MOST_HORIZONS = 24
_MOST_ORIGINS = 24  # in each of the two parts
_MOST_ROWS = 400_000  # likewise
_BLEND_STEPS = 20
_LEAST_WEIGHT = 0.03
_PRIOR = np.array([0.3, 0.3, 1.5, 1, 1, 0.7])  # how much each of `SINGLE` is believed in before any backtest


@dataclass(frozen=True, kw_only=True)
class Schedule:
    choosing: list[int]
    testing: list[int]
    """They begin where the last forecast of `choosing` ends."""
    horizon: int
    """Less than the real one only where the history is too short for that."""


def schedule(start: int, end: int, horizon: int, n_series: int, year: float) -> Schedule:
    """The origins for a history from `start` to `end`. They depend on no value. `year` is in periods, or NaN."""
    length = end - start + 1
    horizon = min(horizon, length // 3)
    if horizon == 0:
        return Schedule(choosing=[], testing=[], horizon=0)
    most = int(np.clip(_MOST_ROWS // (n_series * horizon), 2, _MOST_ORIGINS))
    wanted = min(_MOST_HORIZONS, 2 * most) * max(horizon, 4)
    if most == _MOST_ORIGINS and year > wanted:  # errors have their seasons too
        wanted = round(year)
    span = max(min(int(_SHARE_BACKTESTED * length), wanted), 2 * horizon)
    first_tested = end - max(int(0.4 * span), horizon)

    def spread(first: int, last: int) -> list[int]:
        count = min(most, 1 + (last - first) // max(horizon // 4, 1))
        return np.unique(np.linspace(last, first, count).round().astype(int)).tolist()

    return Schedule(
        choosing=spread(end - span, first_tested - horizon),
        testing=spread(first_tested, end - horizon),
        horizon=horizon,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """Forecasts from some origins, of the periods that then had a value."""

    series: Indices
    origins: Indices
    """As periods."""
    actual: Floats
    forecasts: dict[str, Floats]
    spread: Spread

    def __len__(self) -> int:
        return len(self.actual)

    @property
    def leads(self) -> Indices:
        return self.spread.leads

    @property
    def n_series(self) -> int:
        return int(np.count_nonzero(np.bincount(self.series)))


def try_candidates(setup: Setup, panel: Panel, origins: list[int], horizon: int, seed: int) -> Trial:
    _, rows, forecasts = fit_and_forecast(setup, panel, origins or [panel.end], SINGLE if origins else (), seed)
    actual = panel.values[rows.queries.cells]
    kept = ~np.isnan(actual) & (rows.queries.leads <= horizon)
    queries = rows.queries.take(kept)
    return Trial(
        series=queries.series,
        origins=panel.positions(queries.series, queries.origins),
        actual=actual[kept],
        forecasts={name: forecasts.get(name, actual)[kept] for name in SINGLE},
        spread=Spread.of(rows).take(kept),
    )


def score(metric: str, actual: Floats, forecasts: Floats) -> float:
    if len(actual) == 0:
        return np.nan
    errors = forecasts - actual
    return float(np.mean(np.abs(errors)) if metric == "mae" else np.sqrt(np.mean(errors**2)))


def blended(weights: dict[str, float], forecasts: dict[str, Floats]) -> Floats:
    total: Any = sum(weight * forecasts[name] for name, weight in weights.items())
    return np.asarray(total)


def _trust(trial: Trial) -> float:
    """Toward 1 as the trial spans more horizons that do not overlap, and more series, which share their surprises."""
    evidence = (1 + np.ptp(trial.origins) / trial.leads.max()) * trial.n_series**0.25
    return float(evidence / (evidence + 15))


def blend_weights(trial: Trial, metric: str) -> dict[str, float]:
    """Partly by greedy selection. The rest, more where evidence is weak, goes to all that are near the best."""
    if len(trial) == 0:
        return {SMOOTHING: 1.0}
    rows = sampled_rows(len(trial))
    forecasts = np.array([trial.forecasts[name][rows] for name in SINGLE])
    actual = trial.actual[rows]
    errors = np.array([score(metric, actual, each) for each in forecasts])
    if errors.min() <= 1e-9 * np.abs(actual).mean():
        return {SINGLE[errors.argmin()]: 1.0}
    # Fed fractions in place of zeros, the recursion drifts. Its errors hardly show that, but its totals do.
    is_barred = (np.array(SINGLE) == RECURSIVE) & ((actual == 0).mean() > 0.5)
    counts = np.zeros(len(SINGLE))
    for n_chosen in range(1, _BLEND_STEPS + 1):
        total = counts @ forecasts
        tried = [score(metric, actual, (total + each) / n_chosen) for each in forecasts]
        counts[np.where(is_barred, np.inf, tried).argmin()] += 1
    trust = _trust(trial)
    closeness = _PRIOR * (errors.min() / errors) ** (4 + 10 * trust)
    closeness[is_barred] = 0
    weights = trust * counts / counts.sum() + (1 - trust) * closeness / closeness.sum()
    weights[weights < _LEAST_WEIGHT] = 0
    return {name: float(weight / weights.sum()) for name, weight in zip(SINGLE, weights, strict=True) if weight}


def choose(trial: Trial, metric: str, blend: dict[str, float]) -> dict[str, float]:
    """The blend, unless one candidate is clearly better. If neither beats the seasonal copy, that copy."""
    if len(trial) == 0:
        return blend
    errors = {name: score(metric, trial.actual, trial.forecasts[name]) for name in (COPY, LAST, *SINGLE[2:])}
    best = min(errors, key=errors.__getitem__)
    blend_error = score(metric, trial.actual, blended(blend, trial.forecasts))
    if errors[COPY] <= min(blend_error, errors[best]):
        return {COPY: 1.0}
    return {best: 1.0} if errors[best] < (0.5 + _trust(trial) / 2) * blend_error else blend
