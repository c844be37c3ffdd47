"""Instructions on several numbers at once, for loops that are too short for the compiler to vectorise."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.native.intrinsics import element_pointer, intrinsic

BLOCK = 32
"""The keys that `count_below` compares at once."""
_QUAD = ir.VectorType(ir.DoubleType(), 4)


def _quads(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The addresses of `target[index]` and `source[source_index]`."""
    pointers = [
        element_pointer(context, builder, types.void(*signature.args[at : at + 2]), args[at : at + 2]) for at in (0, 2)
    ]
    return [builder.bitcast(pointer, _QUAD.as_pointer()) for pointer in pointers]


@intrinsic
def copy_quad(_: Any, target: Any, index: Any, source: Any, source_index: Any) -> Any:
    """`target[index] = source[source_index]`, for records of four float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        into, out_of = _quads(context, builder, signature, args)
        builder.store(builder.load(out_of, align=8), into, align=8)

    return types.void(target, index, source, source_index), emit


@intrinsic
def add_quad(_: Any, target: Any, index: Any, source: Any, source_index: Any) -> Any:
    """`target[index] += source[source_index]`, for records of four float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        into, out_of = _quads(context, builder, signature, args)
        builder.store(builder.fadd(builder.load(into, align=8), builder.load(out_of, align=8)), into, align=8)

    return types.void(target, index, source, source_index), emit


@intrinsic
def count_below(_: Any, keys: Any, start: Any, key: Any) -> Any:
    """How many of the int32 `keys[start:start + BLOCK]` are below `key`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.VectorType(ir.IntType(32), BLOCK)
        address = builder.bitcast(element_pointer(context, builder, signature, args), shape.as_pointer())
        single = builder.insert_element(shape(None), args[2], ir.IntType(32)(0))
        below = builder.icmp_signed(
            "<", builder.load(address, align=4), builder.shuffle_vector(single, single, shape(None))
        )
        return builder.zext(builder.ctpop(builder.bitcast(below, ir.IntType(BLOCK))), ir.IntType(64))

    return types.uint64(keys, start, types.int32), emit
