"""The held-out errors by which ridge regression chooses its alpha."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats
from yanagi.linear.spectrum import Spectrum, decompose


def _errors_by_block(
    spectrum: Spectrum, augmented: Matrix, weights: Floats | None, alphas: Floats, leave_out: bool
) -> Callable[[slice], Floats]:
    """A function that gives some rows' predictions less their outcomes, a column for each alpha."""
    inverses = 1 / (spectrum.eigenvalues[:, None] + alphas)
    shrunk = spectrum.shrunk(alphas)
    mean_leverage = spectrum.intercept / spectrum.total_weight
    project = augmented.projection(np.pad(spectrum.directions, [(1, 1), (0, 0)]), spectrum.means)
    outcome = augmented.dense.column(augmented.dense.n_columns - 1) - spectrum.means[-1]

    def errors_of(rows: slice) -> Floats:
        scores = project(rows)
        errors: Floats = scores @ shrunk
        errors -= outcome[rows, None]
        if leave_out:
            spare = np.square(scores, out=scores) @ inverses
            if weights is None:
                np.subtract(1 - mean_leverage, spare, out=spare)
            else:
                spare = 1 - (spare + mean_leverage) * weights[rows, None]
            errors /= spare
        return errors

    return errors_of


def left_out_errors(spectrum: Spectrum, augmented: Matrix, weights: Floats | None, alpha: float) -> Floats:
    """For some of the training rows, what the fit without each would predict for it, less its outcome.

    `weights` are what leaves with each row: its own weight and that of its copies.
    """
    errors_of = _errors_by_block(spectrum, augmented, weights, np.array([alpha]), leave_out=True)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.vstack([errors_of(rows) for rows in augmented.blocks((0, augmented.n_rows), augmented.width)])[:, 0]


def squared_errors(
    spectrum: Spectrum,
    augmented: Matrix,
    weights: Floats | None,
    alphas: Floats,
    *,
    leave_out: bool,
    with_copies: Floats | None = None,
) -> Floats:
    """The weighted sum of squared errors at each alpha. With `leave_out`, these are the training rows, and each
    is scored exactly as the fit without it would score it, on the same scales. `with_copies` is the weight of
    each row and its copies, which then leave with it."""
    errors_of = _errors_by_block(
        spectrum, augmented, weights if with_copies is None else with_copies, alphas, leave_out
    )

    def summed(span: tuple[int, int]) -> Floats:
        total = np.zeros(len(alphas))
        for rows in augmented.blocks(span, max(augmented.width, len(alphas))):
            errors = errors_of(rows)
            total += (np.ones(len(errors)) if weights is None else weights[rows]) @ np.square(errors, out=errors)
        return total

    def guarded(span: tuple[int, int]) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # a row may be all that a direction has
            return summed(span)

    return np.nan_to_num(np.sum(augmented.in_pieces(guarded), axis=0), nan=np.inf, posinf=np.inf)


def fold_errors(
    augmented: Matrix,
    weights: Floats | None,
    folds: Iterable[tuple[NDArray[Any], NDArray[Any]]],
    alphas: Floats,
    intercept: bool,
    standardize: bool,
) -> Floats:
    """The mean squared error of each alpha over the held-out rows of all folds."""
    total = np.zeros(len(alphas))
    total_weight = 0.0
    for fitted, held in folds:
        fitted_weights, held_weights = (None, None) if weights is None else (weights[fitted], weights[held])
        spectrum = decompose(augmented.take(fitted), fitted_weights, intercept, standardize, alphas)
        total += squared_errors(spectrum, augmented.take(held), held_weights, alphas, leave_out=False)
        total_weight += len(held) if held_weights is None else held_weights.sum()
    return total / total_weight
