"""The features that come from known and lagged columns."""

from typing import Any

import numpy as np

from yanagi.core.types import Floats, Singles
from yanagi.forecasting.covariates import Covariate
from yanagi.forecasting.panel import Panel, Queries
from yanagi.forecasting.past import Past, cycles_back, mean_of
from yanagi.forecasting.setup import Setup
from yanagi.forecasting.smoothing import Smoothed, running_means


def running_mean(values: Singles, panel: Panel, memory: float) -> Singles:
    means = np.empty(len(values), np.float32)
    running_means(np.require(values, np.float32, ["C", "W"]), panel.starts, float(memory), means)
    return means


def _memory(setup: Setup) -> int:
    return max(2 * setup.seasons.main, 8)


def recent_means(setup: Setup, panel: Panel, amounts: Singles) -> Singles:
    """What a column has lately been, at each cell."""
    return running_mean(amounts, panel, _memory(setup))


def known_effects(setup: Setup, panel: Panel, past: Past, queries: Queries, amounts: Singles, size: Floats) -> Any:
    """How far a known column is from what the smoothed forecast takes for granted, and what that has meant so far."""
    season = setup.seasons.main
    means = recent_means(setup, panel, amounts)
    unusual = amounts - means
    long_memory = 50 * _memory(setup)
    spread = running_mean(unusual * unusual, panel, long_memory)[queries.origins]
    together = running_mean(unusual * past.smoothed.surprises, panel, long_memory)[queries.origins]
    own_slope = together / np.where(spread > 0, spread, np.inf)

    cells = queries.cells
    now = amounts[cells]
    usual = means[queries.origins]
    same = cycles_back(queries, season)
    in_season = mean_of([past.of(amounts, same - back * season) for back in range(4)])
    day = max(setup.axis.per_day, 1)
    before = np.where(cells - day >= past.first, amounts.take(cells - day, mode="clip"), np.nan)
    after = amounts[cells + day]
    unit = np.sqrt(np.where(spread > 0, spread, np.inf))
    return [
        (now - usual) * size,
        (now - in_season) * size,
        (now - usual) / unit * size / 10,
        (now - usual) * own_slope * size,
        (past.of(amounts, queries.origins) - usual) * size,
        (past.of(amounts, same) - usual) * size,
        (before - usual) * size,
        (np.where(np.isnan(after), now, after) - usual) * size,
    ]


def level_effects(panel: Panel, past: Past, queries: Queries, codes: Singles, memory: int) -> Floats:
    """The series' mean surprise when a column last had this level, such as this very holiday. The usual level has 0."""
    cells = np.flatnonzero(codes > 0)
    if len(cells) == 0:
        return np.zeros(len(queries))
    # Ordered by level, and then by cell, which keeps each series together
    keys = np.sort(codes[cells].astype(np.int64) * len(codes) + cells)
    levels, cells = np.divmod(keys, len(codes))
    series = np.searchsorted(panel.starts, cells, "right")
    begins = np.flatnonzero((np.diff(levels, prepend=-1) != 0) | (np.diff(series, prepend=-1) != 0))
    means = np.empty(len(keys), np.float32)
    running_means(past.smoothed.surprises[cells], np.r_[begins, len(keys)], float(memory), means)

    wanted = np.nan_to_num(codes[queries.cells]).astype(np.int64)
    latest = np.searchsorted(keys, wanted * len(codes) + queries.origins, "right") - 1
    is_known = (latest >= 0) & (levels[latest] == wanted) & (cells[latest] >= past.first)
    return np.where(is_known, means[latest], np.where(wanted > 0, np.nan, 0))


def like_periods(setup: Setup, panel: Panel, smoothed: Smoothed, queries: Queries) -> list[Floats]:
    """The level of the recent plain periods, over two spans, raised by what each special kind of period has added.

    A period is special if a known column that has a usual value has another, as in a promotion. Smoothing alone would
    take a recent promotion for a lasting rise.
    """
    specials = []
    for covariate, values in zip(setup.known, panel.known, strict=True):
        if covariate.usual is not None:
            specials.append(np.abs(values - np.float32(covariate.usual)) > 0)
    if not specials:
        return []
    plain = np.where(np.logical_or.reduce(specials), np.float32("nan"), smoothed.adjusted)
    fast = running_mean(plain, panel, max(setup.seasons.main, 4))
    slow = running_mean(plain, panel, 2 * _memory(setup))
    lift = np.ones(len(queries))
    for is_special in specials:
        then, otherwise = (
            running_mean(np.where(is_special, each, np.float32("nan")), panel, 10 * _memory(setup))[queries.origins]
            for each in (smoothed.adjusted, fast)
        )
        applies = is_special[queries.cells] & (otherwise > 0) & (then >= 0)
        lift[applies] *= np.minimum(then[applies] / otherwise[applies], 10)
    return [level[queries.origins] * lift for level in (fast, slow)]


def lagged_effects(
    setup: Setup, panel: Panel, past: Past, queries: Queries, covariate: Covariate, values: Singles
) -> list[Any]:
    """How unusual a column is at the origin, and at its own lag if that is past by then."""
    amounts = covariate.as_amount(values)
    means = recent_means(setup, panel, amounts)
    unusual = amounts - means
    spread = running_mean(unusual * unusual, panel, 50 * _memory(setup))[queries.origins]
    unit = 10 * np.sqrt(np.where(spread > 0, spread, np.inf))
    usual = means[queries.origins]
    return [(past.of(amounts, cells) - usual) / unit for cells in (queries.origins, queries.cells - covariate.lag)]
