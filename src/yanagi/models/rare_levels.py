"""Keeps names and addresses out of a model file, where the model predicts the same without them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.core.privacy import FEWEST_ROWS_TO_NAME, are_mostly_rare, level_counts
from yanagi.data.column import Column
from yanagi.data.formula.factors import Factors
from yanagi.data.matching import UNMATCHED, Matcher
from yanagi.data.names import unique_names
from yanagi.data.schema import Schema
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import NO_SET

LevelMask = NDArray[np.bool_]
"""Marks some of a column's levels."""

_FIRST_ROWS = 10_000


def rare_levels(factors: Factors, features: Columns) -> dict[int, LevelMask]:
    """The rare levels of each column of strings that has mostly such, by its position among the features."""
    found = {}
    for j in np.flatnonzero(factors.features.n_levels).tolist():
        column = factors.features[j]
        # A function in the formula may ask for any level.
        if column.name in factors.formula.columns_in_functions or column.name not in factors.inputs.names:
            continue
        codes = features.column(j)
        if not are_mostly_rare(level_counts(codes[:_FIRST_ROWS], column.n_levels)):  # this settles most columns
            continue
        counts = level_counts(codes, column.n_levels)
        if are_mostly_rare(counts) and all(isinstance(level, str) for level in column.levels):
            found[j] = counts < FEWEST_ROWS_TO_NAME
    return found


def without_rare_levels(features: Columns, n_levels: NDArray[np.int64]) -> Columns:
    """The rare levels of each column that has mostly such become missing values, so that no split can name them."""
    blanked = {}
    for j in np.flatnonzero(n_levels).tolist():
        codes = features.column(j)
        counts = level_counts(codes, n_levels[j])
        if are_mostly_rare(counts):
            blanked[j] = np.where(np.isin(codes, np.flatnonzero(counts < FEWEST_ROWS_TO_NAME)), np.nan, codes)
    return features.replace(blanked) if blanked else features


def levels_in_no_split(ensemble: TreeEnsemble, feature: int, n_levels: int) -> LevelMask:
    """Those that every tree sends the way of a new level. There are none if a threshold goes by the levels' order."""
    nodes = ensemble.nodes
    sets = ensemble.level_sets
    own_sets = nodes.level_set[nodes.feature == feature]
    if (own_sets == NO_SET).any():
        return np.zeros(n_levels, np.bool_)
    set_of_entry = np.repeat(np.arange(len(sets.starts) - 1), np.diff(sets.starts))
    return np.isin(np.arange(n_levels), sets.levels[np.isin(set_of_entry, own_sets)], invert=True)


def with_placeholders(factors: Factors, hidden: Mapping[int, LevelMask]) -> Factors:
    """The factors with a placeholder for each of these levels of some features. No code changes."""
    renamed = {factors.features[j].name: _renamed(factors.features[j], mask) for j, mask in hidden.items()}

    def changed(schema: Schema) -> Schema:
        return replace(schema, columns=tuple(renamed.get(column.name, column) for column in schema))

    inputs = changed(factors.inputs)
    return replace(factors, inputs=inputs, features=inputs if factors.plain else changed(factors.features))


def _renamed(column: Column, is_hidden: LevelMask) -> Column:
    levels = np.array(column.levels, object)
    codes = np.flatnonzero(is_hidden)
    # One that differs only in case from a level that stays would be taken for that level, so it stays too.
    positions, _ = Matcher(levels[~is_hidden].tolist()).match(levels[codes].tolist())
    codes = codes[np.equal(positions, UNMATCHED)]
    levels[codes] = unique_names((f"(rare {code + 1})" for code in codes.tolist()), levels.tolist())
    return replace(column, levels=tuple(levels.tolist()))
