"""The grower: `plan` writes the next message, and `receive` takes in the replies. It never sees a row.

Trees grow best leaf first. To save round trips, a message may split other promising leaves ahead of
their turn; a split whose turn never comes is dropped, so the size of a batch does not change the tree.
"""

from typing import Any

import numpy as np

from yanagi.arrays.random import random_bits
from yanagi.jit.decorators import kernel, subroutine
from yanagi.trees.boosting.grower.columns import choose_columns, draw_tree_columns
from yanagi.trees.boosting.grower.splitting import make_leaf, split_leaf
from yanagi.trees.boosting.grower.state import NO_SPLIT, GrowerState, rate_in
from yanagi.trees.boosting.shards.messages import (
    FINISH,
    FULL,
    G_SQUARES,
    MOST_LOSS,
    SPLIT,
    SQUARES_UNIT,
    START,
    SUM_GRADIENTS,
    SUM_HESSIANS,
    WEIGHT,
    Message,
    Reply,
)
from yanagi.trees.boosting.shards.quantization import TWO_WORD_ROOM, scales_fit

# What `plan` leaves in `progress.pause`, and where a tree stands.
NO_PAUSE, ROUNDS_DONE, NEEDS_ROOM, LEAVES_READY = range(4)
_UNSTARTED, _GROWING, _GROWN = range(3)


@kernel
def plan(grower: GrowerState, message: Message) -> None:
    """Write the next message, or the reason to pause. After a pause, call again."""
    order = message.order[0]
    rules = grower.rules[0]
    progress = grower.progress[0]
    progress.pause = NO_PAUSE
    if progress.stage == _UNSTARTED:
        if order.round >= progress.last_round:
            progress.pause = ROUNDS_DONE
        elif progress.n_finished + 2 * rules.most_leaves > len(grower.finished):
            progress.pause = NEEDS_ROOM
        order.kind = START
        order.count = 1
        order.g_scale = grower.scales[order.output, 0]
        order.h_scale = grower.scales[order.output, 1]
        message.splits[0].small = 0
        message.splits[0].wants_histogram = True
        return
    if progress.stage == _GROWING:
        _collect_candidates(grower, order)
        due = _keep_splits(grower)
        if due != NO_SPLIT:
            if progress.n_free < len(message.splits) or progress.n_levels + message.goes_left.size > len(grower.levels):
                progress.pause = NEEDS_ROOM
                return
            _split_batch(grower, message, due)
            return
        progress.stage = _GROWN
        order.kind = FINISH
        order.count = progress.n_nodes
        _list_leaves(grower.nodes, message.leaf_values[: progress.n_nodes])
        if rules.pauses_at_leaves:
            progress.pause = LEAVES_READY


@subroutine
def _collect_candidates(grower: GrowerState, order: Any) -> None:
    """Each searched leaf takes its best candidate, or gives up its histogram."""
    progress = grower.progress[0]
    rules = grower.rules[0]
    least_gain = 2 * rules.leaf_penalty * order.g_scale / order.h_scale * order.g_scale
    for index in range(progress.n_searched):
        node = grower.nodes[grower.searched[index]]
        node.merit = least_gain
        for task in range(len(grower.candidates) if node.may_split else 0):
            found = grower.candidates[task, index]
            if found.merit > node.merit:
                node.merit = found.merit
                node.gain = found.gain
                node.column = found.column
                node.cut = found.cut
                node.missing_left = found.missing_left
        if node.column == NO_SPLIT:
            grower.free_slots[progress.n_free] = node.slot
            progress.n_free += 1
        elif node.depth == 0:
            grower.open_leaves[0] = 0
            progress.n_open = 1
    progress.n_searched = 0


@subroutine
def _keep_splits(grower: GrowerState) -> int:
    """Keep splits in their turn, until one is due that the shards have not made. Return its leaf, or NO_SPLIT."""
    progress = grower.progress[0]
    rules = grower.rules[0]
    leaves = grower.open_leaves
    nodes = grower.nodes
    while progress.n_open > 0 and progress.n_leaves < rules.most_leaves:
        best = progress.n_open - 1  # where order does not matter, going deep first keeps few histograms alive
        for k in range(progress.n_open if rules.best_first else 0):
            if nodes[leaves[k]].merit > nodes[leaves[best]].merit:
                best = k
        node = nodes[leaves[best]]
        if not node.left:
            return int(leaves[best])
        node.is_kept = True
        progress.n_leaves += 1
        progress.n_open -= 1
        leaves[best] = leaves[progress.n_open]
        for child in range(node.left, node.left + 2):
            leaves[progress.n_open] = child
            progress.n_open += nodes[child].column != NO_SPLIT
    return NO_SPLIT


@subroutine
def _split_batch(grower: GrowerState, message: Message, due: int) -> None:
    """Split the leaf that is due, and ahead of their turn the best others that are likely to have one."""
    order = message.order[0]
    progress = grower.progress[0]
    nodes = grower.nodes
    to_come = grower.rules[0].most_leaves - progress.n_leaves
    made_ahead = (progress.n_nodes + 1) // 2 - progress.n_leaves
    most = min(len(message.splits), max(grower.rules[0].most_leaves - made_ahead, 1))  # or the nodes would not fit
    order.kind = SPLIT
    order.count = 0
    while due != NO_SPLIT:
        split = message.splits[order.count]
        split.node = due
        split.wants_histogram = to_come > 1 and nodes[due].depth + 1 < grower.rules[0].most_depth
        split_leaf(grower, order, split, message.goes_left[order.count])
        order.count = order.count + 1
        due = NO_SPLIT
        for k in range(progress.n_nodes if order.count < most else 0):
            if (
                nodes[k].column != NO_SPLIT
                and not nodes[k].left
                and (due == NO_SPLIT or nodes[k].merit > nodes[due].merit)
            ):
                due = k
        if due != NO_SPLIT and _n_waiting_before(nodes, progress.n_nodes, due) >= to_come:
            due = NO_SPLIT


@subroutine
def _n_waiting_before(nodes: Any, n_nodes: int, leaf: int) -> int:
    """The splits that are made, not yet kept, and better than this leaf's."""
    count = 0
    for k in range(n_nodes):
        count += nodes[k].left != 0 and not nodes[k].is_kept and nodes[k].merit >= nodes[leaf].merit
    return count


@subroutine
def _list_leaves(nodes: Any, values: Any) -> None:
    for k in range(len(values)):
        values[k] = np.nan if k or nodes[0].is_kept else nodes[0].value
    for k in range(len(values)):
        for child in range(nodes[k].left, nodes[k].left + 2 * nodes[k].is_kept):
            values[child] = np.nan if nodes[child].is_kept else nodes[child].value


@subroutine
def _finish_tree(grower: GrowerState, order: Any, held_out_loss: int) -> None:
    """Copy the kept nodes out, level by level."""
    progress = grower.progress[0]
    out = grower.finished
    at = progress.n_finished
    end = progress.n_finished + 1
    out[at].source = 0
    while at < end:
        copy = out[at]
        node = grower.nodes[copy.source]
        copy.weight = node.weight
        copy.value = node.value
        copy.held_out_loss = held_out_loss
        copy.column = NO_SPLIT
        copy.left = 0
        copy.gain = 0.0
        copy.missing_left = False
        copy.n_levels = 0
        if node.is_kept:
            copy.column = node.column
            copy.cut = node.cut
            copy.missing_left = node.missing_left
            copy.left = end
            copy.first_level = node.first_level
            copy.n_levels = node.n_levels
            copy.gain = node.gain / order.g_scale * (order.h_scale / order.g_scale) / 2
            out[end].source = node.left
            out[end + 1].source = node.left + 1
            end += 2
        at += 1
    progress.n_finished = end


@kernel
def receive(grower: GrowerState, message: Message, reply: Reply) -> None:
    """Take in the tallies, and list the new leaves for `search`."""
    order = message.order[0]
    rules = grower.rules[0]
    progress = grower.progress[0]
    tallies = reply.tallies[0]
    for part in range(1, len(reply.tallies)):
        for k in range(len(tallies)):
            tallies[k] += reply.tallies[part, k]
        if order.kind == FINISH:
            tallies[0] = min(tallies[0], MOST_LOSS)
    nodes = grower.nodes
    if order.kind == FINISH:
        _finish_tree(grower, order, tallies[0])
        progress.stage = _UNSTARTED
        order.output = (order.output + 1) % len(grower.scales)
        order.round += order.output == 0
        return
    if order.kind == START:
        if not scales_fit(grower.scales[order.output], order, rules, tallies):
            return
        largest = rules.largest_value
        rules.learning_rate = rate_in(order.round, rules.first_rate, rules.quickening)
        make_leaf(nodes[0], tallies[SUM_GRADIENTS], tallies[SUM_HESSIANS], np.int64(0), -largest, largest, order, rules)
        nodes[0].weight_steps = tallies[WEIGHT]
        nodes[0].slot = 0
        order.chance_gain = (
            tallies[G_SQUARES] * (order.g_room / FULL) ** 2 * SQUARES_UNIT / max(tallies[SUM_HESSIANS], 1)
        )
        nodes[0].seed = random_bits(rules.seed, order.round * len(grower.scales) + order.output)
        draw_tree_columns(grower.in_tree, rules.n_tree_columns, nodes[0].seed)
        progress.stage = _GROWING
        progress.n_open = 0
        progress.n_nodes = progress.n_leaves = progress.n_searched = 1
        progress.n_free = len(grower.free_slots) - 1
        for k in range(progress.n_free):
            grower.free_slots[k] = progress.n_free - k
        grower.searched[0] = grower.searched[1] = 0
    else:
        progress.n_searched = 2 * order.count
        for s in range(order.count):
            split = message.splits[s]
            parent = nodes[split.node]
            other = 2 * split.left + 1 - split.small
            small = nodes[split.small]
            large = nodes[other]
            small.weight_steps = tallies[s]
            large.weight_steps = parent.weight_steps - tallies[s]
            progress.n_free -= 1
            small.slot = grower.free_slots[progress.n_free]
            large.slot = parent.slot
            grower.searched[2 * s] = split.small
            grower.searched[2 * s + 1] = other

    for index in range(progress.n_searched):
        node = grower.nodes[grower.searched[index]]
        node.weight = (
            node.weight_steps / rules.weight_scale if rules.tallies_weight else node.sum_hessians / order.h_scale
        )
        by_weight = rules.least_leaf_weight * node.sum_hessians / node.weight if node.weight else 0.0
        node.least = np.ceil(min(max(rules.least_leaf_hessian * order.h_scale, by_weight, 1.0), TWO_WORD_ROOM))
        node.may_split = message.splits[index // 2].wants_histogram and node.sum_hessians // 2 >= node.least
        if node.may_split:
            choose_columns(grower, grower.searched[index], grower.tried[index])
