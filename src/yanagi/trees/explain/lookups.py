"""Kernels that explain many rows by looking their values up in tables.

A *chunk* is a subtree with the path that leads to it, small enough that a few bits hold a row's *pattern*: for each
player on the path whether the row follows all of its splits, and for each split of the subtree whether it goes right.
A chunk's table has a *line* of eight players' values for each pattern. Chunks that have eight players or fewer between
them form a *group*, whose lines are summed in a register. A chunk with more players has a *panel* of tables for each
eight. A whole tree can stand for a chunk, with the leaf that a row reaches as its pattern.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.jit.intrinsics import flat_element, trailing_zeros
from yanagi.jit.short_loops import add_into
from yanagi.jit.simd import store, vector_loader, where
from yanagi.jit.transposing import add_transposed
from yanagi.trees.predict.sweep import BLOCK, CUT, MASK, load_block, take_step

Integers = NDArray[np.int64]
Bytes = NDArray[np.int8]
Shorts = NDArray[np.int16]

LINE = 8
BITS = 8
"""Of a pattern. Only a chunk of one or two leaves may have more, up to `MOST_BITS`."""
MOST_BITS = 11
_load_line = vector_loader(LINE)


class Outline(NamedTuple):
    """For each node, what the chunks need to know of its place in its tree."""

    parent: Integers  # -1 for a root
    step: Integers  # a split's place in the `Sweep`
    n_leaves: Integers
    first_leaf: Integers  # an index into `leaves`
    n_met: Integers  # the players of the splits above it
    rank: Integers  # of a split's player, in the order in which the path meets them
    player: Integers
    leaves: Integers  # not by node: every leaf, from left to right


class Groups(NamedTuple):
    """Group `g` has the chunks from `starts[g]`, and the players from `player_starts[g]`, in whole lines."""

    chunks: Integers  # each one's top node
    outputs: Integers  # by chunk
    offsets: Integers  # the patterns of all earlier chunks, and then of all
    starts: Integers
    player_starts: Integers
    players: Integers  # one more than the last player fills a line up
    table_starts: Integers
    by_leaf: bool


@kernel
def rank_players(left: NDArray[np.int32], outline: Outline) -> None:
    """Fill in `parent`, `n_met` and `rank`, which start as they are for a root."""
    for node in range(len(left)):
        if outline.n_leaves[node] == 1:
            continue
        above = outline.parent[node]
        while above >= 0 and outline.player[above] != outline.player[node]:
            above = outline.parent[above]
        outline.rank[node] = outline.n_met[node] if above < 0 else outline.rank[above]
        for child in range(left[node], left[node] + 2):
            outline.parent[child] = node
            outline.n_met[child] = outline.n_met[node] + (above < 0)


@kernel
def mark_players(left: NDArray[np.int32], outline: Outline, bit_of: Integers, marks: Integers) -> None:
    """Set in each node's `marks`, which start at 0, the bits of the players that are above it or beneath it."""
    for node in range(len(left)):
        if outline.parent[node] >= 0:
            marks[node] = marks[outline.parent[node]] | bit_of[outline.player[outline.parent[node]]]
    for node in range(len(left) - 1, -1, -1):
        if outline.n_leaves[node] > 1:
            marks[node] = marks[left[node]] | marks[left[node] + 1]


@kernel
def form_groups(
    outline: Outline, step_players: Integers, groups: Groups, most_chunks: int, seen: Integers, own: Integers
) -> int:
    """Fill in `starts`, `player_starts` and `players`, and return the number of groups.

    `seen` is (2, players) and starts at -1: the last chunk and the last group that had each. `own` is room for them.
    """
    group = -1
    end = 0
    for chunk in range(len(groups.chunks)):
        top = groups.chunks[chunk]
        n_own = 0
        n_new = 0
        step = outline.step[top] + outline.n_leaves[top] - 1
        above = outline.parent[top]
        while step > outline.step[top] or above >= 0:
            if above >= 0:
                player = outline.player[above]
                above = outline.parent[above]
            else:
                step -= 1
                player = step_players[step]
            if seen[0, player] != chunk:
                seen[0, player] = chunk
                own[n_own] = player
                n_own += 1
                n_new += seen[1, player] != group
        fits = group >= 0 and groups.outputs[chunk] == groups.outputs[chunk - 1]
        if fits:
            n_held = end - groups.player_starts[group]
            room = 2 * n_own if groups.by_leaf else n_own  # a spare line costs less than another group
            room = -(-(room if room > n_held else n_held) // LINE) * LINE
            fits = n_held + n_new <= room and chunk - groups.starts[group] < most_chunks
        if not fits:
            group += 1
            end = -(-end // LINE) * LINE
            groups.starts[group] = chunk
            groups.player_starts[group] = end
        for k in range(n_own):
            if seen[1, own[k]] != group:
                seen[1, own[k]] = group
                groups.players[end] = own[k]
                end += 1
    groups.starts[group + 1] = len(groups.chunks)
    groups.player_starts[group + 1] = -(-end // LINE) * LINE
    return group + 1


@subroutine(inline=True)
def _goes_right(sweep: Any, step: int, codes: Bytes, first_lane: int) -> Any:
    lane = load_block(codes, (first_lane + sweep.lane[U(step)]) * BLOCK)
    return (lane & sweep.steps[U(step), MASK]) > sweep.steps[U(step), CUT]


@subroutine(inline=True)
def _patterns_of(sweep: Any, outline: Outline, top: int, codes: Bytes, first_lane: int, zeros: Any) -> Any:
    """A block's patterns in one chunk. Every bit starts as 1, and a split may clear its own."""
    n_met = outline.n_met[U(top)]
    n_splits = outline.n_leaves[U(top)] - 1
    patterns = zeros + ((1 << (n_met + n_splits)) - 1)
    for k in range(n_splits):
        right = _goes_right(sweep, outline.step[U(top)] + k, codes, first_lane)
        patterns = where(right, patterns, patterns & ~(1 << (n_met + k)))
    node = top
    while outline.parent[U(node)] >= 0:
        above = U(outline.parent[U(node)])
        right = _goes_right(sweep, outline.step[above], codes, first_lane)
        strayed = patterns & ~(1 << outline.rank[above])
        if outline.first_leaf[U(node)] == outline.first_leaf[above]:
            patterns = where(right, strayed, patterns)
        else:
            patterns = where(right, patterns, strayed)
        node = outline.parent[U(node)]
    return patterns


@kernel
def find_patterns(sweep: Any, outline: Outline, tops: Integers, by_leaf: bool, codes: Bytes, patterns: Shorts) -> None:
    """Fill in `patterns`, (blocks, chunks, BLOCK), from `codes`, (blocks, lanes, BLOCK)."""
    for block in range(len(codes)):
        first_lane = block * codes.shape[1]
        for chunk in range(len(tops)):
            top = tops[chunk]
            at = (block * len(tops) + chunk) * BLOCK
            position = load_block(patterns, at) & 0
            if not by_leaf:
                store(patterns, at, _patterns_of(sweep, outline, top, codes, first_lane, position))
                continue
            for step in range(U(outline.step[top]), U(outline.step[top] + outline.n_leaves[top] - 1)):
                lane = load_block(codes, (first_lane + sweep.lane[step]) * BLOCK)
                position = take_step(sweep.steps, step, lane, position)
            store(patterns, at, position & 255)  # the steps hold bytes with a sign


@subroutine(inline=True)
def _line_of(tables: Floats, table: int, patterns: Shorts, at: int) -> Any:
    return _load_line(tables, table + LINE * np.int64(flat_element(patterns, at)))


@kernel
def add_lines(groups: Groups, first: int, last: int, width: int, tables: Floats, patterns: Shorts, phi: Floats) -> None:
    """Add some groups to `phi`, (blocks, outputs, players and a spare one, BLOCK). The other arrays hold just these."""
    for group in range(first, last):
        low = groups.starts[group]
        high = groups.starts[group + 1]
        panel = groups.table_starts[group] - groups.table_starts[first] - LINE * groups.offsets[low]
        for output in range(groups.outputs[low], groups.outputs[low] + width):
            for start in range(groups.player_starts[group], groups.player_starts[group + 1], LINE):
                own = groups.players[start:]
                places = (
                    own[0] * BLOCK,
                    own[1] * BLOCK,
                    own[2] * BLOCK,
                    own[3] * BLOCK,
                    own[4] * BLOCK,
                    own[5] * BLOCK,
                    own[6] * BLOCK,
                    own[7] * BLOCK,
                )
                for block in range(len(phi)):
                    sums = (block * phi.shape[1] + output) * phi.shape[2] * BLOCK
                    of_block = (block * patterns.shape[1] - groups.starts[first]) * BLOCK
                    for row in range(0, BLOCK, LINE):
                        a = b = c = d = e = f = g = h = where(_load_line(tables, 0) > 0, 0.0, 0.0)
                        for chunk in range(low, high):
                            table = panel + LINE * groups.offsets[U(chunk)]
                            at = of_block + chunk * BLOCK + row
                            a = a + _line_of(tables, table, patterns, at)
                            b = b + _line_of(tables, table, patterns, at + 1)
                            c = c + _line_of(tables, table, patterns, at + 2)
                            d = d + _line_of(tables, table, patterns, at + 3)
                            e = e + _line_of(tables, table, patterns, at + 4)
                            f = f + _line_of(tables, table, patterns, at + 5)
                            g = g + _line_of(tables, table, patterns, at + 6)
                            h = h + _line_of(tables, table, patterns, at + 7)
                        add_transposed(phi, places, sums + row, (a, b, c, d, e, f, g, h))
                panel += LINE * (groups.offsets[high] - groups.offsets[low])


class Room(NamedTuple):
    """For one leaf at a time. A set of the players on its path has a bit for each, by rank."""

    weights: Floats  # [n, 0 or 1, size]: of a set of that size among n players, for a player outside it or in it
    slot_of: Integers  # by player: its place among the group's
    bit_of: Integers  # by slot: the player's bit, or 0 if it is not on the path
    masks: Integers  # by rank: the bits of a pattern that tell whether a row follows this player
    wanted: Integers  # and their values if it does
    shares: Floats  # by rank: the training weight that follows the player
    followed: Integers  # by pattern: the set of players that it follows
    sizes: Integers  # by set
    chances: Floats  # by set: the share of the background that follows all of these players
    lines: Floats  # by set: the values of a row that follows just these, if the leaf holds 1
    counts: Floats  # by pattern: its share of the background


@subroutine(inline=True)
def _trace_path(nodes: Any, outline: Outline, top: int, leaf: int, room: Room) -> None:
    for k in range(2 * LINE):
        room.bit_of[k] = 0
        room.masks[k] = 0
        room.wanted[k] = 0
        room.shares[k] = 1.0
    node = leaf
    while outline.parent[node] >= 0:
        above = outline.parent[node]
        rank = outline.rank[above]
        left = nodes.left[above]
        both = nodes.weight[left] + nodes.weight[left + 1]
        room.shares[rank] *= nodes.weight[node] / both if both > 0 else 0.5
        room.bit_of[room.slot_of[outline.player[above]]] = 1 << rank
        is_inside = above >= top
        bit = 1 << (outline.n_met[top] + outline.step[above] - outline.step[top] if is_inside else rank)
        room.masks[rank] |= bit
        room.wanted[rank] |= 0 if is_inside and node == left else bit
        node = above


@subroutine(inline=True)
def _find_chances(n_met: int, n_patterns: int, has_background: bool, room: Room) -> None:
    chances = room.chances
    if not has_background:
        chances[0] = 1.0
        for players in range(U(1), U(1 << n_met)):
            chances[players] = chances[players & (players - U(1))] * room.shares[trailing_zeros(players)]
        return
    for players in range(U(1 << n_met)):
        chances[players] = 0.0
    for pattern in range(U(n_patterns)):
        chances[U(room.followed[pattern])] += room.counts[pattern]
    for rank in range(n_met):
        for players in range(1 << n_met):
            if players >> rank & 1:
                chances[U(players - (1 << rank))] += chances[U(players)]


@subroutine(inline=True)
def _find_lines(n_met: int, first_slot: int, room: Room) -> None:
    """A set is worth the chance that the background follows the others, in each row that follows the whole set."""
    lines = room.lines
    bits = _load_line(room.bit_of, first_slot)
    everyone = (1 << n_met) - 1
    for players in range(everyone + 1):
        size = U(room.sizes[U(players)])
        outside = where(bits != 0, room.weights[U(n_met), 0, size], 0.0)
        weights = where((bits & players) != 0, room.weights[U(n_met), 1, size], outside)
        store(lines, LINE * players, weights * room.chances[U(everyone - players)])
    for rank in range(n_met):
        half = LINE << rank
        for start in range(0, LINE << n_met, 2 * half):
            for at in range(start, start + half, LINE):
                store(lines, at + half, _load_line(lines, at + half) + _load_line(lines, at))


@kernel
def add_shapley_lines(
    nodes: Any,
    outline: Outline,
    groups: Groups,
    first: int,
    last: int,
    background: Shorts,
    n_background: int,
    room: Room,
    tables: Floats,
) -> None:
    """Add each leaf of some groups to their tables. With no `background` patterns, it is path-dependent."""
    for group in range(first, last):
        low = groups.starts[group]
        high = groups.starts[group + 1]
        n_slots = groups.player_starts[group + 1] - groups.player_starts[group]
        panel_size = LINE * (groups.offsets[high] - groups.offsets[low])
        for slot in range(n_slots):
            room.slot_of[groups.players[groups.player_starts[group] + slot]] = slot
        for chunk in range(low, high):
            top = groups.chunks[chunk]
            n_patterns = groups.offsets[chunk + 1] - groups.offsets[chunk]
            for pattern in range(U(n_patterns)):
                room.counts[pattern] = 0.0
            for row in range(U(n_background)):
                found = background[row // U(BLOCK), U(chunk - groups.starts[first]), row % U(BLOCK)]
                room.counts[U(found)] += 1.0
            for k in range(outline.n_leaves[top]):
                leaf = outline.leaves[outline.first_leaf[top] + k]
                n_met = outline.n_met[leaf]
                _trace_path(nodes, outline, top, leaf, room)
                for pattern in range(U(n_patterns)):
                    room.followed[pattern] = 0
                for rank in range(n_met):
                    mask = room.masks[rank]
                    wanted = room.wanted[rank]
                    for pattern in range(U(n_patterns)):
                        room.followed[pattern] += (1 << rank) * (np.int64(pattern) & mask == wanted)
                _find_chances(n_met, n_patterns, n_background > 0, room)
                table = groups.table_starts[group] - groups.table_starts[first]
                table += LINE * (groups.offsets[chunk] - groups.offsets[low])
                for first_slot in range(0, n_slots, LINE):
                    _find_lines(n_met, first_slot, room)
                    for output in range(nodes.value.shape[1]):
                        value = nodes.value[leaf, output] / (n_background if n_background else 1)
                        start = table + (output * n_slots + first_slot) // LINE * panel_size
                        for entry in range(n_patterns if value else 0):
                            line = _load_line(room.lines, LINE * room.followed[U(entry)])
                            add_into(tables, start + LINE * entry, line * value)
