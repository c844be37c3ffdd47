"""Operations in which a lane of a vector depends on the lanes before it."""

from typing import Any

from llvmlite import ir

from yanagi.jit.intrinsics import intrinsic
from yanagi.jit.processor import has_avx512

COMPRESSED = 16
"""The lanes that `compress` takes."""
_INT32 = ir.IntType(32)


@intrinsic
def running_sums(_: Any, vector: Any) -> Any:
    """`np.cumsum`, for a vector of whole numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        count = vector.count
        distance = 1
        while distance < count:
            lanes = ir.VectorType(_INT32, count)(list(range(count - distance, 2 * count - distance)))
            sums = builder.add(sums, builder.shuffle_vector(sums.type(None), sums, lanes))
            distance *= 2
        return sums

    return vector(vector), emit


@intrinsic
def compress(_: Any, condition: Any, vector: Any) -> Any:
    """`np.compress`, for `COMPRESSED` whole numbers of 32 bits. The lanes past the chosen ones are unspecified.

    It is right on any processor, but fast only with AVX-512.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_chosen, values = args
        chosen = values.type(None)
        if has_avx512():
            shape = ir.FunctionType(values.type, [values.type, values.type, is_chosen.type])
            instruction = builder.module.declare_intrinsic("llvm.x86.avx512.mask.compress.v16i32", (), shape)
            return builder.call(instruction, [values, chosen, is_chosen])
        place = _INT32(0)
        for lane in map(_INT32, range(COMPRESSED)):
            chosen = builder.insert_element(chosen, builder.extract_element(values, lane), place)
            place = builder.add(place, builder.zext(builder.extract_element(is_chosen, lane), _INT32))
        return chosen

    return vector(condition, vector), emit
