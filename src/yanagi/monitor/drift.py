"""How far each column of new rows has moved from training, by the population stability index of a few bins."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yanagi.core.types import Floats, Indices
from yanagi.data.column import Column
from yanagi.data.distribution import Distribution
from yanagi.data.frames.values import DATED

Change = Literal["constant", "missing", "new_levels", "out_of_range", "higher", "lower", "mix"]

_BIN_SHARE = 0.1
_BINS_BESIDE_A_PEAK = 4
_FEWEST_ROWS_OF_A_LEVEL = 10  # rarer ones share a bin with new ones, since any new table has some of those
_PRIOR_ROWS = 0.5  # keeps the index of an empty bin finite
_FEWEST_ROWS_EXPECTED = 5
_MOST_GAIN = 5


@dataclass(frozen=True, kw_only=True)
class Drift:
    """One column, then and now."""

    index: float
    """The population stability index, less what chance alone would give."""
    gain: float
    """What the index counts for: more where one value has most rows, and the model goes by the few others."""
    p_value: float
    change: Change
    """What does most to the index."""
    missing_then: float | None
    missing_now: float | None
    new_levels: float
    out_of_range: float


class ColumnTally:
    """Counts a column's new cells, a batch at a time. The last two bins are for strangers and for missing values.

    A stranger is a number beyond the training range, or a level that was rare or is new. Where the model learned
    rare levels as missing, which `truly_missing` tells, the two bins are judged as one.
    """

    def __init__(self, column: Column, seen: Distribution, truly_missing: float | None = None) -> None:
        self.column = column
        self.seen = seen
        self.truly_missing = truly_missing
        self.hides_rare_levels = column.is_open or truly_missing is not None
        counts = seen.counts[:-1]  # the last is of the missing
        if column.kind in DATED:  # time passes, which is no drift
            self.bins = np.zeros(len(counts), np.intp)
        elif column.has_levels:
            is_common = counts[:-1] >= _FEWEST_ROWS_OF_A_LEVEL
            self.bins = np.full(len(counts), -2)
            self.bins[:-1][is_common] = _merged(counts[:-1][is_common])
        else:
            self.bins = _merged(counts)
        self.then = np.zeros(self.bins.max(initial=0) + 3, np.int64)
        np.add.at(self.then, self.bins, counts)
        self.then[-1] = seen.counts[-1]
        self.now = np.zeros_like(self.then)
        self.n_new_levels = 0
        self.n_out_of_range = 0
        self.lowest = np.inf
        self.highest = -np.inf

    def add(self, cells: NDArray[np.floating]) -> None:
        column = self.column
        is_present = np.isfinite(cells)
        present = cells[is_present].astype(np.float64)
        n_new = 0
        if column.has_levels:
            bin_of_level = np.full(len(column.levels), -2)
            bin_of_level[self.seen.values.astype(np.intp)] = self.bins[:-1]
            bins = bin_of_level[present.astype(np.intp)]
            n_new = 0 if column.is_open else int(np.signbit(cells[~is_present]).sum())
        else:
            bins = self.bins[self.seen.values.searchsorted(present)]
            is_outside = np.ones(len(present), np.bool_)
            if column.low is not None and column.high is not None:
                is_outside = (present < column.low) | (present > column.high)
            self.n_out_of_range += int(is_outside.sum())
            if column.kind not in DATED:
                bins[is_outside] = -2
        self.now += np.bincount(bins % len(self.now), minlength=len(self.now))
        self.now[-2] += n_new
        self.now[-1] += len(cells) - len(present) - n_new
        self.n_new_levels += n_new
        self.lowest = min(self.lowest, present.min(initial=np.inf))
        self.highest = max(self.highest, present.max(initial=-np.inf))

    def drift(self) -> Drift:
        then = self._judged(self.then)
        now = self._judged(self.now)
        n_then = int(then.sum())
        n_now = int(now.sum())
        used = then + now > 0
        # Both sides lean toward the pooled shares, so that a bin that is empty in a few rows is no surprise.
        prior = _PRIOR_ROWS * used.sum() * (then + now)[used] / (n_then + n_now)
        shares_then = (then[used] + prior) / (n_then + prior.sum())
        shares_now = (now[used] + prior) / (n_now + prior.sum())
        by_chance = (used.sum() - 1) * (1 / n_then + 1 / n_now)
        index = max(0.0, float((shares_now - shares_then) @ np.log(shares_now / shares_then) - by_chance))
        is_constant = self._has_become_constant()
        missing_then = self.then[-1] / n_then if self.truly_missing is None else self.truly_missing
        missing_now = self.now[-1] / n_now
        is_known = not self.column.is_open  # the code of a rare string is missing too
        return Drift(
            index=max(index, 1.0) if is_constant else index,
            gain=1 / float(np.clip(2 * (1 - then.max() / n_then), 1 / _MOST_GAIN, 1)),
            p_value=_p_value(then[used], now[used]),
            change="constant" if is_constant else self._change(now / n_now - then / n_then, missing_now - missing_then),
            missing_then=missing_then if is_known else None,
            missing_now=missing_now if is_known else None,
            new_levels=self.n_new_levels / n_now,
            out_of_range=self.n_out_of_range / n_now,
        )

    def _judged(self, counts: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.append(counts[:-2], [counts[-2:].sum(), 0]) if self.hides_rare_levels else counts

    def _has_become_constant(self) -> bool:
        """The index makes little of a rare flag that never shows any more."""
        if self.column.kind in DATED or self.lowest != self.highest or self.n_new_levels:
            return False
        if self.column.is_open and self.now[-1]:
            return False
        share_of_others = 1 - self.then[self.now[:-1].argmax()] / max(self.then[:-1].sum(), 1)
        return bool(share_of_others * self.now[:-1].sum() >= _FEWEST_ROWS_EXPECTED)

    def _change(self, shifts: Floats, shift_of_missing: float) -> Change:
        """`shifts` are the bins' shares now less then. Half their total size is the share of rows that has moved."""
        moved = np.abs(shifts).sum() / 2
        if abs(shift_of_missing) > moved / 2 and not self.column.is_open:
            return "missing"
        if shifts[-2] > moved / 2:
            return ("new_levels" if self.n_new_levels else "mix") if self.column.has_levels else "out_of_range"
        ordered = np.cumsum(shifts[:-2])  # below 0 where the weight has moved up
        if self.column.is_nominal or abs(ordered.sum()) < np.abs(ordered).sum() / 2:
            return "mix"
        return "higher" if ordered.sum() < 0 else "lower"


def _merged(counts: NDArray[np.integer]) -> Indices:
    """A bin for each count, which neighbours share until it has about a tenth of the rows.

    Where one value has most of the rows, the others are still told apart.
    """
    total = counts.sum()
    least = max(1, min(_BIN_SHARE * total, (total - counts.max(initial=0)) / _BINS_BESIDE_A_PEAK))
    bins = np.zeros(len(counts), np.intp)
    current = 0
    filled = 0
    for k, count in enumerate(counts.tolist()):
        if filled and count and (filled >= least or count >= least):
            current += 1
            filled = 0
        bins[k] = current
        filled += count
    return bins


def _p_value(then: NDArray[np.int64], now: NDArray[np.int64]) -> float:
    """By the G test, which stays calm where one row lands in a nearly empty bin."""
    if len(then) < 2:
        return 1.0
    observed = np.array([then, now], np.float64)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    return float(special.chdtrc(len(then) - 1, max(0.0, 2 * special.xlogy(observed, observed / expected).sum())))
