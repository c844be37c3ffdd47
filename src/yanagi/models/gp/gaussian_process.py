"""Gaussian process regression."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.design.design import Design, without_rounding
from yanagi.data.training import Training, interval_weights, read_new_weights
from yanagi.gp.centres import ROWS_IN_A_CENTRE, on_centres
from yanagi.gp.families import RBF, Matern, kernel_from_json, kernel_to_json
from yanagi.gp.kernel import EACH, Kernel, as_kernel
from yanagi.gp.observations import Observations
from yanagi.gp.posterior import Posterior, condition
from yanagi.gp.scaling import Scaling
from yanagi.models.base import Regressor
from yanagi.models.conformal import Residuals
from yanagi.models.gp.fitting import (
    MOST_NEIGHBORS,
    Learned,
    choose_method,
    held_out_residuals,
    learn_hyperparameters,
    without_copies,
)
from yanagi.models.gp.process import Process, check_joint_fits, draw
from yanagi.models.gp.saving import process_from_state, process_to_state
from yanagi.models.gp.views import hyperparameter_table, plot_predictions, plotted_rows
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import thread_count

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_MOST_LEARNING_ROWS = 2000
_MOST_LEVELS = 50
_DEFAULT_KERNELS = Matern(EACH, nu=1.5), RBF(EACH)
_DEFAULT_POOLING = 1.0
_LARGEST_RAW_OUTCOME = 1e100


class GaussianProcess(Regressor):
    """Regression that says how sure it is of each prediction.

    Args:
        kernel: one of `yanagi.kernels`, or a function of two matrices. By default a Matérn kernel, or RBF where the
            data are clearly smoother, with a length scale for each column; a weak prior keeps these near one another.
        noise: the variance of a row of weight 1 around the function. "auto" is a tenth of the outcome's.
        optimize: True learns the kernel's numbers and the noise by maximum likelihood, so that those given are only one
            starting point, though a noise of 0 stays 0. "kernel" holds the noise fixed, and False everything.
        normalize: z-score the inputs and the outcome. The kernel's numbers and `noise` are then in those scaled units,
            except for a period. `tidy()` has them all in the columns' own.
        method: "exact", "vecchia", or "auto", which is exact up to 5,000 rows and learns from at most 2,000 of those.
            "centres" keeps averages of four rows in place of the rows, so that its file holds none of them.
        n_neighbors: of each row in Vecchia's likelihood. A prediction uses four times as many.

    Attributes
    ----------
    kernel_, noise_ : as learned, in the same units as `kernel` and `noise`.
    method_ : "exact", "vecchia" or "centres".
    optimism_ : the factor by which intervals raise a new row's variance, since the noise was learned; else 1.
    jitter_ : the variance that had to be added to every row to solve the equations, in the units of `noise_`.
    """

    def __init__(
        self,
        kernel: Any = None,
        noise: float | str = "auto",
        optimize: bool | str = True,
        normalize: bool = True,
        method: str = "auto",
        *,
        n_neighbors: int = 30,
        formula: str | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.optimize = optimize
        self.normalize = normalize
        self.method = method
        self.n_neighbors = n_neighbors
        self.formula = formula
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _kernels(self) -> tuple[Kernel, ...]:
        return _DEFAULT_KERNELS if self.kernel is None else (as_kernel(self.kernel),)

    def _fit(self, training: Training) -> None:
        check_number("noise", self.noise, at_least=0, also=("auto",))
        check_choice("optimize", self.optimize, (True, False, "kernel"))
        check_choice("normalize", self.normalize, (True, False))
        check_choice("method", self.method, ("auto", "exact", "vecchia", "centres"))
        check_number("n_neighbors", self.n_neighbors, at_least=1, at_most=MOST_NEIGHBORS, whole=True)
        thread_count(self.n_jobs)
        training = without_rounding(self.factors_, training)
        if self.optimize is True and self.noise != 0:
            training = without_copies(training)
            self.n_rows_ = len(training.outcome)
        self.method_ = choose_method(self.method, self._kernels()[0], self.n_rows_)
        self.weight_scale_ = training.weight_scale
        self.design_ = Design.learn(self.factors_, training, most_levels=_MOST_LEVELS)
        if self.design_.width == 0:
            raise YanagiError("A Gaussian process needs at least one predictor, but the formula has none.")
        order = np.random.default_rng(seed_from(self.random_state)).permutation(self.n_rows_)
        rows = self._learn_scaling(training).take(order)
        self._order_ = order
        self.plotted_rows_ = plotted_rows(training.features, training.outcome, order)
        n_neighbors = int(self.n_neighbors) if self.method_ == "vecchia" else None
        kernel, noise, self.optimism_ = self._hyperparameters(rows, n_neighbors)
        if self.method_ == "centres":
            rows, noise = self._keep_only_centres(kernel, noise, rows, training)
        self._keep_posterior(condition(kernel, noise, rows, n_neighbors=n_neighbors, n_jobs=self.n_jobs))
        if self.jitter_:
            warn(Notice("jitter", variance=self.jitter_ * self.scaling_.outcome_spread**2))

    def _keep_only_centres(
        self, kernel: Kernel, noise: float, rows: Observations, training: Training
    ) -> tuple[Observations, float]:
        """The centres and their noise. Intervals then come from the rows' held-out errors, which are taken here."""
        if noise == 0:
            raise YanagiError("method='centres' needs a noise above 0. Give one, or use method='exact'.")
        with blas_threads(thread_count(self.n_jobs)):
            found = on_centres(kernel, noise, rows)
        predictions = np.empty(self.n_rows_)
        predictions[self._order_] = self.scaling_.outcome(rows.targets - found.errors)
        self._hold_out(training, predictions)
        self.plotted_rows_ = self.plotted_rows_[:0].copy()
        self.optimism_ = 1.0
        return found.centres, found.noise

    def _learn_scaling(self, training: Training) -> Observations:
        matrix = self.design_.to_array(training.features)
        weights = np.ones(self.n_rows_) if training.weights is None else training.weights
        if self.normalize:
            self.scaling_ = Scaling.learn(matrix, self.design_.is_dummy, training.outcome, weights)
        elif np.abs(training.outcome).max() > _LARGEST_RAW_OUTCOME:
            raise YanagiError(f"The outcome {self.outcome_.label!r} is too large to use unscaled. Set normalize=True.")
        else:
            self.scaling_ = Scaling.none(self.design_.width)
        return Observations(self.scaling_.points(matrix), self.scaling_.targets(training.outcome), weights)

    def _hyperparameters(self, rows: Observations, n_neighbors: int | None) -> Learned:
        sources = self.design_.sources
        return learn_hyperparameters(
            [self.scaling_.periods(kernel.for_columns(sources), -1) for kernel in self._kernels()],
            rows,
            noise=None if isinstance(self.noise, str) else self.noise / self.weight_scale_,
            optimize=self.optimize,
            sources=sources,
            pooling=_DEFAULT_POOLING if self.kernel is None else 0.0,
            most_rows=_MOST_LEARNING_ROWS if self.method == "auto" and n_neighbors is None else None,
            n_neighbors=n_neighbors,
            n_jobs=self.n_jobs,
        )

    def _keep_posterior(self, posterior: Posterior) -> None:
        self.posterior_ = posterior
        self.kernel_ = self.scaling_.periods(posterior.kernel, 1)
        self.noise_ = posterior.noise * self.weight_scale_
        self.jitter_ = posterior.jitter

    def _process(self) -> Process:
        return Process(
            design=self.design_,
            scaling=self.scaling_,
            posterior=self.posterior_,
            optimism=self.optimism_,
            n_jobs=self.n_jobs,
        )

    @property
    def log_marginal_likelihood_(self) -> float:
        """Of all training rows, with the outcome in its own units. For Vecchia it is computed when first read.

        It is NaN on centres, where the rows are gone.
        """
        self.check_fitted()
        if self.method_ == "centres":
            return np.nan
        return self.posterior_.log_likelihood(self.n_jobs) - self.n_rows_ * float(np.log(self.scaling_.outcome_spread))

    def _predict(self, features: Columns) -> Floats:
        return self._process().mean(features)

    def _residuals(self, training: Training) -> Residuals | None:
        if self.method_ == "centres":
            return super()._residuals(training)
        return held_out_residuals(self._process(), training.outcome, self._order_)

    def predict(
        self,
        X: Any,
        scale: str | None = None,
        *,
        return_std: bool = False,
        return_cov: bool = False,
        include_noise: bool = True,
    ) -> Any:
        """The mean for each row; on request with standard deviations, or with the full covariance.

        These are of a new observation of weight 1, or with `include_noise=False` of the function alone.
        """
        if not (return_std or return_cov):
            if not include_noise:
                raise YanagiError("include_noise is for return_std or return_cov. Ask for one, or leave it out.")
            return super().predict(X, scale)
        if return_std and return_cov:
            raise YanagiError(
                "Ask for return_std or return_cov, not both: the variances are the covariance's diagonal."
            )
        if scale is not None:
            raise YanagiError("Deviations are on the formula's scale. Use predict_interval(data, scale='original').")
        features = self.features(X)
        if return_std:
            return self._process().mean_and_std(features, noise_share=1.0 if include_noise else 0.0)
        return self._process().mean_and_covariance(features, include_noise)

    def predict_interval(
        self,
        data: Any,
        level: float = 0.9,
        *,
        scale: str | None = None,
        include_noise: bool = True,
        sample_weight: Any = None,
    ) -> Floats:
        """For each row, the low and high ends within which a new observation, or the function, lies at `level`.

        `scale="original"` undoes the outcome's transform. A new observation has weight 1 unless `sample_weight` says.
        """
        check_choice("scale", scale, (None, "original"))
        if sample_weight is not None and not include_noise:
            raise YanagiError("sample_weight sets a new row's noise, so it does not go with include_noise=False.")
        if include_noise and sample_weight is None and self.calibration_:
            return np.asarray(super().predict_interval(data, level, scale=scale))
        weights = interval_weights(read_new_weights(data, sample_weight), self.weight_scale_)
        with np.errstate(divide="ignore"):
            noise_share = self.weight_scale_ / weights if include_noise else 0.0
        features = self.features(data)
        ends = np.column_stack(self._process().band(features, level, noise_share)[1:])
        return ends if scale is None else np.sort(self.outcome_.rescale(ends.ravel(), scale).reshape(-1, 2), axis=1)

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Any = 0, *, prior: bool = False, include_noise: bool = False
    ) -> Floats:
        """Random functions at the rows of `X`, one in each column: from the posterior, or from the learned prior.

        Before `fit`, they come from `kernel` as it was given, on a matrix of numbers.
        """
        check_number("n_samples", n_samples, at_least=1, whole=True)
        if self.__sklearn_is_fitted__():
            return self._process().sample(
                self.features(X), n_samples, random_state, include_noise=include_noise, prior=prior
            )
        from sklearn.utils import check_array

        points = check_array(X, dtype=np.float64)
        check_joint_fits(len(points))
        if include_noise:
            check_number("Before fit, noise", self.noise, at_least=0)
        covariance = self._kernels()[0].for_columns(np.arange(points.shape[1])).matrix(points, points)
        np.fill_diagonal(covariance, covariance.diagonal() + (float(self.noise) if include_noise else 0))
        return draw(np.zeros(len(points)), covariance, n_samples, random_state)

    def tidy(self) -> pl.DataFrame:
        """The hyperparameters, in the units of the columns and of the outcome."""
        self.check_fitted()
        return hyperparameter_table(self._process())

    def glance(self) -> pl.DataFrame:
        """One row, with the method, the log marginal likelihood and the noise's standard deviation."""
        return (
            super()
            .glance()
            .with_columns(
                method=pl.lit(self.method_),
                log_lik=self.log_marginal_likelihood_,
                sigma=self.posterior_.noise**0.5 * self.scaling_.outcome_spread,
            )
        )

    def plot(
        self,
        data: Any = None,
        y: Any = None,
        *,
        column: str | None = None,
        level: float = 0.9,
        include_noise: bool = True,
    ) -> "Plot":
        """The mean and its band over the data, which are the training rows unless given.

        With several inputs, each row's truth, prediction and interval against `column`, by default the first.
        """
        self.check_fitted()
        if data is None and y is not None:
            raise YanagiError("y needs data. Pass both, or neither to draw the training rows.")
        if data is None and self.method_ == "centres":
            raise YanagiError("A Gaussian process on centres keeps no training rows to draw. Pass data.")
        rows = self.plotted_rows_
        if data is not None:
            features = self.features(data)
            truth = self.truth(data, y)
            rows = plotted_rows(features, truth, np.random.default_rng(0).permutation(len(truth)))
        return plot_predictions(
            self._process(), rows, name=column, outcome=self.outcome_.label, level=level, include_noise=include_noise
        )

    def _saved_settings(self) -> dict[str, Any]:
        return super()._saved_settings() | {
            "kernel": None if self.kernel is None else kernel_to_json(self._kernels()[0])
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The reverse of `to_state`."""
        model = super().from_state(state)
        model.kernel = None if model.kernel is None else kernel_from_json(model.kernel)
        return model

    def _state(self) -> dict[str, Any]:
        return process_to_state(self._process()) | {"weight_scale": self.weight_scale_, "plotted": self.plotted_rows_}

    def _restore(self, state: dict[str, Any]) -> None:
        self.plotted_rows_ = storage.checked_array(state["plotted"], np.float64, None, len(self.factors_.features) + 1)
        self.weight_scale_ = storage.checked_number(state["weight_scale"], 0, 1)
        n_kept = self.n_rows_ // ROWS_IN_A_CENTRE if self.method == "centres" else self.n_rows_
        with np.errstate(over="raise"):  # the fit took the same steps, so only damage can overflow
            process = process_from_state(state, self.factors_, n_rows=n_kept, n_jobs=self.n_jobs)
            self.design_ = process.design
            self.scaling_ = process.scaling
            self.optimism_ = process.optimism
            self._keep_posterior(process.posterior)
        if process.posterior.n_neighbors is not None:
            self.method_ = "vecchia"
        else:
            self.method_ = "centres" if self.method == "centres" else "exact"
