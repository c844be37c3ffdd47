"""The held-out errors by which ridge regression chooses its alpha."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.model_matrix import Matrix
from yanagi.core.types import Floats, Indices
from yanagi.linear.blocks import Block, qr_of_blocks
from yanagi.linear.spectrum import Spectrum, decompose, spectrum_of
from yanagi.parallel.partitions import Partitions


class BlockFold(NamedTuple):
    """Each function gives a block's rows on one side of a fold, as positions or a mask."""

    fitted: Callable[[Block], NDArray[Any]]
    held: Callable[[Block], NDArray[Any]]


def spectrum_of_blocks(
    blocks: Partitions[Block], intercept: bool, standardize: bool, alphas: Floats | None
) -> Spectrum:
    """As `decompose`, whose short cuts need all rows in one place."""
    if blocks.whole is None:
        return spectrum_of(qr_of_blocks(blocks), intercept, standardize)
    return decompose(blocks.whole.augmented, blocks.whole.weights, intercept, standardize, alphas)


def _errors_by_run(
    spectrum: Spectrum, augmented: Matrix, weights: Floats | None, alphas: Floats, leave_out: bool
) -> Callable[[slice], Floats]:
    """A function that gives some rows' predictions less their outcomes, a column for each alpha."""
    inverses = 1 / (spectrum.eigenvalues[:, None] + alphas)
    shrunk = spectrum.shrunk(alphas)
    mean_leverage = spectrum.intercept / spectrum.total_weight
    project = spectrum.projection(augmented)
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


def left_out_errors(
    spectrum: Spectrum, alpha: float, block: Block, rows: Indices, with_copies: Floats | None
) -> Floats:
    """For some of a block's rows, what the fit without each would predict for it, less its outcome.

    `with_copies` is the weight of each of those rows and its copies, which then leave with it.
    """
    if not len(rows):
        return np.empty(0)
    augmented = block.augmented if len(rows) == len(block.outcome) else block.augmented.take(rows)
    weights = with_copies
    if weights is None and block.weights is not None:
        weights = block.weights[rows]
    errors_of = _errors_by_run(spectrum, augmented, weights, np.array([alpha]), leave_out=True)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.vstack([errors_of(run) for run in augmented.blocks()])[:, 0]


def _squared_errors(
    spectrum: Spectrum, alphas: Floats, block: Block, with_copies: Floats | None = None, *, leave_out: bool
) -> Floats:
    """The weighted sum of squared errors at each alpha. With `leave_out`, these are the training rows, and each
    is scored exactly as the fit without it would score it, on the same scales. `with_copies` is the weight of
    each row and its copies, which then leave with it."""
    augmented = block.augmented
    weights = block.weights
    errors_of = _errors_by_run(spectrum, augmented, weights if with_copies is None else with_copies, alphas, leave_out)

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


def leave_one_out_errors(
    spectrum: Spectrum, blocks: Partitions[Block], alphas: Floats, with_copies: Sequence[Floats | None]
) -> Floats:
    """The mean squared error of each alpha. `with_copies` is that of `_squared_errors`, for each block."""
    errors = blocks.map(functools.partial(_squared_errors, spectrum, alphas, leave_out=True), with_copies)
    return errors.reduce(sum) / spectrum.total_weight


def fold_errors(
    blocks: Partitions[Block], folds: Iterable[BlockFold], alphas: Floats, intercept: bool, standardize: bool
) -> Floats:
    """The mean squared error of each alpha over the held-out rows of all folds."""
    totals = np.zeros(len(alphas) + 1)
    for fold in folds:
        fitted = blocks.map(functools.partial(_side, fold.fitted))
        spectrum = spectrum_of_blocks(fitted, intercept, standardize, alphas)
        held = blocks.map(functools.partial(_side, fold.held))
        totals += held.map(functools.partial(_errors_and_weight, spectrum, alphas)).reduce(sum)
    return totals[:-1] / totals[-1]


def _side(rows_of: Callable[[Block], NDArray[Any]], block: Block) -> Block:
    return block.take(rows_of(block))


def _errors_and_weight(spectrum: Spectrum, alphas: Floats, held: Block) -> Floats:
    weight = len(held.outcome) if held.weights is None else held.weights.sum()
    return np.append(_squared_errors(spectrum, alphas, held, leave_out=False), weight)
