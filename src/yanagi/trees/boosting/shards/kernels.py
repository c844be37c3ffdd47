"""How a shard of rows answers each message."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import is_drawn, random_bits
from yanagi.core.types import Floats
from yanagi.jit.arithmetic import round_small
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import prefetch
from yanagi.jit.numba_internals.calls import call_at
from yanagi.trees.boosting.shards.histograms import LOOK_AHEAD, fill
from yanagi.trees.boosting.shards.messages import (
    COARSE_ROWS,
    FINISH,
    FULL,
    G_SQUARES,
    G_USED,
    H_USED,
    LIGHT_ROWS,
    MOST_LOSS,
    ROWS,
    SPLIT,
    SQUARES_UNIT,
    START,
    SUM_GRADIENTS,
    SUM_HESSIANS,
    WEIGHT,
    Message,
    Reply,
    record,
    share_of_columns,
)
from yanagi.trees.boosting.shards.partition import deal_rows, join_sides, partition

BLOCK = 512
_COARSE_STEPS = 16

TERMS = record(
    derivatives=np.int64,  # the addresses of the loss's kernels
    row_losses=np.int64,
    parameter=np.float64,
    first_row=np.int64,  # the global number of this shard's first row
    seed=np.uint64,
    subsample=np.float64,
    weights_repeat=np.bool_,  # weights are small whole numbers, and must act exactly as repeated rows
    tallies_weight=np.bool_,  # hessians do not give a node's weight
    weight_scale=np.float64,
    light_weight=np.float64,  # under this weight, a row would get too few steps in half a word
    loss_scale=np.float64,
    column_shares=np.int64,  # the tasks that fill the histograms of a single part; 0 if each part fills its own
)


class ShardArrays(NamedTuple):
    """A shard's arrays. It is cut into parts, which threads work on side by side."""

    terms: NDArray[Any]  # one TERMS
    columns: NDArray[Any]
    narrow: NDArray[np.uint8]  # (column, row)
    wide: NDArray[np.uint16]
    across: NDArray[np.uint8]  # `narrow` again, as (row, lane)
    outcome: Floats
    weights: Floats  # empty without weights
    held_out: NDArray[np.bool_]  # empty if no row is
    judged: NDArray[np.uint32]  # the numbers of those rows
    scores: Floats  # (output, row)
    cache: Floats  # the loss's own
    packed: NDArray[np.int64]  # (word, row)
    sample_indices: NDArray[np.uint32]  # row numbers, grouped by leaf
    spare: NDArray[np.uint32]
    ranges: NDArray[np.int64]  # (part, node, 4): begin and end in `sample_indices` of the drawn rows, then the rest
    bounds: NDArray[np.int64]  # of the parts
    judged_bounds: NDArray[np.int64]  # of the parts, in `judged`
    scratch: Floats  # (part, 4, BLOCK); the last row only keeps the threads out of each other's cache lines
    drawn: NDArray[np.uint8]  # scratch: (part, 2 * BLOCK), of which the second half does the same


@kernel
def answer(rows: ShardArrays, message: Message, reply: Reply, part: int) -> None:
    """Carry out the message on one part of the shard.

    Where threads share out the columns of a single part, that leaves the histograms to tasks numbered from 1.
    """
    order = message.order[0]
    terms = rows.terms[0]
    first_column = 0
    last_column = 0 if terms.column_shares else len(rows.columns)
    if part < len(reply.tallies):
        tallies = reply.tallies[part]
        for k in range(len(tallies)):
            tallies[k] = 0
        if order.kind == START:
            _start(rows, order, part, tallies)
        elif order.kind == SPLIT:
            _split(rows, message, tallies, part)
        else:
            _finish(rows, order, message.leaf_values, part, tallies)
    else:
        first_column, last_column = share_of_columns(rows.columns, part - 1, terms.column_shares)
        part = 0
    for s in range(order.count if order.kind != FINISH and first_column < last_column else 0):
        split = message.splits[s]
        columns = rows.columns[first_column:last_column]
        begin = U(rows.ranges[part, split.small, 0])
        end = U(rows.ranges[part, split.small, 1])
        for word in range(order.words if split.wants_histogram else 0):
            histogram = reply.histograms[word, part, s]
            fill(columns, rows.across, rows.wide, rows.packed[word], rows.sample_indices, begin, end, histogram)


@subroutine
def _split(rows: ShardArrays, message: Message, tallies: NDArray[np.int64], part: int) -> None:
    order = message.order[0]
    terms = rows.terms[0]
    ranges = rows.ranges[part]
    sample_indices = rows.sample_indices
    spare = rows.spare[rows.bounds[part] :]
    for s in range(order.count):
        split = message.splits[s]
        goes_left = message.goes_left[s]
        column = rows.columns[split.column]
        for side in range(0, 4, 2):
            begin = U(ranges[split.node, side])
            end = U(ranges[split.node, side + 1])
            if column.is_narrow:
                middle = partition(rows.narrow[column.place], goes_left, sample_indices, spare, begin, end)
            else:
                middle = partition(rows.wide[column.place], goes_left, sample_indices, spare, begin, end)
            ranges[split.left, side] = begin
            ranges[split.left, side + 1] = middle
            ranges[split.left + 1, side] = middle
            ranges[split.left + 1, side + 1] = end
        first = U(ranges[split.small, 0])
        last = U(ranges[split.small, 1])
        weight = np.int64(0 if len(rows.weights) else last - first)
        for k in range(first, last if len(rows.weights) and terms.tallies_weight else first):
            weight += round_small(rows.weights[sample_indices[k]] * terms.weight_scale)
        tallies[s] = weight


@subroutine
def _start(rows: ShardArrays, order: Any, part: int, tallies: NDArray[np.int64]) -> None:
    """Draw the round's sample, and turn its derivatives into whole numbers."""
    terms = rows.terms[0]
    sample_indices = rows.sample_indices
    begin = rows.bounds[part]
    end = rows.bounds[part + 1]
    g = rows.scratch[part, 0]
    h = rows.scratch[part, 1]
    w = rows.scratch[part, 2]
    seed = random_bits(terms.seed, order.round)
    chance = terms.subsample
    front = U(begin)
    drawn = rows.drawn[part]
    spare = rows.spare[begin:]
    holds_out = len(rows.held_out) > 0
    for start in range(begin, end, BLOCK):
        count = U(min(BLOCK, end - start))
        first = U(start)
        call_at(
            terms.derivatives,
            (rows.outcome, rows.scores, rows.cache, order.output, start, terms.parameter, g[:count], h[:count]),
        )
        if len(rows.weights):
            for k in range(count):
                w[k] = rows.weights[first + k]
        else:
            for k in range(count):
                w[k] = 1.0
        for k in range(count):
            sample_indices[first + k] = first + k
        if holds_out or terms.subsample < 1:
            row = U(terms.first_row) + first
            for k in range(count):
                drawn[k] = is_drawn(seed, row + k, chance)
            for k in range(count if holds_out else U(0)):
                drawn[k] &= not rows.held_out[first + k]
            for k in range(count):
                w[k] = w[k] if drawn[k] else 0.0
            front = deal_rows(drawn, sample_indices, spare, front, first, count)
        else:
            front += count
        _quantise(g[:count], h, w, terms, order, rows.packed[0, first:], rows.packed[1, first:], tallies)
    join_sides(sample_indices, spare, front, U(end))
    tallies[ROWS] = front - U(begin)
    root = rows.ranges[part, 0]
    root[0] = begin
    root[1] = np.int64(front)
    root[2] = np.int64(front)
    root[3] = end


@subroutine
def _quantise(
    g: Floats,
    h: Floats,
    w: Floats,
    terms: Any,
    order: Any,
    first_word: NDArray[np.int64],
    second_word: NDArray[np.int64],
    tallies: NDArray[np.int64],
) -> None:
    count = U(len(g))
    g_scale = order.g_scale
    h_scale = order.h_scale
    h_bits = order.h_bits
    g_share = FULL / order.g_room
    h_share = FULL / order.h_room
    full = float(FULL)
    repeats = terms.weights_repeat
    weight_scale = terms.weight_scale
    light_weight = terms.light_weight
    as_copies = repeats and terms.subsample == 1  # otherwise a heavy row counts as one noisy row, which is safer
    coarse = light = weight = g_used = h_used = squares = sum_gradients = sum_hessians = np.int64(0)
    for k in range(count):
        g_steps = g[k] * g_scale
        h_steps = h[k] * h_scale
        size = abs(g_steps * w[k])
        coarse += (size > 0) & (size < _COARSE_STEPS)
        light += (w[k] > 0) & (w[k] < light_weight)
        weight += round_small(w[k] * weight_scale)
        g[k] = (np.rint(g_steps) if repeats else g_steps) * w[k] if w[k] > 0 else 0.0
        h[k] = (np.rint(h_steps) if repeats else h_steps) * w[k] if w[k] > 0 else 0.0
    for k in range(count):
        g_part = abs(g[k]) * g_share
        h_part = h[k] * h_share
        g_part = g_part if g_part < full else full
        g_used += round_small(g_part)
        copies = w[k] if as_copies and w[k] > 1 else 1.0
        squares += round_small(np.rint(g_part * g_part / (copies * copies * SQUARES_UNIT)) * copies)
        h_used += round_small(h_part if h_part < full else full)
    if order.words == 1:
        for k in range(count):
            g_whole = round_small(g[k])
            h_whole = round_small(h[k])
            first_word[k] = (g_whole << h_bits) + h_whole
            sum_gradients = sum_gradients + g_whole
            sum_hessians = sum_hessians + h_whole
    else:
        for k in range(count):
            first_word[k] = np.int64(np.rint(g[k]))
            second_word[k] = np.int64(np.rint(h[k]))
            sum_gradients = sum_gradients + first_word[k]
            sum_hessians = sum_hessians + second_word[k]
    tallies[G_USED] += g_used
    tallies[G_SQUARES] += squares
    tallies[H_USED] += h_used
    tallies[SUM_GRADIENTS] += sum_gradients
    tallies[SUM_HESSIANS] += sum_hessians
    tallies[WEIGHT] += weight
    tallies[COARSE_ROWS] += coarse
    tallies[LIGHT_ROWS] += light


@subroutine
def _finish(rows: ShardArrays, order: Any, values: Floats, part: int, tallies: NDArray[np.int64]) -> None:
    """Add the tree to the scores. After a round's last tree, tally the held-out loss."""
    terms = rows.terms[0]
    sample_indices = rows.sample_indices
    ranges = rows.ranges[part]
    scores = rows.scores[order.output]
    for node in range(order.count):
        value = values[node]
        for side in range(0, 4 if value == value else 0, 2):
            for k in range(U(ranges[node, side]), U(ranges[node, side + 1])):
                prefetch(scores, sample_indices[k + U(2 * LOOK_AHEAD)])
                scores[sample_indices[k]] += value
    if terms.row_losses and order.output == len(rows.scores) - 1:
        losses = rows.scratch[part, 0]
        total = np.int64(0)
        end = rows.judged_bounds[part + 1]
        for start in range(rows.judged_bounds[part], end, BLOCK):
            block = rows.judged[start : min(start + BLOCK, end)]
            call_at(terms.row_losses, (rows.outcome, rows.scores, block, terms.parameter, losses))
            for k in range(U(len(block))):
                steps = losses[k] * terms.loss_scale * (rows.weights[block[k]] if len(rows.weights) else 1.0)
                steps = max(steps, 0.0) if steps < MOST_LOSS else MOST_LOSS  # a NaN counts as the most
                total = min(total + np.int64(steps), np.int64(MOST_LOSS))
        tallies[0] = total
