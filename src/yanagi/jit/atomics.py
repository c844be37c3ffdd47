"""The instructions by which threads share counters, and give way to each other, without leaving compiled code."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import element_pointer, intrinsic

_ARM_PAUSE = ("llvm.aarch64.isb", [ir.IntType(32)(15)])  # on most ARM cores, `yield` does not wait at all
_PAUSES: dict[str, tuple[str, list[Any]]] = {
    "x86_64": ("llvm.x86.sse2.pause", []),
    "aarch64": _ARM_PAUSE,
    "arm64": _ARM_PAUSE,
}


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
def pause(_: Any) -> Any:
    """Tell the processor that this is a waiting loop, so that the core's other hardware thread gets its share."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        family = builder.module.triple.partition("-")[0]
        if family in _PAUSES:
            name, arguments = _PAUSES[family]
            shape = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
            builder.call(builder.module.declare_intrinsic(name, (), shape), arguments)

    return types.void(), emit


@intrinsic
def call_system(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(builder.inttoptr(args[0], ir.FunctionType(ir.IntType(32), []).as_pointer()), [])

    return types.void(types.int64), emit
