"""Draws a node's columns without replacement, one at a time, since a search may stop early."""

from typing import Any

from yanagi.arrays.random import random_bits
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import keep_rolled
from yanagi.trees.cart.records import Limits, TreeState


@subroutine(inline=True)
def start_drawing(state: TreeState, node: Any) -> None:
    """Mix the node's seed, which is only its parent's plus its side until then."""
    state.progress[0].random = node.seed = random_bits(node.seed, 0)


@subroutine(inline=True)
def drawn_column(limits: Limits, state: TreeState, draw: int) -> int:
    """The node's column number `draw`. Asking again gives the same one."""
    order = state.column_order
    progress = state.progress[0]
    if limits.shuffles and draw == progress.n_drawn:
        progress.random = progress.random * U(6364136223846793005) + U(1)  # Knuth's generator
        other = U(draw) + ((progress.random >> U(32)) * U(len(order) - draw) >> U(32))
        order[U(draw)], order[other] = order[other], order[U(draw)]
        progress.n_drawn = draw + 1
    return int(order[U(draw)])


@subroutine(inline=True)
def put_columns_back(state: TreeState) -> None:
    """Undo the shuffle, so that no node's draws depend on another's."""
    order = state.column_order
    n_drawn = state.progress[0].n_drawn
    for draw in range(n_drawn):
        keep_rolled()
        home = order[U(draw)] if order[U(draw)] >= n_drawn else draw
        order[U(home)] = home
        order[U(draw)] = draw
    state.progress[0].n_drawn = 0
