"""How `Ridge` chooses alpha for a sparse matrix, where each alpha takes a fit of its own."""

from typing import NamedTuple

import numpy as np

from yanagi.arrays.folds import Fold
from yanagi.core.types import Floats
from yanagi.linear.alpha_search import best_alpha, held_out_deviances
from yanagi.linear.sparse_problem import SparseProblem
from yanagi.linear.sparse_ridge import FoldPath, falling_alphas


class RidgeSearch(NamedTuple):
    alphas: Floats
    """Those that were tried, falling."""
    errors: Floats
    """The held-out mean squared error at each."""
    alpha: float
    predictions: Floats
    """Of each row by its fold, at the best of `alphas`. NaN for a row that no fold held out."""


def search_ridge(
    rows: SparseProblem, folds: list[Fold], given: Floats | None, intercept: bool, standardize: bool
) -> RidgeSearch:
    """Try all the `given` alphas, which rise, or else lower alpha for as long as that helps."""
    alphas, least_tried = falling_alphas(rows, standardize) if given is None else (given[::-1], len(given))
    paths = [FoldPath(rows, fold, intercept, standardize, is_rough=given is None) for fold in folds]
    errors = held_out_deviances(paths, alphas, least_tried) / sum(path.held.weights.sum() for path in paths)
    best = int(errors.argmin())
    predictions = np.full(len(rows.outcome), np.nan)
    for fold, path in zip(folds, paths, strict=True):
        predictions[fold.assessment] = path.scores[best][0]
    alpha = best_alpha(alphas, errors) if given is None else float(alphas[best])
    return RidgeSearch(alphas=alphas[: len(errors)], errors=errors, alpha=alpha, predictions=predictions)
