"""The rule that keeps single rows out of what yanagi hands over."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FEWEST_ROWS_TO_NAME = 5
"""A level, a word or a group of fewer rows may point to a person, so no model keeps it and no report shows it."""

_MANY_RARE_LEVELS = 10


def level_counts(codes: NDArray[Any], n_levels: int) -> NDArray[np.intp]:
    """The rows of each level, from an encoded column."""
    return np.bincount(codes[codes >= 0].astype(np.intp), minlength=n_levels)


def are_mostly_rare(counts: NDArray[Any]) -> bool:
    """Whether levels with these numbers of rows are more likely names or addresses than categories."""
    n_rare = int(np.count_nonzero(counts < FEWEST_ROWS_TO_NAME))
    return n_rare >= _MANY_RARE_LEVELS and 2 * n_rare > len(counts)
