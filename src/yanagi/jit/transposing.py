"""Turns eight rows of eight floats, held in registers, into eight columns."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import element_pointer, intrinsic

_SIDE = 8


@intrinsic
def add_transposed(_: Any, array: Any, places: Any, offset: Any, rows: Any) -> Any:
    """Add column k of a tuple of eight vectors to the memory that starts at `array.ravel()[places[k] + offset]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vectors = [builder.extract_value(args[3], k) for k in range(_SIDE)]
        lanes = ir.VectorType(ir.IntType(32), _SIDE)
        for size in (1, 2, 4):  # within each square of twice this side, the two blocks off the diagonal change places
            upper = [k if k & size == 0 else _SIDE + k - size for k in range(_SIDE)]
            for first in (k for k in range(_SIDE) if k & size == 0):
                pair = vectors[first], vectors[first + size]
                vectors[first] = builder.shuffle_vector(*pair, lanes(upper))
                vectors[first + size] = builder.shuffle_vector(*pair, lanes([k + size for k in upper]))
        for k, column in enumerate(vectors):
            index = builder.add(builder.extract_value(args[1], k), args[2])
            pointer = element_pointer(context, builder, signature, (args[0], index))
            address = builder.bitcast(pointer, column.type.as_pointer())
            builder.store(builder.fadd(builder.load(address, align=8), column), address, align=8)

    return types.void(array, places, types.int64, rows), emit
