"""What the backtests found: the choice, its scores, and tables of its errors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from yanagi.core.types import Floats, Indices
from yanagi.forecasting.backtest import Schedule, Trial, blend_weights, blended, choose, score, try_candidates
from yanagi.forecasting.candidates import BLEND, COPY
from yanagi.forecasting.panel import Panel
from yanagi.forecasting.ranges import Ranges
from yanagi.forecasting.setup import METRICS, Setup


@dataclass(frozen=True, eq=False, kw_only=True)
class Backtests:
    metric: str
    level: float
    schedule: Schedule
    choosing: Trial
    testing: Trial
    blend: dict[str, float]
    weights: dict[str, float]
    """Of the chosen forecast. Like the blend's, they come from `choosing` alone."""

    @classmethod
    def run(
        cls, setup: Setup, panel: Panel, origins: Schedule, level: float, seed: int, advance: Callable[[int], None]
    ) -> Self:
        trials = []
        for part in (origins.choosing, origins.testing):
            trials.append(try_candidates(setup, panel, part, origins.horizon, seed))
            advance(1)
        choosing, testing = trials
        blend = blend_weights(choosing, setup.metric)
        weights = choose(choosing, setup.metric, blend)
        return cls(
            metric=setup.metric,
            level=level,
            schedule=origins,
            choosing=choosing,
            testing=testing,
            blend=blend,
            weights=weights,
        )

    def forecasts(self, trial: Trial) -> Floats:
        return blended(self.weights, trial.forecasts)

    def _n_windows(self, origins: list[int]) -> float:
        return 1 + (max(origins, default=0) - min(origins, default=0)) / max(self.schedule.horizon, 1)

    @cached_property
    def tested_ranges(self) -> Floats:
        """Around the test forecasts, from the errors before them."""
        choosing = self.choosing
        n_windows = self._n_windows(self.schedule.choosing)
        ranges = Ranges.fit(choosing.spread, choosing.actual, self.forecasts(choosing), n_windows, choosing.n_series)
        return ranges.around(self.testing.spread, self.forecasts(self.testing), self.level)

    def final_ranges(self) -> Ranges:
        """From the errors of both parts."""
        return Ranges.fit(
            self.choosing.spread.joined(self.testing.spread),
            np.r_[self.choosing.actual, self.testing.actual],
            np.r_[self.forecasts(self.choosing), self.forecasts(self.testing)],
            self._n_windows(self.schedule.choosing + self.schedule.testing),
            max(self.choosing.n_series, self.testing.n_series),
        )

    def scores(self) -> dict[str, float | None]:
        """From the test origins. One that cannot be measured is None."""
        actual = self.testing.actual
        forecasts = self.forecasts(self.testing)
        low, high = self.tested_ranges.T
        found = {name: score(name, actual, forecasts) for name in METRICS}
        found |= {f"seasonal_copy_{name}": score(name, actual, self.testing.forecasts[COPY]) for name in METRICS}
        total = np.abs(actual).sum() or np.nan
        found["wape"] = np.abs(forecasts - actual).sum() / total
        found["bias"] = (forecasts - actual).sum() / total
        found["coverage"] = np.mean((low <= actual) & (actual <= high)) if np.isfinite(low).any() else np.nan
        return {name: float(value) if np.isfinite(value) else None for name, value in found.items()}

    def _with_blend(self, trial: Trial) -> dict[str, Floats]:
        return trial.forecasts | {BLEND: blended(self.blend, trial.forecasts)}

    def leaderboard(self) -> pl.DataFrame:
        errors = {
            part: {name: score(self.metric, trial.actual, each) for name, each in self._with_blend(trial).items()}
            for part, trial in (("choice", self.choosing), ("test", self.testing))
        }
        names = list(errors["choice"])
        board = pl.DataFrame(
            {
                "model": names,
                **{f"{part}_{self.metric}": list(errors[part].values()) for part in errors},
                "weight": [self.weights.get(name, 0.0) if name != BLEND else None for name in names],
            }
        )
        return board.fill_nan(None).sort(f"choice_{self.metric}", maintain_order=True)

    def rows(self) -> tuple[Indices, Indices, Indices, dict[str, Any]]:
        """Every backtested period's series, origin and lead, and its other columns."""
        trials = (self.choosing, self.testing)
        ranges = np.r_[np.full((len(self.choosing), 2), np.nan), self.tested_ranges]
        candidates = list(map(self._with_blend, trials))
        columns = {
            "part": pl.Series(["choice", "test"]).gather(np.repeat([0, 1], list(map(len, trials)))),
            "actual": np.concatenate([trial.actual for trial in trials]),
            "forecast": np.concatenate(list(map(self.forecasts, trials))),
            "low": ranges[:, 0],
            "high": ranges[:, 1],
            **{name: np.concatenate([each[name] for each in candidates]) for name in candidates[0]},
        }
        series, origins, leads = (
            np.concatenate([getattr(trial, name) for trial in trials]) for name in ("series", "origins", "leads")
        )
        return series, origins, leads, columns

    def errors_by(self, groups: Indices) -> tuple[Indices, dict[str, Floats]]:
        """The groups among the test rows, and each one's mean value, its error and the seasonal copy's."""
        trial = self.testing
        present, codes = np.unique_inverse(groups)
        power = 1 if self.metric == "mae" else 2

        def mean(values: Any) -> Floats:
            return np.bincount(codes, values) / np.bincount(codes)

        def error(forecasts: Floats) -> Floats:
            return mean(np.abs(forecasts - trial.actual) ** power) ** (1 / power)

        return present, {
            "actual": mean(trial.actual),
            self.metric: error(self.forecasts(trial)),
            f"seasonal_copy_{self.metric}": error(trial.forecasts[COPY]),
        }
