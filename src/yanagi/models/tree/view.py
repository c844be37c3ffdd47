"""One tree in the user's terms: a table of its nodes, rules, Graphviz DOT, and the boxes of a drawing."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.checks import check_number
from yanagi.core.terminal import printable
from yanagi.core.translation import tr
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.schema import Schema
from yanagi.plots.labels import USUAL_LENGTH, shortened
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LEVELS_DRAWN = 4
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeView:
    ensemble: TreeEnsemble
    features: Schema
    outcome: Outcome
    predictions: Floats  # each node's value, or its row of class probabilities
    sizes: Floats
    impurities: Floats
    criterion: str

    @cached_property
    def parents(self) -> NDArray[np.int64]:
        """-1 for the root."""
        nodes = self.ensemble.nodes
        splits = np.flatnonzero(nodes.feature != LEAF)
        parents = np.full(len(nodes.feature), -1)
        parents[nodes.left[splits]] = splits
        parents[nodes.left[splits] + 1] = splits
        return parents

    @cached_property
    def depths(self) -> NDArray[np.int64]:
        depths = [0]
        for parent in self.parents[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths)

    def paths(self, leaves: NDArray[Any]) -> "csr_array":
        """Marks the nodes from the root to each of `leaves`."""
        from scipy.sparse import csr_array

        starts = np.concatenate([[0], np.cumsum(self.depths[leaves] + 1)])
        passed = np.empty(starts[-1], np.int32)
        places = starts[1:] - 1
        nodes = leaves
        while len(nodes):
            passed[places] = nodes
            places = places[nodes > 0] - 1
            nodes = self.parents[nodes[nodes > 0]]
        return csr_array((np.ones(len(passed), np.int64), passed, starts), shape=(len(leaves), len(self.parents)))

    def condition(self, node: int, exact: bool = True) -> str:
        """What sends a row from a node's parent to it. It mentions missing values if training had any.

        Unless `exact`, it is for a drawing: names are shortened, and a threshold is rounded.
        """
        nodes = self.ensemble.nodes
        parent = self.parents[node]
        column = self.features[int(nodes.feature[parent])]
        is_left = node == nodes.left[parent]
        name = printable(column.name if exact else shortened(column.name))
        takes_missing = is_left == nodes.missing_left[parent]
        threshold = nodes.threshold[parent]
        level_set = nodes.level_set[parent]
        if level_set != NO_SET:
            sets = self.ensemble.level_sets
            codes = sets.levels[sets.starts[level_set] : sets.starts[level_set + 1]]
            rule = levels_condition(column, codes.tolist(), bool(takes_missing), exact)
        elif threshold == np.inf:
            return tr("{name} is not missing", name=name) if is_left else tr("{name} is missing", name=name)
        elif column.kind == "boolean":
            rule = _is(name, str(not is_left))
        elif is_left:
            rule = tr("{name} <= {bound}", name=name, bound=_threshold(column, threshold, exact))
        else:
            rule = tr("{name} > {bound}", name=name, bound=_threshold(column, threshold, exact))
        return tr("{rule} or missing", rule=rule) if takes_missing and column.has_missing else rule

    def table(self, chosen: NDArray[Any] | None = None) -> pl.DataFrame:
        """A row for each node, or for the chosen ones."""
        nodes = self.ensemble.nodes
        chosen = np.arange(len(self.parents)) if chosen is None else chosen.astype(np.int64)
        is_leaf = nodes.feature[chosen] == LEAF
        left = nodes.left[chosen].astype(np.int64)

        def unless(absent: NDArray[np.bool_], values: Any) -> pl.Series:
            return pl.Series(values).scatter(np.flatnonzero(absent), None)

        names = pl.Series([*self.features.names, None], dtype=pl.String)
        table = {
            "node": chosen,
            "parent": unless(chosen == 0, self.parents[chosen]),
            "depth": self.depths[chosen],
            "condition": pl.Series([self.condition(n) if n else None for n in chosen.tolist()], dtype=pl.String),
            "is_leaf": is_leaf,
            "feature": names.gather(nodes.feature[chosen]),
            "threshold": unless(is_leaf | (nodes.level_set[chosen] != NO_SET), nodes.threshold[chosen]),
            "missing_left": unless(is_leaf, nodes.missing_left[chosen]),
            "left": unless(is_leaf, left),
            "right": unless(is_leaf, left + 1),
            "rows": self.sizes[chosen],
            "impurity": self.impurities[chosen],
            "gain": unless(is_leaf, nodes.gain[chosen] / nodes.weight[chosen]),
        }
        predictions = self.predictions[chosen]
        return pl.DataFrame(table | self.outcome.task.result_columns("value", predictions, predictions))

    def rules(self, max_depth: int | None) -> str:
        lines = []
        for node, is_end in self._walk(max_depth):
            line = "|   " * (self.depths[node] - 1) + (self.condition(node) if node else "all rows")
            if is_end:
                line += f": {printable(self.outcome.label)} = {self._value(node, 6)}, {self._rows(node)}"
                line += "" if self.ensemble.nodes.feature[node] == LEAF else ", split further"
            if node or is_end:
                lines.append(line)
        return "\n".join(lines)

    def boxes(self, max_depth: int | None, exact: bool) -> pl.DataFrame:
        """What to draw, depth first. `split` holds for the left child; `shade` is the value, or the class's share."""
        nodes = self.ensemble.nodes
        rows = []
        for node, is_end in self._walk(max_depth):
            split = "" if nodes.feature[node] == LEAF else self.condition(nodes.left[node], exact)
            prediction = self.predictions[node]
            kind = self.outcome.task.served_by(regressor=None, classifier=int(prediction.argmax()))
            value = f"{'value' if kind is None else 'class'} {self._value(node, 4)}"
            facts = f"{self.criterion} {self.impurities[node]:.3g}", self._rows(node), value
            rows.append((node, self.parents[node], self.depths[node], is_end, split, *facts, prediction.max(), kind))
        names = ["node", "parent", "depth", "is_end", "split", "impurity", "rows", "value", "shade", "kind"]
        return pl.DataFrame(rows, names, orient="row")

    def dot(self, max_depth: int | None) -> str:
        lines = ["digraph tree {", '  node [shape=box, style=rounded, fontname="Helvetica"];']
        for box in self.boxes(max_depth, exact=True).iter_rows(named=True):
            node = box["node"]
            parent = box["parent"]
            label = "\n".join(filter(None, (box[part] for part in ("split", "impurity", "rows", "value"))))
            style = ', style="rounded,dashed"' if box["is_end"] and box["split"] else ""
            lines.append(f'  {node} [label="{label.translate(_DOT_ESCAPES)}"{style}];')
            if node:
                answer = "yes" if node == self.ensemble.nodes.left[parent] else "no"
                lines.append(f'  {parent} -> {node} [label="{answer}"];')
        return "\n".join([*lines, "}"])

    def _walk(self, max_depth: int | None) -> list[tuple[int, bool]]:
        """The nodes down to a depth, each before its left and then its right branch, and whether it is the last."""
        check_number("max_depth", max_depth, at_least=0, whole=True, also=(None,))
        nodes = self.ensemble.nodes
        walked = []
        waiting = [0]
        while waiting:
            node = waiting.pop()
            is_end = bool(nodes.feature[node] == LEAF or self.depths[node] == max_depth)
            walked.append((node, is_end))
            if not is_end:
                waiting += [int(nodes.left[node]) + 1, int(nodes.left[node])]
        return walked

    def _rows(self, node: int) -> str:
        size = self.sizes[node]
        if size == 1:
            return "1 row"
        return f"{size:,.0f} rows" if size % 1 == 0 or size > 100 else f"{size:.3g} rows"

    def _value(self, node: int, digits: int) -> str:
        return self.outcome.task.text(self.predictions[node], digits)


def levels_condition(column: Column, codes: list[int], excludes: bool, exact: bool = True) -> str:
    """That a category has one of some levels or, if it `excludes` them, none."""
    name = printable(column.name if exact else shortened(column.name))
    levels = [_level(column, code, exact) for code in codes[: None if exact else _LEVELS_DRAWN]]
    while not exact and len(levels) > 1 and len(", ".join(levels)) > USUAL_LENGTH:
        levels.pop()
    more = f" and {len(codes) - len(levels):,} more" if len(codes) > len(levels) else ""
    if len(codes) == 1 and excludes and column.n_levels == 2:
        return _is(name, _level(column, 1 - codes[0], exact))
    if len(codes) == 1 and excludes:
        return tr("{name} is not {level}", name=name, level=levels[0])
    if len(codes) == 1:
        return _is(name, levels[0])
    if excludes:
        return tr("{name} not in {{{levels}}}", name=name, levels=", ".join(levels) + more)
    return tr("{name} in {{{levels}}}", name=name, levels=", ".join(levels) + more)


def _is(name: str, level: str) -> str:
    return tr("{name} is {level}", name=name, level=level)


def _level(column: Column, code: float, exact: bool) -> str:
    text = column.text(code) if exact else shortened(column.text(code))
    return repr(text) if set(text) & set(",{}") or text != text.strip() or text == "missing" else printable(text)


def _threshold(column: Column, threshold: float, exact: bool) -> str:
    if column.has_levels:
        return _level(column, min(max(math.floor(threshold), 0), len(column.levels) - 1), exact)
    if column.kind == "date":
        return column.text(np.floor(threshold))
    spread = (column.high or 0) - (column.low or 0)
    if exact or column.whole or not 0 < spread < np.inf or not np.isfinite(threshold):
        return column.text(threshold, None)
    return column.text(threshold, 4 + math.ceil(math.log10(max(abs(threshold) / spread, 1))))
