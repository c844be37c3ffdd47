"""How gradients become whole numbers: as many steps a unit as the sums have room for.

One word holds both of a row's numbers, so that a bin takes one addition. Where that would round ordinary rows
away, each gets a word of its own.
"""

from typing import Any

from yanagi.jit.decorators import subroutine
from yanagi.jit.intrinsics import float_bits, float_from_bits
from yanagi.trees.boosting.shards.messages import COARSE_ROWS, FULL, G_USED, H_USED, LIGHT_ROWS, ROWS, WEIGHT
from yanagi.trees.levels import MOST_REPEATS

_MOST_G_SCALE = 2.0**900
_MOST_H_SCALE = 2.0**100
TWO_WORD_ROOM = 2.0**62


@subroutine
def scales_fit(scales: Any, order: Any, rules: Any, tallies: Any) -> bool:
    """Whether the sums neither overflowed nor wasted their bits. Either way, set better scales for the next START."""
    fits = True
    # Each row may be rounded by a step. Whole weights count as so many rows, so that both get the same scales.
    n_rows = max(tallies[ROWS], tallies[WEIGHT] if tallies[WEIGHT] <= MOST_REPEATS else 0)
    for k in range(1 if rules.counts_rows and order.words == 1 else 2):
        used = tallies[H_USED if k else G_USED]
        most = _MOST_H_SCALE if k else _MOST_G_SCALE
        overflowed = used + n_rows >= FULL and scales[k] > 1 / _MOST_G_SCALE
        fits &= not overflowed and (used > FULL // 16 or scales[k] >= most or tallies[ROWS] == 0)
        if tallies[ROWS]:
            # A power of two, so that rescaling is exact. It aims at a third to two thirds of the room.
            factor = float_from_bits(float_bits(0.7 * FULL / (used + n_rows)) >> 52 << 52)
            scales[k] = min(scales[k] * (2.0**-16 if overflowed else factor), most)
    coarse = not rules.bounded_gradients and 4 * tallies[COARSE_ROWS] > tallies[ROWS]
    if fits and order.words == 1 and (coarse or 20 * tallies[LIGHT_ROWS] > tallies[ROWS]):
        order.words = 2
        order.g_room = TWO_WORD_ROOM
        order.h_room = TWO_WORD_ROOM
        return False
    return fits
