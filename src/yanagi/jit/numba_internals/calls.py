"""Calls from one kernel to another by address.

This is how a kernel is handed a loss or a task: the two are compiled and cached apart, once each.
"""

from typing import Any

import numba
from numba import types
from numba.core import cgutils

from yanagi.jit.intrinsics import intrinsic


def address_of(function: Any, *examples: Any) -> int:
    """The machine code of a kernel that returns nothing, compiled for arguments of the same types as these."""
    argument_types = tuple(numba.typeof(example) for example in examples)
    function.compile(argument_types)
    compiled = function.overloads[argument_types]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def call_at(_: Any, address: Any, arguments: Any) -> Any:
    """Call what `address_of` gave, and pass its error on. Nothing checks the tuple's types against the examples."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shape = context.call_conv.get_function_type(types.none, tuple(arguments))
        function = builder.inttoptr(args[0], shape.as_pointer())
        values = cgutils.unpack_tuple(builder, args[1])
        status, _ = context.call_conv.call_function(builder, function, types.none, tuple(arguments), values)
        with cgutils.if_unlikely(builder, status.is_error):
            context.call_conv.return_status_propagate(builder, status)

    return types.void(types.int64, arguments), emit
