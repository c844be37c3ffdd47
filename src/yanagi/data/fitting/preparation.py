"""From what a user passes to `fit` to the arrays that the mathematics takes."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import RowSet
from yanagi.arrays.sparse import SparseColumns
from yanagi.arrays.sums import exact_sum
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.core.wording import listing
from yanagi.data.column import Column
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.offsets import check_finite, encode_with_offset, training_offset
from yanagi.data.fitting.outcome import Outcome, read_outcome
from yanagi.data.fitting.training import (
    Prepared,
    Target,
    Training,
    read_groups,
    read_time,
    read_weights,
    rows_that_count,
    weight_scale_of,
)
from yanagi.data.formula.every_column import EveryColumn
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.factors import Factors
from yanagi.data.formula.functions import label_columns
from yanagi.data.formula.parsing import Formula, parse_formula
from yanagi.data.frames.origin import origin_of
from yanagi.data.frames.values import LEVELLED, Values
from yanagi.data.schema import Schema
from yanagi.data.summary import Summary, sampled_rows
from yanagi.data.text.opening import opened

if TYPE_CHECKING:
    from yanagi.tasks.base import Task

_MOST_SPARSE_COLUMNS_SUMMARISED = 2_000


def find_outcome(dataset: Dataset, formula: str | None) -> tuple[Formula, Expression]:
    """The formula and the outcome, from the columns' names alone."""
    y = dataset.y
    dataset.table.require(dataset.reserved)
    parsed: Formula
    if dataset.table.is_wide_matrix and formula is None and not dataset.reserved:
        parsed = EveryColumn.of(dataset.table.n_columns)
    else:
        parsed = parse_formula(formula, dataset.table.names, dataset.reserved)
    if parsed.outcome and y is not None and not _repeats(dataset, parsed.outcome):
        raise YanagiError(
            f"The outcome is given twice, as y and as {parsed.outcome.label}. Leave out y. Where y is needed, as by "
            f"scikit-learn's scorers, pass the values of {parsed.outcome.label} as y, drop "
            f"{listing(parsed.outcome.columns)} from the table, and write the formula as '~ a + b'."
        )
    if parsed.outcome is None and y is None:
        raise YanagiError("This requires y to be passed, but the target y is None. Pass y, or a formula like 'y ~ .'.")
    if parsed.offset is not None and dataset.offset is not None:
        raise YanagiError("The offset is given twice, as offset= and in the formula. Leave one out.")
    if isinstance(dataset.offset, str):
        parsed = replace(parsed, offset=Expression.column(dataset.offset))
    name = y if isinstance(y, str) else getattr(y, "name", None)
    return parsed, parsed.outcome or Expression.column(name if isinstance(name, str) and name else "y")


def _repeats(dataset: Dataset, outcome: Expression) -> bool:
    """Whether y holds the very column that the formula predicts, as scikit-learn's scorers need it to.

    Beside `log(price)` it will not do: they would compare prices with predictions of their logarithm.
    """
    if not outcome.is_column or isinstance(dataset.y, str):
        return False
    own = dataset.table.values(outcome.value)
    given = dataset.table.beside(dataset.y, "y")
    if not np.array_equal(own.missing, given.missing):
        return False
    return np.array_equal(_labels(own)[~own.missing], _labels(given)[~own.missing])


def _labels(values: Values) -> NDArray[Any]:
    return np.array([*values.levels, None], object)[values.array] if values.kind in LEVELLED else values.array


def learn_target(
    dataset: Dataset,
    formula: str | None = None,
    *,
    task: "type[Task]",
    positive: Any = None,
) -> Target:
    """Find the outcome, the predictors' names and the rows that count."""
    table = dataset.table
    if table.n_rows == 0:
        raise YanagiError("The table has no rows, so there is nothing to learn from.")
    parsed, expression = find_outcome(dataset, formula)
    values = read_outcome(expression, table, dataset.y)
    weights = read_weights(table, dataset.sample_weight)
    rows = rows_that_count(values, weights, expression.label)
    outcome, encoded = task.learn(expression, values, rows, positive)
    predictors = table.names
    if not isinstance(parsed, EveryColumn):
        predictors = [name for name in predictors if name in parsed.columns]
    return Target(
        formula=parsed,
        predictors=predictors,
        outcome=outcome.task.with_offset(parsed.offset),
        values=encoded,
        weights=weights if weights is None or rows is None else weights[rows],
        rows=rows,
    )


def prepare(
    dataset: Dataset,
    formula: str | None = None,
    *,
    task: "type[Task]",
    positive: Any = None,
    n_jobs: int | None = None,
    labels: Collection[str] = (),
    reads_words: Callable[[Column], bool] | None = None,
) -> Prepared:
    """Learn the outcome, the schema and the formula's factors, from the rows that count.

    `labels` are the columns that a recipe will take as levels, beside those that the formula does.
    `reads_words` says of each column of strings whether the model wants them beside their codes.
    """
    table = dataset.table
    y = dataset.y
    if not table.n_columns:
        raise YanagiError(f"The table has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required.")
    target = learn_target(dataset, formula, task=task, positive=positive)
    rows = target.rows
    labels = {*labels, *label_columns(target.formula.factors if target.formula.columns_in_functions else ())}
    inputs, columns = Schema.learn_and_encode(table, target.predictors, rows, n_jobs, labels)
    origin = table.origin if y is None or isinstance(y, str) else origin_of(y)
    of_outcome = origin.only(target.outcome.expression.columns)
    inputs = replace(inputs, origin=inputs.origin.joined(of_outcome))
    inputs, columns = opened(inputs, columns, _to_open(inputs, target.formula, reads_words))
    factors, features = Factors.learn(target.formula, inputs, columns)
    summary = _summary(inputs, columns, target, labels)
    has_offset_array = dataset.offset is not None and target.formula.offset is None
    factors = replace(factors, summary=summary, has_offset_array=has_offset_array)
    return Prepared(factors, target.outcome, _training(dataset, target, factors, columns, features))


def prepare_further(
    dataset: Dataset, formula: str | None, factors: Factors, outcome: Outcome, positive: Any = None
) -> Prepared:
    """More rows for a model that goes on from an earlier fit, encoded by what that fit learned."""
    target = learn_target(dataset, formula, task=outcome.task_type)
    outcome = replace(outcome, errors=())
    has_offset_array = dataset.offset is not None and target.formula.offset is None
    is_same = (
        set(target.formula.factors) == set(factors.formula.factors)
        and (target.formula.offset, has_offset_array) == (factors.formula.offset, factors.has_offset_array)
        and (target.formula.outcome is None or target.formula.outcome == outcome.expression)
        and outcome.task.with_positive(positive) == outcome
    )
    if not is_same:
        raise YanagiError(
            "warm_start needs the earlier fit's outcome, columns, offset and positive class. Set warm_start=False to "
            "start again.",
            setting="warm_start",
        )
    rows = slice(None) if target.rows is None else target.rows
    truth = outcome.truth(dataset.table, dataset.y)[rows]
    if not outcome.task.is_known(truth).all():
        raise YanagiError(
            "warm_start cannot learn a class that the earlier fit did not have. Set warm_start=False to start again.",
            setting="warm_start",
        )
    target = replace(target, outcome=outcome, values=truth.astype(outcome.task.dtype))
    columns = factors.inputs.encode(dataset.table).take(rows)
    features = factors.evaluate(factors.inputs.narrowed(columns))
    return Prepared(factors, outcome, _training(dataset, target, factors, columns, features))


def _training(dataset: Dataset, target: Target, factors: Factors, columns: Columns, features: Columns) -> Training:
    table = dataset.table
    rows = target.rows
    weights, weight_scale = _at_least_one_on_average(target.weights)
    return Training(
        features=features,
        n_levels=factors.features.n_levels,
        outcome=target.values,
        weights=weights,
        groups=read_groups(table, dataset.groups, rows),
        time=read_time(table, dataset.time, rows),
        offset=training_offset(dataset, factors, target.outcome, columns, rows),
        n_classes=target.outcome.n_classes,
        weight_scale=weight_scale,
        rows=rows,
        n_table_rows=table.n_rows,
        source=dataset,
    )


def _summary(inputs: Schema, columns: Columns, target: Target, labels: Collection[str]) -> Summary | None:
    """A wide sparse matrix has none: a few rows would show only zeros in most of its columns."""
    if isinstance(columns, SparseColumns) and len(inputs) > _MOST_SPARSE_COLUMNS_SUMMARISED:
        return None
    sample = sampled_rows(columns.n_rows, len(inputs))
    weights = None if target.weights is None else target.weights[sample]
    return Summary.of(inputs, columns.take(sample), target.values[sample], weights, labels)


def _to_open(inputs: Schema, formula: Formula, reads_words: Callable[[Column], bool] | None) -> list[str]:
    """A function in the formula may ask for any level, so its columns keep them all."""
    if inputs.all_numbers:
        return []
    return [
        column.name
        for column in inputs
        if column.is_nominal
        and column.name not in formula.columns_in_functions
        and (inputs.origin.open_text.get(column.name) or (reads_words and reads_words(column)))
    ]


def validation_rows(dataset: Dataset, factors: Factors, outcome: Outcome, model_name: str) -> RowSet:
    """Rows encoded by what the training rows taught. Nothing is learned from them."""
    table = dataset.table
    columns, offset = encode_with_offset(
        table, dataset.offset, factors, outcome, owner=model_name, argument="offset_val"
    )
    if offset is not None:
        check_finite(offset)
    rows = RowSet(
        features=factors.evaluate(columns),
        outcome=outcome.truth(table, dataset.y),
        weights=read_weights(table, dataset.sample_weight),
        offset=offset,
    )
    usable = outcome.task.is_known(rows.outcome)
    if not usable.any():
        raise YanagiError("No row of X_val has an outcome that the model could predict.")
    if not usable.all():
        warn(Notice("unusable_validation_rows", count=int((~usable).sum())))
    return rows.take(usable)


def _at_least_one_on_average(weights: Floats | None) -> tuple[Floats | None, float]:
    if weights is None:
        return None, 1.0
    heaviest = float(weights.max())
    scale, matter = weight_scale_of(weights.min(), heaviest, lambda: exact_sum(weights, heaviest) / len(weights))
    return (weights if scale == 1 else weights / scale) if matter else None, scale
