"""What every loss offers.

Scores are (output, row). An offset is a known part of each row's scores, such as the log of an exposure: it is
added to them, and is (output, row) too, or (row,) for one output.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.losses.expansion import DiagonalExpansion, Expansion
from yanagi.losses.links import IDENTITY, Link

_MOST_DOUBLINGS = 100


@dataclass(frozen=True)
class Loss:
    """A loss of a row's outcome and its scores. A subclass names its two kernels, which `kernels` describes."""

    gradient_kernel: ClassVar[Any]
    value_kernel: ClassVar[Any] = None
    """None where only the derivatives are known."""
    has_curvature: ClassVar[bool] = True
    """If not, Newton's step means nothing, and the hessian is given as 1."""
    unit_hessian: ClassVar[bool] = False
    bounded_gradients: ClassVar[bool] = False
    largest_step: ClassVar[float] = np.inf
    """How far a Newton step in the scores can be trusted."""

    @property
    def link(self) -> Link:
        return IDENTITY

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def parameter(self) -> float:
        """The one number that the kernels are told."""
        return 0.0

    @property
    def cache_size(self) -> int:
        """How many numbers the gradient kernel keeps for each row."""
        return 0

    @property
    def has_values(self) -> bool:
        return self.value_kernel is not None

    @property
    def predicts_mean(self) -> bool:
        """Whether, with no offset, the best constant is the link of the mean outcome or of the classes' shares."""
        return False

    def check_range(self, lowest: float, highest: float) -> None:
        """Refuse outcomes that the loss cannot be fitted to."""

    def values(self, outcome: NDArray[Any], scores: Floats, offset: Floats | None = None) -> Floats:
        """Each row's loss, which is 0 for a perfect prediction."""
        losses = np.empty(len(outcome))
        rows = np.arange(len(outcome), dtype=np.uint32)
        self.value_kernel(_for_kernels(outcome), self._total(outcome, scores, offset), rows, self.parameter, losses)
        return losses

    def gradient_hessian(
        self, outcome: NDArray[Any], scores: Floats, offset: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The first and second derivatives by each score, as (output, row)."""
        outcome = _for_kernels(outcome)
        scores = self._total(outcome, scores, offset)
        cache = np.empty((self.cache_size, len(outcome)))
        gradients = np.empty(scores.shape)
        hessians = np.empty(scores.shape)
        for output in range(self.n_outputs):
            self.gradient_kernel(outcome, scores, cache, output, 0, self.parameter, gradients[output], hessians[output])
        return gradients, hessians

    def expand(self, outcome: NDArray[Any], scores: Floats, weights: Floats) -> tuple[Floats, Expansion]:
        """Minus the weighted gradients, and the rest of the loss to second order. It may overwrite `scores`."""
        deviance = 2 * float(np.sum(weights * self.values(outcome, scores)))
        gradients, hessians = self.gradient_hessian(outcome, scores)
        return -weights * gradients, DiagonalExpansion(deviance=deviance, weights=weights, hessians=hessians)

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        """The score of each output that, added to the offset, gives the least weighted loss.

        Unless a subclass has a formula, it is where the gradients balance, or 0 if they never do.
        """
        from scipy.optimize import brentq

        def slope(constant: float) -> float:
            gradients = self.gradient_hessian(outcome, np.full((1, len(outcome)), constant), offset)[0]
            return float(np.average(gradients[0], weights=weights))

        downhill = -np.sign(slope(0.0))
        for far in downhill * 2.0 ** np.arange(_MOST_DOUBLINGS):
            if slope(far) * downhill > 0:
                return np.array([brentq(slope, 0.0, far, xtol=1e-300, rtol=1e-14, disp=False)])
        return np.zeros(1)

    def _total(self, outcome: NDArray[Any], scores: Floats, offset: Floats | None) -> Floats:
        """The scores plus the offset. Their shape is checked here, since kernels check no index."""
        total = np.atleast_2d(scores if offset is None else scores + offset)
        if total.shape != (self.n_outputs, len(outcome)):
            raise ValueError(f"the scores' shape is {total.shape}, and not {self.n_outputs, len(outcome)}")
        return _for_kernels(total)


def _for_kernels(array: NDArray[Any]) -> Floats:
    """Any other dtype or layout would compile a kernel again."""
    return np.require(array, np.float64, ["C", "A", "W", "E"])
