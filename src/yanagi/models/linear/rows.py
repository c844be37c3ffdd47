"""The training rows as R's `lm` and `glm` take them: complete, and with the weights that were given."""

from dataclasses import replace

import numpy as np

from yanagi.arrays.sparse import SparseColumns
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.core.types import ColumnLike, Floats, Indices
from yanagi.core.wording import listing
from yanagi.data.design.design import Design, incomplete_rows
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training, read_new_weights
from yanagi.data.formula.factors import Factors
from yanagi.data.frames.table import Table
from yanagi.linear.blocks import Block
from yanagi.parallel.partitions import Partitions


def complete_rows(factors: Factors, rows: PartitionedTraining) -> PartitionedTraining:
    """Leave out the rows with a missing value in some predictor, as R does, and say so."""
    found = rows.parts.map(lambda part: _incomplete(factors, part)).gather()
    n_incomplete = sum(count for count, _ in found)
    if not n_incomplete:
        return rows
    labels = {label for _, own in found for label in own}
    _warn_of_incomplete([factor.label for factor in factors.spans if factor.label in labels], n_incomplete, rows.n_rows)
    counts = [total - count for total, (count, _) in zip(rows.counts, found, strict=True)]
    left = rows.parts.only(k for k, count in enumerate(counts) if count)
    complete = left.map(lambda part: without_rows(part, incomplete_rows(factors, part)))
    return replace(rows, parts=complete, counts=[count for count in counts if count])


def _incomplete(factors: Factors, part: Training) -> tuple[int, list[str]]:
    """How many rows are, and the factors that make them so."""
    rows = incomplete_rows(factors, part)
    if not len(rows):
        return 0, []
    if isinstance(part.features, SparseColumns):
        return len(rows), [factors.features.names[j] for j in np.flatnonzero(factors.features.has_missing)]
    spans = factors.spans.items()
    return len(rows), [factor.label for factor, span in spans if np.isnan(part.features.column(span[0])[rows]).any()]


def _warn_of_incomplete(labels: list[str], n_incomplete: int, n_rows: int) -> None:
    if n_incomplete == n_rows:
        raise YanagiError(
            f"Every row has a missing value in one of {listing(labels)}. Leave out the emptiest columns, or use a "
            "model that imputes, such as Ridge."
        )
    warn(Notice("incomplete_rows", count=n_incomplete, columns=Examples.of(labels), n_fitted=n_rows - n_incomplete))


def without_rows(training: Training, left_out: Indices) -> Training:
    return training.take(np.delete(np.arange(training.n_rows), left_out))


def with_given_weights(training: Training) -> Training:
    """The same rows with `given_weights`, on which a penalty acts."""
    return replace(training, weights=training.given_weights, weight_scale=1.0)


def weights_with_copies(rows: PartitionedTraining) -> list[Floats | None]:
    """For each part, the weight of each row together with its copies, or None where the table has no copies."""
    copies = rows.find_copies()
    if copies is None:
        return [None for _ in rows.counts]
    weights = None
    if rows.header.weights is not None:
        weights = np.concatenate(rows.parts.map(lambda part: np.asarray(part.weights)).gather())
    totals = np.bincount(copies, weights)[copies].astype(np.float64)
    return list(np.split(totals, np.cumsum(rows.counts[:-1], dtype=np.intp)))


def blocks_of(design: Design, rows: PartitionedTraining) -> Partitions[Block]:
    """Each part's model matrix, with the weights as they were given."""

    def block_of(part: Training) -> Block:
        matrix = design.matrix(part.features)
        return Block(matrix=matrix, outcome=part.outcome, weights=part.given_weights, groups=part.groups)

    return rows.parts.map(block_of)


def row_weights(table: Table, given: ColumnLike | None, weight_column: str | None) -> Floats | None:
    """New rows' weights: those given, or else those in the column that the fit took them from."""
    has_column = given is None and weight_column in table.positions
    return read_new_weights(table, weight_column if has_column else given)
