"""The walk along each series that `smoothing` describes."""

from typing import NamedTuple

import numpy as np

from yanagi.core.types import Floats, Indices, Singles
from yanagi.jit.decorators import kernel, subroutine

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
_N_COPIES = 2

# The rows of `State.gains`
_FIXED_LEVEL_GAIN, _FIXED_TREND_GAIN, _DAMPING = range(3)
# Those of `State.filters`. A held level runs on without news for a horizon, to measure the far error.
_LEVEL, _TREND, _HELD_LEVEL, _HELD_TREND, _LEVEL_GAIN, _TREND_GAIN = range(6)
# Those of `State.errors` and `State.weights`, whose last columns are the copies'
_NEAR, _FAR = range(2)
# Those of `State.seasonal`
_ADDED, _FACTOR, _COUNT = range(3)
# The entries of `State.tallies`
_N_SEEN, _SCALE, _SLOW_SCALE, _LAST, _LOWEST, _IDLE, _ZEROS, _USUAL_CHANGE = range(8)


class Cells(NamedTuple):
    """The values, and the arrays of `Smoothed` to fill in."""

    values: Floats
    filled: Floats
    totals: Floats
    adjusted: Singles
    surprises: Singles


class Questions(NamedTuple):
    rows: Indices
    """In the order of their origins."""
    origins: Indices
    """In that order too."""
    leads: Indices
    answers: Floats
    """A row for each field of `Outlook`."""


class State(NamedTuple):
    """The settings, and what is known of the series that is being followed."""

    season: int
    horizon: int
    squared: bool
    memory: float
    far_memory: float
    gains: Floats
    filters: Floats
    errors: Floats
    weights: Floats
    seasonal: Floats
    tallies: Floats


def error_memory(season: int) -> float:
    """Over how many periods the errors one period ahead are averaged."""
    return max(36.0, 4.0 * season)


def new_state(season: int, horizon: int, squared: bool) -> State:
    memory = error_memory(season)
    return State(
        season=int(season),
        horizon=int(horizon),
        squared=squared,
        memory=memory,
        far_memory=max(memory, 6.0 * horizon),
        gains=np.ascontiguousarray(np.tile(_GAINS, (3, 1)).T),
        filters=np.zeros((6, _N_FILTERS)),
        errors=np.zeros((2, _N_FILTERS + _N_COPIES)),
        weights=np.zeros((2, _N_FILTERS + _N_COPIES)),
        seasonal=np.zeros((3, season)),
        tallies=np.zeros(8),
    )


@kernel
def follow_series(cells: Cells, starts: Indices, questions: Questions, state: State) -> None:
    season = state.season
    question = 0
    for series in range(len(starts) - 1):
        start = starts[series]
        _reset(state, cells.values[start])
        n_active = _N_GAINS  # the seasonal filters join after one cycle
        n_missed = 0
        for cell in range(start, starts[series + 1]):
            age = cell - start
            value = cells.values[cell]
            n_missed = n_missed + 1 if np.isnan(value) else 0
            # A trend does not run on through a long gap.
            _advance(state, n_active, age % state.horizon == 0, n_missed <= state.horizon)
            _describe_cell(state, cells, start, cell)
            if n_missed:
                value = _best_guess(state, n_active, age % season)
            else:
                _learn(state, cells.filled, n_active, start, cell, value)
                _tally(state, value)
            cells.filled[cell] = value
            cells.totals[cell] = value + cells.totals[cell - 1] if age else value

            if season > 1 and age == season:
                _begin_seasons(state, cells, cell)
                n_active = _N_FILTERS
            if state.tallies[_LOWEST] < 0:  # a season that multiplies needs values of one sign
                n_active = min(n_active, 2 * _N_GAINS)
            if season > 1 and age >= season:
                _measure_season(state, cells, start, cell)

            if question < len(questions.origins) and questions.origins[question] == cell:
                noise = _weigh(state, _NEAR, n_active)
                _weigh(state, _FAR, n_active)
                while question < len(questions.origins) and questions.origins[question] == cell:
                    row = questions.rows[question]
                    _answer(
                        state,
                        cells.filled,
                        n_active,
                        start,
                        cell,
                        questions.leads[row],
                        noise,
                        questions.answers[:, row],
                    )
                    question += 1


@subroutine
def _reset(state: State, first_value: float) -> None:
    for k in range(_N_FILTERS):
        state.filters[_LEVEL, k] = first_value
        state.filters[_TREND, k] = 0.0
        state.errors[_NEAR, k] = 0.0
        state.errors[_FAR, k] = 0.0
    for phase in range(state.season):
        state.seasonal[_ADDED, phase] = 0.0
        state.seasonal[_FACTOR, phase] = 1.0
    for entry in range(len(state.tallies)):
        state.tallies[entry] = np.inf if entry == _LOWEST else 0.0


@subroutine(inline=True)
def _advance(state: State, n_active: int, holds_anew: bool, follows_trend: bool) -> None:
    filters = state.filters
    if holds_anew:
        for k in range(n_active):
            filters[_HELD_LEVEL, k] = filters[_LEVEL, k]
            filters[_HELD_TREND, k] = filters[_TREND, k]
    if follows_trend:
        for k in range(n_active):
            filters[_TREND, k] *= state.gains[_DAMPING, k]
            filters[_LEVEL, k] += filters[_TREND, k]
            filters[_HELD_TREND, k] *= state.gains[_DAMPING, k]
            filters[_HELD_LEVEL, k] += filters[_HELD_TREND, k]


@subroutine(inline=True)
def _scale(state: State) -> float:
    """The slow one keeps it from fading to nothing in a run of zeros."""
    return max(state.tallies[_SCALE], state.tallies[_SLOW_SCALE] / 2)


@subroutine(inline=True)
def _describe_cell(state: State, cells: Cells, start: int, cell: int) -> None:
    """Its adjusted value and its surprise, by the season as it was known before it."""
    value = cells.values[cell]
    phase = (cell - start) % state.season
    added = state.seasonal[_ADDED, phase]
    factor = state.seasonal[_FACTOR, phase]
    is_signed = state.tallies[_LOWEST] < 0
    if is_signed:
        cells.adjusted[cell] = value - added
    else:  # a period that is nearly always empty says little of the level
        cells.adjusted[cell] = value / factor if factor > 0.25 else np.nan
    window = max(state.season, 4)
    cells.surprises[cell] = np.nan
    if cell - start > window and state.tallies[_SCALE] > 0 and not np.isnan(value):
        mean = (cells.totals[cell - 1] - cells.totals[cell - 1 - window]) / window
        expected = mean + added if is_signed else mean * factor
        cells.surprises[cell] = max(-5.0, min(5.0, (value - expected) / _scale(state)))


@subroutine(inline=True)
def _size(error: float, squared: bool) -> float:
    return error * error if squared else abs(error)


@subroutine(inline=True)
def _learn(state: State, filled: Floats, n_active: int, start: int, cell: int, value: float) -> None:
    """Score the filters and the copies on a value, and move the filters toward it."""
    filters = state.filters
    errors = state.errors
    season = state.season
    age = cell - start
    n_seen = state.tallies[_N_SEEN] + 1
    if n_seen < 200:  # until the fixed gains take over, these give the mean and the least-squares line
        pairs = n_seen * (n_seen + 1)
        for k in range(_N_FILTERS):
            is_line = state.gains[_DAMPING, k] == 1
            level_gain = (4 * n_seen - 2) / pairs if is_line else 1 / n_seen
            filters[_LEVEL_GAIN, k] = max(state.gains[_FIXED_LEVEL_GAIN, k], level_gain)
            filters[_TREND_GAIN, k] = max(state.gains[_FIXED_TREND_GAIN, k], 6 / (pairs + 12) if is_line else 0.0)
    near_gain = 1 / min((n_seen + 1) / 2, state.memory)
    far_gain = 1 / min((n_seen + 1) / 2, state.far_memory)
    for first in range(0, n_active, _N_GAINS):
        added = state.seasonal[_ADDED, age % season] if first == _N_GAINS else 0.0
        factor = state.seasonal[_FACTOR, age % season] if first == 2 * _N_GAINS else 1.0
        unscale = 1 / max(factor, 0.7)
        for k in range(first, first + _N_GAINS):
            error = value - (filters[_LEVEL, k] * factor + added)
            far_error = value - (filters[_HELD_LEVEL, k] * factor + added)
            errors[_NEAR, k] += near_gain * (_size(error, state.squared) - errors[_NEAR, k])
            errors[_FAR, k] += far_gain * (_size(far_error, state.squared) - errors[_FAR, k])
            filters[_LEVEL, k] += filters[_LEVEL_GAIN, k] * error * unscale
            filters[_TREND, k] += filters[_TREND_GAIN, k] * error * unscale
    if season > 1 and age > season:
        far_cell = max(cell - (age % state.horizon // season + 1) * season, start)
        for kind in range(_N_COPIES):
            k = _N_FILTERS + kind
            error = value - _copy(filled, start, cell - season, season, kind)
            far_error = value - _copy(filled, start, far_cell, season, kind)
            errors[_NEAR, k] += near_gain * (_size(error, state.squared) - errors[_NEAR, k])
            errors[_FAR, k] += far_gain * (_size(far_error, state.squared) - errors[_FAR, k])


@subroutine(inline=True)
def _tally(state: State, value: float) -> None:
    tallies = state.tallies
    tallies[_N_SEEN] += 1
    n_seen = tallies[_N_SEEN]
    short_memory = 14.0 if state.season == 7 else max(state.season, 6.0)
    tallies[_SCALE] += (abs(value) - tallies[_SCALE]) / min(n_seen, short_memory)
    tallies[_SLOW_SCALE] += (abs(value) - tallies[_SLOW_SCALE]) / min(n_seen, 2 * state.far_memory)
    tallies[_ZEROS] += ((value == 0) - tallies[_ZEROS]) / min(n_seen, state.memory)
    tallies[_LAST] = value
    tallies[_LOWEST] = min(tallies[_LOWEST], value)
    tallies[_IDLE] = tallies[_IDLE] + 1 if value == 0 else 0.0


@subroutine
def _best_guess(state: State, n_active: int, phase: int) -> float:
    """For a missing value: the forecast of the filter with the least far error."""
    best = 0
    for k in range(n_active):
        if state.errors[_FAR, k] < state.errors[_FAR, best]:
            best = k
    guess = _in_season(state.filters[_LEVEL, best], best, state.seasonal[_ADDED, phase], state.seasonal[_FACTOR, phase])
    return max(guess, 0.0) if state.tallies[_LOWEST] >= 0 else guess


@subroutine
def _begin_seasons(state: State, cells: Cells, cell: int) -> None:
    """The first cycle, less half of its apparent slope, stands in for the season until each period is measured."""
    season = state.season
    mean = (cells.totals[cell] - cells.totals[cell - season]) / season
    slope = (cells.filled[cell] - cells.filled[cell - season]) / season / 2
    for back in range(season):
        phase = (season - back) % season
        line = mean + slope * ((season - 1) / 2 - back)
        state.seasonal[_ADDED, phase] = cells.filled[cell - back] - line
        state.seasonal[_FACTOR, phase] = cells.filled[cell - back] / line if line > mean / 4 > 0 else 1.0
        state.seasonal[_COUNT, phase] = 0.5
    for k in range(_N_GAINS, _N_FILTERS):
        state.filters[_LEVEL, k] = mean + slope * (season - 1) / 2
        state.filters[_TREND, k] = slope * state.gains[_DAMPING, k]
        state.filters[_HELD_LEVEL, k] = state.filters[_LEVEL, k]
        state.filters[_HELD_TREND, k] = state.filters[_TREND, k]
    # Each newcomer starts with the errors of its plain twin, and a copy with those of a middling filter.
    for k in range(_N_GAINS, _N_FILTERS + _N_COPIES):
        twin = k % _N_GAINS if k < _N_FILTERS else 2
        state.errors[_NEAR, k] = state.errors[_NEAR, twin]
        state.errors[_FAR, k] = state.errors[_FAR, twin]


@subroutine(inline=True)
def _measure_season(state: State, cells: Cells, start: int, cell: int) -> None:
    """Compare the period of half a season ago with the moving average that is centred on it."""
    season = state.season
    centre = cell - season // 2
    value = cells.values[centre]
    if np.isnan(value):
        return
    middle = (cells.totals[cell] - cells.totals[cell - season]) / season
    if season % 2 == 0:
        middle -= (cells.filled[cell] - cells.filled[cell - season]) / season / 2
    phase = (centre - start) % season
    seasonal = state.seasonal
    seasonal[_COUNT, phase] = min(seasonal[_COUNT, phase] + 1, 9.0 if season == 7 or season > 12 else 5.0)
    change = value - middle - seasonal[_ADDED, phase]
    n_changes = min(cell - start - season + 1.0, state.memory)
    state.tallies[_USUAL_CHANGE] += (abs(change) - state.tallies[_USUAL_CHANGE]) / n_changes
    gain = 1 / seasonal[_COUNT, phase]
    if change != 0 and not state.squared:  # one odd period, such as a holiday, moves the season only so far
        gain *= min(1.0, 3 * state.tallies[_USUAL_CHANGE] / abs(change))
    seasonal[_ADDED, phase] += gain * change
    if middle > 0:
        seasonal[_FACTOR, phase] += gain * (value / middle - seasonal[_FACTOR, phase])


@subroutine
def _weigh(state: State, which: int, n_active: int) -> float:
    """Weights by the near or the far errors, in which the filters add up to 1. Returns the least error."""
    errors = state.errors[which]
    weights = state.weights[which]
    sharpness = min(state.tallies[_N_SEEN] / 2, 16.0) / (2 if state.squared else 1) / (2 if which == _FAR else 1)
    least = np.inf
    for k in range(n_active):
        least = min(least, errors[k])
    total = 0.0
    for k in range(n_active):
        weights[k] = _power(least / errors[k], sharpness) if errors[k] > least else 1.0
        total += weights[k]
    for k in range(n_active):
        weights[k] /= total
    if n_active == _N_GAINS:
        return least
    for k in range(_N_FILTERS, _N_FILTERS + _N_COPIES):
        weights[k] = min(least / errors[k], 2.0) ** sharpness / total if errors[k] > 0 else 1e6
    return min(least, errors[_N_FILTERS], errors[_N_FILTERS + 1])


@subroutine(inline=True)
def _power(base: float, exponent: float) -> float:
    """After a series' first periods the exponent is 4, 8 or 16, and squaring is many times as quick as a power."""
    if exponent not in (4.0, 8.0, 16.0):
        return base**exponent
    while exponent > 1:
        base *= base
        exponent /= 2
    return base


@subroutine
def _answer(
    state: State, filled: Floats, n_active: int, start: int, cell: int, lead: int, noise: float, answer: Floats
) -> None:
    """The fields of `Outlook`, in order."""
    season = state.season
    added = state.seasonal[_ADDED, (cell - start + lead) % season]
    factor = state.seasonal[_FACTOR, (cell - start + lead) % season]
    damping = state.gains[_DAMPING, _N_GAINS - 1]
    damped_lead = damping * (1 - damping ** float(lead)) / (1 - damping)
    near = far = level = trend = 0.0
    for k in range(n_active):
        rise = state.filters[_TREND, k] * (lead if state.gains[_DAMPING, k] == 1 else damped_lead)
        forecast = _in_season(state.filters[_LEVEL, k] + rise, k, added, factor)
        near += state.weights[_NEAR, k] * forecast
        far += state.weights[_FAR, k] * forecast
        level += state.weights[_FAR, k] * state.filters[_LEVEL, k]
        trend += state.weights[_FAR, k] * rise
    if n_active > _N_GAINS:
        same = cell + lead - (lead + season - 1) // season * season
        near = _with_copies(near, state.weights[_NEAR], filled, start, same, season)
        far = _with_copies(far, state.weights[_FAR], filled, start, same, season)
    tallies = state.tallies
    if tallies[_N_SEEN] < 4:
        noise = np.nan
    elif state.squared:
        noise = noise**0.5
    history = tallies[_LAST], tallies[_LOWEST], tallies[_IDLE], tallies[_ZEROS]
    for field, value in enumerate((near, far, level, trend, added, factor, _scale(state), noise, *history)):
        answer[field] = value


@subroutine(inline=True)
def _with_copies(forecast: float, weights: Floats, filled: Floats, start: int, cell: int, season: int) -> float:
    """The filters' forecast, which weighs 1, averaged with the copies of a cell."""
    total = 1.0
    for kind in range(_N_COPIES):
        forecast += weights[_N_FILTERS + kind] * _copy(filled, start, cell, season, kind)
        total += weights[_N_FILTERS + kind]
    return forecast / total


@subroutine(inline=True)
def _in_season(value: float, k: int, added: float, factor: float) -> float:
    """What filter `k` makes of its level."""
    if k < _N_GAINS:
        return value
    return value + added if k < 2 * _N_GAINS else value * factor


@subroutine(inline=True)
def _copy(filled: Floats, start: int, cell: int, season: int, kind: int) -> float:
    """Kind 0 is a cell's value. Kind 1 is its median with the two seasons before, once there are those."""
    latest = filled[cell]
    if kind == 0 or cell - 2 * season < start:
        return latest
    second = filled[cell - season]
    third = filled[cell - 2 * season]
    return max(min(latest, second), min(max(latest, second), third))
