"""Exponential smoothing that needs no fit, and knows at each period only what came before.

The season is measured against a centred moving average, as in classical decomposition. A bank of Holt filters with fixed
gains then follows the series three times: as it is, less the season, and over the season. Their forecasts, and two copies
of the last seasons, are weighted by their recent errors.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from yanagi.core.types import Floats, Indices, Singles
from yanagi.jit.decorators import kernel, subroutine
from yanagi.parallel.threads import Threads, spans

# The level's gain, the trend's gain and the trend's damping
_GAINS = np.array(
    [
        (0.02, 0, 0),
        (0.08, 0, 0),
        (0.25, 0, 0),
        (0.55, 0, 0),
        (1.0, 0, 0),
        (0.04, 0.0005, 1),
        (0.15, 0.005, 1),
        (0.45, 0.02, 1),
        (0.9, 0.03, 1),
        (0.95, 0.25, 0.92),
    ]
)
_N_GAINS = len(_GAINS)
_N_FILTERS = 3 * _N_GAINS
_CELLS_IN_A_CALL = 500_000


class Outlook(NamedTuple):
    """What is known at an origin about a later period. Each field has a value for every pair of the two."""

    near: Floats
    """The forecast of the filters that did best one period ahead."""
    far: Floats
    """And of those that did best over whole horizons."""
    level: Floats
    trend: Floats
    added: Floats
    """The season, as an amount."""
    factor: Floats
    """And as a factor."""
    scale: Floats
    """The recent mean size of the values."""
    noise: Floats
    """The recent mean error, one period ahead. It is NaN for the first few periods."""
    last: Floats
    lowest: Floats
    idle: Floats
    """Periods since the last value other than 0."""
    zeros: Floats
    """The recent share of zeros."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Smoothed:
    """Each cell's entry depends only on the cells up to it."""

    filled: Floats
    """The values, with a forecast in place of each missing one."""
    totals: Floats
    """Their running sum within the series."""
    adjusted: Singles
    """The values without their season."""
    surprises: Singles
    """How far each value was from the recent mean in its season, over the scale."""


def smooth(
    values: Floats, starts: Indices, origins: Indices, leads: Indices, *, season: int, horizon: int, squared: bool
) -> tuple[Smoothed, Outlook]:
    """`starts` has each series' first cell, and then the number of cells. `origins` are cells."""
    order = np.argsort(origins, kind="stable")
    filled = np.zeros(len(values))
    totals = np.zeros(len(values))
    surprises = np.zeros(len(values), np.float32)
    adjusted = np.zeros(len(values), np.float32)
    answers = np.empty((len(Outlook._fields), len(origins)))
    gains = np.ascontiguousarray(np.tile(_GAINS, (3, 1)).T)

    def run(span: tuple[int, int]) -> None:
        own_starts = starts[span[0] : span[1] + 1]
        _smooth(
            values, own_starts, order, sorted_origins, leads, season, horizon, squared, gains,
            np.empty((11, _N_FILTERS)), np.empty((3, season)), filled, totals, adjusted, surprises, answers,
        )  # fmt: skip

    sorted_origins = origins[order]
    Threads().map(run, spans(len(starts) - 1, 1 + len(values) // _CELLS_IN_A_CALL))
    return Smoothed(filled=filled, totals=totals, adjusted=adjusted, surprises=surprises), Outlook(*answers)


@kernel
def running_means(values: Singles, starts: Indices, memory: float, out: Singles) -> None:
    """Each series' exponential mean up to each cell. It passes over missing values."""
    for series in range(len(starts) - 1):
        mean = np.nan
        count = 0.0
        for cell in range(starts[series], starts[series + 1]):
            if not np.isnan(values[cell]):
                count = min(count + 1, memory)
                mean = values[cell] if count == 1 else mean + (values[cell] - mean) / count
            out[cell] = mean


@subroutine
def _weigh(errors: Floats, n_active: int, sharpness: float, weights: Floats) -> float:
    """Fills in weights that add up to 1, and returns the least error."""
    least = np.inf
    for k in range(n_active):
        least = min(least, errors[k])
    total = 0.0
    for k in range(n_active):
        weights[k] = (least / errors[k]) ** sharpness if errors[k] > least else 1.0
        total += weights[k]
    for k in range(n_active):
        weights[k] /= total
    return least


@subroutine
def _in_season(value: float, k: int, added: float, factor: float) -> float:
    """What filter `k` makes of its level."""
    if k < _N_GAINS:
        return value
    return value + added if k < 2 * _N_GAINS else value * factor


@subroutine
def _copy(filled: Floats, start: int, cell: int, season: int, kind: int) -> float:
    """Kind 0 is a cell's value. Kind 1 is its median with the two seasons before, once there are those."""
    latest = filled[cell]
    if kind == 0 or cell - 2 * season < start:
        return latest
    second = filled[cell - season]
    third = filled[cell - 2 * season]
    return max(min(latest, second), min(max(latest, second), third))


@subroutine
def _share_of_copy(error: float, least: float, sharpness: float, weights: Floats, n_active: int) -> float:
    """A copy's weight, where the filters' weights add up to 1."""
    largest = 0.0
    for k in range(n_active):
        largest = max(largest, weights[k])
    return largest * min(least / error, 2.0) ** sharpness if error > 0 else 1e6


@kernel
def _smooth(
    values: Floats,
    starts: Indices,
    order: Indices,
    origins: Indices,
    leads: Indices,
    season: int,
    horizon: int,
    squared: bool,
    gains: Floats,
    state: Floats,
    seasonal: Floats,
    filled: Floats,
    totals: Floats,
    adjusted: Singles,
    surprises: Singles,
    answers: Floats,
) -> None:
    level = state[0]
    trend = state[1]
    near_errors = state[2]
    far_errors = state[3]
    held_level = state[4]  # runs on without news for a horizon, to measure `far_errors`
    held_trend = state[5]
    near_weights = state[6]
    far_weights = state[7]
    level_gains = state[8]
    trend_gains = state[9]
    copies = state[10]  # the two copies' near errors, far errors, near weights and far weights
    added = seasonal[0]
    factors = seasonal[1]
    counts = seasonal[2]
    damping = gains[2]
    memory = max(36.0, 4.0 * season)
    far_memory = max(memory, 6.0 * horizon)
    window = max(season, 4)
    query = 0
    for step in range(62, -1, -1):  # the first query of these series, by bisection
        if query + (1 << step) <= len(origins) and origins[query + (1 << step) - 1] < starts[0]:
            query += 1 << step

    for series in range(len(starts) - 1):
        start = starts[series]
        for k in range(_N_FILTERS):
            level[k] = values[start]
            trend[k] = 0.0
            near_errors[k] = 0.0
            far_errors[k] = 0.0
        for phase in range(season):
            added[phase] = 0.0
            factors[phase] = 1.0
            counts[phase] = 0.0
        n_active = _N_GAINS
        n_seen = 0.0
        n_missed = 0
        total = 0.0
        scale = 0.0
        slow_scale = 0.0
        last = 0.0
        lowest = np.inf
        idle = 0.0
        zeros = 0.0
        usual_change = 0.0

        for cell in range(start, starts[series + 1]):
            age = cell - start
            phase = age % season
            value = values[cell]
            is_seen = not np.isnan(value)
            if age % horizon == 0:
                for k in range(n_active):
                    held_level[k] = level[k]
                    held_trend[k] = trend[k]
            n_missed = 0 if is_seen else n_missed + 1
            if n_missed <= horizon:  # a trend does not run on through a long gap
                for k in range(n_active):
                    trend[k] *= damping[k]
                    level[k] += trend[k]
                    held_trend[k] *= damping[k]
                    held_level[k] += held_trend[k]

            surprises[cell] = np.nan
            if lowest < 0:
                adjusted[cell] = value - added[phase]
            else:  # a period that is nearly always empty says little of the level
                adjusted[cell] = value / factors[phase] if factors[phase] > 0.25 else np.nan
            if is_seen:
                n_seen += 1
                if age > window and scale > 0:
                    mean = (total - totals[cell - 1 - window]) / window
                    expected = mean * factors[phase] if lowest >= 0 else mean + added[phase]
                    surprises[cell] = max(-5.0, min(5.0, (value - expected) / max(scale, slow_scale / 2)))
                if n_seen < 200:  # until the fixed gains take over, these give the mean and the least-squares line
                    for k in range(_N_FILTERS):
                        is_line = damping[k] == 1
                        pairs = n_seen * (n_seen + 1)
                        level_gains[k] = max(gains[0, k], (4 * n_seen - 2) / pairs if is_line else 1 / n_seen)
                        trend_gains[k] = max(gains[1, k], 6 / (pairs + 12) if is_line else 0.0)
                near_gain = 1 / min((n_seen + 1) / 2, memory)
                far_gain = 1 / min((n_seen + 1) / 2, far_memory)
                for first in range(0, n_active, _N_GAINS):
                    amount = added[phase] if first == _N_GAINS else 0.0
                    factor = factors[phase] if first == 2 * _N_GAINS else 1.0
                    unscale = 1 / max(factor, 0.7)
                    for k in range(first, first + _N_GAINS):
                        error = value - (level[k] * factor + amount)
                        far_error = value - (held_level[k] * factor + amount)
                        near_errors[k] += near_gain * ((error * error if squared else abs(error)) - near_errors[k])
                        far_errors[k] += far_gain * (
                            (far_error * far_error if squared else abs(far_error)) - far_errors[k]
                        )
                        level[k] += level_gains[k] * error * unscale
                        trend[k] += trend_gains[k] * error * unscale
                if season > 1 and age > season:
                    far_back = (age % horizon // season + 1) * season
                    for j in range(4):
                        error = value - _copy(filled, start, max(cell - (season if j < 2 else far_back), start), season, j % 2)
                        size = error * error if squared else abs(error)
                        copies[j] += (near_gain if j < 2 else far_gain) * (size - copies[j])
                scale += (abs(value) - scale) / min(n_seen, max(1.0 * season, 14.0 if season == 7 else 6.0))
                slow_scale += (abs(value) - slow_scale) / min(n_seen, 2 * far_memory)
                zeros += ((value == 0) - zeros) / min(n_seen, memory)
                last = value
                lowest = min(lowest, value)
                idle = idle + 1 if value == 0 else 0.0
                if lowest < 0:
                    n_active = min(n_active, 2 * _N_GAINS)
            else:
                best = 0
                for k in range(n_active):
                    best = k if far_errors[k] < far_errors[best] else best
                value = _in_season(level[best], best, added[phase], factors[phase])
                value = max(value, 0.0) if lowest >= 0 else value
            total += value
            filled[cell] = value
            totals[cell] = total

            if season > 1 and age >= season:
                mean = (total - totals[cell - season]) / season
                slope = (value - filled[cell - season]) / season
                if age == season:  # the first cycle stands in until each period has been measured
                    for back in range(season):
                        line = mean + slope / 2 * ((season - 1) / 2 - back)
                        added[(age - back) % season] = filled[cell - back] - line
                        factors[(age - back) % season] = filled[cell - back] / line if line > mean / 4 > 0 else 1.0
                        counts[(age - back) % season] = 0.5
                    n_active = _N_FILTERS if lowest >= 0 else 2 * _N_GAINS
                    for k in range(_N_GAINS, n_active):
                        level[k] = mean + slope / 4 * (season - 1)
                        trend[k] = slope / 2 * damping[k]
                        held_level[k] = level[k]
                        held_trend[k] = trend[k]
                        near_errors[k] = near_errors[k % _N_GAINS]
                        far_errors[k] = far_errors[k % _N_GAINS]
                    for j in range(4):
                        copies[j] = near_errors[2] if j < 2 else far_errors[2]
                centre = cell - season // 2
                middle = mean - slope / 2 if season % 2 == 0 else mean
                if not np.isnan(values[centre]):
                    at = (centre - start) % season
                    counts[at] = min(counts[at] + 1, 9.0 if season == 7 or season > 12 else 5.0)
                    change = values[centre] - middle - added[at]
                    usual_change += (abs(change) - usual_change) / min(age - season + 1.0, memory)
                    # One odd period, such as a holiday, moves the season only so far.
                    trust = min(1.0, 3 * usual_change / abs(change)) if change != 0 and not squared else 1.0
                    added[at] += trust * change / counts[at]
                    if middle > 0:
                        factors[at] += trust * (values[centre] / middle - factors[at]) / counts[at]

            if query < len(origins) and origins[query] == cell:
                sharpness = min(n_seen / 2, 16.0) / (2 if squared else 1)
                noise = _weigh(near_errors, n_active, sharpness, near_weights)
                far_noise = _weigh(far_errors, n_active, sharpness / 2, far_weights)
                n_copies = 2 if n_active > _N_GAINS else 0
                for j in range(n_copies):
                    copies[4 + j] = _share_of_copy(copies[j], noise, sharpness, near_weights, n_active)
                    copies[6 + j] = _share_of_copy(copies[2 + j], far_noise, sharpness / 2, far_weights, n_active)
                for j in range(n_copies):
                    noise = min(noise, copies[j])
                while query < len(origins) and origins[query] == cell:
                    row = order[query]
                    lead = leads[row]
                    at = (age + lead) % season
                    fading = damping[_N_GAINS - 1]
                    faded = fading * (1 - fading ** float(lead)) / (1 - fading)
                    for field in range(4):
                        answers[field, row] = 0.0
                    for k in range(n_active):
                        rise = trend[k] * (lead if damping[k] == 1 else faded)
                        forecast = _in_season(level[k] + rise, k, added[at], factors[at])
                        answers[0, row] += near_weights[k] * forecast
                        answers[1, row] += far_weights[k] * forecast
                        answers[2, row] += far_weights[k] * level[k]
                        answers[3, row] += far_weights[k] * rise
                    if n_copies:
                        same = cell + lead - (lead + season - 1) // season * season
                        for field in range(2):
                            for j in range(2):
                                answers[field, row] += copies[4 + 2 * field + j] * _copy(filled, start, same, season, j)
                            answers[field, row] /= 1 + copies[4 + 2 * field] + copies[5 + 2 * field]
                    answers[4, row] = added[at]
                    answers[5, row] = factors[at]
                    answers[6, row] = max(scale, slow_scale / 2)
                    answers[7, row] = np.nan if n_seen < 4 else noise**0.5 if squared else noise
                    answers[8, row] = last
                    answers[9, row] = lowest
                    answers[10, row] = idle
                    answers[11, row] = zeros
                    query += 1
