"""From a Dask DataFrame to training rows that stay on the workers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from dask.sizeof import sizeof
from distributed import Client
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.sums import exact_sum
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, collected, totalled, warn
from yanagi.core.types import ColumnLike
from yanagi.data.column import Column, learn_levels
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.offsets import training_offset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.preparation import find_outcome
from yanagi.data.fitting.training import Training, read_time, weight_scale_of
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.functions import label_columns
from yanagi.data.frames.origin import Origin, with_origin
from yanagi.data.frames.table import Table, vector_values
from yanagi.data.schema import Schema
from yanagi.data.summary import Summary, sampled_rows
from yanagi.distributed.connecting import large_graphs_allowed
from yanagi.distributed.frames import checked_frame, without_rows
from yanagi.distributed.parts import Parts
from yanagi.distributed.schema_inference import Census, Question, Survey, check_partitions_aligned
from yanagi.models.base import Model
from yanagi.models.internals import formula_of, prepare, task_of

Roles = Mapping[str, ColumnLike | None]
"""The arguments of `fit` that go with the rows, by name."""


@dataclass(frozen=True, kw_only=True)
class Part(Training):
    """One partition's training rows. `rows` are their positions in the whole table."""

    warnings: tuple[Notice, ...] = ()


@sizeof.register(Dataset)
def _size_of_rows(rows: Dataset) -> int:
    """Dask spills and places by size, and takes a class that it does not know for tiny."""
    return int(sizeof([rows.table.data, *rows.roles.values()]))


@sizeof.register(Part)
def _size_of_part(part: Part) -> int:
    return int(sizeof([*map(part.features.column, range(part.features.n_columns)), *part.arrays.values(), part.rows]))


@dataclass(frozen=True, kw_only=True)
class Spread:
    """What `prepare` gives for a table in memory, with the rows as `Part`s on the workers."""

    factors: Factors
    outcome: Outcome
    parts: Parts
    rows: PartitionedTraining


def spread(client: Client, model: Model, data: Any, roles: Roles) -> Spread:
    """Learn the outcome, the schema and the formula's factors, and encode each partition where it lies."""
    raw = _partitions(client, checked_frame(data), roles)
    formula = formula_of(model)
    no_values = {role: without_rows(given) if isinstance(given, dd.Series) else given for role, given in roles.items()}
    empty = _rows_of(without_rows(data), **no_values)
    question = Question(*find_outcome(empty, formula), task_of(model))
    survey: Survey = raw.map(question.survey, range(len(raw.futures))).reduce(question.merge)
    check_partitions_aligned(survey)
    # The witnesses cannot tell how many rows share a string, so on a cluster all text is a category.
    witnesses = survey.witnesses.table
    with_origin(witnesses.data, Origin(open_text=dict.fromkeys(witnesses.names, False)))
    with collected() as warnings:
        prepared = prepare(model, survey.witnesses)
    censuses = [census for census in survey.censuses if census.n_counted]
    used = [number for number, census in enumerate(survey.censuses) if census.n_counted]
    raw = raw.only(used)
    counts = [census.n_counted for census in censuses]
    scale, is_weighted = _weight_scale(question, raw, censuses)
    groups = None
    if survey.groups is not None:
        levels = learn_levels(vector_values(survey.groups, "groups").as_levels(), "groups", sort=True)[0]
        groups = Column(name="groups", kind="category", levels=levels)
    factors = _relearned(prepared.factors, question, raw) if prepared.factors.learned else prepared.factors
    factors = replace(factors, summary=_summary(factors.inputs, prepared.outcome, question, raw, counts))
    table_rows = np.cumsum([0, *(census.n_rows for census in survey.censuses)])
    n_table_rows = int(table_rows[-1])
    encoder = _Encoder(
        question=question,
        factors=factors,
        outcome=prepared.outcome,
        groups=groups,
        weight_scale=scale,
        is_weighted=is_weighted,
        n_table_rows=n_table_rows,
    )
    parts = raw.map(encoder, list(zip(censuses, table_rows[used].tolist(), strict=True))).kept()
    said = [notice for found in parts.map(_warnings_of).gather() for notice in found]
    for notice in totalled(survey.warnings + said):
        warn(notice)
    for notice in warnings:
        if notice.count is None:  # a count of the witnesses alone would mislead
            warn(notice)
    header = replace(
        prepared.training.take(slice(0)),
        features=Columns(np.empty((0, len(factors.features)))),
        n_levels=factors.features.n_levels,
        weights=np.empty(0) if is_weighted else None,
        weight_scale=scale,
        n_table_rows=n_table_rows,
        source=empty,
    )
    training = PartitionedTraining(parts=parts, counts=counts, header=header)
    return Spread(factors=factors, outcome=prepared.outcome, parts=parts, rows=training)


def _partitions(client: Client, data: dd.DataFrame, roles: Roles) -> Parts:
    """As `Dataset`. Series are matched to the frame by position, as arrays are."""
    pieces: dict[str, list[Any]] = {}
    for role, given in roles.items():
        if given is None or isinstance(given, str):
            pieces[role] = [dask.delayed(given, traverse=False)] * data.npartitions
        elif isinstance(given, dd.Series) and given.npartitions == data.npartitions:
            pieces[role] = given.to_delayed()
        else:
            raise YanagiError(
                f"Beside a Dask DataFrame, {role} must be a column's name or a Dask Series with the same partitions."
            )
    datasets = [
        dask.delayed(_rows_of)(frame, **{role: each[number] for role, each in pieces.items()})
        for number, frame in enumerate(data.to_delayed())
    ]
    with large_graphs_allowed():
        return Parts(client, client.compute(datasets))


def _rows_of(frame: Any, **roles: Any) -> Dataset:
    return Dataset(table=Table(frame), **roles)


def _warnings_of(part: Part) -> tuple[Notice, ...]:
    return part.warnings


def _weight_scale(question: Question, raw: Parts, censuses: list[Census]) -> tuple[float, bool]:
    lightest = min(each.lightest for each in censuses)
    heaviest = max(each.heaviest for each in censuses)

    def total_of(part: Dataset) -> Any:
        with collected():
            return exact_sum(np.asarray(question.counted(part).weights), heaviest)

    n_rows = sum(census.n_counted for census in censuses)
    return weight_scale_of(lightest, heaviest, lambda: raw.map(total_of).reduce(sum) / n_rows)


def _summary(inputs: Schema, outcome: Outcome, question: Question, raw: Parts, counts: list[int]) -> Summary:
    """From the very rows that a fit in memory would sample."""
    numbers = sampled_rows(sum(counts), len(inputs))
    starts = np.cumsum([0, *counts[:-1]])
    pieces = np.split(numbers, numbers.searchsorted(starts[1:]))

    def sample_of(part: Dataset, rows: NDArray[np.intp]) -> tuple[Any, ...]:
        with collected():
            counted = question.counted(part)
            taken = counted.rows.take(rows)
            cells = inputs.encode(taken.table).to_matrix()
            truth = outcome.truth(taken.table, taken.y)
        return cells, truth, None if counted.weights is None else counted.weights[rows]

    found = raw.map(sample_of, [rows - start for rows, start in zip(pieces, starts, strict=True)]).gather()
    cells, truths, weights = zip(*found, strict=True)
    all_weights = None if weights[0] is None else np.concatenate(weights)
    labels = label_columns(question.formula.factors)
    return Summary.of(
        inputs, Columns(np.concatenate(cells)), np.concatenate(truths).astype(outcome.task.dtype), all_weights, labels
    )


def _relearned(factors: Factors, question: Question, raw: Parts) -> Factors:
    """Terms such as `poly` and `ns` learn from all rows at once, so their columns alone meet on one worker."""
    learners = [factor for factor in factors.spans if any(call in factor.text for call in factors.learned)]
    formula = replace(factors.formula, terms=tuple((factor,) for factor in learners), offset=None)
    inputs = Schema(tuple(column for column in factors.inputs if column.name in formula.columns))

    def columns_of(part: Dataset) -> list[NDArray[Any]]:
        with collected():
            encoded = inputs.encode(question.counted(part).rows.table)
        return [encoded.column(j) for j in range(len(inputs))]

    def learn(pieces: list[list[NDArray[Any]]]) -> Factors:
        with collected():
            return Factors.learn(formula, inputs, Columns([*map(np.concatenate, zip(*pieces, strict=True))]))[0]

    found = raw.map(columns_of).together(learn)
    sources = {factor: found if factor in found.spans else factors for factor in factors.spans}
    described = [[source.features[j] for j in source.spans[factor]] for factor, source in sources.items()]
    features = Schema(tuple(column for columns in described for column in columns))
    return replace(factors, features=features, widths=tuple(map(len, described)), learned=found.learned)


@dataclass(frozen=True, kw_only=True)
class _Encoder:
    question: Question
    factors: Factors
    outcome: Outcome
    groups: Column | None
    weight_scale: float
    is_weighted: bool
    n_table_rows: int

    def __call__(self, part: Dataset, place: tuple[Census, int]) -> Part:
        census, first_table_row = place
        with collected():  # the survey has warned of all this
            positions, rows, _, weights, found = self.question.counted(part)
            columns = self.factors.inputs.encode(rows.table)
            truth = self.outcome.truth(rows.table, rows.y)
        if found != census:
            raise YanagiError(
                "A partition was lost, and held other rows when it was computed again. Save the frame as Parquet, "
                "and fit what you read from there."
            )
        n_classes = self.outcome.n_classes
        with collected() as warnings:
            features = self.factors.evaluate(columns)
            groups = self._group_codes(rows)
        return Part(
            features=features,
            n_levels=self.factors.features.n_levels,
            outcome=truth.astype(self.outcome.task.dtype, copy=False),
            weights=weights / self.weight_scale if self.is_weighted and weights is not None else None,
            groups=groups,
            time=read_time(rows.table, rows.time),
            offset=training_offset(rows, self.factors, self.outcome, columns),
            n_classes=n_classes,
            weight_scale=self.weight_scale,
            rows=first_table_row + (np.arange(census.n_rows) if positions is None else positions),
            n_table_rows=self.n_table_rows,
            warnings=tuple(warnings),
        )

    def _group_codes(self, rows: Dataset) -> NDArray[np.int32] | None:
        if self.groups is None:
            return None
        codes = self.groups.encode(rows.table.beside(rows.groups, "groups"))
        n_missing = int(np.isnan(codes).sum())
        if n_missing:
            warn(Notice("missing_group", count=n_missing))
        return np.nan_to_num(codes, nan=len(self.groups.levels)).astype(np.int32)
