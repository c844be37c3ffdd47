"""Lays shallow trees out for the kernels in `sweep`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import joined_ranges, starts_of
from yanagi.core.types import Floats
from yanagi.jit.simd import aligned_zeros
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes
from yanagi.trees.predict.bit_sweep import BATCH, MOST_IN_REGISTERS
from yanagi.trees.predict.sweep import BLOCK, BUCKETS, CUTS_IN_A_LANE, FEATURE, LANE_START, encode_rows, number_nodes

_SETS_IN_A_LANE = 7  # one bit each, beside the sign
_MOST_LEVEL_CODES = 2**26
_CODES_IN_A_BATCH = 2**18  # they stay in the cache until they are swept


class ByteLanes(NamedTuple):
    """How a column becomes bytes.

    A number's byte is its rank among up to 255 of the column's thresholds, with one lane for each such run and
    direction of missing values. A level's byte has a bit for each of seven sets, which is 1 if the level goes right.
    """

    sources: NDArray[np.int64]  # a row for each column and kind of split, then one that ends the lanes
    thresholds: Floats  # a column's table: its distinct thresholds in order, then infinity
    grids: Floats  # for each numeric source: where its even buckets start, and how many span a unit
    bucket_ranks: NDArray[np.int32]  # for each numeric source and bucket: the thresholds in earlier buckets
    lowest_rank: NDArray[np.int32]
    missing_code: NDArray[np.int8]
    level_codes: NDArray[np.int8]  # a lane's table: a byte for each level, then one for any other or none

    @property
    def n_lanes(self) -> int:
        return int(self.sources[-1, LANE_START])


class Sweep(NamedTuple):
    """A step for each split. The splits beneath a step follow it directly."""

    starts: NDArray[np.int64]  # each tree's first step, then the number of steps
    outputs: NDArray[np.int32]
    lane: NDArray[np.int32]
    steps: NDArray[np.int8]
    feature: NDArray[np.int32]
    extent: NDArray[np.int32]  # the steps in the split's subtree, itself included
    values: Floats  # (width, leaves and some spare room)


class Encoder:
    """Turns rows into lanes, a few blocks at a time. It is for one thread."""

    def __init__(self, lanes: ByteLanes, most_rows: int, most_codes: int = _CODES_IN_A_BATCH) -> None:
        self._lanes = lanes
        self._values = np.zeros(BLOCK)
        self._ranks = np.zeros(BLOCK, np.int32)
        self.n_rows = BATCH * min(-(-most_rows // BATCH), 1 + most_codes // (BATCH * (1 + lanes.n_lanes)))
        self._codes = aligned_zeros((self.n_rows // BLOCK, lanes.n_lanes, BLOCK), np.int8)

    def encode(
        self, layout: NDArray[np.int64], start: int, stop: int, changed: list[int] | None = None
    ) -> NDArray[np.int8]:
        """(blocks, lanes, BLOCK) for up to `n_rows` rows, good until the next call.

        Where they are the rows of the last call, `changed` lists the only columns that need to be read again.
        """
        codes = self._codes[: -(-(stop - start) // BLOCK)]
        features = self._lanes.sources[:-1, FEATURE]
        wanted = np.arange(len(features)) if changed is None else np.flatnonzero(np.isin(features, changed))
        encode_rows(self._lanes, wanted, layout, start, stop, x=self._values, rank=self._ranks, codes=codes)
        return codes


class _Tests(NamedTuple):
    """Splits of one kind, as tests of lanes."""

    sources: NDArray[np.int64]
    n_lanes: int
    lane: NDArray[np.int64]
    mask: Any
    cut: Any


class _Distinct(NamedTuple):
    """The distinct keys of each column, in order."""

    features: NDArray[np.int64]
    counts: NDArray[np.int64]
    examples: NDArray[np.int64]  # a split with each key
    source: NDArray[np.int64]  # for each split: its column's index in `features`
    rank: NDArray[np.int64]  # for each split: its key's place in the column


def _distinct(feature: NDArray[np.int32], keys: NDArray[Any]) -> _Distinct:
    values, numbers = np.unique(keys, return_inverse=True)
    pairs, pair = np.unique(feature.astype(np.int64) * len(values) + numbers, return_inverse=True)
    features, source, counts = np.unique(pairs // max(1, len(values)), return_inverse=True, return_counts=True)
    examples = np.empty(len(pairs), np.int64)
    examples[pair] = np.arange(len(pair))
    return _Distinct(
        features=features,
        counts=counts,
        examples=examples,
        source=source[pair],
        rank=pair - starts_of(counts)[source[pair]],
    )


def _buckets(thresholds: Floats, counts: NDArray[np.int64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Even buckets over each column's thresholds, and how many fall in each. They shorten the search for a rank."""
    source = np.repeat(np.arange(len(counts)), counts)
    moderate = np.where(np.abs(thresholds) < 1e300, thresholds, 0)
    low = np.minimum.reduceat(moderate, starts_of(counts))
    high = np.maximum.reduceat(moderate, starts_of(counts))
    density = (BUCKETS - 1) / np.maximum(high - low, 1e-300)
    with np.errstate(over="ignore"):
        bucket = ((thresholds - low[source]) * density[source]).clip(0, BUCKETS - 1).astype(np.int64)
    in_bucket = np.bincount(source * BUCKETS + bucket, minlength=len(counts) * BUCKETS).reshape(-1, BUCKETS)
    return np.column_stack([low, density]), in_bucket


def _threshold_tests(nodes: Nodes, splits: NDArray[np.int64]) -> tuple[_Tests, tuple[NDArray[Any], ...]]:
    threshold = nodes.threshold[splits]
    found = _distinct(nodes.feature[splits], threshold)
    n_lanes = 2 * -(-found.counts // CUTS_IN_A_LANE)
    run, cut = np.divmod(found.rank, CUTS_IN_A_LANE)
    lane = starts_of(n_lanes)[found.source] + 2 * run + nodes.missing_left[splits]
    sizes = found.counts + 1
    distinct = threshold[found.examples]
    grids, in_bucket = _buckets(distinct, found.counts)
    crowd = in_bucket.max(axis=1)
    sources = np.column_stack([found.features, starts_of(n_lanes), starts_of(sizes), sizes, crowd])
    lane_run, missing_left = np.divmod(joined_ranges(0, n_lanes), 2)
    tables = (
        np.insert(distinct, np.cumsum(found.counts), np.inf),
        grids,
        (in_bucket.cumsum(axis=1) - in_bucket).astype(np.int32),
        (lane_run * CUTS_IN_A_LANE).astype(np.int32),
        np.where(missing_left, -128, 127).astype(np.int8),
    )
    return _Tests(sources=sources, n_lanes=int(n_lanes.sum()), lane=lane, mask=-1, cut=cut - 128), tables


def _set_tests(nodes: Nodes, sets: LevelSets, splits: NDArray[np.int64]) -> tuple[_Tests, NDArray[np.int8]] | None:
    index = nodes.level_set[splits].astype(np.int64)
    missing_left = nodes.missing_left[splits]
    ends = sets.starts[index + 1]
    set_sizes = np.diff(sets.starts)[index]
    highest = sets.highest()[index]
    # Sets of few levels recur, so their bits are their key. Any other is taken to be the only one of its kind.
    bits = np.append(0, np.cumsum(np.left_shift(1, np.minimum(sets.levels, 61), dtype=np.int64)))
    keys = np.where(highest < 61, bits[ends] - bits[ends - set_sizes], ~index) * 2 + missing_left
    found = _distinct(nodes.feature[splits], keys)
    n_lanes = -(-found.counts // _SETS_IN_A_LANE)
    sizes = np.zeros(len(found.counts), np.int64)
    np.maximum.at(sizes, found.source, highest.astype(np.int64) + 2)
    if n_lanes @ sizes > _MOST_LEVEL_CODES:
        return None
    run, bit = np.divmod(found.rank, _SETS_IN_A_LANE)
    lane = starts_of(n_lanes)[found.source] + run
    mask = 1 << bit
    table_starts = starts_of(n_lanes * sizes)
    shown = found.examples
    missing_codes = np.bincount(lane[shown], np.where(missing_left[shown], 0, mask[shown])).astype(np.int8)
    codes = np.repeat(missing_codes, np.repeat(sizes, n_lanes))
    table_start = table_starts[found.source] + run * sizes[found.source]
    for flipped in range(_SETS_IN_A_LANE):
        chosen = shown[bit[shown] == flipped]
        counts = set_sizes[chosen]
        levels = sets.levels[joined_ranges(ends[chosen] - counts, counts)]
        codes[np.repeat(table_start[chosen], counts) + levels] ^= 1 << flipped
    sources = np.column_stack([found.features, starts_of(n_lanes), table_starts, sizes, np.zeros_like(sizes)])
    return _Tests(sources=sources, n_lanes=int(n_lanes.sum()), lane=lane, mask=mask, cut=0), codes


def lay_out(
    nodes: Nodes, sets: LevelSets, tree_starts: NDArray[np.int64], tree_outputs: NDArray[np.int32]
) -> tuple[ByteLanes, Sweep] | None:
    """None where the tables of levels would be too large."""
    n_leaves, first_leaf, order = np.empty((3, len(nodes.feature)), np.int64)
    number_nodes(
        feature=nodes.feature,
        left=nodes.left,
        roots=tree_starts[:-1],
        n_leaves=n_leaves,
        first_leaf=first_leaf,
        order=order,
    )
    is_split = nodes.feature != LEAF
    inner = np.flatnonzero(is_split)
    leaves = np.flatnonzero(~is_split)
    splits = np.empty_like(inner)
    splits[order[inner]] = inner
    has_set = nodes.level_set[splits] != NO_SET
    by_set = _set_tests(nodes, sets, splits[has_set])
    if by_set is None:
        return None
    categories, level_codes = by_set
    numbers, tables = _threshold_tests(nodes, splits[~has_set])
    categories.sources[:, LANE_START] += numbers.n_lanes
    end = [0, numbers.n_lanes + categories.n_lanes, 0, 0, 0]
    lanes = ByteLanes._make([np.vstack([numbers.sources, categories.sources, end]), *tables, level_codes])

    def merged(of_numbers: Any, of_categories: Any) -> NDArray[np.int32]:
        values = np.empty(len(splits), np.int32)
        values[~has_set] = of_numbers
        values[has_set] = of_categories
        return values

    masks = merged(numbers.mask, categories.mask)
    cuts = merged(numbers.cut, categories.cut)
    steps = np.column_stack([masks, cuts, first_leaf[splits], first_leaf[nodes.left[splits] + 1]])
    starts = (tree_starts - np.arange(len(tree_starts))) // 2
    tree_leaves = np.diff(starts) + 1
    values = np.zeros((nodes.value.shape[1], len(leaves) + MOST_IN_REGISTERS))
    values[:, np.repeat(starts_of(tree_leaves), tree_leaves) + first_leaf[leaves]] = nodes.value[leaves].T
    lane = merged(numbers.lane, categories.lane + numbers.n_lanes)
    extent = (n_leaves[splits] - 1).astype(np.int32)
    return lanes, Sweep(
        starts=starts,
        outputs=tree_outputs,
        lane=lane,
        steps=steps.astype(np.int8),
        feature=nodes.feature[splits],
        extent=extent,
        values=values,
    )
