"""The instructions by which threads share counters, and give way to each other, without leaving compiled code."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import element_pointer, intrinsic


def _atomic(operation: str) -> Any:
    @intrinsic
    def update(_: Any, array: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, element_pointer(context, builder, signature, args), args[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), emit

    return update


fetch_add = _atomic("add")
fetch_max = _atomic("max")


@intrinsic
def load_acquire(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(element_pointer(context, builder, signature, args), "acquire", 8)

    return types.int64(array, types.int64), emit


@intrinsic
def call_system(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], ir.FunctionType(ir.IntType(32), []).as_pointer()), [])

    return types.void(types.int64), emit
