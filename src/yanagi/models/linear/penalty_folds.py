"""The folds on which a penalised model chooses its alpha."""

import functools
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import find_copies
from yanagi.arrays.folds import Fold, Units, folds_from, follows_time, rolling_folds
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Indices
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.linear.blocks import Block
from yanagi.linear.ridge_errors import BlockFold

_USUAL_FOLDS = 5
_ROWS_ENOUGH_TO_CHOOSE = 2_000


def enough_folds(folds: Any, training: Training) -> list[Fold]:
    """The folds given or, by default, as many of five as hold rows enough to choose by."""
    if folds is not None:
        return given_folds(folds, training)
    found = default_folds(training, _USUAL_FOLDS)
    return found[: 1 + np.searchsorted(np.cumsum([len(held) for _, held in found]), _ROWS_ENOUGH_TO_CHOOSE)]


def folds_of_blocks(folds: Any, rows: PartitionedTraining) -> list[BlockFold]:
    """The folds given or, by default, those that the time or the groups call for. None at all mean leave-one-out."""
    training = rows.whole
    if training is None:
        return _folds_of_groups(folds, rows)
    found = []
    if folds is not None:
        found = given_folds(folds, training)
    elif training.groups is not None or follows_time(training):
        found = default_folds(training, _USUAL_FOLDS)
    return [_by_function(_listed, fold.analysis, fold.assessment) for fold in found]


def _folds_of_groups(folds: Any, rows: PartitionedTraining) -> list[BlockFold]:
    """As `default_folds` deals them, without a list of all rows."""
    if rows.header.time is not None:
        ends = rows.parts.map(lambda part: [np.min(part.time), np.max(part.time)]).gather()
        if np.ptp(ends) > 0:
            raise YanagiError("On a Dask DataFrame, Ridge cannot choose alpha by time. Give alpha, or leave out time.")
    codes = rows.group_codes()
    if folds is not None and not (isinstance(folds, Integral) and len(codes)):
        raise YanagiError(
            "On a Dask DataFrame, Ridge takes folds only as a number beside groups. Leave folds out, and alpha is "
            "chosen by exact leave-one-out."
        )
    check_number("folds", folds, at_least=2, whole=True, also=(None,))
    if not len(codes):
        return []
    a_row_each = Training(features=Columns([], len(codes)), n_levels=np.arange(0), outcome=codes, groups=codes)
    dealt = default_folds(a_row_each, int(folds or _USUAL_FOLDS))
    return [_by_function(_in_groups, codes[fold.analysis], codes[fold.assessment]) for fold in dealt]


def _by_function(rows_of: Callable[[Indices, Block], NDArray[Any]], fitted: Indices, held: Indices) -> BlockFold:
    return BlockFold(functools.partial(rows_of, fitted), functools.partial(rows_of, held))


def _listed(rows: Indices, _: Block) -> Indices:
    return rows


def _in_groups(codes: Indices, block: Block) -> Indices:
    return np.flatnonzero(np.isin(np.asarray(block.groups), codes))


def default_folds(training: Training, count: int) -> list[Fold]:
    """Folds that follow the time, or else keep each group or a row's copies whole and spread each class evenly.

    There are fewer if rows are few.
    """
    n_rows = len(training.outcome)
    if follows_time(training):
        moments = Units.of(n_rows, None, training.time, "distinct time")
        return _usable(rolling_folds(moments, min(count, len(moments.sizes) - 1), 0, None))[::-1]
    together = find_copies(training.features, training.outcome) if training.groups is None else training.groups
    units = Units.of(n_rows, training.outcome if training.n_classes else None, together)
    n_folds = min(count, len(units.sizes))
    order = units.shuffled(np.random.default_rng(0))
    # A group's size plays no part, so that a cluster deals alike without counting rows.
    return _usable(folds_from(units.dealt_in_turn(order, n_folds), n_folds))


def given_folds(folds: Any, training: Training) -> list[Fold]:
    """Folds of the training rows from a number, a splitter, or pairs of row numbers in the user's table."""
    if isinstance(folds, Integral):
        check_number("folds", folds, at_least=2, at_most=len(training.outcome), whole=True)
        found = default_folds(training, int(folds))
    else:
        found = _usable(_from_table_rows(folds, training))
    if not found:
        raise YanagiError(
            "No fold has both rows to fit and rows to assess. Give other folds, or a number for alpha.", setting="folds"
        )
    return found


def _from_table_rows(folds: Any, training: Training) -> list[Fold]:
    rows = np.arange(len(training.outcome)) if training.rows is None else training.rows
    table = None if training.source is None else training.source.table
    place = np.full(rows[-1] + 1 if table is None else table.n_rows, -1)
    place[rows] = np.arange(len(rows))
    if training.time is not None and hasattr(folds, "following"):  # a plan of ours that may name no time itself
        folds = folds.following(None, training.time[place])
    if hasattr(folds, "split") and not isinstance(folds, str):
        data = place[:, None] if table is None else table.data
        groups = training.groups
        folds = folds.split(data, training.outcome[place], None if groups is None else groups[place])
    try:
        pairs = [(place[np.asarray(fitted)], place[np.asarray(held)]) for fitted, held in folds]
    except (TypeError, IndexError, ValueError) as problem:
        raise YanagiError(
            f"folds must be a number, a splitter such as yanagi.vfold(5), or pairs of row numbers ({problem}).",
            setting="folds",
        ) from problem
    return [Fold(fitted[fitted >= 0], held[held >= 0]) for fitted, held in pairs]


def _usable(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.analysis) and len(fold.assessment)]
