"""Reads a word, or calls a function, at a plain address."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import intrinsic

_INT64 = ir.IntType(64)


@intrinsic
def load_word(_: Any, address: Any) -> Any:
    """The four bytes at an address, aligned or not, as a number that is not negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.load(builder.inttoptr(args[0], ir.IntType(32).as_pointer()), align=1), _INT64)

    return types.int64(types.int64), emit


@intrinsic
def call_back(_: Any, address: Any, first: Any, second: Any) -> Any:
    """Call a `ctypes.CFUNCTYPE(None, c_int64, c_int64)`, which takes the GIL for as long as it runs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [_INT64, _INT64])
        builder.call(builder.inttoptr(args[0], shape.as_pointer()), args[1:])

    return types.void(types.int64, types.int64, types.int64), emit
