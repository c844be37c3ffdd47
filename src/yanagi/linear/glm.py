"""Generalised linear models without a penalty."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats
from yanagi.linear.basis import Basis
from yanagi.linear.blocks import Block
from yanagi.linear.least_squares import solve
from yanagi.linear.likelihood import LinearProblem, Problem
from yanagi.linear.maximum_likelihood import TOLERANCE, MaximumLikelihood, robust_root
from yanagi.linear.qr import qr_factor
from yanagi.linear.separation import Gains, gains_at_bounds
from yanagi.losses.deviance import HalfDeviance
from yanagi.losses.distributions import NegativeBinomial, best_theta
from yanagi.losses.glm_links import LINKS

_TOLERANCE_OF_SCORING = 1e-19  # Fisher scoring gains digits steadily, where Newton's method doubles them
_MOST_THETAS = 30
_TOLERANCE_OF_THETA = 1e-9


@dataclass(frozen=True, kw_only=True)
class GLMFit:
    maximum: MaximumLikelihood
    loss: HalfDeviance
    """With the theta that was estimated, if one was."""
    scores: Floats
    """Of the rows, with their offset."""
    basis: Basis
    """In which the expected information, at a dispersion of 1, is the identity. It is of the kept columns."""
    working: Block
    """The kept columns, with the working residuals as the outcome and the information as the weights."""

    @property
    def pearson(self) -> float:
        """Pearson's chi-squared."""
        return float(np.asarray(self.working.weights) @ np.square(self.working.outcome))

    def robust_root(self, kind: str, groups: NDArray[Any] | None) -> Floats:
        return robust_root(self.basis, replace(self.working, groups=groups), kind)


def fit_glm(rows: LinearProblem, loss: HalfDeviance, intercept: bool, estimates_theta: bool) -> GLMFit:
    """Maximum likelihood. The `rows` have the compiled form of `loss`, or of Poisson's where theta is to be found."""
    maximum = MaximumLikelihood(rows, intercept)
    kept = maximum.solver.likelihood.rows
    if not np.isfinite(maximum.solver.point.deviance):
        maximum.solver.point = maximum.solver.likelihood.at(start_in_range(kept, maximum.basis.shift, intercept))
    gains = _gains(loss)
    is_scoring = isinstance(rows.loss, HalfDeviance) and not loss.is_canonical
    tolerance = _TOLERANCE_OF_SCORING if is_scoring else TOLERANCE
    maximum.climb(gains, tolerance)
    scores = maximum.solver.likelihood.scores(maximum.solver.point.coefficients)[0]
    theta = np.inf
    for _ in range(_MOST_THETAS if estimates_theta else 0):
        previous = theta
        theta = best_theta(rows.outcome, loss.means(scores), rows.weights)
        if abs(theta - previous) <= _TOLERANCE_OF_THETA * theta:
            break
        loss = replace(loss, distribution=NegativeBinomial(theta))
        maximum.change_loss(loss)
        converged = maximum.solver.maximise(None, tolerance, refresh=True)
        maximum.converged = maximum.converged and (converged or is_scoring)
        scores = maximum.solver.likelihood.scores(maximum.solver.point.coefficients)[0]
    residuals, information = loss.working(rows.outcome, scores)
    weights = information * rows.weights
    return GLMFit(
        maximum=maximum,
        loss=loss,
        scores=scores,
        basis=maximum.solver.likelihood.basis(weights, intercept),
        working=Block(matrix=kept.matrix, outcome=residuals, weights=weights),
    )


def _gains(loss: HalfDeviance) -> Gains | None:
    """None where no score can run off, since the link reaches the end of the range at a finite one, or never."""
    if loss.distribution.lowest == 0 and (loss.link_name == "log" or LINKS[loss.link_name].gives_probabilities):
        return functools.partial(gains_at_bounds, np.inf if loss.link_name == "log" else 1.0)
    return None


def start_in_range(rows: Problem, shift: Floats, intercept: bool) -> Floats:
    """Coefficients of the shifted columns whose means are all about the mean outcome, where those of 0 give none."""
    usual = rows.loss.link.link(np.full(len(rows.outcome), np.average(rows.outcome, weights=rows.weights)))
    wanted = usual if rows.offset is None else usual - rows.offset
    if isinstance(rows, LinearProblem) and np.isfinite(wanted).all():
        start = solve(qr_factor(rows.matrix.with_column(wanted), rows.weights), intercept).coefficients[:, None]
        if np.isfinite(rows.loss.values(rows.outcome, rows.scores(start), rows.offset)).all():
            start[0] += shift @ start[1:]
            return start
    raise YanagiError(
        "On this link, no coefficients were found that give every row a mean which the family allows. Use the "
        "family's usual link.",
        setting="link",
    )


def null_deviance(rows: Problem, loss: HalfDeviance, intercept: bool) -> float:
    """Of the model with no terms, which keeps the offset."""
    scores = np.zeros(len(rows.outcome))
    if intercept:
        scores += loss.compiled(rows.outcome).best_constant(rows.outcome, rows.weights, rows.offset)
    return deviance_of(rows, loss, scores if rows.offset is None else scores + rows.offset.ravel())


def deviance_of(rows: Problem, loss: HalfDeviance, scores: Floats) -> float:
    """At these scores, which include the offset."""
    outcome = np.require(rows.outcome, np.float64, ["C", "W"])
    weights = np.require(rows.weights, np.float64, ["C", "W"])
    return loss.compiled(outcome).expand(outcome, np.array(scores, ndmin=2), weights)[1].deviance
