"""The scores of a tree, a forest or a boosted model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from yanagi.core.types import Floats
from yanagi.export.form import MISSING, Node, Rise, missing_with, node_of, where
from yanagi.export.lowering.derived import derived_columns
from yanagi.export.lowering.features import Feature
from yanagi.models.foreign.converted import ConvertedModel, InputRules
from yanagi.trees.levels import FEW_LEVELS
from yanagi.trees.nodes import LEAF, NO_SET

if TYPE_CHECKING:
    from yanagi.models.tree.ensemble_model import EnsembleModel


def tree_scores(model: "EnsembleModel", features: Sequence[Feature]) -> list[Node]:
    """One for each of the ensemble's outputs."""
    ensemble = model.ensemble_
    nodes = ensemble.nodes
    is_cut = (nodes.feature != LEAF) & (nodes.level_set == NO_SET)
    needed: list[Node] = []
    if isinstance(model, ConvertedModel):
        columns = [_as_the_library_reads(feature, j, model.input_rules_) for j, feature in enumerate(features)]
        needed = [] if model.input_rules_.takes_missing_values else [feature.value for feature in features]
    else:
        columns = [
            feature.placed_among(np.unique(nodes.threshold[is_cut & (nodes.feature == j)]))
            if feature.column.n_levels > FEW_LEVELS
            else feature.value
            for j, feature in enumerate(features)
        ]
    columns += derived_columns(model.derivation_, features)

    thresholds = nodes.threshold.copy()
    for j, column in enumerate(columns):
        if column.rise is not None:
            splits = np.flatnonzero(is_cut & (nodes.feature == j))
            thresholds[splits] = _on_the_source(column.rise, thresholds[splits])
            columns[j] = missing_with([column], column.rise.source)

    # The graph gets only the columns that some split reads.
    used = np.unique(nodes.feature[nodes.feature != LEAF])
    positions = np.where(nodes.feature == LEAF, LEAF, used.searchsorted(nodes.feature))
    ensemble = replace(ensemble, nodes=nodes._replace(feature=positions, threshold=thresholds), n_features=len(used))
    sums = Node("trees", tuple(columns[j] for j in used) or (node_of(0),), ensemble)
    return [missing_with(needed, Node("pick", (sums,), k) + start) for k, start in enumerate(ensemble.baseline)]


def _as_the_library_reads(feature: Feature, j: int, rules: InputRules) -> Node:
    value = feature.value
    if j in rules.new_level_columns:
        value = where(feature.is_new, len(feature.column.levels) - 1, value)
    if j in rules.missing_ranges:
        low, high = rules.missing_ranges[j]
        value = where((value >= low) & (value <= high), MISSING, value)
    return value


def _on_the_source(rise: Rise, thresholds: Floats) -> Floats:
    """For each threshold, the largest source that does not pass it.

    An engine's logarithm may differ from ours in the last bit, which would send a value on a threshold the other way.
    The search sets one bit at a time of a whole number that sorts as the floats do.
    """
    sign = np.uint64(1 << 63)

    def as_float(keys: np.ndarray) -> Floats:
        return np.where(keys >= sign, keys ^ sign, ~keys).view(np.float64)

    found = np.zeros(len(thresholds), np.uint64)
    with np.errstate(all="ignore"):
        for bit in reversed(range(64)):
            trial = found | np.uint64(1 << bit)
            sources = as_float(trial)
            is_past = (rise.function(sources) > thresholds) | (np.isnan(sources) & (trial >= sign))
            found = np.where(is_past, found, trial)
    return np.fmax(as_float(found), -np.inf)
