"""A loss that a user gives as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.losses import kernels
from yanagi.losses.base import Loss
from yanagi.losses.links import IDENTITY, Link


@dataclass(frozen=True, kw_only=True)
class CustomLoss(Loss):
    """A function of (outcome, scores) that returns the gradients and the hessians.

    No kernel can call it. Whoever uses `gradient_kernel` first fills the cache from `gradient_hessian`.
    """

    function: Callable[..., Any]
    log_loss: Loss | None = None
    """For classes: it lends its link, its outputs and its best constant."""

    gradient_kernel = staticmethod(kernels.cached_gradient)

    @property
    def link(self) -> Link:
        return self.log_loss.link if self.log_loss else IDENTITY

    @property
    def n_outputs(self) -> int:
        return self.log_loss.n_outputs if self.log_loss else 1

    @property
    def cache_size(self) -> int:
        return 2 * self.n_outputs

    @property
    def predicts_mean(self) -> bool:
        return self.log_loss is not None

    def gradient_hessian(
        self, outcome: NDArray[Any], scores: Floats, offset: Floats | None = None
    ) -> tuple[Floats, Floats]:
        scores = self._total(outcome, scores, offset)
        given = (scores.T if self.n_outputs > 1 else scores[0]).copy()
        returned = self.function(outcome.astype(np.int64 if self.log_loss else np.float64), given)
        try:
            gradients, hessians = returned
            gradients = np.broadcast_to(np.asarray(gradients, np.float64), given.shape)
            hessians = np.broadcast_to(np.asarray(hessians, np.float64), given.shape)
        except (TypeError, ValueError):
            raise YanagiError(
                f"The loss must return gradients and hessians, each of shape {given.shape}.", setting="loss"
            ) from None
        if not (np.isfinite(gradients).all() and np.isfinite(hessians).all() and (hessians >= 0).all()):
            raise YanagiError("The loss returned a value that is not finite, or a negative hessian.", setting="loss")
        return np.array(gradients.T, order="C", ndmin=2), np.array(hessians.T, order="C", ndmin=2)

    def best_constant(
        self, outcome: NDArray[Any], weights: Floats | None = None, offset: Floats | None = None
    ) -> Floats:
        if self.log_loss:
            return self.log_loss.best_constant(outcome, weights, offset)
        return super().best_constant(outcome, weights, offset)
