"""What `fit` learns before a model's mathematics, from a table that is never in one place.

Each partition names a few witnesses: rows that show all of its levels, extremes and missing values. The
ordinary `prepare` then learns from those, and so learns just what it would from the whole table.
"""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, collected
from yanagi.core.types import Floats, Indices
from yanagi.data.fitting.dataset import ROLES, Dataset
from yanagi.data.fitting.outcome import read_outcome
from yanagi.data.fitting.training import read_time, read_weights, rows_that_count
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import evaluate_by_row
from yanagi.data.formula.functions import label_columns
from yanagi.data.formula.parsing import Formula
from yanagi.data.frames.alignment import misaligned
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import DATED, LEVELLED, Values
from yanagi.tasks.base import Task

_ORDINARY_ROWS = 256  # enough distinct values for any polynomial


class Census(NamedTuple):
    """One partition in numbers."""

    n_rows: int
    n_counted: int = 0
    lightest: float = np.inf
    heaviest: float = 0.0
    fingerprint: int = 0
    """Of its outcomes, to tell whether it comes out the same when it is computed again."""


class Survey(NamedTuple):
    """Of one partition, or of several in a row."""

    witnesses: Dataset
    groups: Any
    """A series of the distinct ones, or None."""
    censuses: list[Census]
    warnings: list[Notice]
    labels: list[dict[str, int]]
    """For each partition, a hash of the labels in its index, and in that of each series beside it."""


class Counted(NamedTuple):
    """The rows of a partition that have an outcome and a weight above 0."""

    positions: Indices | None
    rows: Dataset
    outcome: Values
    weights: Floats | None
    census: Census


@dataclass(frozen=True)
class Question:
    """What is to be predicted, and from what."""

    formula: Formula
    outcome: Expression
    task: type[Task]

    def counted(self, part: Dataset) -> Counted:
        outcome = read_outcome(self.outcome, part.table, part.y)
        weights = read_weights(part.table, part.sample_weight, is_part=True)
        positions = rows_that_count(outcome, weights, self.outcome.label, is_part=True)
        self.task.check_part(self.outcome.label, outcome, positions)
        rows = part if positions is None else part.take(positions)
        outcome = outcome.take(positions)
        weights = weights if weights is None or positions is None else weights[positions]
        low = 1.0 if weights is None else weights.min(initial=np.inf)
        high = 1.0 if weights is None else weights.max(initial=0)
        fingerprint = zlib.crc32(np.ascontiguousarray(outcome.array).data)
        census = Census(
            n_rows=part.table.n_rows, n_counted=rows.table.n_rows, lightest=low, heaviest=high, fingerprint=fingerprint
        )
        return Counted(positions=positions, rows=rows, outcome=outcome, weights=weights, census=census)

    def survey(self, part: Dataset, number: int = 0) -> Survey:
        if not part.table.n_rows:
            return Survey(witnesses=part, groups=None, censuses=[Census(0)], warnings=[], labels=[])
        try:
            with collected() as warnings:
                counted = self.counted(part)
                telling = self._telling(counted) if counted.census.n_counted else np.arange(0)
        except YanagiError as mistake:
            raise YanagiError(f"In partition {number}: {mistake}") from None
        # The first row comes along even if it does not count: its partition's types have a say in the table's.
        witnesses = np.union1d(telling if counted.positions is None else counted.positions[telling], [0])
        groups: Any = counted.rows.groups
        if isinstance(groups, str):
            groups = part.table.data.iloc[:, part.table.positions[groups]]
            groups = groups if counted.positions is None else groups.iloc[counted.positions]
        distinct = None if groups is None else groups.drop_duplicates()
        return Survey(
            witnesses=part.take(witnesses),
            groups=distinct,
            censuses=[counted.census],
            warnings=warnings,
            labels=[_label_hashes(part)],
        )

    def _telling(self, counted: Counted) -> Indices:
        table = counted.rows.table
        read_time(table, counted.rows.time)  # only to check it
        columns = {name: table.values(name) for name in self.formula.columns}
        columns.update({name: columns[name].as_labels() for name in label_columns(self.formula.factors)})
        found = [np.linspace(0, table.n_rows - 1, _ORDINARY_ROWS, dtype=np.intp), *map(telling_rows, columns.values())]
        for factor in self.formula.factors:
            with suppress(YanagiError):  # either it learns from the rows, or `prepare` will say what is wrong
                if not factor.is_column:
                    found.append(telling_rows(evaluate_by_row(factor, columns.__getitem__, {}, False)))
        found.append(self.task.telling_rows(counted.outcome))
        return np.concatenate(found)

    def merge(self, surveys: list[Survey]) -> Survey:
        parts = [each.witnesses for each in surveys if each.witnesses.table.n_rows] or [surveys[0].witnesses]
        roles = {role: _stacked([part.roles[role] for part in parts]) for role in parts[0].roles}
        witnesses = Dataset(table=Table(_stacked([part.table.data for part in parts])), **roles)
        groups = [each.groups for each in surveys if each.groups is not None]
        return Survey(
            witnesses=self.survey(witnesses).witnesses,
            groups=_stacked(groups).drop_duplicates() if groups else None,
            censuses=[census for each in surveys for census in each.censuses],
            warnings=[notice for each in surveys for notice in each.warnings],
            labels=[hashes for each in surveys for hashes in each.labels],
        )


def _label_hashes(part: Dataset) -> dict[str, int]:
    """Sums, so that they do not depend on the labels' order, and add up over the partitions."""
    indexed = {role: given for role, given in part.roles.items() if isinstance(given, pd.Series)}
    if indexed:
        indexed["table"] = part.table.data
    return {name: int(pd.util.hash_pandas_object(data.index).to_numpy().sum()) for name, data in indexed.items()}


def check_partitions_aligned(survey: Survey) -> None:
    """Refuse a series that has the table's labels in other partitions. Each partition checks its own order."""
    for role in ROLES:
        differences = [hashes[role] - hashes["table"] for hashes in survey.labels if role in hashes]
        if any(differences) and sum(differences) % 2**64 == 0:
            raise misaligned(role, "the table")


def _stacked(pieces: list[Any]) -> Any:
    """As Dask joins partitions, which merges their categories. A name or None stays as it is."""
    return concat(pieces, uniform=True) if isinstance(pieces[0], pd.DataFrame | pd.Series) else pieces[0]


def telling_rows(values: Values) -> Indices:
    """The rows that show all that a `Column` records."""
    array = values.array
    if array.ndim > 1:
        return np.concatenate([telling_rows(values._replace(array=column)) for column in array.T])
    if values.kind in LEVELLED:
        first = np.full(len(values.levels) + 1, -1)
        first[array[::-1]] = np.arange(len(array))[::-1]
        return first[first >= 0]
    found = [array.argmin(), array.argmax()]
    if not np.isfinite(array[found]).all():
        finite = np.isfinite(array)
        found += [np.where(finite, array, np.inf).argmin(), np.where(finite, array, -np.inf).argmax()]
        found.append(np.isinf(array).argmax())
    if values.kind in DATED:
        found.append((np.floor(array) < array).argmax())
    return np.array(found)
