"""State, which is plain values, arrays and other savable objects, to strict JSON and a list of arrays, and back."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.models.registry import SAVED_KINDS, is_saved_kind, saved_class
from yanagi.storage.checks import checked_number, require
from yanagi.storage.migrations import migrated

ARRAY_TYPES = ("|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8")


def flatten(value: Any, arrays: list[NDArray[Any]]) -> Any:
    """The JSON for `value`. Its arrays are appended to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [item if type(item) is str else flatten(item, arrays) for item in value]
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: flatten(item, arrays) for key, item in value.items()}
        return {"$pairs": flatten(list(value.items()), arrays)}
    if isinstance(value, np.ndarray):
        dtype = value.dtype.newbyteorder("<")
        if dtype.str not in ARRAY_TYPES:
            return flatten(value.tolist(), arrays)
        arrays.append(value.astype(dtype, order="C", copy=False))
        return {"$array": len(arrays) - 1, "dtype": dtype.str, "shape": list(value.shape)}
    kind = type(value)
    if is_saved_kind(kind):
        return {"$kind": kind.__name__, "state": flatten(value._to_state(), arrays)}  # noqa: SLF001
    raise YanagiError(
        f"Cannot save {getattr(value, '__name__', kind.__name__)}: a model file holds only yanagi's own parts, and "
        "never code. Use a built-in part in its place, or pickle the model."
    )


def can_save(value: object) -> bool:
    """Whether a file can hold `value`."""
    try:
        flatten(value, [])
    except YanagiError:
        return False
    return True


def rebuild(node: Any, read_array: Callable[[int, int], bytearray], version: int) -> Any:
    """The reverse of `flatten`, for format `version`. `read_array` takes an array's number and its size in bytes."""

    def build(node: Any) -> Any:
        if isinstance(node, list):
            return [build(item) if isinstance(item, list | dict) else item for item in node]
        if not isinstance(node, dict):
            return node
        if "$float" in node:
            return float(node["$float"])
        if "$pairs" in node:
            return {tuple(key) if isinstance(key, list) else key: item for key, item in build(node["$pairs"])}
        if "$array" in node:
            require(node["dtype"] in ARRAY_TYPES, "an array has an unknown type")
            dtype = np.dtype(node["dtype"])
            shape = [checked_number(n, 0, whole=True) for n in node["shape"]]
            content = read_array(checked_number(node["$array"], 0, whole=True), math.prod(shape) * dtype.itemsize)
            array = np.frombuffer(content, dtype).reshape(shape)
            return array.view(np.uint8) != 0 if dtype.kind == "b" else array.astype(dtype.newbyteorder("="), copy=False)
        if "$kind" in node:
            require(node["$kind"] in SAVED_KINDS, "it holds a kind of model that this version of yanagi does not know")
            state = migrated(node["$kind"], build(node["state"]), version)
            return saved_class(node["$kind"])._from_state(state)  # noqa: SLF001
        return {key: build(item) for key, item in node.items()}

    return build(node)
