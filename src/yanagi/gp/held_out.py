"""How a process errs on rows that it has not seen, and the intervals that follow from that."""

from typing import NamedTuple

import numpy as np
import scipy

from yanagi.core.types import Floats

MOST_HELD_OUT = 2000
_MOST_OPTIMISM = 1.5
_MISSES_ALLOWED = 1.25  # times the number that a level promises


class HeldOutErrors(NamedTuple):
    """Of the last training rows, each as other rows predict it."""

    errors: Floats
    variances: Floats
    """What the process expects of each error."""
    weights: Floats

    def reach(self, level: float) -> float:
        """The half-width, in standard deviations, within which these rows come close to `level`."""
        sizes = np.abs(self.errors) / np.sqrt(self.variances)
        return float(np.quantile(sizes, max(1 - _MISSES_ALLOWED * (1 - level), 0)))


def normal_reach(level: float) -> float:
    """The half-width of a central interval, in standard deviations."""
    return float(scipy.special.ndtri((1 + level) / 2))


def optimism(n_learned: int, n_rows: int) -> float:
    """By Akaike's argument, the factor by which learning hyperparameters understates a new row's variance."""
    return min(1 + 2 * n_learned / n_rows, _MOST_OPTIMISM)
