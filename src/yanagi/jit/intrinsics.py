"""Single instructions that Numba has no name for. All are target-neutral LLVM."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic

intrinsic: Callable[[Callable[..., Any]], Any] = _intrinsic
_INT32 = ir.IntType(32)


def element_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """The address of `array.ravel()[index]`, where those are an intrinsic's first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for `array.ravel()[index]` to be brought into cache. An index out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        byte_pointer = ir.IntType(8).as_pointer()
        address = builder.bitcast(element_pointer(context, builder, signature, args), byte_pointer)
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, _INT32, _INT32, _INT32])
        call = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], shape)
        builder.call(call, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, index), emit


@intrinsic
def flat_element(_: Any, array: Any, index: Any) -> Any:
    """`array.ravel()[index]`, where the index may run on past the end of a view, into the array behind it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(element_pointer(context, builder, signature, args))

    return array.dtype(array, index), emit


@intrinsic
def trailing_zeros(_: Any, word: Any) -> Any:
    """The index of the lowest set bit of a word that is not zero."""
    return types.uint64(types.uint64), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(1))


@intrinsic
def float_bits(_: Any, number: Any) -> Any:
    """A float64's bit pattern as an int64. Floats that are not negative keep their order."""
    return types.int64(types.float64), lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def float_from_bits(_: Any, bits: Any) -> Any:
    """The inverse of `float_bits`."""
    return types.float64(types.int64), lambda context, builder, _, args: builder.bitcast(args[0], ir.DoubleType())


def _loader(dtype: Any) -> Any:
    @intrinsic
    def load(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(builder.inttoptr(args[0], context.get_value_type(dtype).as_pointer()), align=1)

        return dtype(types.int64), emit

    return load


load_float32 = _loader(types.float32)
load_float64 = _loader(types.float64)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, in one instruction and with one rounding where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        double = ir.DoubleType()
        shape = ir.FunctionType(double, [double, double, double])
        return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [double], shape), args)

    return types.float64(types.float64, types.float64, types.float64), emit
