"""A shortcut for the small nodes that make up most of a deep tree. It finds the split that the search would.

Nothing is sorted: each row is tried as the first on the right, eight at once, against every row. That is more
arithmetic, but it has no branch to mispredict, so the processor works on several columns at a time.
"""

from typing import Any, NamedTuple

import numpy as np

from yanagi.native.dispatch import by_type
from yanagi.native.jit import U
from yanagi.native.lanes import keep_rolled, largest, quotient
from yanagi.native.vectors import store, vector_loader, where
from yanagi.trees.cart.criterion import Summary, tie_margin
from yanagi.trees.cart.draws import drawn_column
from yanagi.trees.cart.lineup import place_of_column, read_code
from yanagi.trees.cart.moments import Moments
from yanagi.trees.cart.records import Codes, Limits, Lineup, Sprout, Totals

FEW = 24
_LANES = 8
_LANE_NUMBERS = np.arange(_LANES, dtype=np.float64)
_ZEROS = np.zeros(_LANES)
_load = vector_loader(_LANES)


class Shortcut(NamedTuple):
    """The best cut in the drawn columns that are plain: numbers without gaps."""

    score: float  # -1 if none was found
    draw: int
    low: int
    high: int
    all_plain: bool


@by_type
def best_of_few(
    criterion: Any,
    codes: Codes,
    limits: Limits,
    lineup: Lineup,
    sprout: Sprout,
    node: Any,
    totals: Totals,
    summary: Summary,
    least_mass: float,
) -> Shortcut:
    """Only some criteria have a shortcut."""
    return Shortcut(-1.0, 0, 0, 0, False)


@best_of_few.register(Moments)
def _best_of_few(
    criterion: Moments,
    codes: Codes,
    limits: Limits,
    lineup: Lineup,
    sprout: Sprout,
    node: Any,
    totals: Totals,
    summary: Summary,
    least_mass: float,
) -> Shortcut:
    count, members, room = np.int64(node.end) - np.int64(node.begin), lineup.members, lineup.scores
    rows, last, zeros = sprout.rows, np.int64(node.end) - 1, _load(_ZEROS, 0)
    best, to_beat, best_draw, all_plain = -1.0, -1.0, 0, True
    at = 0  # in `room`, of a column's keys and then its scores; the best column so far has the other half
    for draw in range(limits.max_features if count <= FEW else 0):
        column = drawn_column(limits, sprout, node, draw)
        if not codes.columns[U(column)].is_plain:
            all_plain = False
            continue
        address, stride = place_of_column(codes, column, count)
        for start in range(0, count, _LANES):
            keep_rolled()
            keys = zeros
            for lane in range(_LANES):  # lanes past the end repeat the last row, and so its cut
                code = read_code(address, stride, codes.width, rows[U(min(node.begin + start + lane, last))])
                keys = where(_load(_LANE_NUMBERS, 0) == lane, code, keys)
            store(room, at + start, keys)
        tops = zeros - 1
        for start in range(0, count, _LANES):
            keys, pull, mass, size = _load(room, at + start), zeros, zeros, zeros
            for k in range(U(count)):
                keep_rolled()
                on_left = keys > room[U(at) + k]
                pull = pull + where(on_left, members[k].pull, zeros)
                mass = mass + where(on_left, members[k].mass, zeros)
            other_pull, other_mass = zeros + totals.pull - pull, zeros + totals.mass - mass
            allowed = (mass > least_mass) & (other_mass > least_mass)
            if limits.min_leaf_size > 0:
                for k in range(U(count)):
                    keep_rolled()
                    size = size + where(keys > room[U(at) + k], members[k].size, zeros)
                allowed = allowed & (size > limits.min_leaf_size) & (size <= totals.size - limits.min_leaf_size)
            mass, other_mass = mass + criterion.l2, other_mass + criterion.l2
            scores = quotient(pull * pull * other_mass + other_pull * other_pull * mass, mass * other_mass)
            scores = where(allowed, scores, -1.0)
            store(room, at + FEW + start, scores)
            tops = where(scores > tops, scores, tops)
        score = largest(tops)
        better = int(score > to_beat)
        best_draw += better * (draw - best_draw)
        at ^= better * 2 * FEW
        best = score if score > to_beat else best
        to_beat = best + tie_margin(abs(best), summary)
        if to_beat >= summary.ceiling:
            break
    if best < 0:
        return Shortcut(-1.0, 0, 0, 0, False)
    at ^= 2 * FEW
    least, highs, lows = best - tie_margin(best, summary), zeros - np.inf, zeros
    for start in range(0, count, _LANES):
        keep_rolled()
        negated = _load(room, at + start) * -1
        highs = where((zeros + least <= _load(room, at + FEW + start)) & (negated > highs), negated, highs)
    high = -largest(highs)
    for start in range(0, count, _LANES):
        keep_rolled()
        keys = _load(room, at + start)
        lows = where((keys <= high - 1) & (keys > lows), keys, lows)
    return Shortcut(best, best_draw, int(largest(lows)), int(high), all_plain)
