"""Universal Binary JSON, as XGBoost writes it. Arrays of numbers are viewed where they lie, which is what makes it fast."""

import struct
from typing import Any

import numpy as np

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_NUMBERS = {ord(marker): struct.Struct(f">{code}") for marker, code in _CODES.items()}
_DTYPES = {ord(marker): np.dtype(f">{code}") for marker, code in _CODES.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _STRING, _TYPE, _COUNT = b"{}[]S$#"


def parse(content: bytes) -> Any:
    """The document, as `json.loads` would give it. A damaged one raises ValueError or LookupError."""
    try:
        return _value(content, 0)[0]
    except struct.error as problem:
        raise ValueError("the file ends early") from problem


# Each function takes the position at which to start, and returns what it read and the position after it.


def _length(content: bytes, at: int) -> tuple[int, int]:
    number = _NUMBERS[content[at]]
    (length,) = number.unpack_from(content, at + 1)
    if not 0 <= length <= len(content):
        raise ValueError("a length is out of range")
    return length, at + 1 + number.size


def _string(content: bytes, at: int) -> tuple[str, int]:
    length, at = _length(content, at)
    return content[at : at + length].decode(), at + length


def _array(content: bytes, at: int) -> tuple[Any, int]:
    if content[at] == _TYPE:
        dtype = _DTYPES[content[at + 1]]
        count, at = _length(content, at + 3)
        return np.frombuffer(content, dtype, count, at), at + count * dtype.itemsize
    items = []
    if content[at] == _COUNT:
        count, at = _length(content, at + 1)
        for _ in range(count):
            item, at = _value(content, at)
            items.append(item)
        return items, at
    while content[at] != _ARRAY_END:
        item, at = _value(content, at)
        items.append(item)
    return items, at + 1


def _value(content: bytes, at: int) -> tuple[Any, int]:
    marker = content[at]
    at += 1
    if marker == _ARRAY:
        return _array(content, at)
    if marker == _STRING:
        return _string(content, at)
    if marker == _OBJECT:
        fields = {}
        while content[at] != _OBJECT_END:
            key, at = _string(content, at)
            fields[key], at = _value(content, at)
        return fields, at + 1
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at
    number = _NUMBERS[marker]
    return number.unpack_from(content, at)[0], at + number.size
