"""A shard's side of boosting with a vector in each leaf: each row's odds of each class.

A tree multiplies a row's odds by its leaf's factors, so no row needs an exponential. Sums over rows are of whole
numbers, held as floats, so they are exact in any order.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.arithmetic import ROUNDER
from yanagi.jit.decorators import kernel, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.jit.short_loops import lane_of, picker
from yanagi.jit.simd import store, vector_loader

WIDTH = 8
"""Classes are padded to a multiple of this."""
EXPECTED, HESSIANS, SEEN = range(3)
"""A leaf's sums for each class. The sum of gradients is the expected weight less the weight seen."""

_LEAST_ODDS = 1e-100  # so that no class is lost for good, and no product is subnormal
_LOOK_AHEAD = 4
_load = vector_loader(WIDTH)
_swap_halves = picker(4, 5, 6, 7, 0, 1, 2, 3)
_swap_pairs = picker(2, 3, 0, 1, 6, 7, 4, 5)


class ClassOdds(NamedTuple):
    odds: Floats  # (row, padded class)
    to_shares: Floats  # what turns a row's odds into probabilities
    outcome: Floats
    weights: Floats  # empty without weights
    held_out: NDArray[np.bool_]  # empty if no row is
    team_derivatives: Floats  # (2, row): the gradient and the hessian of the next tree's team
    sample_indices: NDArray[np.uint32]  # this and `ranges` are the scalar booster's, and list each leaf's rows
    ranges: NDArray[np.int64]


def padded(n_classes: int) -> int:
    return -(-n_classes // WIDTH) * WIDTH


@subroutine(inline=True)
def _total(vector: Any) -> float:
    halves = vector + _swap_halves(vector)
    quarters = halves + _swap_pairs(halves)
    return float(lane_of(quarters, 0) + lane_of(quarters, 1))


@kernel
def sum_by_leaf(rows: ClassOdds, leaves: NDArray[np.int64], scale: float, part: int, sums: Floats) -> None:
    """Add to `sums`, (leaf, sum, padded class), the rows that are not held out, in `scale` steps a unit."""
    odds = rows.odds
    width = odds.shape[1]
    ranges = rows.ranges[part]
    for leaf in range(len(leaves)):
        expected = sums[leaf, EXPECTED]
        hessians = sums[leaf, HESSIANS]
        for side in range(0, 4, 2):
            for k in range(ranges[leaves[leaf], side], ranges[leaves[leaf], side + 1]):
                row = np.int64(rows.sample_indices[k])
                if side and len(rows.held_out) and rows.held_out[row]:
                    continue
                ahead = np.int64(rows.sample_indices[k + _LOOK_AHEAD])
                steps = scale * (rows.weights[row] if len(rows.weights) else 1.0)
                to_shares = rows.to_shares[row]
                for first in range(0, width, WIDTH):
                    prefetch(odds, ahead * width + first)
                    shares = _load(odds, row * width + first) * to_shares
                    weighted = shares * steps
                    curvature = weighted - weighted * shares
                    store(expected, first, _load(expected, first) + (weighted + ROUNDER - ROUNDER))
                    store(hessians, first, _load(hessians, first) + (curvature + ROUNDER - ROUNDER))
                sums[leaf, SEEN, np.int64(rows.outcome[row])] += steps + ROUNDER - ROUNDER


@kernel
def apply_leaves(
    rows: ClassOdds, leaves: NDArray[np.int64], factors: Floats, team: Floats, scale: float, part: int
) -> float:
    """Add a tree, and find each row's derivatives for the next team. Returns the held-out loss, in steps."""
    odds = rows.odds
    width = odds.shape[1]
    ranges = rows.ranges[part]
    zeros = _load(team, 0) * 0.0
    loss = 0.0
    for leaf in range(len(leaves)):
        for side in range(0, 4, 2):
            for k in range(ranges[leaves[leaf], side], ranges[leaves[leaf], side + 1]):
                row = np.int64(rows.sample_indices[k])
                ahead = np.int64(rows.sample_indices[k + _LOOK_AHEAD])
                to_shares = rows.to_shares[row]
                totals = zeros
                in_team = zeros
                for first in range(0, width, WIDTH):
                    prefetch(odds, ahead * width + first)
                    moved = _load(odds, row * width + first) * to_shares * _load(factors, leaf * width + first)
                    moved = moved + _LEAST_ODDS
                    store(odds, row * width + first, moved)
                    totals = totals + moved
                    in_team = in_team + moved * _load(team, first)
                to_shares = 1 / _total(totals)
                rows.to_shares[row] = to_shares
                share = min(_total(in_team) * to_shares, 1.0)
                seen = np.int64(rows.outcome[row])
                rows.team_derivatives[0, row] = share - team[seen]
                rows.team_derivatives[1, row] = share * (1 - share)
                if side and len(rows.held_out) and rows.held_out[row]:
                    steps = scale * (rows.weights[row] if len(rows.weights) else 1.0)
                    loss += np.rint(-np.log(odds[row, seen] * to_shares) * steps)
    return loss
