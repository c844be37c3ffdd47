"""Standard errors, tests and summary statistics. Each function also takes the arrays of many fits at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from yanagi.linear.least_squares import LeastSquares
from yanagi.native.matrix import Floats, Matrix

_LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
_FULL_LEVERAGE = 1 - 1e-10


def sandwich_root(fit: LeastSquares, matrix: Matrix, residuals: Floats, weights: Floats | None, kind: str) -> Floats:
    """C such that CC' is the covariance of the coordinates in the fit's basis, robust to unequal variances."""
    weights = np.ones(matrix.n_rows) if weights is None else weights

    def summed(span: tuple[int, int]) -> Floats:
        meat = np.zeros((fit.rank, fit.rank))
        for rows in matrix.blocks(span):
            scores, factors = fit.basis.coordinates(matrix, rows), weights[rows] * residuals[rows]
            if power := _LEVERAGE_POWERS[kind]:
                leverage = weights[rows] * np.square(scores).sum(axis=0)
                # A row that fits itself exactly, such as the only one of its level, says nothing about variance.
                factors /= np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.inf) ** power
            scores *= factors
            meat += scores @ scores.T
        return meat

    correction = fit.n_rows / max(fit.n_rows - fit.rank, 1) if kind == "HC1" else 1
    return _root(correction * np.sum(matrix.in_pieces(summed), axis=0), fit)


def clustered_root(
    fit: LeastSquares, matrix: Matrix, residuals: Floats, weights: Floats | None, clusters: NDArray[Any]
) -> Floats:
    """As `sandwich_root`, robust to correlation within clusters, which are codes."""
    order = np.argsort(clusters, kind="stable")
    matrix, clusters = matrix.take(order), clusters[order]
    factors = (residuals if weights is None else weights * residuals)[order]
    meat, open_sum = np.zeros((fit.rank, fit.rank)), np.zeros(fit.rank)
    starts_cluster = np.append(True, clusters[1:] != clusters[:-1])
    for rows in matrix.blocks():
        block = matrix.block(rows, fit.basis.shift)[fit.basis.kept] * factors[rows]
        # The sum of a cluster that may run on into this block goes in front of it.
        starts = np.append(0, 1 + np.flatnonzero(starts_cluster[rows]))
        sums = np.add.reduceat(np.column_stack([open_sum, block]), starts, axis=1)
        scores, open_sum = fit.basis.inverse.T @ sums[:, :-1], sums[:, -1]
        meat += scores @ scores.T
    last, n_clusters = fit.basis.inverse.T @ open_sum, starts_cluster.sum()
    correction = n_clusters / (n_clusters - 1) * (fit.n_rows - 1) / max(fit.n_rows - fit.rank, 1)
    return _root(correction * (meat + np.outer(last, last)), fit)


def _root(covariance: Floats, fit: LeastSquares) -> Floats:
    if fit.n_rows <= fit.rank:
        return np.full_like(covariance, np.nan)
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
        return special.stdtrit(df, 0.5 + level / 2)
    distinct, index = np.unique(df, return_inverse=True)
    return special.stdtrit(distinct, 0.5 + level / 2)[index]


def coefficient_tests(estimates: Floats, std_errors: Floats, df: Any, level: float) -> dict[str, Floats]:
    """The columns of `tidy`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / std_errors
    reach = t_quantile(df, level) * std_errors
    return {
        "estimate": estimates,
        "std_error": std_errors,
        "statistic": statistics,
        "p_value": 2 * special.stdtr(df, -np.abs(statistics)),
        "conf_low": estimates - reach,
        "conf_high": estimates + reach,
    }


def f_test(explained: Any, df: Any, residual: Any, df_residual: Any) -> tuple[Any, Any]:
    """The statistic and p-value for `df` terms that explain a sum of squares."""
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(df * df_residual > 0, np.divide(explained * df_residual, residual * df), np.nan)
    return statistic, special.fdtrc(df, df_residual, statistic)


def wald_test(fit: LeastSquares, root: Floats, df_residual: int) -> tuple[float, float]:
    """The F test that all slopes are 0, under a robust covariance. Too few clusters leave it undefined."""
    df = len(fit.effects)
    if df == 0 or df > df_residual or not np.isfinite(root).all():
        return np.nan, np.nan
    whitened, _, rank, _ = np.linalg.lstsq(root[-df:], fit.effects, rcond=1e-7)
    statistic = float(whitened @ whitened) / df if rank == df else np.nan
    return statistic, float(special.fdtrc(df, df_residual, statistic))


def fit_statistics(
    explained: Floats, residual: Floats, n_rows: NDArray[Any], rank: NDArray[Any], intercept: bool, log_weights: Any
) -> dict[str, NDArray[Any]]:
    """The columns of `glance`, as R has them: sigma counts as a parameter, and `log_weights` is their sum."""
    df, df_residual = rank - int(intercept), n_rows - rank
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
