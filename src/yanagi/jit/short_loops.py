"""Instructions for loops that are too short for the compiler's own ways of making them fast."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import element_pointer, intrinsic


@intrinsic
def add_into(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add a vector of floats to the memory that starts at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(element_pointer(context, builder, signature, args), args[2].type.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=8), args[2]), address, align=8)

    return types.void(array, types.int64, vector), emit


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    """`vector[lane]`."""
    return vector.dtype(vector, types.int64), lambda context, builder, signature, args: builder.extract_element(*args)


def picker(*lanes: int) -> Any:
    """A function `pick(vector)` for kernels, which gives `vector[lanes]`."""

    @intrinsic
    def pick(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.shuffle_vector(args[0], args[0], ir.VectorType(ir.IntType(32), len(lanes))(lanes))

        return type(vector)(vector.dtype, len(lanes))(vector), emit

    return pick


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
    """The largest in a vector without NaN, whose length is a power of two."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = args[0]
        count = vector.count
        compare = builder.fcmp_ordered if isinstance(vector.dtype, types.Float) else builder.icmp_signed
        while count > 1:
            count //= 2
            lanes = ir.VectorType(ir.IntType(32), count)
            low, high = (builder.shuffle_vector(values, values, lanes([*range(at, at + count)])) for at in (0, count))
            values = builder.select(compare(">", low, high), low, high)
        return builder.extract_element(values, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def first_true(_: Any, condition: Any) -> Any:
    """The first of a vector's truth values that holds. One must."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.zext(builder.bitcast(args[0], ir.IntType(condition.count)), ir.IntType(64))
        return builder.cttz(bits, ir.IntType(1)(1))

    return types.uint64(condition), emit


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Stops the enclosing loop from being unrolled or vectorised, and compiles to nothing.

    Those make one loop into several, and where it runs only a few times each of their exits is mispredicted.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind", "readnone"))

    return types.void(), emit
