"""A term's tree, read back as lines: which values of each column lead to each leaf."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET

NO_COLUMN = -1


@dataclass(frozen=True)
class Condition:
    """The values of one column that meet a line. By default, all do."""

    above: float | None = None
    up_to: float = np.inf
    levels: frozenset[int] = frozenset()
    """The levels that meet it or, if it `takes_missing`, the only ones that do not."""
    takes_missing: bool = True

    @property
    def takes_numbers(self) -> bool:
        return self.above is None or self.above < self.up_to

    def at_threshold(self, threshold: float, missing_left: bool) -> "tuple[Condition, Condition]":
        """Its parts to the left and to the right."""
        above = threshold if self.above is None else max(self.above, threshold)
        left = replace(self, up_to=min(self.up_to, threshold), takes_missing=self.takes_missing and missing_left)
        return left, replace(self, above=above, takes_missing=self.takes_missing and not missing_left)

    def at_levels(self, levels: frozenset[int], missing_left: bool) -> "tuple[Condition, Condition]":
        """Likewise. The `levels` go the way that missing values do not."""
        named = Condition(
            levels=levels - self.levels if self.takes_missing else levels & self.levels, takes_missing=False
        )
        others = replace(self, levels=self.levels | levels if self.takes_missing else self.levels - levels)
        return (others, named) if missing_left else (named, others)


class Line(NamedTuple):
    node: int
    conditions: tuple[Condition, ...]


def lines_of(ensemble: TreeEnsemble, tree: int, columns: list[int]) -> list[Line]:
    """From left to right, with a condition for each of the columns."""
    nodes = ensemble.nodes
    starts, all_levels = ensemble.level_sets
    lines = []
    waiting = [Line(int(ensemble.tree_starts[tree]), (Condition(),) * len(columns))]
    while waiting:
        node, conditions = waiting.pop()
        if nodes.feature[node] == LEAF:
            lines.append(Line(node, conditions))
            continue
        axis = columns.index(nodes.feature[node])
        missing_left = bool(nodes.missing_left[node])
        level_set = nodes.level_set[node]
        if level_set == NO_SET:
            sides = conditions[axis].at_threshold(float(nodes.threshold[node]), missing_left)
        else:
            levels = frozenset(all_levels[starts[level_set] : starts[level_set + 1]].tolist())
            sides = conditions[axis].at_levels(levels, missing_left)
        for side in (1, 0):
            waiting.append(
                Line(int(nodes.left[node]) + side, (*conditions[:axis], sides[side], *conditions[axis + 1 :]))
            )
    return lines
