"""Turns eight vectors of bytes into eight vectors of their binary digits, and back."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import element_pointer, intrinsic

_SIDE = 8
_WORDS = ir.VectorType(ir.IntType(64), 8)
_LOWER_HALVES = {1: 0x5555555555555555, 2: 0x3333333333333333, 4: 0x0F0F0F0F0F0F0F0F}


@intrinsic
def store_transposed_bits(_: Any, array: Any, index: Any, vectors: Any) -> Any:
    """Write eight vectors of 64 bytes from `array.ravel()[index]` on, given a tuple of eight.

    At each of the 64 places, bit `j` of the byte in vector `k` becomes bit `k` of the byte in vector `j`. So doing
    it twice gives the vectors back.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows = [builder.bitcast(builder.extract_value(args[2], k), _WORDS) for k in range(_SIDE)]
        # Within each square of twice this side, the two blocks off the diagonal change places.
        for size, mask in _LOWER_HALVES.items():
            for first in (k for k in range(_SIDE) if k & size == 0):
                upper = rows[first]
                lower = rows[first + size]
                rows[first] = _blended(builder, mask, upper, builder.shl(lower, _WORDS(size)))
                rows[first + size] = _blended(builder, mask, builder.lshr(upper, _WORDS(size)), lower)
        start = builder.bitcast(element_pointer(context, builder, signature, args), _WORDS.as_pointer())
        for k, row in enumerate(rows):
            builder.store(row, builder.gep(start, [ir.IntType(64)(k)]), align=1)

    return types.void(array, types.int64, vectors), emit


def _blended(builder: Any, mask: int, where_set: Any, elsewhere: Any) -> Any:
    return builder.or_(builder.and_(where_set, _WORDS(mask)), builder.and_(elsewhere, _WORDS(~mask)))
