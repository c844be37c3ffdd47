"""The factor by which each group of a column's values multiplies the rate."""

from collections.abc import Callable

import numpy as np

from yanagi.core.types import Floats, Indices


def relativities(
    mean_rate: Callable[[Floats], float], values: Floats, groups: Indices, exposures: Floats, n_rows: int
) -> Floats:
    """Against the group with the most exposure. NaN for one that has no rows.

    `mean_rate` is that of `n_rows` fixed rows, whose cells in the column are replaced with the ones that it is given.
    Those are spread over a group's values as its exposure is.
    """
    places = np.random.default_rng(0).permutation(np.arange(n_rows) + 0.5) / n_rows
    totals = np.bincount(groups, exposures)
    rates = np.full(len(totals), np.nan)
    for k in np.flatnonzero(totals):
        members = np.flatnonzero(groups == k)
        members = members[np.argsort(values[members], kind="stable")]
        ends = exposures[members].cumsum()
        rates[k] = mean_rate(values[members[ends.searchsorted(places * ends[-1])]])
    return rates / rates[totals.argmax()]
