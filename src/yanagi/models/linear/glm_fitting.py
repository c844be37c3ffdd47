"""How a generalised linear model is fitted, predicts and is saved. `glm.py` has what it says of the fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.fitting.training import Training
from yanagi.linear.glm import GLMFit, deviance_of, fit_glm, null_deviance
from yanagi.linear.likelihood import LinearProblem, Problem
from yanagi.losses.deviance import HalfDeviance
from yanagi.losses.distributions import Binomial, NegativeBinomial, best_theta, highest_theta
from yanagi.losses.links import Link
from yanagi.models.conformal import calibration_rows
from yanagi.models.linear.base import LinearRegressor
from yanagi.models.linear.glm_families import FAMILIES, check_outcome, named_deviance
from yanagi.models.linear.glm_inference import Inference
from yanagi.models.linear.likelihood_model import LikelihoodModel
from yanagi.models.linear.path_model import refuse_idle
from yanagi.models.linear.problems import dense_problem
from yanagi.models.linear.rows import with_given_weights

_MOST_THETAS = 20
_TOLERANCE_OF_THETA = 1e-7
_TOLERANCE_OF_THETA_IN_FOLDS = 1e-2
_MOST_LEVERAGE = 0.9  # past it, one step says little about the fit without the row


class GeneralisedLinearModel(LikelihoodModel, LinearRegressor):
    """A linear model of a number, through a link."""

    family: str
    link: str
    theta: float | str
    tweedie_power: float | str

    family_: str
    _loss: HalfDeviance
    _inference_: Inference | None = None
    """None under a penalty."""

    @property
    def _estimates_theta(self) -> bool:
        return self.family == "negative_binomial" and self.theta == "auto"

    def _check_settings(self) -> None:
        super()._check_settings()
        if not self.is_penalised:
            refuse_idle(self, {"standardize": "auto"}, "a penalty, as alpha='auto'")

    def _fit(self, training: Training) -> None:
        self._loss = named_deviance(self.family, self.link, self.theta, self.tweedie_power)
        self._check_settings()
        self.family_ = self.family
        training = self._usable_rows(training, imputes=self.impute, contrasts=not self.is_penalised)
        check_outcome(self.family, self._loss.distribution, training, self.outcome_.label)
        self._is_weighted = training.given_weights is not None
        self._weight_column = training.weight_column
        if self.is_penalised:
            self._fit_penalised(training)
        else:
            self._fit_unpenalised(training)
        if self._estimates_theta and self.theta_ >= highest_theta(training.outcome):
            warn(Notice("no_overdispersion"))

    def _fit_unpenalised(self, training: Training) -> None:
        self._check_width()
        loss = self._loss.compiled(training.outcome)
        rows = dense_problem(LinearProblem, self.design_, with_given_weights(training), loss)
        fit = fit_glm(rows, self._loss, self.design_.intercept, self._estimates_theta)
        self._loss = fit.loss
        self.alpha_ = 0.0
        self._set_coefficients(fit.maximum.coefficients, fit.maximum.kept)
        self._keep_deviances(rows, fit.maximum.solver.point.deviance)
        self._inference_ = Inference.of(fit, FAMILIES[self.family], training, self.std_errors, self._deviances[0])
        notice = "separation" if self._loss.distribution == Binomial() else "only_zeros"
        self._warn_of_fit(fit.maximum.converged, fit.maximum.separating, notice)
        if training.groups is None and training.time is None:  # or a row's relatives would stay in
            self._leave_rows_out(training, fit)

    def _leave_rows_out(self, training: Training, fit: GLMFit) -> None:
        """Predict as many rows as intervals need, each by one step towards the fit without it."""
        numbers = calibration_rows(training.n_rows, max(self.design_.width, len(self.factors_.features)))
        working = fit.working.take(numbers)
        lengths = fit.basis.squared_lengths(working.matrix)
        leverages = np.minimum(lengths * np.asarray(working.weights), _MOST_LEVERAGE)
        scores = fit.scores[numbers] - working.outcome * leverages / (1 - leverages)
        self._hold_out(training.take(numbers), self._loss.link.inverse(scores), numbers)

    def _fit_penalised(self, training: Training) -> None:
        rows = self._problem(with_given_weights(training), self._loss.compiled(training.outcome))
        distribution = self._loss.distribution
        folds = [
            fold
            for fold in self._path_folds(training)
            if distribution.lowest < rows.outcome[fold.analysis].mean() < distribution.highest
        ]
        tolerance = _TOLERANCE_OF_THETA_IN_FOLDS if folds else _TOLERANCE_OF_THETA
        theta = np.inf
        for n_left in reversed(range(_MOST_THETAS)):
            fit = self._fit_path(rows, folds)
            scores = rows.scores(self._coefficients)[0] + (0 if training.offset is None else training.offset)
            if not (self._estimates_theta and n_left):
                break
            previous = theta
            theta = best_theta(rows.outcome, self._loss.means(scores), rows.weights)
            if abs(theta - previous) <= tolerance * theta:
                break
            self._loss = replace(self._loss, distribution=NegativeBinomial(theta))
            rows = replace(rows, loss=self._loss)
        self._warn_of_path(fit)
        self._keep_deviances(rows, deviance_of(rows, self._loss, scores))
        if fit.held_out_scores is not None:
            self._hold_out(training, self._loss.link.inverse(fit.held_out_scores[0]))

    def _keep_deviances(self, rows: Problem, deviance: float) -> None:
        self._deviances = np.array([deviance, null_deviance(rows, self._loss, self.design_.intercept)])

    @property
    def theta_(self) -> float:
        """Of the negative binomial, whose variance is `mean + mean² / theta`."""
        if not (self.__sklearn_is_fitted__() and isinstance(self._loss.distribution, NegativeBinomial)):
            raise AttributeError("Only a fitted negative binomial model has theta_.")
        return self._loss.distribution.theta

    @property
    def link_(self) -> str:
        """The name of the link."""
        self.check_fitted()
        return self._loss.link_name

    @property
    def score_link(self) -> Link:
        return self._loss.link

    def _predict(self, features: Columns) -> Floats:
        return self._loss.link.inverse(self.linear_scores(features))

    def _predict_with_offset(self, features: Columns, offset: Floats) -> Floats:
        return self._loss.link.inverse(self.linear_scores(features) + offset)

    def _tested(self, wanted: str) -> Inference:
        self.check_fitted()
        if self._inference_ is None:
            raise YanagiError(f"A penalised fit has no {wanted}. Fit with alpha=0.")
        return self._inference_

    def _state(self) -> dict[str, Any]:
        distribution = self._loss.distribution
        return super()._state() | {
            "family": self.family_,
            "link": self.link_,
            "theta": getattr(distribution, "theta", "auto"),
            "tweedie_power": vars(distribution)["power"] if self.family_ == "tweedie" else "auto",
            "deviances": self._deviances,
            "is_weighted": self._is_weighted,
            "weight_column": self._weight_column,
            "inference": self._inference_ and self._inference_.to_state(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.alpha_ = 0.0
        super()._restore(state)
        self._loss = named_deviance(state["family"], state["link"], state["theta"], state["tweedie_power"])
        self.family_ = state["family"]
        self._deviances = storage.checked_array(state["deviances"], np.float64, 2)
        self._is_weighted = bool(state["is_weighted"])
        self._weight_column = state["weight_column"]
        storage.require(isinstance(self._weight_column, str | None), "a name is not valid")
        storage.require((state["inference"] is None) != (state["path"] is None), "the fit is not valid")
        if state["inference"] is not None:
            self._inference_ = Inference.from_state(state["inference"], self.design_.width)
