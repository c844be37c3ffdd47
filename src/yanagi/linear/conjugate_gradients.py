"""The inner iteration of Newton's method, which the solvers for dense and for sparse columns share."""

from collections.abc import Callable

import numpy as np

from yanagi.core.types import Floats


class ConjugateGradients:
    """Approaches the `step` whose product with the Hessian is the gradient.

    The caller multiplies each `direction` by the Hessian, passes that to `advance`, and decides when to stop.
    """

    def __init__(self, gradient: Floats, preconditioned: Callable[[Floats], Floats]) -> None:
        self._preconditioned = preconditioned
        self.step = np.zeros_like(gradient)
        self.residual = gradient.copy()
        self.direction = preconditioned(gradient)
        self.size = float(np.vdot(gradient, self.direction))
        """The residual's squared length, as the preconditioner measures it."""

    def rough_share(self, objective: float) -> float:
        """The share of the present size at which to stop. Far from the optimum, a rough step will do."""
        return min(2e-2, max(self.size / objective, 1e-6))

    def advance(self, curved: Floats) -> float | None:
        """Move along the direction and choose the next. Returns how far, or None if there is no way down."""
        curvature = np.vdot(self.direction, curved)
        if not (self.size > 0 and curvature > 0):
            return None
        length = float(self.size / curvature)
        self.step += length * self.direction
        self.residual -= length * curved
        preconditioned = self._preconditioned(self.residual)
        previous = self.size
        self.size = float(np.vdot(self.residual, preconditioned))
        self.direction = preconditioned + self.size / previous * self.direction
        return length


def balanced(coefficients: Floats) -> Floats:
    """Adding the same to every class's score changes nothing, so steps stay clear of that direction."""
    if coefficients.shape[1] == 1:
        return coefficients
    return coefficients - coefficients.mean(axis=1, keepdims=True)
