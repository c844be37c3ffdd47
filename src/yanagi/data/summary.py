"""What a model remembers of its training columns: how each is distributed, and how they move together.

It holds no training row. Explanations make up their background rows from it.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import random_bits
from yanagi.core.types import Floats, Indices
from yanagi.data.column import Column
from yanagi.data.distribution import FEWEST_SLICES, Distribution, is_valid, learn_distribution, packed, unpacked
from yanagi.data.fingerprints import Fingerprints
from yanagi.data.schema import Schema

_MOST_ROWS = 10_000
_FEWEST_ROWS = 200
_CELLS_IN_A_SAMPLE = 500_000
_NUMBERS_KEPT = 200_000  # of quantiles, and again of correlations; a very wide table keeps fewer for each column
_MOST_SLICES = 50
_MOST_ANCHORS = 64
_CORRELATION_UNIT = 10_000
_VARIANCE_OF_RANKS = 1 / 12  # without ties
_LEAST_VARIANCE = _VARIANCE_OF_RANKS / 4  # a nearly constant column's correlations are mostly noise


class _Sample(NamedTuple):
    columns: Columns
    outcome: NDArray[Any]
    weights: Floats | None
    labels: Collection[str]


class _Learned(NamedTuple):
    distributions: list[Distribution]
    correlations: NDArray[np.int16]
    """Of each column's ranks with those of the first few columns, the anchors, in ten-thousandths."""
    outcome: Distribution
    fingerprints: Fingerprints


def _most_sampled(n_columns: int) -> int:
    return max(_FEWEST_ROWS, min(_MOST_ROWS, _CELLS_IN_A_SAMPLE // max(n_columns, 1)))


def sampled_rows(n_rows: int, n_columns: int) -> Indices:
    """The rows that a summary is learned from: all, or one at random from each of many equal stretches."""
    count = _most_sampled(n_columns)
    if n_rows <= count:
        return np.arange(n_rows)
    starts = np.arange(count + 1) * n_rows // count
    return starts[:-1] + (_uniform(0, count) * np.diff(starts)).astype(np.intp)


class Summary:
    """`summary[name]` is a column's `Distribution`.

    Most fits, such as those of resampling, are never explained or saved. So a fit only copies a sample, which is
    summed up and dropped when the summary is first used, saved or pickled.
    """

    def __init__(self, schema: Schema, content: _Sample | _Learned) -> None:
        self.schema = schema
        self._content = content

    @classmethod
    def of(
        cls, schema: Schema, sample: Columns, outcome: NDArray[Any], weights: Floats | None, labels: Collection[str]
    ) -> "Summary":
        """From a copy of the `sampled_rows`. The columns in `labels` serve as levels, even if they hold numbers."""
        return cls(schema, _Sample(sample, outcome, weights, labels))

    @property
    def _learned(self) -> _Learned:
        content = self._content
        if isinstance(content, _Sample):
            content = _learn(self.schema, content)
            self._content = content
        return content

    def __reduce__(self) -> tuple[Any, ...]:
        return Summary, (self.schema, self._learned)

    def __getitem__(self, key: str | int) -> Distribution:
        return self._learned.distributions[self.schema.index(key) if isinstance(key, str) else key]

    @property
    def outcome(self) -> Distribution:
        """That of the encoded outcome, from which a baseline can be learned again."""
        return self._learned.outcome

    @property
    def fingerprints(self) -> Fingerprints:
        return self._learned.fingerprints

    def may_be_training_rows(self, columns: Columns, n_fitted_rows: int) -> NDArray[np.bool_]:
        """False only for a row that surely is none. Nothing is sure where some training rows were not sampled."""
        n_sampled = len(self.fingerprints.bits)
        # A model that left out incomplete rows may count fewer than a sample that still lacks some of the others.
        may_be_a_sample = n_sampled == _most_sampled(len(self.schema)) and n_fitted_rows != n_sampled
        if may_be_a_sample and not self.fingerprints.is_complete:
            return np.ones(columns.n_rows, np.bool_)
        return self.fingerprints.may_be_sampled_rows(columns)

    def with_fingerprints_of(self, every_row: Columns) -> "Summary":
        """With fingerprints of all training rows, in place of the sample's."""
        fingerprints = Fingerprints.of(every_row, self.schema.n_levels, is_complete=True)
        return Summary(self.schema, self._learned._replace(fingerprints=fingerprints))

    def with_outcome(self, outcome: NDArray[Any]) -> "Summary":
        """With other values for the outcome of all training rows. It must not have been used yet."""
        assert isinstance(self._content, _Sample)
        return Summary(
            self.schema, self._content._replace(outcome=outcome[sampled_rows(len(outcome), len(self.schema))])
        )

    def per_unit_of(self, position: int) -> "Summary":
        """Without this column, and with the outcome divided by its mean."""
        learned = self._learned
        others = [j for j in range(len(self.schema)) if j != position]
        anchors = [j for j in others if j < learned.correlations.shape[1]]
        unit = np.average(self[position].values, weights=self[position].shares)
        content = learned._replace(
            distributions=[learned.distributions[j] for j in others],
            correlations=learned.correlations[np.ix_(others, anchors)],
            outcome=replace(learned.outcome, values=learned.outcome.values / unit),
        )
        return Summary(replace(self.schema, columns=tuple(self.schema[j] for j in others)), content)

    def correlations_of(self, position: int) -> dict[int, float]:
        """Those of a column's ranks with each other column's, where they were kept."""
        table = self._learned.correlations
        known = table[:, position] if position < table.shape[1] else table[position]
        return {other: value / _CORRELATION_UNIT for other, value in enumerate(known.tolist()) if other != position}

    def typical_values(self, position: int, count: int, *, complete: bool = False) -> Floats:
        """`count` values spread as the column's were, in order. The missing come last, unless `complete`."""
        distribution = self[position]
        n_present = count if complete else count - round(count * distribution.missing)
        values = np.full(count, np.nan)
        values[:n_present] = distribution.at((np.arange(n_present) + 0.5) / max(n_present, 1))
        column = self.schema[position]
        return values.round() if column.whole or column.kind == "date" else values

    def typical_rows(self, count: int, *, complete: bool = False) -> Columns:
        """Made-up rows, always the same, whose columns are spread and correlated as the training ones were."""
        scores = _correlated_scores(self._learned.correlations, count)
        chances = _uniform(3, scores.size).reshape(scores.shape)
        arrays = []
        for position, own_scores in enumerate(scores):
            values = self.typical_values(position, count, complete=complete)
            own_scores[chances[position].argsort()[: np.isnan(values).sum()]] = np.inf  # these rows get the missing
            arrays.append(values[own_scores.argsort(kind="stable").argsort()])
        return Columns(arrays, count)

    @cached_property
    def support(self) -> tuple[Columns, Floats]:
        """A table that lists each column's values and then a missing one, and the (columns, rows) shares of its cells.

        It gives the mean of any function of one column. Its rows mean nothing.
        """
        distributions = self._learned.distributions
        shape = len(distributions), 1 + max((len(each.values) for each in distributions), default=0)
        cells = np.full(shape, np.nan)
        shares = np.zeros(shape)
        for position, distribution in enumerate(distributions):
            cells[position, : len(distribution.values)] = distribution.values
            shares[position, : len(distribution.values)] = distribution.shares
            shares[position, -1] = distribution.missing
        return Columns(cells.T), shares

    def to_json(self) -> dict[str, Any]:
        learned = self._learned
        return {
            **packed(learned.distributions),
            "correlations": learned.correlations,
            "outcome": packed([learned.outcome]),
            "fingerprints": learned.fingerprints.to_json(),
        }

    @classmethod
    def from_json(cls, schema: Schema, saved: dict[str, Any], n_classes: int) -> "Summary":
        """Rebuild the summary of these columns, or raise ValueError."""
        correlations = saved["correlations"]
        if not (
            is_valid([len(column.levels) for column in schema], saved, _MOST_ROWS)
            and is_valid([n_classes], saved["outcome"], _MOST_ROWS)
            and (correlations.dtype, correlations.shape) == (np.int16, (len(schema), _n_anchors(len(schema))))
        ):
            raise ValueError("the summary of the columns is not valid")
        (outcome,) = unpacked(saved["outcome"])
        fingerprints = Fingerprints.from_json(saved["fingerprints"])
        return cls(schema, _Learned(unpacked(saved), correlations, outcome, fingerprints))


def _n_anchors(n_columns: int) -> int:
    return min(n_columns, _MOST_ANCHORS, _NUMBERS_KEPT // max(n_columns, 1))


def _learn(schema: Schema, sample: _Sample) -> _Learned:
    weights = np.ones(sample.columns.n_rows) if sample.weights is None else sample.weights / sample.weights.max()
    weights = weights / weights.sum()
    most_slices = int(np.clip(_NUMBERS_KEPT // max(len(schema), 1), FEWEST_SLICES, _MOST_SLICES))
    distributions = []
    ranks = np.zeros((len(schema), len(weights)))
    for position, column in enumerate(schema):
        values = sample.columns.column(position)
        slices = 0 if column.name in sample.labels else most_slices
        distribution, ranks[position] = learn_distribution(column, values, sample.outcome, weights, slices)
        distributions.append(distribution)
    has_classes = sample.outcome.dtype.kind != "f"
    outcome, _ = learn_distribution(
        Column(name=""), sample.outcome, sample.outcome, weights, 0 if has_classes else _MOST_SLICES
    )
    fingerprints = Fingerprints.of(sample.columns, schema.n_levels)
    return _Learned(distributions, _correlations(ranks, weights), outcome, fingerprints)


def _correlations(ranks: Floats, weights: Floats) -> NDArray[np.int16]:
    """`einsum` adds in one order, where a matrix product's would follow the number of threads."""
    ranks = ranks * np.sqrt(weights)
    # Ties weaken a correlation, and would again when rows are made up. So this is that of untied scores behind them.
    variances = np.einsum("cr,cr->c", ranks, ranks).clip(min=_LEAST_VARIANCE)
    ranks *= (np.sqrt(_VARIANCE_OF_RANKS) / variances)[:, None]
    products = np.einsum("cr,ar->ca", ranks, ranks[: _n_anchors(len(ranks))])
    np.fill_diagonal(products, 1)
    return np.rint(products.clip(-1, 1) * _CORRELATION_UNIT).astype(np.int16)


def _correlated_scores(saved: NDArray[np.int16], count: int) -> Floats:
    """(columns, rows) of random numbers with these correlations: a mix of shared factors, and noise for the rest."""
    correlations = saved / _CORRELATION_UNIT
    n_columns, n_anchors = correlations.shape
    variances, directions = np.linalg.eigh(correlations[:n_anchors])
    kept = variances > 10 / _CORRELATION_UNIT  # the others are lost in rounding
    loadings = correlations @ (directions[:, kept] / np.sqrt(variances[kept])) @ directions[:, kept].T
    unexplained = np.sqrt((1 - (loadings**2).sum(axis=1, keepdims=True)).clip(min=0))
    factors = _uniform(1, n_anchors * count).reshape(n_anchors, count)
    noise = _uniform(2, n_columns * count).reshape(n_columns, count)
    return loadings @ factors + unexplained * noise


def _uniform(seed: int, count: int) -> Floats:
    """Numbers from 0 to 1 that no new version of NumPy can change, so a saved model keeps its explanations."""
    return (random_bits(seed, np.arange(count)) >> np.uint64(11)) / 2**53
