"""Instructions for loops that are too short for the compiler's own ways of making them fast."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.native.intrinsics import element_pointer, intrinsic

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
def count_true(_: Any, condition: Any) -> Any:
    """How many of a vector's truth values hold, of fewer than 64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.ctpop(builder.bitcast(args[0], ir.IntType(condition.count))), ir.IntType(64))

    return types.uint64(condition), emit


@intrinsic
def quotient(_: Any, dividend: Any, divisor: Any) -> Any:
    """Of two vectors of floats."""
    return dividend(dividend, divisor), lambda context, builder, signature, args: builder.fdiv(*args)


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """The largest in a vector of floats without NaN, whose length is a power of two."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, count = args[0], vector.count
        while count := count // 2:
            lanes = ir.VectorType(ir.IntType(32), count)
            low, high = (builder.shuffle_vector(values, values, lanes([*range(at, at + count)])) for at in (0, count))
            values = builder.select(builder.fcmp_ordered(">", low, high), low, high)
        return builder.extract_element(values, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Stops the enclosing loop from being unrolled or vectorised, and compiles to nothing.

    Those make one loop into several, and where it runs only a few times each of their exits is mispredicted.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind", "readnone"))

    return types.void(), emit
