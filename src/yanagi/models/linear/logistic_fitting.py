"""How a logistic regression is fitted, predicts and is saved. `logistic.py` has what it says of the fit."""

from typing import Any

import numpy as np

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.folds import Fold
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import ClassWeightLike, Floats
from yanagi.data.fitting.training import Training
from yanagi.linear.alpha_search import Folds
from yanagi.linear.likelihood import null_model
from yanagi.linear.logistic import ClassifiedRows, LogisticFit, fit_penalised, fit_unpenalised
from yanagi.linear.sparse_ridge import fit_sparse
from yanagi.losses.classification import log_loss_for
from yanagi.losses.links import MULTINOMIAL_LOGIT
from yanagi.models.class_weights import with_class_weights
from yanagi.models.linear.likelihood_model import LikelihoodModel
from yanagi.models.linear.path_model import refuse_idle
from yanagi.models.linear.penalty_folds import enough_folds
from yanagi.models.linear.problems import dense_problem, sparse_problem, stays_sparse
from yanagi.models.linear.std_errors import STD_ERRORS, count_groups, kind_of_errors


class LogisticModel(LikelihoodModel):
    """A linear model of classes. It has one score for two of them, and otherwise a score for each."""

    class_weight: ClassWeightLike | None

    _std_errors: Floats | None
    """Shaped like the coefficients. None under a penalty."""
    _error_kind: str
    _n_clusters: int

    def _check_settings(self) -> None:
        check_number("alpha", self.alpha, at_least=0, also=("auto",))
        check_choice("standardize", self.standardize, (True, False))
        super()._check_settings()
        if self.l1_ratio == 0:
            refuse_idle(self, {"one_standard_error": False}, "an l1_ratio above 0")

    def _fit(self, training: Training) -> None:
        self._check_settings()
        training = self._usable_rows(training, imputes=self.impute, contrasts=not self.is_penalised)
        weighted = with_class_weights(training, self.class_weight, self.outcome_, training)
        self._std_errors = None
        self._error_kind = "classical"
        self._n_clusters = 0
        if not self.is_penalised:
            self._fit_unpenalised(weighted)
        elif self.l1_ratio and training.n_classes > 1:
            self._fit_elastic_net(weighted, self._path_folds(training))
        elif stays_sparse(self.design_, training):
            self._fit_sparse_ridge(weighted)
        else:
            self._fit_ridge(weighted)

    def _fit_unpenalised(self, training: Training) -> None:
        self._check_width(max(training.n_classes - 1, 1))
        self._choose_errors(count_groups(training), training.n_classes)
        rows = dense_problem(ClassifiedRows, self.design_, training, log_loss_for(training.n_classes))
        fit = fit_unpenalised(rows, self.design_.intercept, self._error_kind, training.groups)
        self._keep_dense_fit(fit, rows, training)
        self._std_errors = fit.std_errors
        # A sandwich does not depend on the weights' scale.
        if fit.std_errors is not None and self._error_kind == "classical":
            self._std_errors = fit.std_errors / np.sqrt(training.weight_scale)

    def _choose_errors(self, n_groups: int, n_classes: int) -> None:
        kind = kind_of_errors(self.std_errors, n_groups)
        if self.class_weight is not None and self.std_errors == "auto" and kind == "classical":
            kind = "HC0"  # classical errors would count a row of a heavy class as many rows
        if kind in ("HC2", "HC3") and n_classes > 2:
            raise YanagiError(f"std_errors={kind!r} needs two classes. Use 'HC0' or 'HC1'.", setting="std_errors")
        self._error_kind = kind
        self._n_clusters = n_groups if kind == "clustered" else 0

    def _fit_ridge(self, training: Training) -> None:
        self._check_penalised_width(training.n_classes)
        rows = dense_problem(ClassifiedRows, self.design_, training, log_loss_for(training.n_classes))
        fit = fit_penalised(rows, self.design_.intercept, self._alpha_or_folds(training), self.standardize)
        self._keep_dense_fit(fit, rows, training)

    def _fit_sparse_ridge(self, training: Training) -> None:
        rows = sparse_problem(self.design_, training, log_loss_for(training.n_classes))
        fit = fit_sparse(rows, self.design_.intercept, self._alpha_or_folds(training), self.standardize)
        self._set_coefficients(fit.coefficients)
        self._keep_at_given_weights(training, fit.alpha, fit.deviance, fit.null_deviance)
        self._warn_of_fit(fit.converged)

    def _fit_elastic_net(self, training: Training, folds: list[Fold]) -> None:
        rows = self._problem(training, log_loss_for(training.n_classes))
        self._warn_of_path(self._fit_path(rows, folds, unit=rows.weights.sum() * training.weight_scale))
        null = np.zeros_like(self._coefficients)
        null[0] = null_model(rows, self.design_.intercept)[0]
        known = 0.0 if rows.offset is None else rows.offset
        losses = [rows.loss.values(rows.outcome, rows.scores(each) + known) for each in (self._coefficients, null)]
        self._deviances = 2 * training.weight_scale * (np.array(losses) @ rows.weights)

    def _alpha_or_folds(self, training: Training) -> float | Folds:
        if isinstance(self.alpha, str):
            return enough_folds(self.folds, training) or 1.0
        return float(self.alpha / training.weight_scale)

    def _keep_dense_fit(self, fit: LogisticFit, rows: ClassifiedRows, training: Training) -> None:
        self._set_coefficients(fit.coefficients, fit.kept)
        self._keep_at_given_weights(training, fit.alpha, fit.deviance, rows.null_deviance(self.design_.intercept))
        self._warn_of_fit(fit.converged, fit.separating if training.n_classes > 1 else ())

    def _keep_at_given_weights(self, training: Training, alpha: float, deviance: float, null_deviance: float) -> None:
        """The solvers had rescaled weights."""
        self.alpha_ = alpha * training.weight_scale if isinstance(self.alpha, str) else float(self.alpha)
        self._deviances = np.array([deviance, null_deviance]) * training.weight_scale

    def _predict(self, features: Columns) -> Floats:
        return self._predict_with_offset(features, 0.0)

    def _predict_with_offset(self, features: Columns, offset: Floats | float) -> Floats:
        if len(self.classes_) == 1:
            return np.ones((features.n_rows, 1))
        with np.errstate(invalid="ignore"):
            by_class = np.atleast_2d((self.linear_scores(features) + offset).T)
            if len(by_class) == 1:  # the first of two classes has the score 0
                by_class = np.vstack([np.zeros_like(by_class), by_class])
            return MULTINOMIAL_LOGIT.inverse(by_class.T)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "alpha": self.alpha_,
            "std_errors": self._std_errors,
            "deviances": self._deviances,
            "error_kind": self._error_kind,
            "n_clusters": self._n_clusters,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.alpha_ = storage.checked_number(state["alpha"], 0)
        errors = state["std_errors"]
        self._std_errors = (
            None if errors is None else storage.checked_array(errors, np.float64, *self._coefficients.shape)
        )
        self._deviances = storage.checked_array(state["deviances"], np.float64, 2)
        self._error_kind = state["error_kind"]
        storage.require(self._error_kind in STD_ERRORS, "a name is not valid")
        self._n_clusters = storage.checked_number(state["n_clusters"], 0, 2**62, whole=True)
