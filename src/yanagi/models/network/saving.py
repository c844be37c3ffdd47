"""A fitted network as plain state, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT
from yanagi.network.coding import MOST_DUMMIES, MOST_RAMPS, Coding, DummyCoding, EmbeddedCoding, NumberCoding
from yanagi.network.ensemble import NetworkEnsemble
from yanagi.network.layers import Architecture
from yanagi.storage import checked_array, checked_number, require

MOST_WIDTH = 4096
MOST_DEPTH = 16

_LINKS = {"identity": IDENTITY, "log": LOG, "logit": LOGIT, "softmax": MULTINOMIAL_LOGIT}
_LARGEST = float(np.finfo(np.float64).max)


def to_state(ensemble: NetworkEnsemble) -> dict[str, Any]:
    architecture = ensemble.architecture
    numbers = architecture.coding.numbers
    return {
        "centres": np.array([number.centre for number in numbers], np.float64),
        "half_spreads": np.array([number.half_spread for number in numbers], np.float64),
        "flags_missing": np.array([number.flags_missing for number in numbers], np.bool_),
        "n_knots": np.array([len(number.knots) for number in numbers], np.uint8),
        "knots": np.concatenate([np.empty(0), *(number.knots for number in numbers)]),
        "shares": [dummies.shares for dummies in architecture.coding.dummies],
        "is_common": [embedded.is_common for embedded in architecture.coding.embedded],
        "width": architecture.width,
        "depth": architecture.depth,
        "parameters": ensemble.parameters,
        "baseline": ensemble.baseline,
        "unit": ensemble.unit,
        "link": next(name for name, link in _LINKS.items() if link == ensemble.link),
    }


def from_state(state: dict[str, Any], n_levels: NDArray[np.int64]) -> NetworkEnsemble:
    """For features with these numbers of levels. Every size is checked, since kernels check no index."""
    baseline = checked_array(state["baseline"], np.float64, None, finite=True)
    architecture = Architecture(
        coding=_coding_from(state, n_levels),
        width=checked_number(state["width"], 1, MOST_WIDTH, True),
        depth=checked_number(state["depth"], 1, MOST_DEPTH, True),
        n_outputs=len(baseline),
    )
    parameters = checked_array(state["parameters"], np.float32, None, architecture.n_parameters, finite=True)
    require(len(parameters), "there is no network")
    return NetworkEnsemble(
        architecture=architecture,
        parameters=parameters,
        baseline=baseline,
        unit=float(checked_number(state["unit"], 0, _LARGEST)),
        link=_LINKS[state["link"]],
    )


def _coding_from(state: dict[str, Any], n_levels: NDArray[np.int64]) -> Coding:
    dummies = []
    columns = np.flatnonzero((n_levels > 0) & (n_levels <= MOST_DUMMIES)).tolist()
    for column, shares in zip(columns, state["shares"], strict=True):
        checked_array(shares, np.float64, n_levels[column] + 1)
        require(((shares >= 0) & (shares <= 1)).all(), "a level's share is not valid")
        dummies.append(DummyCoding(column=column, shares=shares))
    embedded = [
        EmbeddedCoding(column=column, is_common=checked_array(is_common, np.bool_, n_levels[column]))
        for column, is_common in zip(np.flatnonzero(n_levels > MOST_DUMMIES).tolist(), state["is_common"], strict=True)
    ]
    return Coding(
        numbers=_numbers_from(state, np.flatnonzero(n_levels == 0).tolist()), dummies=dummies, embedded=embedded
    )


def _numbers_from(state: dict[str, Any], columns: list[int]) -> list[NumberCoding]:
    centres = checked_array(state["centres"], np.float64, len(columns), finite=True)
    half_spreads = checked_array(state["half_spreads"], np.float64, len(columns), finite=True)
    flags_missing = checked_array(state["flags_missing"], np.bool_, len(columns))
    n_knots = checked_array(state["n_knots"], np.uint8, len(columns)).astype(np.intp)
    all_knots = checked_array(state["knots"], np.float64, int(n_knots.sum()), finite=True)
    knots = np.split(all_knots, n_knots.cumsum())
    is_ordered = all(len(own) <= MOST_RAMPS + 1 and (own[:-1] < own[1:]).all() for own in knots)
    require(is_ordered and (half_spreads >= 0).all(), "a number's coding is not valid")
    return [
        NumberCoding(
            column=column,
            centre=float(centres[k]),
            half_spread=float(half_spreads[k]),
            knots=knots[k],
            flags_missing=bool(flags_missing[k]),
        )
        for k, column in enumerate(columns)
    ]
