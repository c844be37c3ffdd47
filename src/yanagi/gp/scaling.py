"""Between the user's units and those that a kernel sees."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.gp.families import Periodic
from yanagi.gp.kernel import Kernel

_FARTHEST = 1e100  # squared distances stay finite


def _centre_and_spread(values: Floats, weights: Floats) -> tuple[float, float]:
    low = values.min()
    width = np.ptp(values)
    if width == 0:
        return float(low), 1.0
    shares = (values - low) / width  # squares of these neither overflow nor vanish
    centre = np.average(shares, weights=weights)
    return float(low + width * centre), float(width * np.sqrt(np.average((shares - centre) ** 2, weights=weights)))


@dataclass(frozen=True, kw_only=True)
class Scaling:
    """What is subtracted from, and what then divides, each input and the outcome."""

    centres: Floats
    spreads: Floats
    outcome_centre: float = 0.0
    outcome_spread: float = 1.0

    @classmethod
    def none(cls, n_columns: int) -> "Scaling":
        """Leaves everything as it is."""
        return cls(centres=np.zeros(n_columns), spreads=np.ones(n_columns))

    @classmethod
    def learn(cls, matrix: Floats, is_dummy: NDArray[np.bool_], outcome: Floats, weights: Floats) -> "Scaling":
        """Weighted z-scores. Dummies are only centred, so that a rare level is no farther away than a common one."""
        centres, spreads = np.array([_centre_and_spread(column, weights) for column in matrix.T]).T
        outcome_centre, outcome_spread = _centre_and_spread(outcome, weights)
        return cls(
            centres=centres,
            spreads=np.where(is_dummy, 1.0, spreads),
            outcome_centre=outcome_centre,
            outcome_spread=outcome_spread,
        )

    def points(self, matrix: Floats) -> Floats:
        """The inputs as a kernel sees them, with each row contiguous."""
        with np.errstate(over="ignore"):
            points = np.subtract(matrix, self.centres, order="C")
            points /= self.spreads
        return points.clip(-_FARTHEST, _FARTHEST, out=points)

    def targets(self, outcome: Floats) -> Floats:
        """The outcome as a kernel sees it."""
        return (outcome - self.outcome_centre) / self.outcome_spread

    def outcome(self, targets: Floats) -> Floats:
        """The inverse of `targets`."""
        return targets * self.outcome_spread + self.outcome_centre

    def periods(self, kernel: Kernel, power: int) -> Kernel:
        """Take periods from the columns' own units to scaled ones (`power` -1), or back (1)."""

        def convert(part: Kernel) -> Kernel:
            if not isinstance(part, Periodic) or (self.spreads == 1).all():
                return part
            periods = (np.asarray(part.period) * self.spreads**power).tolist()
            return part.replace(period=tuple(periods) if len(periods) > 1 else periods[0])

        return kernel.map_parts(convert)
