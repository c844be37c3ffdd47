"""What the models with an elastic net share: the settings of the penalty, its path, and the plot of that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.folds import Fold
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_PENALISED_CELLS, check_limit
from yanagi.core.notices import Notice, warn
from yanagi.core.number_format import number_text
from yanagi.core.types import Floats, FoldsLike
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.linear.likelihood import LinearProblem, Problem
from yanagi.linear.penalty_path import Path, PathFit, fit_path
from yanagi.losses.base import Loss
from yanagi.models.linear.base import LinearModel
from yanagi.models.linear.penalty_folds import default_folds, given_folds
from yanagi.models.linear.problems import dense_problem, sparse_problem, stays_sparse

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_USUAL_FOLDS = 5
USUAL_MAX_LEVELS = 1000


def listed_alphas(alpha: Any) -> Floats | None:
    """The alphas that a setting gives, in rising order, or None for "auto"."""
    is_listed = isinstance(alpha, list | tuple | range) or np.ndim(alpha) == 1
    alphas = list(alpha) if is_listed else [alpha]
    if not alphas:
        raise YanagiError("alpha is an empty list. Give a number, a list of numbers, or 'auto'.", setting="alpha")
    for each in alphas:
        check_number("alpha", each, at_least=0, also=() if is_listed else ("auto",))
    return None if isinstance(alpha, str) else np.unique(np.array(alpha, np.float64))


def refuse_idle(model: LinearModel, defaults: dict[str, Any], needed: str) -> None:
    """Refuse each of these settings that is not at its default, since it does nothing without what is `needed`."""
    for name, default in defaults.items():
        value = getattr(model, name)
        if value is not default and (default is None or value != default):
            raise YanagiError(f"{name} needs {needed}. Set that, or leave out {name}.", setting=name)


class PathModel(LinearModel):
    """A linear model that can be fitted down a path of penalties."""

    alpha: Any
    l1_ratio: float
    standardize: Any
    folds: FoldsLike | bool | None
    one_standard_error: bool
    splines: bool
    max_levels: int

    alpha_: float
    _path_: PathFit | None = None

    @property
    def is_penalised(self) -> bool:
        """Whether the settings ask for a penalty."""
        return isinstance(self.alpha, str) or bool(np.ndim(self.alpha) or self.alpha != 0)

    @property
    def _takes_offset(self) -> bool:
        return True

    @property
    def _chooses_alpha(self) -> bool:
        return isinstance(self.alpha, str) or np.size(self.alpha) > 1

    @property
    def _standardizes(self) -> bool:
        """By default, an alpha that is given means what it does in scikit-learn and glum."""
        return isinstance(self.alpha, str) if self.standardize == "auto" else bool(self.standardize)

    def _check_penalty(self) -> None:
        listed_alphas(self.alpha)
        check_number("l1_ratio", self.l1_ratio, at_least=0, at_most=1)
        check_number("max_levels", self.max_levels, at_least=1, whole=True)
        check_choice("standardize", self.standardize, ("auto", True, False))
        check_choice("splines", self.splines, (True, False))
        check_choice("one_standard_error", self.one_standard_error, (True, False))
        if not self._chooses_alpha:
            refuse_idle(self, {"folds": None, "one_standard_error": False}, "alpha='auto' or a list to choose from")
        if self.folds is False:
            refuse_idle(self, {"one_standard_error": False}, "folds")

    def _usable_rows(self, training: Training, *, imputes: bool = True, contrasts: bool = False) -> Training:
        """`_learn_design`, with the settings `splines` and `max_levels`."""
        rows = PartitionedTraining.of(training)
        options = {"splines": self.splines, "most_levels": self.max_levels}
        return self._learn_design(rows, imputes=imputes, contrasts=contrasts, **options).gathered()

    def _problem(self, training: Training, loss: Loss) -> Problem:
        """The rows for a penalised fit. A sparse table stays sparse."""
        if stays_sparse(self.design_, training):
            return sparse_problem(self.design_, training, loss)
        rows = dense_problem(LinearProblem, self.design_, training, loss)
        matrix = rows.matrix
        if matrix.width > matrix.n_rows:  # each fold then holds a copy
            remedy = "Leave out columns, or pass a sparse matrix."
            cells = matrix.n_rows * matrix.dense.n_columns
            check_limit(cells, MOST_PENALISED_CELLS, "cells in the matrices of a penalised linear model", remedy)
        return rows

    def _path_folds(self, training: Training) -> list[Fold]:
        if not self._chooses_alpha or self.folds is False:
            return []
        return default_folds(training, _USUAL_FOLDS) if self.folds is None else given_folds(self.folds, training)

    def _fit_path(self, rows: Problem, folds: Sequence[Fold], unit: float = 1.0) -> PathFit:
        """Set the coefficients and the path. The user's alphas are `unit` times those that go with the mean loss."""
        given = listed_alphas(self.alpha)
        if given is not None and given[0] == 0:
            raise YanagiError(
                "alpha must be above 0 here. For no penalty, use LinearRegression, or GLM with alpha=0.",
                setting="alpha",
            )
        fit = fit_path(
            rows,
            None if given is None else given[::-1] / unit,
            folds,
            intercept=self.design_.intercept,
            l1_ratio=float(self.l1_ratio),
            standardize=self._standardizes,
            one_standard_error=self.one_standard_error,
        )
        alphas = fit.path.alphas * unit
        if given is not None:
            alphas[-len(given) :] = given[::-1]  # to the last digit
        self._adopt_path(replace(fit, path=replace(fit.path, alphas=alphas), held_out_scores=None))
        if self.l1_ratio:  # a file then needs only those rare names that were given a coefficient
            self.design_ = self.design_.with_new_levels_as_rare(self._rare_levels_ or ())
        self._set_coefficients(fit.path.coefficients(self.design_.width, fit.chosen))
        return fit

    def _adopt_path(self, fit: PathFit) -> None:
        self._path_ = fit
        self.alpha_ = float(fit.path.alphas[fit.chosen])

    def _warn_of_path(self, fit: PathFit) -> None:
        if not fit.converged:
            warn(Notice("not_converged"))

    def _fitted_path(self) -> PathFit:
        if self._path_ is None:
            raise AttributeError(f"This {type(self).__name__} is not fitted along a path of penalties.")
        return self._path_

    @property
    def _sign(self) -> int:
        """What turns the coefficients towards the positive class."""
        return -1 if self.outcome_.n_classes in (1, 2) and self.outcome_.positive == 0 else 1

    @property
    def alphas_(self) -> Floats:
        """The penalties along the path, falling."""
        return self._fitted_path().path.alphas

    @property
    def coef_path_(self) -> Floats:
        """`coef_` at each of `alphas_`, along a last axis."""
        path = self._fitted_path().path
        slopes = self._sign * path.coefficients(self.design_.width)[1:][self.design_.reported]
        return slopes.swapaxes(0, 1) if self.outcome_.n_classes else slopes[:, 0]

    @property
    def intercept_path_(self) -> Floats:
        """`intercept_` at each of `alphas_`, along a last axis."""
        intercepts = self._sign * self._fitted_path().path.values[0]
        return np.asarray(intercepts if self.outcome_.n_classes else intercepts[0])

    @property
    def cv_errors_(self) -> Floats | None:
        """The held-out mean deviance at each of `alphas_`, if that chose alpha."""
        errors = self._fitted_path().errors
        return None if errors is None else errors[0]

    @property
    def cv_std_errors_(self) -> Floats | None:
        """The standard error of each of `cv_errors_`."""
        errors = self._fitted_path().errors
        return None if errors is None else errors[1]

    @property
    def _n_selected(self) -> int:
        return int(self._coefficients[1:].any(axis=1).sum())

    @property
    def _held_out_error(self) -> float:
        errors = self.cv_errors_
        return np.nan if errors is None else float(errors[self._fitted_path().chosen])

    def _penalty_note(self) -> str:
        note = f"alpha {number_text(self.alpha_)}, l1_ratio {self.l1_ratio:g}"
        if self._standardizes:
            note += ", on standardised columns"
        if self.cv_errors_ is not None:
            note += ", chosen by the one-standard-error rule" if self.one_standard_error else ", chosen on folds"
        return f"{note}; {self._n_selected:,} of {self.design_.width:,} slopes are not 0"

    @property
    def _error_title(self) -> str:
        return "Mean deviance"

    @documented()
    def plot_path(self) -> "Plot":
        """Draw the penalised coefficients against alpha, beside the held-out error where that chose alpha.

        Returns
        -------
        $plot
        """
        from yanagi.plots.linear import coefficient_path, path_with_errors

        self.check_fitted()
        fit = self._path_
        if fit is None or len(fit.path.alphas) == 1:
            raise YanagiError("This fit has no path of penalties. Fit with alpha='auto' and an l1_ratio above 0.")
        path = fit.path
        columns = path.terms[1:] - 1
        names = [self.design_.names[j] for j in columns]
        if path.values.shape[1] > 1:
            names = [f"{label}: {name}" for name in names for label in self.classes_.tolist()]
        slopes = (self._sign * path.values[1:] * fit.scales[columns, None, None]).reshape(len(names), len(path.alphas))
        kind = {0: "Ridge", 1: "Lasso"}.get(self.l1_ratio, "Elastic net")  # type: ignore[call-overload]
        plot = coefficient_path(
            names,
            path.alphas,
            slopes,
            slopes[:, fit.chosen],
            alpha=self.alpha_,
            title=f"{kind} path for {self.outcome_.label}",
            standardised=self._standardizes,
        )
        if fit.errors is None:
            return plot
        errors = pl.DataFrame({"alpha": path.alphas, "error": fit.errors[0], "std_error": fit.errors[1]})
        return path_with_errors(plot, errors, self.alpha_, self._error_title, self.one_standard_error)

    def _state(self) -> dict[str, Any]:
        fit = self._path_
        if fit is None:
            return super()._state() | {"path": None}
        path = {"alphas": fit.path.alphas, "terms": fit.path.terms.astype(np.int64), "values": fit.path.values}
        return super()._state() | {"path": path | {"chosen": fit.chosen, "scales": fit.scales, "errors": fit.errors}}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        saved = state["path"]
        if saved is None:
            return
        size, n_scores = self._coefficients.shape
        alphas = storage.checked_array(saved["alphas"], np.float64, None)
        terms = storage.checked_array(saved["terms"], np.int64, None)
        is_rising = (np.diff(terms, append=size) > 0).all()
        storage.require(len(terms) > 0 and terms[0] == 0 and is_rising, "the terms of the path are not valid")
        values = storage.checked_array(saved["values"], np.float64, len(terms), n_scores, len(alphas))
        errors = saved["errors"]
        fit = PathFit(
            path=Path(alphas=alphas, terms=terms, values=values),
            chosen=storage.checked_number(saved["chosen"], 0, len(alphas) - 1, whole=True),
            scales=storage.checked_array(saved["scales"], np.float64, size - 1),
            converged=True,
            errors=None if errors is None else storage.checked_array(errors, np.float64, 2, len(alphas)),
        )
        self._adopt_path(fit)
