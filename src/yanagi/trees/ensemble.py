"""The one format for a tree, a forest and a boosted model."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_choice
from yanagi.core.types import Floats
from yanagi.losses.links import Link
from yanagi.trees.nodes import LEAF, NO_SET, NODE_TYPES, LevelSets, Nodes, Trees, blank_nodes
from yanagi.trees.predict.predictor import Predictor


def _for_kernels(array: Any, dtype: Any) -> NDArray[Any]:
    return np.require(array, dtype, ["C", "A", "W", "E"])


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeEnsemble:
    """`link.inverse(baseline + sum of leaves)`. An average of trees has its values divided beforehand."""

    nodes: Nodes
    level_sets: LevelSets
    tree_starts: NDArray[np.int64]  # each tree's root, then the number of nodes
    tree_outputs: NDArray[np.int32]  # a tree adds its values to the outputs from this one on
    baseline: Floats  # one for each output
    link: Link
    n_features: int

    def __post_init__(self) -> None:
        # Any other dtype or layout would compile every kernel again.
        normal = {
            "nodes": Nodes(*map(_for_kernels, self.nodes, NODE_TYPES)),
            "level_sets": LevelSets(*map(_for_kernels, self.level_sets, (np.int64, np.int32))),
            "tree_starts": _for_kernels(self.tree_starts, np.int64),
            "tree_outputs": _for_kernels(self.tree_outputs, np.int32),
            "baseline": _for_kernels(self.baseline, np.float64),
        }
        self.__dict__.update(normal)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone, and no layout that was derived from them."""
        return {field.name: self.__dict__[field.name] for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()  # arrays may come back read-only

    @property
    def n_trees(self) -> int:
        return len(self.tree_outputs)

    @property
    def n_outputs(self) -> int:
        return len(self.baseline)

    @functools.cached_property
    def predictor(self) -> Predictor:
        """Holds the layouts that are derived for speed. Two threads may each derive them; either result serves."""
        trees = Trees(self.nodes, self.level_sets, self.tree_starts, self.tree_outputs)
        return Predictor(trees, self.baseline, self.n_features)

    def scores(self, columns: Columns, n_jobs: int | None = None) -> Floats:
        """(rows, outputs), before the link. Trees are added in order, so a row gets the same bits in any batch."""
        return self.predictor.scores(columns, n_jobs)

    def predict(self, columns: Columns, n_jobs: int | None = None) -> Floats:
        """(rows, outputs), through the link."""
        return self.link.inverse(self.scores(columns, n_jobs))

    def leaves(self, columns: Columns, n_jobs: int | None = None) -> NDArray[np.int32]:
        """(rows, trees): the leaf that each row reaches, as an index into `nodes`."""
        return self.predictor.leaves(columns, n_jobs)

    def importance(self, kind: Literal["gain", "splits"] = "gain") -> Floats:
        """Each column's total gain, or its number of splits."""
        check_choice("kind", kind, ("gain", "splits"))
        inner = self.nodes.feature != LEAF
        weights = self.nodes.gain[inner] if kind == "gain" else None
        return np.bincount(self.nodes.feature[inner], weights, self.n_features).astype(np.float64)


def concatenate(ensembles: Sequence[TreeEnsemble], scales: Sequence[float] | None = None) -> TreeEnsemble:
    """One ensemble whose scores are the sum of the members' scores, each times its scale (1 by default).

    A scale multiplies a member's baseline, values and gains. Members share their link, columns and outputs.
    """
    first = ensembles[0]
    if len({(member.link, member.n_features, member.n_outputs) for member in ensembles}) > 1:
        raise ValueError("the ensembles differ in link, columns or outputs")
    widths = {member.nodes.value.shape[1] for member in ensembles}
    width = max(widths) if len(widths) == 1 else first.n_outputs
    node_starts = np.cumsum([0, *(len(member.nodes.feature) for member in ensembles)])
    nodes = blank_nodes(node_starts[-1], width)
    scales = [1.0] * len(ensembles) if scales is None else scales
    baseline = np.zeros(first.n_outputs)
    n_sets = 0
    for member, start, scale in zip(ensembles, node_starts[:-1], scales, strict=True):
        own = member.nodes
        part = Nodes._make(array[start : start + len(own.feature)] for array in nodes)
        copied: Any = zip(part[:-1], own[:-1], strict=True)  # all but the values
        for target, source in copied:
            target[:] = source
        part.left[:] += np.where(own.feature != LEAF, np.int32(start), 0)
        part.level_set[:] += np.where(own.level_set != NO_SET, np.int32(n_sets), 0)
        part.gain[:] *= scale
        if len(widths) == 1:
            np.multiply(own.value, scale, out=part.value)
        else:
            part.value[:] = 0
            outputs = np.repeat(member.tree_outputs, np.diff(member.tree_starts))[:, None]
            np.put_along_axis(part.value, outputs + np.arange(own.value.shape[1]), own.value * scale, axis=1)
        baseline += scale * member.baseline
        n_sets += len(member.level_sets.starts) - 1
    tree_outputs = np.concatenate([member.tree_outputs for member in ensembles])
    return TreeEnsemble(
        nodes=nodes,
        level_sets=LevelSets(
            _join_starts([member.level_sets.starts for member in ensembles]),
            np.concatenate([member.level_sets.levels for member in ensembles]),
        ),
        tree_starts=_join_starts([member.tree_starts for member in ensembles]),
        tree_outputs=tree_outputs if len(widths) == 1 else np.zeros_like(tree_outputs),
        baseline=baseline,
        link=first.link,
        n_features=first.n_features,
    )


def _join_starts(starts: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return np.cumsum(np.concatenate([[0], *map(np.diff, starts)]))
