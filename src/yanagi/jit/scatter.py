"""Adds one number to many tables, in straight code. The compiler writes out no loop of more than a few turns."""

from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import element_pointer, intrinsic

_INT64 = ir.IntType(64)


def scatter_adder(most: int, stride: int) -> Any:
    """A function `add(codes, first, count, tables, value)` for kernels, where `count` is from 1 to `most`.

    For each `k` in `range(count)`, it adds the whole number `value` to `tables[k * stride + codes.ravel()[first + k]]`.
    """

    @intrinsic
    def add(_: Any, codes: Any, first: Any, count: Any, tables: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            own_codes = element_pointer(context, builder, signature, args)
            first_table = context.make_array(tables)(context, builder, args[3]).data
            done = builder.append_basic_block()
            for k in range(most):
                code = builder.zext(builder.load(builder.gep(own_codes, [_INT64(k)])), _INT64)
                cell = builder.gep(builder.gep(first_table, [code]), [_INT64(k * stride)])
                builder.store(builder.add(builder.load(cell), args[4]), cell)
                following = builder.append_basic_block()
                builder.cbranch(builder.icmp_signed(">", args[2], _INT64(k + 1)), following, done)
                builder.position_at_end(following)
            builder.branch(done)
            builder.position_at_end(done)

        return types.void(codes, types.int64, types.int64, tables, tables.dtype), emit

    return add
