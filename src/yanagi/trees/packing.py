"""An ensemble's saved form: compact, lossless, and checked in full before any kernel sees it.

Fields that mean nothing at a leaf are kept for splits only. Each array is stored in the narrowest type
that gives back its bits, or as its distinct values (`name`) with a code for each cell (`name_codes`).
Values that are small whole numbers of one unit are stored as those numbers, beside `value_unit`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.runs import bounds_of
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Indices
from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT
from yanagi.parallel.threads import Threads
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.grid import unit_of
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes

_LINKS = IDENTITY, LOGIT, MULTINOMIAL_LOGIT, LOG  # a file holds a link's place in this list
_WHOLE_TYPES = (np.uint8, np.int8, np.uint16, np.int16, np.int32, np.int64)
_LARGEST_INDEX = 2**31 - 1
_SAMPLE = 2**18


def pack(ensemble: TreeEnsemble) -> dict[str, NDArray[Any]]:
    """Named arrays from which `unpack` rebuilds the ensemble."""
    nodes = ensemble.nodes
    splits = np.flatnonzero(nodes.feature != LEAF)
    level_set = nodes.level_set[splits]
    whole = {
        "header": np.array([_LINKS.index(ensemble.link), ensemble.n_features, nodes.value.shape[1]]),
        "tree_sizes": np.diff(ensemble.tree_starts),
        "tree_outputs": ensemble.tree_outputs,
        "feature": nodes.feature,
        "left_offset": nodes.left[splits] - splits,
        "gaps_left": nodes.missing_left[splits],  # the name that released files have
        "level_set": level_set,
        "set_sizes": np.diff(ensemble.level_sets.starts),
        "set_levels": ensemble.level_sets.levels,
    }
    arrays = {name: _narrowest_whole(array) for name, array in whole.items()}
    real = {
        "baseline": ensemble.baseline,
        "threshold": nodes.threshold[splits[level_set == NO_SET]],
        "weight": nodes.weight,
        "gain": nodes.gain[splits],
    }
    in_units = _pack_units(nodes.value.ravel())
    arrays |= in_units
    if not in_units:
        real["value"] = nodes.value.ravel()
    for packed in Threads().map(lambda name: _pack_real(name, real[name]), real):
        arrays |= packed
    return arrays


def _narrowest_whole(array: NDArray[Any]) -> NDArray[Any]:
    low = int(array.min(initial=0))
    high = int(array.max(initial=0))
    return array.astype(next(kind for kind in _WHOLE_TYPES if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max))


def _fits(array: Floats, kind: Any) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.array_equal(array.astype(kind).astype(np.float64).view(np.int64), array.view(np.int64))


def _distinct(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    ordered = np.sort(bits)
    return ordered[np.flatnonzero(np.diff(ordered, prepend=~ordered[:1]))]


def _pack_real(name: str, array: Floats) -> dict[str, NDArray[Any]]:
    # a sample rules most forms out, for a small part of the cost
    sample = array[:_SAMPLE]
    bits = array.view(np.int64)
    kind = next((kind for kind in (np.uint16, np.float32) if _fits(sample, kind) and _fits(array, kind)), np.float64)
    if kind is not np.uint16 and 2 * len(_distinct(bits[:_SAMPLE])) < len(sample):
        places = np.flatnonzero(bits != 0)
        filled = bits[places]  # with many classes, nearly all values are 0
        distinct = _distinct(np.append(filled, 0))
        code_type = np.min_scalar_type(len(distinct))
        if distinct.nbytes + code_type.itemsize * len(array) < np.dtype(kind).itemsize * len(array):
            codes = np.full(len(array), distinct.searchsorted(0), code_type)
            codes[places] = distinct.searchsorted(filled)
            return {name: distinct.view(np.float64), f"{name}_codes": codes}
    return {name: array.astype(kind, copy=False)}


def _pack_units(values: Floats) -> dict[str, NDArray[Any]]:
    """Nothing, unless the values are whole numbers of a unit that fit in 16 bits."""
    unit = unit_of(values)
    if unit is None or not _fits(values / unit, np.int16):
        return {}
    return {"value": (values / unit).astype(np.int16), "value_unit": np.array([unit])}


def _require(sound: Any, fault: str) -> None:
    if not sound:
        raise YanagiError(f"The model's trees are damaged: {fault}. Fit or copy the model again.")


def _stored(arrays: Mapping[str, NDArray[Any]], name: str, kinds: str, count: int | None) -> NDArray[Any]:
    _require(name in arrays and isinstance(arrays[name], np.ndarray), f"{name!r} is missing")
    array = arrays[name]
    _require(array.ndim == 1 and array.dtype.kind in kinds, f"{name!r} has the wrong type")
    _require(count in (None, len(array)), f"{name!r} has the wrong length")
    return array


def _whole(
    arrays: Mapping[str, NDArray[Any]], name: str, count: int | None, low: int = 0, high: int = _LARGEST_INDEX
) -> NDArray[np.int32]:
    array = _stored(arrays, name, "iu", count)
    _require(len(array) == 0 or low <= int(array.min()) <= int(array.max()) <= high, f"{name!r} is out of range")
    return array.astype(np.int32)


def _real(arrays: Mapping[str, NDArray[Any]], name: str, count: int | None) -> Floats:
    coded = f"{name}_codes" in arrays
    array = _stored(arrays, name, "uf", None if coded else count)
    _require(not np.isnan(array).any(), f"{name!r} holds a NaN")
    array = array.astype(np.float64)
    return array[_whole(arrays, f"{name}_codes", count, high=len(array) - 1)] if coded else array


def _unpack_values(arrays: Mapping[str, NDArray[Any]], count: int) -> Floats:
    if "value_unit" not in arrays:
        return _real(arrays, "value", count)
    with np.errstate(all="ignore"):  # values that are not finite are refused later
        return _stored(arrays, "value", "i", count) * _real(arrays, "value_unit", 1)


def _unpack_sets(arrays: Mapping[str, NDArray[Any]]) -> LevelSets:
    starts = bounds_of(_whole(arrays, "set_sizes", None))
    levels = _whole(arrays, "set_levels", starts[-1])
    falls = np.flatnonzero(np.diff(levels) <= 0) + 1
    _require(np.isin(falls, starts).all(), "a set of levels is out of order")
    return LevelSets(starts, levels)


def _check_shape(splits: Indices, left: NDArray[np.int64], tree_starts: NDArray[np.int64]) -> None:
    tree_ends = np.repeat(tree_starts[1:], np.diff(np.searchsorted(splits, tree_starts)))
    _require((left + 1 < tree_ends).all(), "a child index is out of range")
    reached = np.zeros(tree_starts[-1], np.bool_)
    reached[tree_starts[:-1]] = reached[left] = reached[left + 1] = True
    one_parent_each = reached.all() and len(reached) == len(tree_starts) - 1 + 2 * len(splits)
    _require(one_parent_each, "a node has two parents or none")


def unpack(arrays: Mapping[str, NDArray[Any]]) -> TreeEnsemble:
    """The ensemble that `pack` was given."""
    link, n_features, width = map(int, _whole(arrays, "header", 3))
    baseline = _real(arrays, "baseline", None)
    _require(link < len(_LINKS) and 1 <= width <= len(baseline), "'header' is out of range")
    tree_starts = bounds_of(_whole(arrays, "tree_sizes", None, low=1))
    tree_outputs = _whole(arrays, "tree_outputs", len(tree_starts) - 1, high=len(baseline) - width)
    n_nodes = int(tree_starts[-1])
    feature = _whole(arrays, "feature", n_nodes, LEAF, n_features - 1)
    splits = np.flatnonzero(feature != LEAF)
    left = splits + _whole(arrays, "left_offset", len(splits), low=1)
    _check_shape(splits, left, tree_starts)
    sets = _unpack_sets(arrays)
    level_set = _whole(arrays, "level_set", len(splits), NO_SET, len(sets.starts) - 2)
    numeric = splits[level_set == NO_SET]

    def spread(values: NDArray[Any], elsewhere: Any, dtype: Any, where: Indices = splits) -> NDArray[Any]:
        array = np.full(n_nodes, elsewhere, dtype)
        array[where] = values
        return array

    nodes = Nodes(
        feature=feature,
        threshold=spread(_real(arrays, "threshold", len(numeric)), 0, np.float64, numeric),
        left=spread(left, LEAF, np.int32),
        missing_left=spread(_whole(arrays, "gaps_left", len(splits), high=1), False, np.bool_),
        level_set=spread(level_set, NO_SET, np.int32),
        weight=_real(arrays, "weight", n_nodes),
        gain=spread(_real(arrays, "gain", len(splits)), 0, np.float64),
        value=_unpack_values(arrays, n_nodes * width).reshape(n_nodes, width),
    )
    _require(np.isfinite(nodes.value).all() and np.isfinite(baseline).all(), "a value is infinite")
    _require(((nodes.weight >= 0) & (nodes.weight < np.inf)).all(), "a weight is negative or infinite")
    return TreeEnsemble(
        nodes=nodes,
        level_sets=sets,
        tree_starts=tree_starts,
        tree_outputs=tree_outputs,
        baseline=baseline,
        link=_LINKS[link],
        n_features=n_features,
    )
