"""Forests: every worker takes the whole binned table, and grows its share of the trees."""

import functools
import pickle
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from distributed import get_worker
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import Keys, copy_keys
from yanagi.core.errors import YanagiError
from yanagi.distributed.boosting import side_by_side
from yanagi.distributed.connecting import check_room, workers_of
from yanagi.distributed.jobs import Workers, packed
from yanagi.distributed.parts import Parts
from yanagi.distributed.training import Spread
from yanagi.parallel.threads import limited_to, spans
from yanagi.trees.binning import BinnedTable
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.forest import Forest
from yanagi.trees.cart.quantiles import LeafMates
from yanagi.trees.ensemble import concatenate
from yanagi.trees.rare_values import KnownValues, Values

_COPIES_OF_THE_TABLE = 4  # the pieces, the pieces joined, and the grower's two layouts
_BYTES_A_ROW = 64
_BYTES_A_ROW_AND_THREAD = 250


class _DistantColumns(Columns):
    """Features that stay on the workers. Only a few rows are ever asked for."""

    def __init__(self, table: Spread) -> None:
        self._table = table
        self.n_rows = table.n_rows
        self.n_columns = len(table.factors.features)

    def take(self, rows: slice | NDArray[Any]) -> Columns:
        return self._table.take(np.arange(self.n_rows)[rows]).features


def fit_forest(model: Any, table: Spread) -> None:
    if model.max_bins is None:
        raise YanagiError("max_bins=None needs all rows on one machine. Give a number of bins.")
    client = table.parts.client
    n_columns = len(table.factors.features)
    workers = workers_of(client)
    for worker in workers:
        a_row = _COPIES_OF_THE_TABLE * n_columns + _BYTES_A_ROW + _BYTES_A_ROW_AND_THREAD * worker.n_threads
        remedy = "Every worker needs all of it. Fit a sample of the rows, or use boosting, which shares them out."
        check_room(worker, table.n_rows * a_row, "A forest's binned table, with room to grow trees,", remedy)
    training = replace(table.take(None, features=False), features=_DistantColumns(table))

    def all_keys() -> Keys:
        return np.concatenate(table.parts.map(lambda part: copy_keys(part.features, part.outcome)).gather())

    seed, objective, grow = model._start(training, all_keys)
    bins = model._bins(training, model.max_bins, seed, functools.partial(_missed_values, table))
    pieces = table.parts.map(lambda part: bins.apply(part.features)).futures
    with closing(Workers(client)) as shelf:
        shared = shelf.share((bins, grow))
        shares = [
            client.submit(
                _grow, packed((shared, span)), pieces, workers=[worker.address], allow_other_workers=True, pure=False
            )
            for worker, span in zip(workers, spans(model.n_estimators, len(workers)), strict=False)
        ]
        model._finish(_joined(Parts(client, shares).gather()), training, objective)
    if getattr(model, "quantiles", False):
        ensemble = model.ensemble_
        leaves = np.concatenate(table.parts.map(lambda part: ensemble.leaves(part.features)).gather())
        model.leaf_mates_ = LeafMates.of(leaves, training.outcome, training.weights)


def _missed_values(table: Spread, known: KnownValues) -> list[list[Values]]:
    return table.parts.map(lambda part: known.missed_in(part.features)).gather()


def _grow(task: bytes, pieces: list[BinnedTable]) -> Any:
    shared, span = pickle.loads(task)
    bins, grow = shared.value()
    table = CodedTable.of_binned(bins, side_by_side(pieces, [slice(None)] * len(pieces)))
    with limited_to(get_worker().state.nthreads):
        return grow(table, share=slice(*span))


def _joined(shares: list[Forest]) -> Forest:
    votes = np.sum([share.votes for share in shares], axis=0)
    first = shares[0]
    out_of_bag = None
    if first.out_of_bag is not None:
        sums = sum(np.nan_to_num(np.asarray(share.out_of_bag)) * share.votes[:, None] for share in shares)
        out_of_bag = sums / np.where(votes, votes, np.nan)[:, None]
    rises = None if first.rises is None else np.concatenate([np.asarray(share.rises) for share in shares])
    return Forest(
        ensemble=concatenate([share.ensemble for share in shares]),
        out_of_bag=out_of_bag,
        rises=rises,
        sizes=None,
        votes=votes,
    )
