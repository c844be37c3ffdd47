"""An ONNX graph under construction, in which a value is known by its name."""

import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

DOUBLE = onnx.TensorProto.DOUBLE
INT64 = onnx.TensorProto.INT64
STRING = onnx.TensorProto.STRING
ML = "ai.onnx.ml"

_FEWEST_TO_NARROW = 64


class Graph:
    def __init__(self, taken: Collection[str]) -> None:
        """`taken` are the names of the inputs and the outputs."""
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names = (name for name in map("v{}".format, itertools.count()) if name not in taken)
        self._known: dict[tuple[Any, ...], str] = {}

    @property
    def n_bytes(self) -> int:
        return sum(node.ByteSize() for node in self.nodes) + sum(tensor.ByteSize() for tensor in self.constants)

    def add(self, operator: str, *inputs: str, output: str | None = None, domain: str = "", **attributes: Any) -> str:
        """Add a node with one output. An array among the attributes becomes a tensor."""
        output = output or next(self._names)
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = numpy_helper.from_array(value)
        self.nodes.append(helper.make_node(operator, inputs, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any, dtype: Any = np.float64) -> str:
        """Equal constants are stored once, and many doubles as singles if that loses nothing."""
        array = np.asarray(value, dtype)
        key = (array.dtype, array.shape, tuple(array.flat) if dtype is object else array.tobytes())
        if key not in self._known:
            with np.errstate(over="ignore"):
                is_long = dtype is np.float64 and array.size >= _FEWEST_TO_NARROW
                narrows = is_long and np.array_equal(array.astype(np.float32), array, equal_nan=True)
            name = next(self._names)
            self.constants.append(numpy_helper.from_array(array.astype(np.float32) if narrows else array, name))
            self._known[key] = self.cast(name) if narrows else name
        return self._known[key]

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def cast(self, value: str, to: int = DOUBLE) -> str:
        return self.add("Cast", value, to=to)

    def reshape(self, value: str, *shape: int) -> str:
        return self.add("Reshape", value, self.integers(*shape))

    def side_by_side(self, values: Sequence[str]) -> str:
        return values[0] if len(values) == 1 else self.add("Concat", *values, axis=1)
