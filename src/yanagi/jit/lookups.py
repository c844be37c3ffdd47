"""Vectors from short tables.

Only AVX-512 can read a table of floats that is held in registers. Without it, `look_up_in_memory` is the fast way.
"""

from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import types

from yanagi.jit.intrinsics import element_pointer, intrinsic
from yanagi.jit.numba_internals.processors import own_processor
from yanagi.jit.processor import has_avx512
from yanagi.jit.simd import Vector

LOOKED_UP = 8
"""How many entries `look_up` finds at once."""
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), 32)
_SHORTS = ir.VectorType(ir.IntType(16), 32)


def _picked(lanes: Iterable[int]) -> Any:
    """The mask of a shuffle."""
    listed = list(lanes)
    return ir.VectorType(_INT32, len(listed))(listed)


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        both = _picked(range(2 * parts[0].type.count))
        parts = [builder.shuffle_vector(*parts[k : k + 2], both) for k in range(0, len(parts), 2)]
    return parts[0]


def _picked_one_by_one(builder: Any, table: Any, indices: Any) -> Any:
    """Right on any processor, and slow."""

    def entry(lane: Any) -> Any:
        return builder.extract_element(table, builder.zext(builder.extract_element(indices, lane), _INT64))

    return _gathered(entry, builder, ir.VectorType(table.type.element, indices.type.count))


def _permuted(builder: Any, table: Any, start: int, size: int, indices: Any) -> Any:
    """One instruction reads a table of sixteen. Each higher bit of an index chooses between two halves."""
    if size > 2 * LOOKED_UP:
        half = size // 2
        low = _permuted(builder, table, start, half, indices)
        high = _permuted(builder, table, start + half, half, indices)
        is_high = builder.icmp_unsigned("!=", builder.and_(indices, indices.type(half)), indices.type(0))
        return builder.select(is_high, high, low)
    low, high = (
        builder.shuffle_vector(table, table, _picked(range(at, at + LOOKED_UP))) for at in (start, start + LOOKED_UP)
    )
    shape = ir.FunctionType(low.type, [low.type, indices.type, low.type])
    permute = builder.module.declare_intrinsic("llvm.x86.avx512.vpermi2var.pd.512", (), shape)
    return builder.call(permute, [low, indices, high])


@intrinsic
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """`table[indices]`, for a vector of 16 or 32 float64 and a vector of `LOOKED_UP` bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not has_avx512():
            return _picked_one_by_one(builder, *args)
        return _permuted(builder, args[0], 0, table.count, builder.zext(args[1], ir.VectorType(_INT64, LOOKED_UP)))

    return Vector(types.float64, LOOKED_UP)(table, indices), emit


def _zipped(builder: Any, first: Any, second: Any, bits: int) -> list[Any]:
    """Elements of so many bits from two registers in turn: from the low half of each 128 bits, and from the high."""
    count = 512 // bits
    half = 64 // bits
    pair = [builder.bitcast(each, ir.VectorType(ir.IntType(bits), count)) for each in (first, second)]
    low = [start + k + side for start in range(0, count, 2 * half) for k in range(half) for side in (0, count)]
    return [builder.shuffle_vector(*pair, _picked(lane + offset for lane in low)) for offset in (0, half)]


def _permuted_shorts(builder: Any, low: Any, high: Any, indices: Any) -> Any:
    """One instruction reads a table of 64 int16, by the lowest six bits of each index."""
    shape = ir.FunctionType(_SHORTS, [_SHORTS] * 3)
    permute = builder.module.declare_intrinsic("llvm.x86.avx512.vpermi2var.hi.512", (), shape)
    return builder.call(permute, [low, indices, high])


def _shuffled_bytes(builder: Any, table: Any, places: range, indices: Any) -> Any:
    """With AVX2 an instruction reads a table of sixteen bytes, which are at these places, for 32 indices."""
    if len(places) > 16:
        half = len(places) // 2
        low, high = (_shuffled_bytes(builder, table, part, indices) for part in (places[:half], places[half:]))
        is_high = builder.icmp_unsigned("!=", builder.and_(indices, indices.type(half)), indices.type(0))
        return builder.select(is_high, high, low)
    shuffle = builder.module.declare_intrinsic("llvm.x86.avx2.pshuf.b", (), ir.FunctionType(_BYTES, [_BYTES] * 2))
    return builder.call(shuffle, [builder.shuffle_vector(table, table, _picked([*places, *places])), indices])


def _shorts_by_bytes(builder: Any, table: Any, indices: Any) -> Any:
    """`look_up_shorts` with AVX2: the low and the high byte of each entry are found apart."""
    table = builder.bitcast(table, ir.VectorType(_BYTES.element, 128))
    shorts = ir.VectorType(_SHORTS.element, 16)
    even = []
    odd = []
    for start in (0, 32):
        part = builder.shuffle_vector(indices, indices, _picked(range(start, start + 32)))
        low, high = (builder.bitcast(_shuffled_bytes(builder, table, range(k, 128, 2), part), shorts) for k in (0, 1))
        even.append(builder.or_(builder.and_(low, shorts(255)), builder.shl(high, shorts(8))))
        odd.append(builder.or_(builder.lshr(low, shorts(8)), builder.and_(high, shorts(~255))))
    return _joined(builder, even + odd)


def _has_avx2() -> bool:
    return "+avx2" in own_processor().features.split(",")


@intrinsic
def can_look_up_shorts(_: Any) -> Any:
    """Whether the kernel is compiled for a processor on which `look_up_shorts` works. It is a constant."""
    return types.boolean(), lambda context, builder, signature, args: ir.IntType(1)(_has_avx2())


@intrinsic
def look_up_shorts(_: Any, table: Any, indices: Any) -> Any:
    """For 64 int16 and 64 bytes: `table[indices[0::2]]`, and after them `table[indices[1::2]]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not has_avx512():
            return _shorts_by_bytes(builder, *args) if _has_avx2() else args[0].type(ir.Undefined)
        low, high = (builder.shuffle_vector(args[0], args[0], _picked(range(at, at + 32))) for at in (0, 32))
        even = builder.bitcast(args[1], _SHORTS)
        odd = builder.lshr(even, _SHORTS(8))
        return _joined(builder, [_permuted_shorts(builder, low, high, rows) for rows in (even, odd)])

    return table(table, indices), emit


@intrinsic
def look_up_by_quarters(_: Any, table: Any, indices: Any) -> Any:
    """`look_up` for 64 float64 and 32 bytes. Two registers hold the same quarter of every entry's bits."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not has_avx512():
            return _picked_one_by_one(builder, *args)
        order = _picked(8 * pair + 2 * group + k for group in range(4) for pair in range(4) for k in range(2))
        rows = builder.zext(builder.shuffle_vector(args[1], args[1], order), _SHORTS)  # zipping undoes this order
        cut = builder.bitcast(args[0], ir.VectorType(ir.IntType(16), 256))
        quarters = []
        for quarter in range(4):
            low, high = (builder.shuffle_vector(cut, cut, _picked(range(at + quarter, at + 128, 4))) for at in (0, 128))
            quarters.append(_permuted_shorts(builder, low, high, rows))
        first, second, third, fourth = quarters
        halves = zip(_zipped(builder, first, second, 16), _zipped(builder, third, fourth, 16), strict=True)
        entries = [each for low, high in halves for each in _zipped(builder, low, high, 32)]
        return builder.bitcast(_joined(builder, entries), context.get_value_type(signature.return_type))

    return Vector(types.float64, 32)(table, indices), emit


@intrinsic
def look_up_in_memory(_: Any, table: Any, first: Any, indices: Any, start: Any) -> Any:
    """`table.ravel()[first + indices[start : start + LOOKED_UP]]`, for float64 and for bytes without a sign."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries = element_pointer(context, builder, signature, args)
        own = builder.gep(context.make_array(indices)(context, builder, args[2]).data, [args[3]])

        def entry(lane: Any) -> Any:
            index = builder.zext(builder.load(builder.gep(own, [lane])), _INT64)
            return builder.load(builder.gep(entries, [index]))

        return _gathered(entry, builder, context.get_value_type(signature.return_type))

    return Vector(types.float64, LOOKED_UP)(table, types.int64, indices, types.int64), emit


def _gathered(entry: Callable[[Any], Any], builder: Any, vector: Any) -> Any:
    found = ir.Constant(vector, ir.Undefined)
    for lane in map(_INT32, range(vector.count)):
        found = builder.insert_element(found, entry(lane), lane)
    return found
