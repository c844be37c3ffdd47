"""From the folds' tables to one short tree for each term, whose leaves are the lines of a scorecard.

Neighbouring cells share a line unless that would cost accuracy. Lines are given out one at a time, each to the term
that gains most from it.
"""

import heapq
import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.privacy import FEWEST_ROWS_TO_NAME
from yanagi.core.types import Floats, Indices
from yanagi.trees.additive.terms import Term

_HIDDEN_GAIN = 0.25  # the share of a region's error that it is taken to gain soon, even if no single cut shows it


class Cut(NamedTuple):
    axis: int
    left: Indices
    right: Indices
    gain: float


@dataclass(eq=False)
class Region:
    """Some bins of each axis. Those of a number are in order."""

    bins: tuple[Indices, ...]
    error: float = 0.0
    """The weighted squares of its cells' distances from their mean."""
    cut: Cut | None = None
    children: "tuple[Region, ...]" = field(default=())


class Table:
    """A term's cells. `values` ends in the outputs; `masses` are sums of hessians, and `counts` of rows."""

    def __init__(self, term: Term, values: Floats, masses: Floats, counts: Floats) -> None:
        self.term = term
        # Mass, weighted values, weighted squares, and rows: whatever a region needs is a sum of these.
        weighted = masses[..., None] * values
        squares = (weighted * values).sum(axis=-1, keepdims=True)
        self._moments = np.concatenate([masses[..., None], weighted, squares, counts[..., None]], axis=-1)
        self.root = self._region(tuple(np.arange(size) for size in term.shape), is_root=True)

    def split(self, region: Region) -> None:
        assert region.cut is not None
        axis, *sides, _ = region.cut
        region.children = tuple(self._region((*region.bins[:axis], side, *region.bins[axis + 1 :])) for side in sides)

    def _region(self, bins: tuple[Indices, ...], is_root: bool = False) -> Region:
        cells = self._moments[bins[0]] if len(bins) == 1 else self._moments[bins[0][:, None], bins[1]]
        margins = [cells] if len(bins) == 1 else [cells.sum(axis=1), cells.sum(axis=0)]
        total = margins[0].sum(axis=0)
        uncut = float(_worth(total))
        region = Region(bins, max(float(total[-2]) - uncut, 0.0))
        if is_root and len(bins) == 1:  # a curve always has a line for missing values
            gain = float(_worth(total - cells[-1]) + _worth(cells[-1])) - uncut
            region.cut = Cut(0, bins[0][:-1], bins[0][-1:], max(gain, 0.0))
        elif region.error > 0:
            cuts = [self._best_cut(axis, own, margins[axis], total) for axis, own in enumerate(bins) if len(own) > 1]
            best = max(filter(None, cuts), key=lambda cut: cut.gain, default=None)
            if best and len(bins) > 1 and best.gain - uncut < _HIDDEN_GAIN * region.error:
                best = self._cut_for_a_second(bins, cells, total) or best
            region.cut = best and best._replace(gain=max(best.gain - uncut, 0.0))
        return region

    def _best_cut(self, axis: int, bins: Indices, sums: Floats, total: Floats) -> Cut | None:
        """Its `gain` is the worth of its two sides."""
        orders = [np.arange(len(bins))]
        has_missing = bins[-1] == self.term.shape[axis] - 1
        if self.term.axes[axis].is_category:
            orders = [_by_value(sums, total)]
        elif has_missing and sums[-1, 0] > 0:
            orders.append(np.roll(orders[0], 1))
        best = None
        for order in orders:
            running = sums[order].cumsum(axis=0)
            left = running[:-1]
            right = running[-1] - left
            worths = (_worth(left) + _worth(right) + 1e-300) * _are_enough(left, right)
            if order[0] and not self.term.axes[axis].is_category:
                worths[0] = 0  # missing values that are alone go right, in the other order
            place = int(worths.argmax())
            if worths[place] > (best.gain if best else 0):
                sides = np.sort(bins[order[: place + 1]]), np.sort(bins[order[place + 1 :]])
                best = Cut(axis, *sides, float(worths[place]))
        return best

    def _cut_for_a_second(self, bins: tuple[Indices, ...], cells: Floats, total: Floats) -> Cut | None:
        """In a saddle no single cut gains. Take the first of the two that make the best quarters."""
        corner = cells.cumsum(axis=0).cumsum(axis=1)
        top = corner[:-1, -1:]
        under = corner[-1:] - corner[:-1]
        bottom = under[:, -1:]
        worths = _worth(corner[:-1]) + _worth(top - corner[:-1]) + _worth(under) + _worth(bottom - under)
        by_place = worths.max(axis=1) * _are_enough(top[:, 0], bottom[:, 0])
        if not by_place.any():
            return None
        place = int(by_place.argmax())
        worth = float(_worth(top[place, 0]) + _worth(total - top[place, 0]))
        return Cut(0, bins[0][: place + 1], bins[0][place + 1 :], worth)


def _worth(sums: Floats) -> Floats:
    """How much of their weighted squares the cells' mean explains."""
    weighted = sums[..., 1:-2]
    return np.asarray((weighted * weighted).sum(axis=-1) / (np.abs(sums[..., 0]) + 1e-9))


def _are_enough(left: Floats, right: Floats) -> NDArray[np.bool_]:
    """A line of very few rows would be noise, and would point to them."""
    return np.asarray(np.minimum(left[:, -1], right[:, -1]) >= FEWEST_ROWS_TO_NAME)


def _by_value(sums: Floats, total: Floats) -> Indices:
    """Levels in the order of their means, for the output in which those differ most."""
    usual = total[1:-2] / (total[0] + 1e-9)
    excess = (sums[:, 1:-2] - sums[:, :1] * usual) / (sums[:, :1] + 1e-9)
    return np.argsort(excess[:, (sums[:, :1] * excess**2).sum(axis=0).argmax()], kind="stable")


def give_out_lines(tables: list[Table], allowed_error: float, most_lines: int) -> float:
    """Split regions until the error of all is allowed, or the lines are used up. Returns the error that is left."""
    queue: list[tuple[float, int, Table, Region]] = []
    tickets = itertools.count()

    def offer(table: Table, region: Region) -> None:
        if region.cut is not None:
            priority = max(region.cut.gain, _HIDDEN_GAIN * region.error)
            heapq.heappush(queue, (-priority, next(tickets), table, region))

    for table in tables:
        offer(table, table.root)
    error = sum(table.root.error for table in tables)
    n_lines = 1  # the baseline
    while queue and error > allowed_error:
        *_, table, region = heapq.heappop(queue)
        n_more = 2 if region is table.root else 1
        if n_lines + n_more <= most_lines:
            n_lines += n_more
            table.split(region)
            error += sum(child.error for child in region.children) - region.error
            for child in region.children:
                offer(table, child)
    return error
