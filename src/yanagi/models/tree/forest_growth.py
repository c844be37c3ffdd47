"""Growing a forest on partitions: every worker takes the whole binned table, and grows its share of the trees."""

from collections.abc import Callable

import numpy as np

from yanagi.core.errors import YanagiError
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.schema import Schema
from yanagi.models.tree.binned import side_by_side
from yanagi.parallel.partitions import Room
from yanagi.trees.binning import Bins, sample_rows
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.forest import Forest
from yanagi.trees.ensemble import concatenate
from yanagi.trees.levels import FEW_LEVELS
from yanagi.trees.rare_values import learn_complete_bins

_SHARED_BYTES_A_ROW = 64  # targets, weights, groups and votes
_GROWER_BYTES_A_ROW = 157  # its arrays, but for the nodes
_BYTES_A_NODE = 80
_BYTES_A_VALUE = 8


def exact_table(rows: PartitionedTraining, n_jobs: int | None) -> CodedTable:
    """For a forest that tries every midpoint."""
    if rows.whole is None:
        raise YanagiError("max_bins=None needs all rows on one machine. Give a number of bins.", setting="max_bins")
    return CodedTable.of_columns(rows.whole.features, rows.whole.n_levels, n_jobs)


def forest_bins(rows: PartitionedTraining, max_bins: int, seed: int, n_jobs: int | None) -> Bins:
    """A number's largest errors are at the columns' extremes, and those of classes are not."""
    sample = rows.take(sample_rows(rows.n_rows, seed))
    return learn_complete_bins(
        sample=sample.features,
        weights=sample.weights,
        n_levels=sample.n_levels,
        max_bins=max_bins,
        n_rows=rows.n_rows,
        survey=lambda known: rows.parts.map(lambda part: known.missed_in(part.features, n_jobs)).gather(),
        n_jobs=n_jobs,
        fine_tails=not sample.n_classes,
    )


def grow_on_bins(
    rows: PartitionedTraining, bins: Bins, grow: Callable[..., Forest], *, n_trees: int, room: Room, n_jobs: int | None
) -> Forest:
    """`grow` is `grow_forest`, with all but the table and the share."""
    shares = rows.parts.share_out(
        lambda table, share: grow(table, share=share),
        n_trees,
        pack=lambda part: bins.apply(part.features, n_jobs),
        join=lambda tables: CodedTable.of_binned(bins, side_by_side(tables)),
        n_rows=rows.n_rows,
        room=room,
    )
    return shares[0] if len(shares) == 1 else _joined(shares)


def room_to_grow(features: Schema, bins: Bins, width: int) -> Room:
    """For the table and each thread's grower, where a node holds `width` values. The finished trees come on top."""
    binned = int(np.where(bins.is_narrow, 1, 2).sum())
    # A column that is cut in order has a twin, in which the missing values come first.
    n_twins = sum(column.has_missing and not 0 < column.n_levels <= FEW_LEVELS for column in features)
    coded = (len(features) + n_twins) * (1 if bins.is_narrow.all() else 2)
    tables = 2 * binned + 2 * coded  # the pieces, the pieces joined, and the grower's two layouts
    nodes = 2 * (_BYTES_A_NODE + _BYTES_A_VALUE * width)
    return Room(
        what="A forest's binned table, with room to grow trees,",
        remedy="Every worker needs all of it. Fit a sample of the rows, or use boosting, which shares them out.",
        bytes_a_row=tables + _SHARED_BYTES_A_ROW + 2 * _BYTES_A_VALUE * width,
        bytes_a_row_and_thread=_GROWER_BYTES_A_ROW + nodes,
    )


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
