"""Whether a row is unlike those that a model learned from, judged by the summary that it keeps of them."""

from collections.abc import Collection, Iterator
from statistics import NormalDist

import numpy as np

from yanagi.core.notices import Notice
from yanagi.core.types import Floats
from yanagi.data.column import Column
from yanagi.data.summary import Summary
from yanagi.models.base import Model

_MOST_DEVIATIONS = 4.5
_STRONGEST_CORRELATION = 0.99
_FINEST_RANK = 0.005  # a summary cannot tell ranks apart nearer than this to either end


def unusual(model: Model, row: Floats, changed: Collection[int]) -> list[Notice]:
    """What training did not prepare the model for in an encoded row: single cells, and pairs with a changed one."""
    found = [notice for column, cell in zip(model.schema_, row, strict=True) for notice in _about_cell(column, cell)]
    summary = model.factors_.summary
    if summary is not None:
        strange = {notice.column for notice in found}
        for j in changed:
            if model.schema_[j].name not in strange:
                found.extend(_about_pairs(summary, row, j, changed))
    return found


def _about_cell(column: Column, cell: float) -> Iterator[Notice]:
    if column.kind == "text":
        return
    if np.isnan(cell):
        if column.has_levels and np.signbit(cell):
            yield Notice("row_has_new_level", column=column.name)
        elif not column.has_missing:
            yield Notice("row_has_new_missing", column=column.name)
    elif column.low is not None and column.high is not None and not column.low <= cell <= column.high:
        value, low, high = map(column.text, (cell, column.low, column.high))
        yield Notice("row_out_of_range", column=column.name, value=value, low=low, high=high)


def _about_pairs(summary: Summary, row: Floats, j: int, changed: Collection[int]) -> Iterator[Notice]:
    """The column beside which this one's cell is strangest, if the two are further apart than they ever come.

    Ranks are taken as normal scores, with the correlation that the two columns' ranks had.
    """
    own = _normal_scores(summary, j, row[j])
    if own is None:
        return
    deviations = {}
    for k, correlation in summary.correlations_of(j).items():
        other = None if k in changed and k < j else _normal_scores(summary, k, row[k])
        if other is not None:
            correlation = float(np.clip(correlation, -_STRONGEST_CORRELATION, _STRONGEST_CORRELATION))
            expected = np.sort(correlation * other)
            gap = max(own[0] - expected[1], expected[0] - own[1])
            deviations[k] = gap / np.sqrt(1 - correlation**2)
    if max(deviations.values(), default=0) > _MOST_DEVIATIONS:
        k = max(deviations, key=deviations.__getitem__)
        column = summary.schema[j]
        beside = summary.schema[k]
        yield Notice(
            "row_has_odd_pair",
            column=column.name,
            value=column.text(row[j]),
            other=beside.name,
            other_value=beside.text(row[k]),
        )


def _normal_scores(summary: Summary, j: int, cell: float) -> Floats | None:
    """The lowest and highest that a cell stands for, which differ where many rows had that value."""
    if summary.schema[j].is_nominal or np.isnan(cell) or not len(summary[j].values):
        return None
    ranks = np.clip(summary[j].ranks_of(cell), _FINEST_RANK, 1 - _FINEST_RANK)
    return np.array([NormalDist().inv_cdf(rank) for rank in ranks])
