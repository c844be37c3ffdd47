"""The grower's main loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.native.jit import U, kernel, subroutine
from yanagi.trees.cart.absolute import AbsoluteError
from yanagi.trees.cart.classes import ClassImpurity
from yanagi.trees.cart.criterion import origin_at, summarise
from yanagi.trees.cart.custom import CalledBack
from yanagi.trees.cart.moments import Moments
from yanagi.trees.cart.records import GAPS_UNSEEN, Codes, Limits, Lineup, Sprout, Totals
from yanagi.trees.cart.routing import partition
from yanagi.trees.cart.search import TIE, find_split, left_is_heavier

Criterion = Moments | ClassImpurity | AbsoluteError | CalledBack
_MOST_EFFORT = 20_000_000  # cells between two returns to Python, which looks for Ctrl-C


@kernel
def grow(
    criterion: Criterion, codes: Codes, samples: NDArray[Any], limits: Limits, lineup: Lineup, sprout: Sprout, seed: int
) -> bool:
    """Grow for a while, or until the pool of levels needs more room. Returns whether the tree is complete."""
    nodes, waiting, progress, effort = sprout.nodes, sprout.waiting, sprout.progress[0], np.int64(0)
    while effort < _MOST_EFFORT and progress.n_pooled + len(lineup.ranked) <= len(sprout.levels):
        if progress.n_assessed == progress.n_nodes:
            if progress.n_waiting == 0 or progress.n_nodes == 2 * limits.max_leaves - 1:
                _settle_gaps(nodes, progress.n_nodes)
                return True
            progress.n_waiting -= 1
            node = nodes[U(waiting[U(progress.n_waiting)])]
            node.left = progress.n_nodes
            progress.n_nodes += 2
            partition(codes, sprout, node, node.low)
            nodes[U(node.left)].depth = nodes[U(node.left + 1)].depth = node.depth + 1

        index = U(progress.n_assessed)
        progress.n_assessed += 1
        node = nodes[index]
        count = U(node.end) - U(node.begin)
        totals = _gather_members(criterion, samples, sprout, U(node.begin), count, lineup.members)
        summary = summarise(criterion, lineup.members, count, totals, sprout.values, index)
        node.left, node.weight, node.size = 0, summary.weight, totals.size
        node.impurity = summary.impurity * summary.unit
        if totals.squares == 0 or totals.size < limits.min_split_size or node.depth >= limits.max_depth:
            continue
        effort += np.int64(count) * limits.max_features
        score = find_split(criterion, codes, limits, lineup, sprout, index, totals, summary, seed)
        node.gain = max(score - summary.base, 0.0) * summary.unit
        if score < 0 or node.gain - TIE * score <= limits.min_gain:
            continue
        if codes.columns[U(node.feature)].is_category:
            progress.n_pooled = node.high
        else:
            _place_threshold(codes, node)
        place = U(progress.n_waiting)
        while limits.max_leaves and place and nodes[U(waiting[place - U(1)])].gain >= node.gain - TIE * score:
            waiting[place] = waiting[place - U(1)]
            place -= U(1)
        waiting[place] = index
        progress.n_waiting += 1
    return False


@subroutine(inline=True)
def _gather_members(
    criterion: Criterion, samples: NDArray[Any], sprout: Sprout, begin: Any, count: Any, members: NDArray[Any]
) -> Totals:
    rows, draws = sprout.rows, sprout.draws
    origin = origin_at(criterion, samples[rows[begin]].target)
    pull, mass, size, squares = 0.0, 0.0, 0.0, 0.0
    for k in range(count):
        sample, times, member = samples[rows[begin + k]], np.float64(draws[rows[begin + k]]), members[k]
        distance = sample.target - origin
        own_pull, own_mass, own_size = sample.pull * times * distance, sample.mass * times, sample.size
        member.pull, member.mass, member.size, member.target = own_pull, own_mass, own_size, sample.target
        pull, mass, size, squares = pull + own_pull, mass + own_mass, size + own_size, squares + own_pull * distance
    return Totals(origin, pull, mass, size, squares)


@subroutine(inline=True)
def _place_threshold(codes: Codes, node: Any) -> None:
    column = codes.columns[U(node.feature)]
    if node.high == column.gap:
        node.low, node.threshold = column.gap - 1, np.inf
        return
    if not codes.exact:
        node.low = (node.low + node.high - 1) >> 1
        node.high = node.low + 1
    node.threshold = codes.marks[U(column.marks + node.low)]


@subroutine
def _settle_gaps(nodes: NDArray[Any], count: int) -> None:
    for index in range(U(count)):
        node = nodes[index]
        heavier = left_is_heavier(nodes[U(node.left)].weight, nodes[U(min(node.left + 1, count - 1))].weight)
        node.gaps = heavier if node.gaps == GAPS_UNSEEN else node.gaps
