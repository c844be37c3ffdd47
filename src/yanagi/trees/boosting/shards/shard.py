"""Some rows of the training table, and all that can be asked of them."""

import functools
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.row_set import RowSet
from yanagi.arrays.sparse import SparseColumns
from yanagi.arrays.sums import exact_sum
from yanagi.core.types import Floats
from yanagi.jit.numba_internals.calls import address_of
from yanagi.losses.base import Loss
from yanagi.parallel.threads import Threads, spans, thread_count
from yanagi.trees.binning import BinnedTable, Bins
from yanagi.trees.boosting.problem import Holdout, continued, initial_scores
from yanagi.trees.boosting.shards.class_rows import ClassRows
from yanagi.trees.boosting.shards.kernels import BLOCK, ShardArrays, answer
from yanagi.trees.boosting.shards.lanes import lay_across
from yanagi.trees.boosting.shards.messages import Message, Reply, describe_columns, new_reply
from yanagi.trees.boosting.shards.partition import ROWS_TO_SPARE
from yanagi.trees.boosting.shards.wire_format import Outbox
from yanagi.trees.boosting.sparse.layout import SparseLayout, lay_out, sparse_reply
from yanagi.trees.boosting.summary import Extent
from yanagi.trees.boosting.watching import WatchedRows
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.rare_values import KnownValues, Values
from yanagi.trees.sparse_binning import SparseBins

_LEAST_PART = 4096
_PART_ROWS_A_COLUMN = 450  # with fewer, adding up the parts' histograms costs more than sharing out the columns


@functools.cache  # working out the types takes longer than a small tree
def _gradient_address(kernel: Any) -> int:
    vector = np.empty(1)
    matrix = np.empty((1, 1))
    return address_of(kernel, vector, matrix, matrix, 0, 0, 0.0, vector, vector)


@functools.cache
def _value_address(kernel: Any) -> int:
    vector = np.empty(1)
    return address_of(kernel, vector, np.empty((1, 1)), np.empty(1, np.uint32), 0.0, vector)


class Shard:
    """Consecutive rows of the table. `index` is its place among the shards."""

    def __init__(self, rows: RowSet, index: int = 0) -> None:
        self.outcome = np.require(rows.outcome, np.float64, ["C", "W"])
        self.weights = None if rows.weights is None else np.require(rows.weights, np.float64, ["C", "W"])
        self.rows = replace(rows, outcome=self.outcome)
        self.index = index
        self.first_row = 0
        self.sparse: SparseLayout | None = None
        self.heaviest = 0.0 if rows.weights is None else float(rows.weights.max(initial=0))
        self._classes: dict[int, ClassRows] = {}
        self.boosters: dict[int, tuple[ShardArrays, Any]] = {}
        self._outboxes: dict[int, Outbox] = {}
        self._watched: dict[int, WatchedRows] = {}

    def extent(self) -> Extent:
        weights = np.empty(0) if self.weights is None else self.weights
        lowest = self.outcome.min(initial=np.inf)
        highest = self.outcome.max(initial=-np.inf)
        return Extent(
            n_rows=len(self.outcome),
            lowest=lowest,
            highest=highest,
            heaviest=self.heaviest,
            whole_weights=bool((weights % 1 == 0).all()),
        )

    def sums(self, largest: float, heaviest: float, n_outputs: int) -> list[Fraction]:
        """The weight, then the weighted outcome or each class's weight."""
        y = self.outcome
        weights = self.weights
        self.heaviest = heaviest
        if weights is None and n_outputs == 1:
            return [Fraction(len(y)), exact_sum(y, largest)]
        if weights is None:
            return [Fraction(int(count)) for count in (len(y), *np.bincount(y.astype(int), minlength=n_outputs))]
        if n_outputs == 1:
            return [exact_sum(weights, heaviest), exact_sum(weights * y, heaviest * largest)]
        return [exact_sum(part, heaviest) for part in (weights, *(weights[y == k] for k in range(n_outputs)))]

    def reweigh(self, by_class: Floats) -> None:
        self.weights = by_class[self.outcome.astype(np.intp)] * (1 if self.weights is None else self.weights)
        self.rows = replace(self.rows, weights=self.weights)
        self.heaviest = float(self.weights.max(initial=0))

    def sample(self, first_rows: list[int], numbers: slice | NDArray[np.int64]) -> RowSet:
        """Its share of some global rows."""
        self.first_row = first_rows[self.index]
        if isinstance(numbers, slice):
            return self.numbered()
        numbers = numbers[(numbers >= self.first_row) & (numbers < self.first_row + len(self.outcome))]
        return replace(self.rows.take(numbers - self.first_row), numbers=numbers)

    def numbered(self) -> RowSet:
        return replace(self.rows, numbers=np.arange(self.first_row, self.first_row + len(self.outcome)))

    def continue_from(self, earlier: TreeEnsemble) -> None:
        self.rows = continued(self.rows, earlier)

    def missed_values(self, known: KnownValues) -> list[Values]:
        return known.missed_in(self.rows.features)

    def bin(self, bins: Bins) -> None:
        features = self.rows.features
        if isinstance(bins, SparseBins) and isinstance(features, SparseColumns):
            self.sparse = lay_out(bins, features)
            self.hold(bins, BinnedTable(*(np.empty((0, features.n_rows), kind) for kind in (np.uint8, np.uint16))))
        else:
            self.hold(bins, bins.apply(features))

    def hold(self, bins: Bins, table: BinnedTable) -> None:
        self.narrow = table.narrow
        self.wide = table.wide
        self.across = lay_across(bins, table.narrow)
        self.columns = describe_columns(bins, len(self.outcome))

    def open(
        self,
        booster: int,
        loss: Loss,
        baseline: Floats,
        terms: NDArray[Any],
        message: Message,
        holdout: Holdout | None,
    ) -> Fraction:
        """Make room for one booster's scores. Returns the weight of the rows that it must not learn from."""
        n_rows = len(self.outcome)
        terms = terms.copy()
        columns = self.columns
        serves_classes = len(baseline) > loss.n_outputs  # then `open_odds` takes the initial scores
        most_parts = 1 if self.sparse else thread_count()
        parts = spans(n_rows, most_parts, max(_LEAST_PART, _PART_ROWS_A_COLUMN * len(columns)))
        bounds = np.array([0, *(stop for _, stop in parts)])
        held_out = np.empty(0, bool) if holdout is None else holdout(self.numbered())
        judged = np.flatnonzero(held_out)
        rows = ShardArrays(
            terms=terms,
            columns=columns,
            narrow=self.narrow,
            wide=np.zeros((1, n_rows), np.uint16) if self.sparse else self.wide,
            across=self.across,
            outcome=self.outcome,
            weights=np.empty(0) if self.weights is None else self.weights,
            held_out=held_out,
            judged=judged.astype(np.uint32),
            scores=np.zeros((1, n_rows)) if serves_classes else initial_scores(self.rows, baseline),
            cache=np.empty((loss.cache_size, n_rows)),
            packed=np.empty((2, n_rows), np.int64),  # memory that is never touched costs nothing
            sample_indices=np.zeros(n_rows + ROWS_TO_SPARE, np.uint32),
            spare=np.empty(n_rows, np.uint32),
            ranges=np.empty((len(parts), len(message.leaf_values), 4), np.int64),
            bounds=bounds,
            judged_bounds=judged.searchsorted(bounds),
            scratch=np.empty((len(parts), 4, BLOCK)),
            drawn=np.empty((len(parts), 2 * BLOCK), np.uint8),
        )
        terms["first_row"] = self.first_row
        terms["derivatives"] = _gradient_address(loss.gradient_kernel)
        if holdout is not None and loss.has_values:
            terms["row_losses"] = _value_address(loss.value_kernel)
        reply = new_reply(columns, len(parts), len(message.splits))
        self.boosters[booster] = rows, sparse_reply(self.sparse, rows, message, reply) if self.sparse else reply
        if holdout is None or self.weights is None:
            return Fraction(len(judged))
        return exact_sum(self.weights[rows.held_out], self.heaviest)

    def answer(self, booster: int, message: Message) -> Reply:
        rows, reply = self.boosters[booster]
        Threads().map(lambda part: answer(rows, message, reply, part), range(len(reply.tallies)))
        if booster not in self._outboxes:
            self._outboxes[booster] = Outbox(rows.columns, reply.histograms.shape[2])
        return self._outboxes[booster].condensed(reply, message)

    def watch(self, booster: int, share: float) -> list[RowSet]:
        self._watched[booster] = WatchedRows(self.numbered(), self.boosters[booster][0].held_out, share)
        return self._watched[booster].sides

    def watched_scores(self, booster: int) -> list[Floats]:
        classes = self._classes.get(booster)
        return self._watched[booster].pick(classes.scores() if classes else self.boosters[booster][0].scores)

    def open_odds(self, booster: int, baseline: Floats, team: Floats) -> None:
        """Have an open booster of one output serve many classes."""
        self._classes[booster] = ClassRows(self.boosters[booster][0], initial_scores(self.rows, baseline), team)

    def sum_by_leaf(self, booster: int, leaves: NDArray[np.int64], scale: float) -> Floats:
        return self._classes[booster].sum_by_leaf(leaves, scale)

    def apply_leaves(
        self, booster: int, leaves: NDArray[np.int64], factors: Floats, team: Floats, scale: float
    ) -> float:
        return self._classes[booster].apply_leaves(leaves, factors, team, scale)

    def close(self, booster: int) -> None:
        self._watched.pop(booster, None)
        del self.boosters[booster]
        self._classes.pop(booster, None)
        self._outboxes.pop(booster, None)
