"""What counts, amounts and exposures look like."""

import re

import numpy as np

from yanagi.core.types import Floats

_EXPOSURE = re.compile(
    r"exposure|^expo$|at.?risk|(person|policy|patient|vehicle|car).?(years|months|days)|^years$|経過|曝露",
    re.IGNORECASE,
)
_FEWEST_ZEROS = 0.1
_LARGE_COUNT = 20


def looks_like_counts(truth: Floats) -> bool:
    """Whole numbers from 0, with a good share of zeros and a tail to the right, which a rating does not have."""
    if truth.min() != 0 or np.mean(truth == 0) < _FEWEST_ZEROS or looks_like_amounts(truth):
        return False
    return bool(np.mean(truth > truth.max() / 2) < _FEWEST_ZEROS)


def looks_like_amounts(truth: Floats) -> bool:
    """Fractions, or whole money: many zeros, and then hardly a small number."""
    if (truth != truth.round()).any():
        return True
    positive = truth[truth > 0]
    if not len(positive) or len(positive) > (1 - _FEWEST_ZEROS) * len(truth):
        return False
    return bool(np.quantile(positive, 0.1) > _LARGE_COUNT)


def likely_exposure(names: list[str]) -> str | None:
    """The first column whose name says that it is a time at risk."""
    return next((name for name in names if _EXPOSURE.search(name)), None)
