"""Boosting on shards that stay on the workers."""

import functools
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import copy_keys
from yanagi.arrays.row_set import RowSet, joined
from yanagi.distributed.actors import Blueprint, Residents
from yanagi.distributed.connecting import check_room, workers_of
from yanagi.distributed.training import Part, Spread
from yanagi.models.boosting.base import Boosting
from yanagi.trees import binning
from yanagi.trees.binning import BinnedTable, Bins
from yanagi.trees.boosting.shards.shard import Shard

Call = tuple[str, tuple[Any, ...]]
_WORKING_BYTES_A_ROW = 48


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


class ClusterShards:
    """Until the rows are binned, each partition is a shard. Then each worker takes one run of rows."""

    def __init__(self, table: Spread, holds_out: bool, n_jobs: int | None) -> None:
        self._table = table
        self._holds_out = holds_out
        self._n_jobs = n_jobs
        self._calls: list[Call] = []
        self._residents: Residents | None = None

    def ask(self, method: str, *args: Any) -> list[Any]:
        if self._residents:
            return self._residents.ask(method, *args)
        parts = self._table.parts
        numbers = range(len(self._table.counts))
        if method == "missed_values":  # it reads whole columns and changes nothing, so it is not replayed
            return parts.map(functools.partial(_last_answer, [(method, args)]), numbers).gather()
        if method != "bin":
            self._calls.append((method, args))
            return parts.map(functools.partial(_last_answer, self._calls), numbers).gather()
        pieces = parts.map(functools.partial(_piece, self._calls, args[0], self._holds_out), numbers)
        self._residents = Residents(parts.client, self._blueprints(pieces.futures, *args), self._n_jobs)
        parts.release()
        return []

    def _blueprints(self, pieces: list[Any], bins: Bins) -> list[Blueprint]:
        """Runs of rows in proportion to the workers' threads, wherever the partitions begin and end."""
        workers = workers_of(self._table.parts.client)
        starts = np.cumsum([0, *self._table.counts])
        threads = np.cumsum([0, *(worker.n_threads for worker in workers)])
        bounds = (threads * starts[-1] // threads[-1]).tolist()
        blueprints = []
        for worker, start, stop in zip(workers, bounds, bounds[1:], strict=False):
            n_bytes = (stop - start) * (2 * len(bins.edges) + _WORKING_BYTES_A_ROW)
            check_room(worker, n_bytes, "Each worker's share of the binned table", "Add workers.")
            if start < stop:
                first = starts.searchsorted(start, "right") - 1
                last = starts.searchsorted(stop)
                cuts = [slice(max(start - at, 0), stop - at) for at in starts[first:last].tolist()]
                blueprints.append(
                    Blueprint(functools.partial(_shard, bins, start, cuts), pieces[first:last], worker.address)
                )
        return blueprints

    def close(self) -> None:
        if self._residents:
            self._residents.close()


def _replayed(calls: list[Call], part: Part, number: int) -> tuple[Shard, Any]:
    """A task keeps no state, so it answers the earlier questions again. Those are few and cheap."""
    shard = Shard(part.row_set, number)
    return shard, [getattr(shard, method)(*args) for method, args in calls][-1]


def _last_answer(calls: list[Call], part: Part, number: int) -> Any:
    return _replayed(calls, part, number)[1]


def _piece(calls: list[Call], bins: Bins, holds_out: bool, part: Part, number: int) -> Piece:
    shard = _replayed(calls, part, number)[0]
    rows = shard.rows
    keys = copy_keys(rows.features, rows.outcome) if holds_out else None
    return Piece(
        replace(rows, features=Columns([], len(rows.outcome)), keys=keys), bins.apply(rows.features), shard.heaviest
    )


def _shard(bins: Bins, first_row: int, cuts: list[slice], pieces: list[Piece]) -> Shard:
    shard = _WorkerShard(joined([piece.rows.take(cut) for piece, cut in zip(pieces, cuts, strict=True)]))
    shard.first_row = first_row
    shard.heaviest = pieces[0].heaviest
    shard.hold(bins, side_by_side([piece.table for piece in pieces], cuts))
    return shard


def side_by_side(tables: list[BinnedTable], cuts: list[slice]) -> BinnedTable:
    """One binned table from some rows of each."""
    by_width = zip(*tables, strict=True)
    return BinnedTable._make(np.hstack([own[:, cut] for own, cut in zip(each, cuts, strict=True)]) for each in by_width)


def fit_boosting(model: Boosting, table: Spread) -> None:
    if model.n_estimators == "auto" and table.n_rows <= binning.SAMPLE_ROWS:
        # Such a table is its own sample, so it comes here anyway, and its many small fits are far quicker here.
        model._fit(table.take(None))
        return
    with closing(ClusterShards(table, model.stops_early, model.n_jobs)) as shards:
        model.fit_shards(shards, table.weight_scale)
