"""The shards that boosting asks its questions of, from rows in partitions."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import copy_keys
from yanagi.arrays.row_set import RowSet, joined
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.models.tree.binned import side_by_side
from yanagi.parallel.partitions import Room
from yanagi.parallel.shards import LocalShards, Shards
from yanagi.trees.binning import BinnedTable, Bins
from yanagi.trees.boosting.shards.shard import Shard

Call = tuple[str, tuple[Any, ...]]
_WORKING_BYTES_A_ROW = 48


@contextmanager
def shards_of(rows: PartitionedTraining, holds_out: bool, n_jobs: int | None) -> Iterator[Shards]:
    """`holds_out` says whether some rows may have to judge the others, for which copies must be known."""
    if rows.whole is not None:
        yield LocalShards([Shard(rows.whole)])
    else:
        with ExitStack() as stack:
            yield _PartitionShards(rows, holds_out, n_jobs, stack)


class Piece(NamedTuple):
    """A partition after binning."""

    rows: RowSet
    """Without features."""
    table: BinnedTable
    heaviest: float


class _WorkerShard(Shard):
    def replay(self, journal: Callable[[], Iterable[Call]]) -> None:
        """Catch up with the boosters that are still open. Their histograms are no longer needed."""
        closed = {args[0] for method, args in journal() if method == "close"}
        for method, args in journal():
            if method == "answer":
                args[1].splits["wants_histogram"] = False
            if args[0] not in closed:
                getattr(self, method)(*args)


class _PartitionShards:
    """Until the rows are binned, each partition is a shard. Then each worker takes one run of rows."""

    def __init__(self, rows: PartitionedTraining, holds_out: bool, n_jobs: int | None, stack: ExitStack) -> None:
        self._rows = rows
        self._holds_out = holds_out
        self._n_jobs = n_jobs
        self._stack = stack
        self._calls: list[Call] = []
        self._binned: Shards | None = None

    def ask(self, method: str, *args: Any) -> list[Any]:
        if self._binned is not None:
            return self._binned.ask(method, *args)
        if method == "bin":
            self._bin(*args)
            return []
        calls = [(method, args)]
        if method != "missed_values":  # it reads whole columns and changes nothing, so it is not replayed
            self._calls += calls
            calls = list(self._calls)
        return self._rows.parts.map(functools.partial(_last_answer, calls), range(len(self._rows.counts))).gather()

    def _bin(self, bins: Bins) -> None:
        counts = self._rows.counts
        binned = functools.partial(_piece, self._calls, bins, self._holds_out)
        pieces = self._rows.parts.map(binned, range(len(counts)))
        room = Room(
            what="Each worker's share of the binned table",
            remedy="Add workers.",
            bytes_a_row=2 * len(bins.edges) + _WORKING_BYTES_A_ROW,
        )
        shards = pieces.shards(functools.partial(_shard, bins), counts, room, self._n_jobs)
        self._binned = self._stack.enter_context(shards)


def _replayed(calls: list[Call], part: Training, number: int) -> tuple[Shard, Any]:
    """A task keeps no state, so it answers the earlier questions again. Those are few and cheap."""
    shard = Shard(RowSet(features=part.features, **part.arrays), number)
    return shard, [getattr(shard, method)(*args) for method, args in calls][-1]


def _last_answer(calls: list[Call], part: Training, number: int) -> Any:
    return _replayed(calls, part, number)[1]


def _piece(calls: list[Call], bins: Bins, holds_out: bool, part: Training, number: int) -> Piece:
    shard = _replayed(calls, part, number)[0]
    rows = shard.rows
    keys = copy_keys(rows.features, rows.outcome) if holds_out else None
    return Piece(
        replace(rows, features=Columns([], len(rows.outcome)), keys=keys), bins.apply(rows.features), shard.heaviest
    )


def _shard(bins: Bins, pieces: list[Piece], cuts: list[slice], first_row: int) -> Shard:
    shard = _WorkerShard(joined([piece.rows.take(cut) for piece, cut in zip(pieces, cuts, strict=True)]))
    shard.first_row = first_row
    shard.heaviest = pieces[0].heaviest
    shard.hold(bins, side_by_side([piece.table for piece in pieces], cuts))
    return shard
