"""Least squares with an L2 penalty."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.number_format import number_text
from yanagi.core.types import ArrayLike, Floats, FoldsLike
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.linear.blocks import Block
from yanagi.linear.ridge_errors import fold_errors, leave_one_out_errors, left_out_errors, spectrum_of_blocks
from yanagi.linear.sparse_ridge import SparsePath
from yanagi.linear.spectrum import Spectrum, has_path
from yanagi.losses.regression import HalfSquaredError
from yanagi.models.base import Regressor
from yanagi.models.conformal import FEWEST_FOR_SIZES, calibration_rows
from yanagi.models.help_text import MODELS
from yanagi.models.linear.base import LinearRegressor
from yanagi.models.linear.family import RidgeFamily
from yanagi.models.linear.glance import glance_table
from yanagi.models.linear.help_text import LINEAR
from yanagi.models.linear.path_model import USUAL_MAX_LEVELS, listed_alphas, refuse_idle
from yanagi.models.linear.penalty_folds import enough_folds, folds_of_blocks
from yanagi.models.linear.problems import sparse_problem, stays_sparse
from yanagi.models.linear.rows import blocks_of, weights_with_copies, with_given_weights
from yanagi.models.linear.sparse_search import search_ridge
from yanagi.parallel.partitions import Partitions

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_FACTS = "alpha", "r_squared", "cv_rmse", "df", "deviance"
_TELLING_MOVE = 0.1


@documented(MODELS, LINEAR)
class Ridge(Regressor, LinearRegressor):
    """Least squares with an L2 penalty, which minimises `RSS + alpha * |slopes|²`.

    It predicts every row. A missing value is imputed and gets an indicator, and an unseen level is the average one.

    Parameters
    ----------
    alpha : float, list of float or "auto", default="auto"
        The penalty, or a list to choose from. `"auto"` chooses among 100 by exact leave-one-out, or for a sparse matrix
        on folds. It acts on the weights as they are given.
    $standardize
    $formula
    $fit_intercept
    folds : int, plan, splitter or list of pairs, optional
        Folds that choose alpha in place of leave-one-out. Where `fit` is given `time` or `groups`, the default is five
        folds that follow the time or keep groups whole.
    $splines
    $max_levels
    $n_jobs

    Attributes
    ----------
    alpha_ : float
        The penalty that was used.
    $slopes
    $terms_
    alphas_ : ndarray
        The penalties along the path.
    coef_path_ : ndarray of shape (terms, alphas)
        `coef_` at each of `alphas_`.
    cv_errors_ : ndarray or None
        The held-out mean squared error at each of `alphas_`, unless a single alpha was given.
    $fitted

    Examples
    --------
    $diamonds
    >>> model = yg.Ridge([0.1, 1000], formula="log(price) ~ .").fit(diamonds)
    >>> model.alpha_
    0.1
    """

    Family = RidgeFamily

    def __init__(
        self,
        alpha: float | str | Sequence[float] | ArrayLike = "auto",
        standardize: bool = True,
        *,
        formula: str | None = None,
        fit_intercept: bool = True,
        folds: FoldsLike | None = None,
        splines: bool = False,
        max_levels: int = USUAL_MAX_LEVELS,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.standardize = standardize
        self.formula = formula
        self.fit_intercept = fit_intercept
        self.folds = folds
        self.splines = splines
        self.max_levels = max_levels
        self.n_jobs = n_jobs

    def _check_settings(self, alphas: Floats | None) -> None:
        if alphas is not None and len(alphas) == 1:
            refuse_idle(self, {"folds": None}, "alpha='auto' or a list to choose from")
        check_choice("standardize", self.standardize, (True, False))
        check_choice("splines", self.splines, (True, False))
        check_number("max_levels", self.max_levels, at_least=1, whole=True)

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        alphas = listed_alphas(self.alpha)
        self._check_settings(alphas)
        rows = rows.changed(with_given_weights)
        rows = self._learn_design(rows, imputes=True, splines=self.splines, most_levels=self.max_levels)
        if stays_sparse(self.design_, rows.whole) and (alphas is None or alphas[0] > 0):
            self._fit_sparse(rows.gathered(), alphas)
            return
        self._check_penalised_width()
        intercept = self.design_.intercept
        is_given = alphas is not None and len(alphas) == 1
        folds = [] if is_given else folds_of_blocks(self.folds, rows)
        with_copies = weights_with_copies(rows)
        blocks = blocks_of(self.design_, rows)
        spectrum = spectrum_of_blocks(blocks, intercept, self.standardize, alphas)
        alphas = spectrum.default_alphas() if alphas is None else alphas
        if is_given:
            path = spectrum.default_alphas() if has_path(alphas, self.design_.width) else alphas
            self._adopt_path(spectrum, path, None, float(alphas[0]))
        else:
            if folds:
                errors = fold_errors(blocks, folds, alphas, intercept, self.standardize)
            else:
                errors = leave_one_out_errors(spectrum, blocks, alphas, with_copies)
            self._adopt_path(spectrum, alphas, errors, float(alphas[::-1][errors[::-1].argmin()]))
        if rows.header.groups is None and rows.header.time is None:  # or a row's relatives would stay in
            self._leave_rows_out(spectrum, rows, blocks, with_copies)

    def _fit_sparse(self, training: Training, alphas: Floats | None) -> None:
        """Each alpha takes a fit of its own, so the path has only those that were tried."""
        intercept = self.design_.intercept
        rows = sparse_problem(self.design_, training, HalfSquaredError())
        folds = [] if alphas is not None and len(alphas) == 1 else enough_folds(self.folds, training)
        self.cv_errors_ = None
        if folds:
            search = search_ridge(rows, folds, alphas, intercept, self.standardize)
            self.alpha_ = search.alpha
            self.alphas_ = search.alphas[::-1].copy()
            self.cv_errors_ = search.errors[::-1].copy()
            self._hold_out(training, search.predictions)
        else:
            self.alpha_ = 1.0 if alphas is None else float(alphas[-1])
            self.alphas_ = np.array([self.alpha_])
        path = SparsePath(rows, intercept, self.standardize)
        fits = {alpha: path.at(alpha) for alpha in sorted({self.alpha_, *self.alphas_.tolist()}, reverse=True)}
        fit = fits[self.alpha_]
        if not fit.converged:
            warn(Notice("not_converged"))
        self._set_coefficients(fit.coefficients)
        self._path = np.hstack([fits[alpha].coefficients[1:] for alpha in self.alphas_.tolist()])
        self._scales = path.scales
        self._set_facts(fit.deviance, fit.null_deviance, df=np.nan)

    def _leave_rows_out(
        self,
        spectrum: Spectrum,
        rows: PartitionedTraining,
        blocks: Partitions[Block],
        with_copies: list[Floats | None],
    ) -> None:
        """Predict as many rows as intervals need, each by the fit without it."""
        numbers = calibration_rows(rows.n_rows, max(self.design_.width, len(self.factors_.features)))
        sample = rows.take(numbers)
        positions = rows.split(numbers)
        leaving = [None if every is None else every[own] for every, own in zip(with_copies, positions, strict=True)]
        errors_of = functools.partial(left_out_errors, spectrum, self.alpha_)
        each = list(zip(positions, leaving, strict=True))
        errors = np.concatenate(blocks.map(lambda block, own: errors_of(block, *own), each).gather())
        predictions = sample.outcome + errors
        weights = sample.weights if leaving[0] is None else np.concatenate([np.asarray(own) for own in leaving])
        # Leaving a row out moves the mean away from it. Where the slopes explain next to nothing, that is most of
        # what varies, so the model of the errors' sizes would read each error off its prediction. Then the mean stays.
        moves = errors * (1 if weights is None else weights) / spectrum.total_weight
        known = np.isfinite(errors)
        learns_sizes = spectrum.intercept and known.sum() >= FEWEST_FOR_SIZES
        if learns_sizes and moves[known].std() > _TELLING_MOVE * predictions[known].std():
            predictions[known] -= moves[known]
        self._hold_out(sample, predictions, numbers)

    def _adopt_path(self, spectrum: Spectrum, alphas: Floats, errors: Floats | None, alpha: float) -> None:
        chosen = spectrum.coefficients(np.array([alpha]))
        self._set_coefficients(chosen)
        self.alpha_ = alpha
        self.alphas_ = alphas
        self.cv_errors_ = errors
        self._path = (chosen.copy() if alphas.tolist() == [alpha] else spectrum.coefficients(alphas))[1:]
        self._scales = spectrum.scales
        total = float(spectrum.outcome_squares)
        self._set_facts(spectrum.residual_squares(alpha), total, spectrum.degrees_of_freedom(alpha))

    def _set_facts(self, residual: float, total: float, df: float) -> None:
        held_out = np.nan if self.cv_errors_ is None else float(np.sqrt(self.cv_errors_.min()))
        self._facts = np.array([self.alpha_, 1 - residual / total if total else np.nan, held_out, df, residual])

    @property
    def coef_path_(self) -> Floats:
        """`coef_` at each of `alphas_`, as columns."""
        self.check_fitted()
        return self._path[self.design_.reported]

    def glance(self) -> pl.DataFrame:
        """Summarise the whole fit.

        Returns
        -------
        polars.DataFrame
            One row, with `alpha`, the training `r_squared`, the `cv_rmse` that chose alpha, the effective number of
            slopes as `df`, and the RSS as `deviance`. A fit to a sparse matrix has no `df`.
        """
        self.check_fitted()
        facts = dict(zip(_FACTS, self._facts[:, None], strict=True))
        return glance_table({**facts, "nobs": [self.n_rows_]}, self.design_.intercept)

    def _summary_notes(self) -> list[str]:
        alpha, r_squared, held_out, df, _ = map(number_text, self._facts.tolist())
        chosen = "" if self.cv_errors_ is None else f", chosen for a held-out RMSE of {held_out}"
        slopes = "" if np.isnan(self._facts[_FACTS.index("df")]) else f"; {df} effective slopes"
        return [f"{self.n_rows_:,} rows; alpha {alpha}{chosen}", f"{self._r_squared_title} {r_squared}{slopes}"]

    @documented()
    def plot_path(self) -> "Plot":
        """Draw the penalised coefficients against alpha, beside the held-out error where that chose alpha.

        Returns
        -------
        $plot
        """
        from yanagi.plots.linear import coefficient_path, path_with_errors

        self.check_fitted()
        if len(self.alphas_) == 1:
            raise YanagiError("With this many terms, one alpha gives no path. Fit with alpha='auto' or a list.")
        plot = coefficient_path(
            self.design_.names,
            self.alphas_,
            self._path * self._scales[:, None],
            self._coefficients[1:, 0] * self._scales,
            alpha=self.alpha_,
            title=f"Ridge path for {self.outcome_.label}",
            standardised=self.standardize,
        )
        if self.cv_errors_ is None:
            return plot
        errors = pl.DataFrame({"alpha": self.alphas_, "error": np.sqrt(self.cv_errors_)})
        return path_with_errors(plot, errors, self.alpha_, f"RMSE in {self.outcome_.label}", one_standard_error=False)

    def _state(self) -> dict[str, Any]:
        path = {"alphas": self.alphas_, "errors": self.cv_errors_, "path": self._path}
        return super()._state() | path | {"scales": self._scales, "facts": self._facts}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        width = self.design_.width
        self.alphas_ = storage.checked_array(state["alphas"], np.float64, None)
        errors = state["errors"]
        n_alphas = len(self.alphas_)
        self.cv_errors_ = None if errors is None else storage.checked_array(errors, np.float64, n_alphas)
        self._path = storage.checked_array(state["path"], np.float64, width, n_alphas)
        self._scales = storage.checked_array(state["scales"], np.float64, width)
        self._facts = storage.checked_array(state["facts"], np.float64, len(_FACTS))
        self.alpha_ = float(self._facts[0])
