"""Standard errors, tests and summary statistics. The tests also take the arrays of many fits at once."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from yanagi.core.types import Floats, Indices
from yanagi.linear.blocks import Block
from yanagi.linear.least_squares import LeastSquares
from yanagi.linear.qr import MOST_INFLATION
from yanagi.parallel.partitions import Partitions

ERRORS_BY_ROW = "classical", "HC0", "HC1", "HC2", "HC3"
"""The kinds of standard error that take the rows as independent."""
_FULL_LEVERAGE = 1 - 1e-10
_CELLS_OF_CLUSTERS = 2**22  # that are summed at once


def robust_weights(
    kind: str, residuals: Floats, weights: Floats, *, lengths: Callable[[], Floats], n_rows: Any, rank: Any
) -> Floats:
    """Each row's part in an HC covariance. `lengths` gives the leverages at a weight of 1."""
    squares = np.square(weights * residuals)
    if kind in ("HC0", "HC1"):
        return squares * (n_rows / np.maximum(n_rows - rank, 1) if kind == "HC1" else 1)
    leverage = weights * lengths()
    # A row that fits itself exactly, such as the only one of its level, says nothing about variance.
    return squares / np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.inf) ** (1 if kind == "HC2" else 2)


def sandwich_root(fit: LeastSquares, blocks: Partitions[Block], kind: str) -> Floats:
    """C such that CC' is the covariance of the coordinates in the fit's basis, robust to unequal variances."""
    return root_of(blocks.map(functools.partial(_meat, fit, kind)).reduce(sum), fit)


def _meat(fit: LeastSquares, kind: str, block: Block) -> Floats:
    basis = fit.basis
    matrix = block.matrix
    residuals = block.residuals(fit.coefficients)
    weights = np.ones(matrix.n_rows) if block.weights is None else block.weights
    parts = robust_weights(
        kind, residuals, weights, lengths=lambda: basis.squared_lengths(matrix), n_rows=fit.n_rows, rank=fit.rank
    )
    if fit.inflation <= MOST_INFLATION:
        products = matrix.cross_products(parts, basis.shift)[np.ix_(basis.kept, basis.kept)]
        return basis.inverse.T @ products @ basis.inverse
    meat = np.zeros((fit.rank, fit.rank))
    coordinates_of = basis.coordinates(matrix)
    for rows in matrix.blocks():
        scores = coordinates_of(rows) * np.sqrt(parts[rows, None])
        meat += scores.T @ scores
    return meat


class _ClusterScores(NamedTuple):
    """Of some blocks."""

    meat: Floats
    """The cross products of the scores of the clusters that lie in just one block."""
    codes: Indices
    """The other clusters."""
    scores: Floats
    """A row for each of those, so far."""


def clustered_root(fit: LeastSquares, blocks: Partitions[Block]) -> Floats:
    """As `sandwich_root`, robust to correlation within the blocks' groups."""
    present = blocks.map(lambda block: np.bincount(block.groups) > 0)
    n_blocks = present.reduce(_counted).astype(np.intp)
    found = blocks.map(functools.partial(_cluster_scores, fit, n_blocks > 1)).reduce(_by_cluster)
    n_clusters = np.count_nonzero(n_blocks)
    correction = n_clusters / (n_clusters - 1) * (fit.n_rows - 1) / max(fit.n_rows - fit.rank, 1)
    return root_of(correction * (found.meat + found.scores.T @ found.scores), fit)


def _counted(parts: list[NDArray[Any]]) -> Indices:
    total = np.zeros(max(map(len, parts)), np.intp)
    for counts in parts:
        total[: len(counts)] += counts
    return total


def _cluster_scores(fit: LeastSquares, is_spread: NDArray[np.bool_], block: Block) -> _ClusterScores:
    """A cluster's score is its sum of weight times residual times row, in the fit's basis."""
    matrix = block.matrix
    clusters = np.asarray(block.groups)
    residuals = block.residuals(fit.coefficients)
    factors = residuals if block.weights is None else block.weights * residuals
    counts = np.bincount(clusters)
    goes_on = is_spread[: len(counts)] & (counts > 0)
    meat = np.zeros((fit.rank, fit.rank))
    unfinished = []
    for first, rows in cluster_batches(clusters, matrix.width + 1):
        sums = matrix.take(rows).sums_by_group(clusters[rows] - first, factors[rows], fit.basis.shift)
        scores = sums[:, fit.basis.kept] @ fit.basis.inverse
        waiting = goes_on[first : first + len(scores)]
        unfinished.append(scores[waiting])
        scores[waiting] = 0
        meat += scores.T @ scores
    return _ClusterScores(meat, np.flatnonzero(goes_on), np.concatenate(unfinished))


def cluster_batches(clusters: NDArray[Any], width: int) -> Iterator[tuple[int, Indices | slice]]:
    """The first code and the rows of a few clusters at a time, so that `width` sums for each take little memory."""
    counts = np.bincount(clusters)
    step = max(1, _CELLS_OF_CLUSTERS // width)
    order = np.argsort(clusters, kind="stable") if len(counts) > step else None
    bounds = np.append(0, np.cumsum(counts))
    for first in range(0, len(counts), step):
        yield first, slice(None) if order is None else order[bounds[first] : bounds[min(first + step, len(counts))]]


def _by_cluster(parts: list[_ClusterScores]) -> _ClusterScores:
    codes = np.unique(np.concatenate([part.codes for part in parts]))
    scores = np.zeros((len(codes), len(parts[0].meat)))
    for part in parts:
        scores[codes.searchsorted(part.codes)] += part.scores
    return _ClusterScores(np.sum([part.meat for part in parts], axis=0), codes, scores)


def root_of(covariance: Floats, fit: LeastSquares) -> Floats:
    """`covariance_root`, or NaN where the fit has no row to spare."""
    return covariance_root(covariance) if fit.n_rows > fit.rank else np.full_like(covariance, np.nan)


def covariance_root(covariance: Floats) -> Floats:
    """C such that CC' is the covariance, which may be singular."""
    variances, directions = np.linalg.eigh(covariance)
    return np.asarray(directions * np.sqrt(np.maximum(variances, 0)))


def influence(
    residuals: Floats, lengths: Floats, weights: Floats | None, variance: Any, rank: Any
) -> dict[str, Floats]:
    """Each row's standardised residual, leverage and Cook's distance. `lengths` are the leverages at a weight of 1."""
    weights = np.ones(len(lengths)) if weights is None else weights
    leverage = lengths * weights
    spare = np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        standardised = residuals * np.sqrt(weights / (variance * spare))
        distance = standardised**2 * leverage / (rank * spare)
    return {"std_residual": standardised, "leverage": leverage, "cooks_distance": distance}


def t_quantile(df: Any, level: float) -> Any:
    """The half-width of a central interval, in standard errors. Infinite `df` gives the normal one."""
    if np.ndim(df) == 0:
        return scipy.special.stdtrit(df, 0.5 + level / 2)
    distinct, index = np.unique(df, return_inverse=True)
    return scipy.special.stdtrit(distinct, 0.5 + level / 2)[index]


def coefficient_tests(estimates: Floats, std_errors: Floats, df: Any, level: float) -> dict[str, Floats]:
    """The columns of `tidy`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / std_errors
    reach = t_quantile(df, level) * std_errors
    return {
        "estimate": estimates,
        "std_error": std_errors,
        "statistic": statistics,
        "p_value": 2 * scipy.special.stdtr(df, -np.abs(statistics)),
        "conf_low": estimates - reach,
        "conf_high": estimates + reach,
    }


def f_test(explained: Any, df: Any, residual: Any, df_residual: Any) -> tuple[Any, Any]:
    """The statistic and p-value for `df` terms that explain a sum of squares."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(df * df_residual > 0, np.divide(explained * df_residual, residual * df), np.nan)
    return statistic, scipy.special.fdtrc(df, df_residual, statistic)


def wald_test(effects: Floats, covariance: Floats, df: Any, df_residual: Any) -> tuple[Any, Any]:
    """The F test that `df` effects are 0, under a robust covariance. Too few clusters leave it undefined."""
    variances, directions = np.linalg.eigh(np.nan_to_num(covariance))
    determined = variances > 1e-13 * variances.max(axis=-1, keepdims=True, initial=0)
    along = np.einsum("...j,...jk->...k", effects, directions)
    squares = np.sum(np.square(along) / np.where(determined, variances, np.inf), axis=-1)
    return f_test(
        np.where((determined.sum(axis=-1) == df) & (df <= df_residual), squares, np.nan), df, df_residual, df_residual
    )


def fit_statistics(
    explained: Floats, residual: Floats, *, n_rows: Indices, rank: Indices, intercept: bool, log_weights: Floats | float
) -> dict[str, NDArray[Any]]:
    """The columns of `glance`, as R has them: sigma counts as a parameter, and `log_weights` is their sum."""
    df = rank - int(intercept)
    df_residual = n_rows - rank
    statistic, p_value = f_test(explained, df, residual, df_residual)
    with np.errstate(divide="ignore", invalid="ignore"):
        r_squared = np.where(df > 0, explained / (explained + residual), 0.0)
        spare = np.where(df_residual > 0, df_residual, np.nan)
        log_lik = (log_weights - n_rows * (np.log(2 * np.pi * residual / n_rows) + 1)) / 2
    return {
        "r_squared": r_squared,
        "adj_r_squared": 1 - (1 - r_squared) * (n_rows - int(intercept)) / spare,
        "sigma": np.sqrt(residual / spare),
        "statistic": statistic,
        "p_value": p_value,
        "df": df,
        "log_lik": log_lik,
        "aic": 2 * (rank + 1) - 2 * log_lik,
        "bic": np.log(n_rows) * (rank + 1) - 2 * log_lik,
        "deviance": residual,
        "df_residual": df_residual,
        "nobs": n_rows,
    }
