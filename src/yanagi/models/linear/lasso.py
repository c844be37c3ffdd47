"""Least squares with an L1 penalty, alone or mixed with an L2 penalty."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.core.docstrings import documented
from yanagi.core.number_format import number_text
from yanagi.core.types import ArrayLike, Floats, FoldsLike
from yanagi.data.fitting.training import Training
from yanagi.losses.regression import HalfSquaredError
from yanagi.models.base import Regressor
from yanagi.models.help_text import MODELS
from yanagi.models.linear.base import LinearRegressor
from yanagi.models.linear.family import ElasticNetFamily
from yanagi.models.linear.glance import glance_table
from yanagi.models.linear.help_text import LINEAR
from yanagi.models.linear.path_model import USUAL_MAX_LEVELS, PathModel
from yanagi.models.linear.rows import with_given_weights


@documented(MODELS, LINEAR)
class ElasticNet(Regressor, PathModel, LinearRegressor):
    """Least squares with a mix of L1 and L2 penalties, which sets some slopes to 0 and keeps similar columns together.

    It minimises `mean squared error / 2 + alpha * (l1_ratio * |slopes|₁ + (1 - l1_ratio) * |slopes|² / 2)`, as
    scikit-learn's does. It predicts every row, as `Ridge` does, and takes a sparse matrix.

    Parameters
    ----------
    $path_alpha
    l1_ratio : float, default=0.5
        The L1 penalty's share, from 0 to 1.
    $formula
    $path_settings
    $fit_intercept
    $splines
    $max_levels
    $n_jobs

    Attributes
    ----------
    $slopes
    $terms_
    $path
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.ElasticNet(0.5, formula="log(price) ~ log(carat) + depth").fit(diamonds)
    >>> model.glance()["df"].item()
    1
    """

    Family = ElasticNetFamily

    def __init__(
        self,
        alpha: float | str | Sequence[float] | ArrayLike = "auto",
        l1_ratio: float = 0.5,
        *,
        formula: str | None = None,
        standardize: bool | str = "auto",
        folds: FoldsLike | bool | None = None,
        one_standard_error: bool = False,
        fit_intercept: bool = True,
        splines: bool = False,
        max_levels: int = USUAL_MAX_LEVELS,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.formula = formula
        self.standardize = standardize
        self.folds = folds
        self.one_standard_error = one_standard_error
        self.fit_intercept = fit_intercept
        self.splines = splines
        self.max_levels = max_levels
        self.n_jobs = n_jobs

    def _fit(self, training: Training) -> None:
        self._check_penalty()
        training = self._usable_rows(training)
        rows = self._problem(with_given_weights(training), HalfSquaredError())
        fit = self._fit_path(rows, self._path_folds(training))
        self._warn_of_path(fit)
        if fit.held_out_scores is not None:
            self._hold_out(training, fit.held_out_scores[0])
        outcome = rows.outcome if rows.offset is None else rows.outcome - rows.offset.ravel()
        centre = np.average(outcome, weights=rows.weights) if self.design_.intercept else 0
        residual = fit.residual_squares or np.square(outcome - rows.scores(self._coefficients)[0]) @ rows.weights
        self._squares = np.array([residual, np.square(outcome - centre) @ rows.weights])

    def _predict_with_offset(self, features: Columns, offset: Floats) -> Floats:
        return self._predict(features) + offset

    @property
    def _error_title(self) -> str:
        return "Mean squared error"

    def glance(self) -> pl.DataFrame:
        """Summarise the whole fit.

        Returns
        -------
        polars.DataFrame
            One row, with `alpha`, the training `r_squared`, the `cv_rmse` at that alpha, the number of slopes that are
            not 0 as `df`, and the RSS as `deviance`.
        """
        self.check_fitted()
        residual, total = self._squares.tolist()
        facts = {
            "alpha": self.alpha_,
            "r_squared": 1 - residual / total if total else np.nan,
            "cv_rmse": np.sqrt(self._held_out_error),
            "df": self._n_selected,
            "deviance": residual,
            "nobs": self.n_rows_,
        }
        return glance_table({name: np.array([value]) for name, value in facts.items()}, self.design_.intercept)

    def _summary_notes(self) -> list[str]:
        facts = self.glance().row(0, named=True)
        fit = f"{self._r_squared_title} {number_text(facts['r_squared'])}"
        if facts["cv_rmse"] is not None:
            fit += f"; held-out RMSE {number_text(facts['cv_rmse'])}"
        return [f"{self.n_rows_:,} rows; {self._penalty_note()}", fit]

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"squares": self._squares}

    def _restore(self, state: dict[str, Any]) -> None:
        storage.require(state["path"] is not None, "the path is missing")
        super()._restore(state)
        self._squares = storage.checked_array(state["squares"], np.float64, 2)


@documented(MODELS, LINEAR)
class Lasso(ElasticNet):
    """Least squares with an L1 penalty, which sets the slopes of weak terms to exactly 0.

    It minimises `mean squared error / 2 + alpha * |slopes|₁`, as scikit-learn's does. It predicts every row, as
    `Ridge` does, and takes a sparse matrix.

    Parameters
    ----------
    $path_alpha
    $formula
    $path_settings
    $fit_intercept
    $splines
    $max_levels
    $n_jobs

    Attributes
    ----------
    $slopes
    $terms_
    $path
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.Lasso(formula="log(price) ~ log(carat) + color", one_standard_error=True).fit(diamonds)
    >>> model.coef_path_.shape
    (8, 100)
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float | str | Sequence[float] | ArrayLike = "auto",
        *,
        formula: str | None = None,
        standardize: bool | str = "auto",
        folds: FoldsLike | bool | None = None,
        one_standard_error: bool = False,
        fit_intercept: bool = True,
        splines: bool = False,
        max_levels: int = USUAL_MAX_LEVELS,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.formula = formula
        self.standardize = standardize
        self.folds = folds
        self.one_standard_error = one_standard_error
        self.fit_intercept = fit_intercept
        self.splines = splines
        self.max_levels = max_levels
        self.n_jobs = n_jobs
