"""A value in a kernel that holds many numbers, so that a block of rows stays in registers across a loop.

Vectors take `+`, `-`, `*`, `&`, `|`, `^`, `==`, `!=`, `>` and `<=`, with each other or with a number, which is cast to
the vector's type. They are plain LLVM vectors: the compiler cuts them to the width that the processor has.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from yanagi.jit.intrinsics import element_pointer, intrinsic

_ARITHMETIC = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.and_: "and_",
    operator.or_: "or_",
    operator.xor: "xor",
}
_COMPARISONS = {operator.eq: "==", operator.ne: "!=", operator.gt: ">", operator.le: "<="}


class Vector(types.Type):
    """Of floats, signed integers or truth values."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.count))


def _spread(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, vector.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None))


def _define(operation: Any) -> None:
    @type_callable(operation)
    def result_type(_: Any) -> Any:
        def typer(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202  (Numba matches on the signature)
            if isinstance(left, Vector) and (right == left or isinstance(right, types.Number)):
                return Vector(types.boolean, left.count) if operation in _COMPARISONS else left
            return None

        return typer

    @lower_builtin(operation, Vector, types.Any)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = signature.args[0]
        left = args[0]
        right = _spread(context, builder, args[1], signature.args[1], vector)
        floating = isinstance(vector.dtype, types.Float)
        if operation in _COMPARISONS:
            return (builder.fcmp_ordered if floating else builder.icmp_signed)(_COMPARISONS[operation], left, right)
        prefix = "f" if floating else ""
        return getattr(builder, prefix + _ARITHMETIC[operation])(left, right)


for _operation in (*_ARITHMETIC, *_COMPARISONS):
    _define(_operation)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Starts on a cache line, so that no vector load has to read two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def _number_type(array: Any) -> Any:
    return types.float64 if isinstance(array.dtype, types.Record) else array.dtype


def vector_loader(count: int) -> Any:
    """A function `load(array, index)` for kernels, which gives `array.ravel()[index:index + count]` as a vector.

    From records of float64 fields, it gives the fields from the start of `array[index]` on.
    """

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pointer = context.get_value_type(signature.return_type).as_pointer()
            return builder.load(builder.bitcast(element_pointer(context, builder, signature, args), pointer), align=1)

        return Vector(_number_type(array), count)(array, types.int64), emit

    return load


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector into `array.ravel()` from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(element_pointer(context, builder, signature, args), args[2].type.as_pointer())
        builder.store(args[2], address, align=1)

    return (types.void(array, types.int64, vector), emit) if _number_type(array) == vector.dtype else None


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Like `np.where`. The result has the type of `otherwise`."""
    vector = otherwise if isinstance(otherwise, Vector) else Vector(types.unliteral(otherwise), condition.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *(_spread(context, builder, args[k], signature.args[k], vector) for k in (1, 2)))

    return vector(condition, chosen, otherwise), emit


@intrinsic
def as_bits(_: Any, condition: Any) -> Any:
    """64 truth values as one word, the first in the lowest bit."""
    return types.uint64(condition), lambda context, builder, signature, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """The set bits of a word."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])
