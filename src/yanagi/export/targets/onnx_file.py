"""A program as an ONNX file, with operators of `ai.onnx` and `ai.onnx.ml` only."""

import json
from typing import Any

import numpy as np
from onnx import helper

import yanagi
from yanagi.data.frames.values import level_text
from yanagi.data.names import unique_names
from yanagi.export.form import Node, Program, TextKeys, in_order
from yanagi.export.refusal import refusal
from yanagi.export.targets import patterns
from yanagi.export.targets.onnx_graph import DOUBLE, INT64, ML, STRING, Graph
from yanagi.export.targets.onnx_trees import find, tree_sums

_VERSIONS = {"": 20, ML: 5}
_IR_VERSION = 10
_MOST_BYTES = 2**31 - 2**20  # of a protocol buffer
_OPERATORS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "log": "Log", "exp": "Exp",
    "sqrt": "Sqrt", "abs": "Abs", "floor": "Floor", "sin": "Sin", "cos": "Cos", "sum": "Sum", "less": "Less",
    "less_equal": "LessOrEqual", "equal": "Equal", "is_missing": "IsNaN", "either": "Or", "both": "And",
    "where": "Where",
}  # fmt: skip


def onnx_file(program: Program) -> bytes:
    """Its output is `prediction` or `probabilities`. With a threshold, a second one has the class as `label`."""
    names = [column.name for column in program.inputs]
    if not names or "" in names:
        raise refusal("to ONNX a model with no column, or with one that has no name", "Export it to SQL, or name it.")
    first = next(iter(program.columns.values()))
    wanted = ["probabilities", "label"] if program.probabilities else ["prediction"]
    output_names = unique_names(wanted, names)
    emitter = _Emitter(program, Graph({*names, *output_names}))
    graph = emitter.graph
    if program.probabilities:
        probabilities = graph.side_by_side([emitter.by_row(node) for node in program.probabilities])
        graph.add("Identity", probabilities, output=output_names[0])
        outputs = [helper.make_tensor_value_info(output_names[0], DOUBLE, ["N", len(program.probabilities)])]
    else:
        outputs = []
    if program.has_threshold or not program.probabilities:
        graph.add("Reshape", emitter.by_row(first), graph.integers(-1), output=output_names[-1])
        outputs.append(helper.make_tensor_value_info(output_names[-1], STRING if outputs else DOUBLE, ["N"]))
    inputs = [
        helper.make_tensor_value_info(
            column.name, STRING if column.has_levels or column.is_open else DOUBLE, ["N"], column.kind
        )
        for column in program.inputs
    ]
    if graph.n_bytes > _MOST_BYTES:
        raise refusal("this model to ONNX, whose files hold at most 2 GB")
    model = helper.make_model(
        helper.make_graph(graph.nodes, "yanagi", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(domain, version) for domain, version in _VERSIONS.items()],
        ir_version=_IR_VERSION,
        producer_name="yanagi",
        producer_version=yanagi.__version__,
    )
    if program.probabilities:
        helper.set_model_props(model, {"classes": json.dumps(first.data, ensure_ascii=False)})
    return bytes(model.SerializeToString())


class _Emitter:
    """Every value has the shape (rows, 1), so that it broadcasts with a matrix. A constant has no axis of rows."""

    def __init__(self, program: Program, graph: Graph) -> None:
        self.graph = graph
        self._any_input = program.inputs[0].name
        self._done: dict[Node, str] = {}
        self._by_row: set[Node] = set()

    def value(self, root: Node) -> str:
        for node in in_order([root], lambda node: () if node in self._done else node.arguments):
            if node not in self._done:
                self._done[node] = self._emit(node, *(self._done[argument] for argument in node.arguments))
                if node.operation in ("input", "trees", "stack") or not self._by_row.isdisjoint(node.arguments):
                    self._by_row.add(node)
        return self._done[root]

    def by_row(self, node: Node) -> str:
        """With the axis of rows, even if it is constant."""
        value = self.value(node)
        if node in self._by_row:
            return value
        shape = self.graph.add("Unsqueeze", self._any_input, self.graph.integers(1))
        return self.graph.add("Expand", value, self.graph.add("Shape", shape))

    def _emit(self, node: Node, *arguments: str) -> str:
        graph = self.graph
        data = node.data
        if node.operation in _OPERATORS:
            return graph.add(_OPERATORS[node.operation], *arguments)
        match node.operation:
            case "constant":
                return graph.constant(data)
            case "input":
                return graph.add("Unsqueeze", data.name, graph.integers(1))
            case "fill":
                return graph.add("Where", graph.add("IsNaN", arguments[0]), arguments[1], arguments[0])
            case "lookup":
                positions = graph.cast(arguments[0], INT64)
                if data.ndim == 2:
                    positions = graph.reshape(positions, -1)
                return graph.add("Gather", graph.constant(data), positions)
            case "rank":
                passed = graph.cast(graph.add("LessOrEqual", graph.constant(data[None]), arguments[0]))
                return graph.add("ReduceSum", passed, graph.integers(1))
            case "find":
                return graph.cast(find(graph, arguments[0], data))
            case "find_text":
                return self._find_text(arguments[0], data)
            case "rank_text":
                return self._matches(arguments[0], patterns.ranks(data))
            case "parse":
                is_number = graph.add("RegexFullMatch", arguments[0], pattern=patterns.NUMBER)
                text = graph.add("Where", is_number, arguments[0], graph.constant("NaN", object))
                return graph.cast(text)
            case "label":
                labels = graph.constant([*map(level_text, data), ""], object)
                return graph.add("Gather", labels, find(graph, arguments[0], np.arange(len(data))))
            case "trees":
                return tree_sums(graph, data, [self.by_row(argument) for argument in node.arguments])
            case "stack":
                return graph.side_by_side([self.by_row(argument) for argument in node.arguments])
            case "matmul":
                return graph.add("MatMul", self.by_row(node.arguments[0]), graph.constant(data))
            case "pick":
                return graph.add("Gather", arguments[0], graph.integers(data), axis=1)
        raise NotImplementedError(node.operation)

    def _matches(self, text: str, weighted: list[patterns.Weighted]) -> str:
        graph = self.graph
        if not weighted:
            return graph.constant(0)
        matched = graph.side_by_side([graph.add("RegexFullMatch", text, pattern=pattern) for _, pattern in weighted])
        return graph.add("MatMul", graph.cast(matched), graph.constant([[weight] for weight, _ in weighted]))

    def _find_text(self, text: str, keys: TextKeys) -> str:
        graph = self.graph
        n_keys = len(keys.texts)
        slots: dict[str, Any] = {"": n_keys + 1} | {key: slot for slot, key in enumerate(keys.texts)}
        exact = graph.add(
            "LabelEncoder",
            text,
            domain=ML,
            keys_strings=list(slots),
            values_int64s=list(slots.values()),
            default_int64=n_keys,
        )
        is_other = graph.add("Equal", exact, graph.integers(n_keys))
        others = graph.add("Where", is_other, text, graph.constant("", object))  # the rest need no search
        found = self._matches(others, patterns.loose_matches([keys.texts[k] for k in keys.loose]))
        table = graph.constant([n_keys, *keys.loose], np.int64)
        last = graph.integers(len(keys.loose))
        loose = graph.add("Gather", table, graph.add("Min", graph.cast(found, INT64), last))
        return graph.cast(graph.add("Where", is_other, loose, exact))
