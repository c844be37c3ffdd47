"""Adds a few numbers to many tables, in straight code. The compiler writes out no loop of more than a few turns."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from yanagi.jit.intrinsics import intrinsic

_INT64 = ir.IntType(64)


def scatter_adder(most: int, stride: int) -> Any:
    """A function `add(codes, firsts, count, tables, values)` for kernels, where `count` is from 1 to `most`.

    `firsts` and `values` are tuples of whole numbers. The function does this:

        for k in range(count):
            for first, value in zip(firsts, values):
                tables[k * stride + codes.ravel()[first + k]] += value
    """

    @intrinsic
    def add(_: Any, codes: Any, firsts: Any, count: Any, tables: Any, values: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            first_code = context.make_array(codes)(context, builder, args[0]).data
            first_table = context.make_array(tables)(context, builder, args[3]).data
            runs = [builder.gep(first_code, [first]) for first in cgutils.unpack_tuple(builder, args[1])]
            done = builder.append_basic_block()
            for k in range(most):
                for run, value in zip(runs, cgutils.unpack_tuple(builder, args[4]), strict=True):
                    code = builder.zext(builder.load(builder.gep(run, [_INT64(k)])), _INT64)
                    cell = builder.gep(builder.gep(first_table, [code]), [_INT64(k * stride)])
                    builder.store(builder.add(builder.load(cell), value), cell)
                following = builder.append_basic_block()
                builder.cbranch(builder.icmp_signed(">", args[2], _INT64(k + 1)), following, done)
                builder.position_at_end(following)
            builder.branch(done)
            builder.position_at_end(done)

        return types.void(codes, firsts, types.int64, tables, values), emit

    return add
