"""The ways to forecast that the backtests rank, and the rows that they learn from."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from yanagi.core.translation import Message
from yanagi.core.types import Floats, Singles
from yanagi.forecasting.features import Features, describe
from yanagi.forecasting.learners import Ridge, boost, tree_scores
from yanagi.forecasting.panel import Panel, Queries
from yanagi.forecasting.recursion import Recursive
from yanagi.forecasting.setup import Setup
from yanagi.forecasting.smoothing import Smoothed
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.packing import pack, unpack

LAST = "last value"
COPY = "seasonal copy"
SMOOTHING = "smoothing"
LINEAR = "linear"
DIRECT = "direct boosting"
RECURSIVE = "recursive boosting"
BLEND = "blend"
SINGLE = (LAST, COPY, SMOOTHING, LINEAR, DIRECT, RECURSIVE)
LABELS = {
    LAST: Message("last value"),
    COPY: Message("seasonal copy"),
    SMOOTHING: Message("exponential smoothing"),
    LINEAR: Message("linear model"),
    DIRECT: Message("direct boosting"),
    RECURSIVE: Message("recursive boosting"),
    BLEND: Message("blend"),
}

_MOST_ROWS = 200_000
_ENOUGH_ROWS = 40_000
_MOST_LEADS = 6
_FEWEST_CASES = 20
_CASES_FOR_HALF_PACE = 1_200


def training_queries(panel: Panel, until: int, seed: int) -> Queries:
    """Periods up to `until`, each from an origin drawn at random. Few periods get several, and many are sampled."""
    rng = np.random.default_rng(seed)
    counts = np.maximum(np.minimum(panel.last, until) - panel.first, 0)
    n_cells = int(counts.sum())
    n_leads = int(np.clip(_ENOUGH_ROWS // max(n_cells, 1), 1, min(_MOST_LEADS, panel.reach)))
    picks = np.arange(n_cells) if n_cells <= _MOST_ROWS else np.sort(rng.choice(n_cells, _MOST_ROWS, replace=False))
    ends = np.cumsum(counts)
    series = np.searchsorted(ends, picks, "right")
    ages = picks - (ends - counts)[series] + 1
    # A period's leads are spread evenly over the horizon.
    shares = (rng.random((len(picks), 1)) + np.arange(n_leads)) / n_leads
    leads = 1 + (shares * panel.reach).astype(np.int64).ravel()
    series = np.repeat(series, n_leads)
    origins = np.repeat(ages, n_leads) - leads
    queries = Queries(series=series, origins=panel.starts[series] + origins, leads=leads).take(origins >= 0)
    return queries.take(~np.isnan(panel.values[queries.cells]))


def _terms(rows: Features) -> list[Singles]:
    size = rows.context[1]
    return [*rows.past, *rows.effects, size]


def _farness(setup: Setup, rows: Features) -> Floats:
    """From 0 at the first lead to 1 at the last."""
    return np.log(np.minimum(rows.queries.leads, setup.horizon)) / np.log(max(setup.horizon, 2))


def _tree_columns(rows: Features, line: Floats) -> list[Singles]:
    return [line.astype(np.float32), *rows.past, *rows.effects, *rows.context]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """The candidates that learn. Each is None if it was not wanted, or had too few rows, and is then the smoothing."""

    linear: Ridge | None = None
    direct: TreeEnsemble | None = None
    """Adds to the linear model."""
    recursive: Recursive | None = None

    @classmethod
    def fit(
        cls, setup: Setup, panel: Panel, smoothed: Smoothed, rows: Features, wanted: Collection[str], seed: int
    ) -> Self:
        """`rows` describe `training_queries`."""
        ages = rows.queries.origins - panel.starts[rows.queries.series]
        is_usable = rows.outlook.scale > 0
        is_settled = is_usable & (ages >= max(setup.seasons.main, 3))
        rows = rows.take(is_settled if is_settled.sum() > is_usable.sum() / 2 else is_usable)
        cells = rows.queries.cells
        n_cases = pl.Series(cells).n_unique()
        if n_cases < _FEWEST_CASES or not {LINEAR, DIRECT, RECURSIVE} & set(wanted):
            return cls()
        robust = setup.metric == "mae"
        n_cases = max(round(n_cases * rows.informative_share()), _FEWEST_CASES)
        scale = rows.outlook.scale
        outcome = (panel.values[cells] - rows.smoothed) / scale
        positions = panel.positions(rows.queries.series, cells)
        # Larger series and later periods count for more.
        weights = np.minimum(scale, np.quantile(scale, 0.99)) ** (0.5 if robust else 1.75)
        weights = weights * 2 ** (2 * (positions - positions.max()) / (np.ptp(positions) + 1))
        weights /= weights.mean()

        # Neighbouring periods err alike over a long horizon. With few that are apart, the smoothing is changed little.
        n_apart = n_cases / setup.horizon**0.5
        pace = n_apart / (n_apart + _CASES_FOR_HALF_PACE)
        farness = _farness(setup, rows)
        linear = Ridge.fit(_terms(rows), farness, outcome, weights, n_cases=n_apart, robust=robust)
        direct = None
        if DIRECT in wanted:
            line = linear.predict(_terms(rows), farness)
            columns = _tree_columns(rows, line)
            n_levels = [0] * (len(columns) - len(rows.context)) + rows.n_levels
            direct = boost(
                columns, n_levels, outcome - line, weights, n_cases=n_cases, robust=robust, seed=seed, pace=pace
            )
        recursive = None
        if RECURSIVE in wanted:
            recursive = Recursive.fit(setup.seasons, panel, smoothed, rows, weights, robust, seed)
        return cls(linear=linear, direct=direct, recursive=recursive)

    def predict(
        self, setup: Setup, panel: Panel, smoothed: Smoothed, rows: Features, wanted: Collection[str]
    ) -> dict[str, Floats]:
        """Each wanted candidate's forecasts, for rows in the order of `Panel.queries_from`."""
        forecasts = {LAST: rows.outlook.last, COPY: rows.copy}
        forecasts |= dict.fromkeys((SMOOTHING, LINEAR, DIRECT, RECURSIVE), rows.smoothed)
        if self.linear is not None:
            line = self.linear.predict(_terms(rows), _farness(setup, rows))
            forecasts[LINEAR] = rows.floored(rows.smoothed + rows.outlook.scale * line)
            if self.direct is not None:
                line = line + tree_scores(self.direct, _tree_columns(rows, line))
                forecasts[DIRECT] = rows.floored(rows.smoothed + rows.outlook.scale * line)
        if self.recursive is not None:
            forecasts[RECURSIVE] = self.recursive.predict(setup.seasons, panel, smoothed, rows)
        return {name: forecasts[name] for name in wanted}

    def to_state(self) -> dict[str, Any]:
        return {
            "linear": self.linear and self.linear.to_state(),
            "direct": self.direct and pack(self.direct),
            "recursive": self.recursive and pack(self.recursive.trees),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(
            linear=state["linear"] and Ridge.from_state(state["linear"]),
            direct=state["direct"] and unpack(state["direct"]),
            recursive=state["recursive"] and Recursive(trees=unpack(state["recursive"])),
        )


def fit_and_forecast(
    setup: Setup, panel: Panel, origins: list[int], wanted: Collection[str], seed: int
) -> tuple[Fitted, Features, dict[str, Floats]]:
    """Fit to the periods up to the first origin, and forecast from each origin with the history that it has."""
    training = training_queries(panel, origins[0], seed)
    smoothed, rows = describe(setup, panel, Queries.joined([training, panel.queries_from(origins)]))
    fitted = Fitted.fit(setup, panel, smoothed, rows.take(slice(len(training))), wanted, seed)
    rows = rows.take(slice(len(training), None))
    return fitted, rows, fitted.predict(setup, panel, smoothed, rows, wanted)
