"""The cycles that a series may have, and those that it shows."""

from dataclasses import dataclass

import numpy as np

from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.forecasting.axis import TimeAxis

_LEAST_CORRELATION = 0.15
_LEAST_FOR_OWN_CYCLE = 0.3
_LONGEST_OWN_CYCLE = 400


@dataclass(frozen=True, kw_only=True)
class Seasons:
    main: int
    """The periods in the cycle that the seasonal copy repeats. It is 1 where there is none."""
    short: int
    """A cycle within it, such as the day within the week. Otherwise the same."""


def calendar_cycles(axis: TimeAxis) -> dict[int, str]:
    """Their lengths in periods, shortest first, and their names."""
    if not axis.is_dated:
        return {}
    cycles = {axis.per_day: Message("day"), axis.per_week: Message("week"), round(axis.per_year): Message("year")}
    return {length: name for length, name in cycles.items() if length > 1}


def choose_seasons(axis: TimeAxis, histories: list[Floats]) -> Seasons:
    """The calendar's cycles that the history is long enough for, unless the series keep another."""
    longest = max(map(len, histories), default=0)
    cycles = list(calendar_cycles(axis))
    if axis.per_week > 1:
        cycles = cycles[:-1]  # the year is no whole number of weeks, so features of its own describe it
    fitting = [length for length in cycles if longest >= 2 * length] or cycles[:1] or [1]
    if not any(_is_shown(histories, length, 1) for length in fitting):
        own = _own_cycle(histories)
        fitting = [own] if own else fitting
    return Seasons(main=fitting[-1], short=fitting[0])


def shown_seasons(axis: TimeAxis, seasons: Seasons, histories: list[Floats]) -> dict[int, str]:
    """The cycles that the series repeat, by their lengths."""
    cycles = {seasons.main: Message("cycle")} | calendar_cycles(axis)
    lengths = sorted(length for length in cycles if length > 1)
    return {
        length: cycles[length]
        for shorter, length in zip([1, *lengths], lengths, strict=False)
        if _is_shown(histories, length, shorter)
    }


def _moving_average(values: Floats, width: int) -> Floats:
    totals = np.cumsum(np.r_[0, values])
    return (totals[width:] - totals[:-width]) / width


def _is_shown(histories: list[Floats], length: int, shorter: int) -> bool:
    """Whether what is left of the series, without their trend and a shorter cycle, repeats after `length`."""
    correlations = []
    n_pairs = 0
    for history in histories:
        if len(history) < 2.4 * length + shorter:
            continue
        is_nested = shorter > 1 and length % shorter == 0 and length <= 7 * shorter  # days, whose shapes may differ
        smooth = history[shorter:] - history[:-shorter] if is_nested else _moving_average(history, shorter)
        trend = _moving_average(smooth, length)
        rest = smooth[length // 2 :][: len(trend)] - trend
        if np.ptp(rest) > 1e-9 * np.abs(history).max():
            rest = rest - rest.mean()
            sizes = np.linalg.norm(rest[length:]) * np.linalg.norm(rest[:-length])
            correlations.append(rest[length:] @ rest[:-length] / (sizes or 1))
            n_pairs += (len(rest) - length) // shorter
    return n_pairs > 0 and bool(np.mean(correlations) > max(_LEAST_CORRELATION, min(2.5 / n_pairs**0.5, 0.7)))


def _own_cycle(histories: list[Floats]) -> int | None:
    """The first lag at which the series' autocorrelation peaks clearly."""
    most = min(max(map(len, histories), default=0) // 3, _LONGEST_OWN_CYCLE)
    curves = []
    for history in histories:
        if most >= 4 and len(history) >= 3 * most:
            time = np.arange(len(history))
            rest = history - np.polynomial.Polynomial.fit(time, history, 2)(time)
            products = np.fft.irfft(np.abs(np.fft.rfft(rest, 2 * len(rest))) ** 2)[: most + 1]
            if products[0] > 1e-18 * (history @ history):
                curves.append(products / products[0])
    if not curves:
        return None
    curve = np.mean(curves, axis=0)
    rise = curve - np.minimum.accumulate(curve)
    lags = np.arange(2, most)
    is_peak = (curve[lags] > curve[lags - 1]) & (curve[lags] >= curve[lags + 1])
    peaks = lags[is_peak & (curve[lags] > _LEAST_FOR_OWN_CYCLE) & (rise[lags] > max(0.2, 0.8 * rise.max()))]
    return next((int(lag) for lag in peaks[:3] if _is_shown(histories, lag, 1)), None)
