"""Gaussian process regression."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.copies import find_copies
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats
from yanagi.data.design.design import Design, without_rounding
from yanagi.data.training import Training, interval_weights, read_new_weights
from yanagi.gp.centres import ROWS_IN_A_CENTRE, on_centres
from yanagi.gp.exact import ExactPosterior, check_matrices_fit
from yanagi.gp.families import RBF, Matern, kernel_from_json, kernel_to_json
from yanagi.gp.held_out import normal_reach, optimism
from yanagi.gp.kernel import EACH, Kernel, as_kernel
from yanagi.gp.learning import learn
from yanagi.gp.observations import Observations
from yanagi.gp.scaling import Scaling
from yanagi.gp.search_space import SearchSpace, typical_noise
from yanagi.gp.vecchia import VecchiaPosterior
from yanagi.models.base import Regressor
from yanagi.models.conformal import Residuals
from yanagi.models.gp.views import hyperparameter_table, plot_predictions, plotted_rows
from yanagi.models.linear.rows import without_rows
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import thread_count

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

MOST_EXACT_ROWS = 5000
"""`method="auto"` is exact up to here."""
_MOST_LEARNING_ROWS = 2000
_MOST_LEVELS = 50
_MOST_NEIGHBORS = 2000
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
        check_number("n_neighbors", self.n_neighbors, at_least=1, at_most=_MOST_NEIGHBORS, whole=True)
        thread_count(self.n_jobs)
        training = without_rounding(self.factors_, training)
        if self.optimize is True and self.noise != 0:
            training = _without_copies(training)
            self.n_rows_ = len(training.outcome)
        self.method_ = self._choose_method()
        self.weight_scale_ = training.weight_scale
        self.design_ = Design.learn(self.factors_, training, most_levels=_MOST_LEVELS)
        if self.design_.width == 0:
            raise YanagiError("A Gaussian process needs at least one predictor, but the formula has none.")
        order = np.random.default_rng(seed_from(self.random_state)).permutation(self.n_rows_)
        rows = self._learn_scaling(training).take(order)
        self._order_ = order
        self.plotted_rows_ = plotted_rows(training.features, training.outcome, order)
        n_neighbors = int(self.n_neighbors) if self.method_ == "vecchia" else None
        kernel, noise = self._hyperparameters(rows, n_neighbors)
        if self.method_ == "centres":
            rows, noise = self._keep_only_centres(kernel, noise, rows, training)
        self._condition(kernel, noise, rows, n_neighbors)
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

    def _choose_method(self) -> str:
        if self.method == "vecchia":
            return "vecchia"
        if self.method == "auto" and self.n_rows_ > MOST_EXACT_ROWS:
            warn(Notice("vecchia", most=MOST_EXACT_ROWS))
            return "vecchia"
        if self.method == "centres" and self.n_rows_ < ROWS_IN_A_CENTRE:
            raise YanagiError(f"method='centres' needs {ROWS_IN_A_CENTRE} rows or more; got n_samples={self.n_rows_}.")
        self._check_exact_fits(self._kernels()[0])
        return "centres" if self.method == "centres" else "exact"

    def _check_exact_fits(self, kernel: Kernel) -> None:
        n_matrices = 2 * len(kernel.parts()) - 1
        check_matrices_fit(self.n_rows_, n_matrices, "An exact Gaussian process", "Use method='vecchia'.")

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

    def _hyperparameters(self, rows: Observations, n_neighbors: int | None) -> tuple[Kernel, float]:
        sources = self.design_.sources
        self.optimism_ = 1.0
        kernels = [self.scaling_.periods(kernel.for_columns(sources), -1) for kernel in self._kernels()]
        noise = typical_noise(rows) if isinstance(self.noise, str) else self.noise / self.weight_scale_
        learns_noise = self.optimize is True and noise > 0
        if not (self.optimize and (learns_noise or kernels[0].hyperparameters())):
            return kernels[0], noise
        if self.method == "auto" and n_neighbors is None:
            rows = rows.take(slice(_MOST_LEARNING_ROWS))
        if learns_noise and isinstance(self.noise, str):
            noise *= float(rows.weights.mean())
        pooling = _DEFAULT_POOLING if self.kernel is None else 0.0
        spaces = [SearchSpace(kernel, noise, learns_noise, rows, sources, pooling) for kernel in kernels]
        kernel, learned_noise = learn(spaces, rows, n_neighbors, self.n_jobs)
        if not learns_noise:
            return kernel, noise
        self.optimism_ = optimism(len(spaces[0].given), len(rows.targets))
        return kernel, learned_noise

    def _condition(self, kernel: Kernel, noise: float, rows: Observations, n_neighbors: int | None) -> None:
        self.posterior_: ExactPosterior | VecchiaPosterior
        if n_neighbors is None:
            self.posterior_ = ExactPosterior(kernel, noise, rows, self.n_jobs)
        else:
            self.posterior_ = VecchiaPosterior(kernel, noise, rows, n_neighbors)
        self.kernel_ = self.scaling_.periods(kernel, 1)
        self.noise_ = noise * self.weight_scale_
        self.jitter_ = self.posterior_.jitter

    @property
    def log_marginal_likelihood_(self) -> float:
        """Of all training rows, with the outcome in its own units. For Vecchia it is computed when first read.

        It is NaN on centres, where the rows are gone.
        """
        self.check_fitted()
        if self.method_ == "centres":
            return np.nan
        return self.posterior_.log_likelihood(self.n_jobs) - self.n_rows_ * float(np.log(self.scaling_.outcome_spread))

    def _points(self, features: Columns) -> Floats:
        return self.scaling_.points(self.design_.to_array(features))

    def _predict(self, features: Columns) -> Floats:
        return self.scaling_.outcome(self.posterior_.predict(self._points(features), False, self.n_jobs)[0])

    def _mean_and_std(self, features: Columns, noise_share: Floats | float) -> tuple[Floats, Floats]:
        mean, variance = self.posterior_.predict(self._points(features), True, self.n_jobs)
        std = np.sqrt(variance + self.posterior_.noise * noise_share)
        return self.scaling_.outcome(mean), std * self.scaling_.outcome_spread

    def _band(self, features: Columns, level: float, noise_share: Floats | float) -> tuple[Floats, Floats, Floats]:
        """A `noise_share` of 0 gives the function's band."""
        check_number("level", level, above=0, below=1)
        (mean, std) = self._mean_and_std(features, noise_share)
        deviations = normal_reach(level)
        if self.optimism_ > 1 and np.any(noise_share):
            deviations = max(deviations * self.optimism_**0.5, self.posterior_.held_out(self.n_jobs).reach(level))
        reach = std * deviations
        return mean, mean - reach, mean + reach

    def _joint(self, X: Any, include_noise: bool, prior: bool = False) -> tuple[Floats, Floats]:
        """In scaled units."""
        points = self._points(self.features(X))
        _check_joint_fits(len(points))
        if not len(points):
            return np.empty(0), np.empty((0, 0))
        if prior:
            mean = np.zeros(len(points))
            covariance = self.posterior_.kernel.matrix(points, points)
        else:
            mean, covariance = self.posterior_.joint(points, self.n_jobs)
        np.fill_diagonal(covariance, covariance.diagonal().clip(0) + self.posterior_.noise * include_noise)
        return mean, covariance

    def _residuals(self, training: Training) -> Residuals | None:
        if self.method_ == "centres":
            return super()._residuals(training)
        posterior = self.posterior_
        rows = posterior.rows
        positions = self._order_
        copies = find_copies(Columns(rows.points), rows.targets)
        if copies is not None:  # as one row of their summed weight they give the same fit, and leave together
            firsts = np.unique(copies, return_index=True)[1]
            positions = positions[firsts]
            merged = rows.take(firsts)._replace(weights=np.bincount(copies, rows.weights).astype(np.float64))
            if isinstance(posterior, VecchiaPosterior):
                posterior = VecchiaPosterior(posterior.kernel, posterior.noise, merged, posterior.n_neighbors)
            else:
                posterior = ExactPosterior(posterior.kernel, posterior.noise, merged, self.n_jobs)
        scaled_errors, _, weights = posterior.held_out(self.n_jobs)
        errors = scaled_errors * self.scaling_.outcome_spread
        last = positions[-len(errors) :]
        return Residuals(rows=last, errors=errors, weights=weights, predictions=training.outcome[last] - errors)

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
        if return_std:
            return self._mean_and_std(self.features(X), include_noise)
        mean, covariance = self._joint(X, include_noise)
        return self.scaling_.outcome(mean), covariance * self.scaling_.outcome_spread**2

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
            noise_share = include_noise * self.weight_scale_ / weights
        ends = np.column_stack(self._band(self.features(data), level, noise_share)[1:])
        return ends if scale is None else np.sort(self.outcome_.rescale(ends.ravel(), scale).reshape(-1, 2), axis=1)

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Any = 0, *, prior: bool = False, include_noise: bool = False
    ) -> Floats:
        """Random functions at the rows of `X`, one in each column: from the posterior, or from the learned prior.

        Before `fit`, they come from `kernel` as it was given, on a matrix of numbers.
        """
        check_number("n_samples", n_samples, at_least=1, whole=True)
        if self.__sklearn_is_fitted__():
            return self.scaling_.outcome(_draw(*self._joint(X, include_noise, prior), n_samples, random_state))
        from sklearn.utils import check_array

        points = check_array(X, dtype=np.float64)
        _check_joint_fits(len(points))
        if include_noise:
            check_number("Before fit, noise", self.noise, at_least=0)
        covariance = self._kernels()[0].for_columns(np.arange(points.shape[1])).matrix(points, points)
        np.fill_diagonal(covariance, covariance.diagonal() + (float(self.noise) if include_noise else 0))
        return _draw(np.zeros(len(points)), covariance, n_samples, random_state)

    def tidy(self) -> pl.DataFrame:
        """The hyperparameters, in the units of the columns and of the outcome."""
        self.check_fitted()
        return hyperparameter_table(self)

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
        if data is not None:
            features = self.features(data)
            truth = self.truth(data, y)
            rows = plotted_rows(features, truth, np.random.default_rng(0).permutation(len(truth)))
        return plot_predictions(self, self.plotted_rows_ if data is None else rows, column, level, include_noise)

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
        return {
            "design": self.design_.to_json(),
            "scaling": vars(self.scaling_),
            "kernel": kernel_to_json(self.posterior_.kernel),
            "noise": self.posterior_.noise,
            "optimism": self.optimism_,
            "weight_scale": self.weight_scale_,
            "n_neighbors": getattr(self.posterior_, "n_neighbors", None),
            "rows": self.posterior_.rows._asdict(),
            "plotted": self.plotted_rows_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        def floats(value: Any, *shape: int) -> Floats:
            return storage.checked_array(value, np.float64, *shape, finite=True)

        self.design_ = Design.from_json(self.factors_, state["design"])
        width = self.design_.width
        scaling = state["scaling"]
        rows = state["rows"]
        n_neighbors = state["n_neighbors"]
        largest = np.finfo(float).max
        self.scaling_ = Scaling(
            floats(scaling["centres"], width),
            floats(scaling["spreads"], width),
            storage.checked_number(scaling["outcome_centre"], -largest, largest),
            storage.checked_number(scaling["outcome_spread"], np.nextafter(0, 1), largest),
        )
        n_kept = self.n_rows_ // ROWS_IN_A_CENTRE if self.method == "centres" else self.n_rows_
        points = floats(rows["points"], n_kept, width)
        rows = Observations(points, floats(rows["targets"], n_kept), floats(rows["weights"], n_kept))
        storage.require(points.size and rows.weights.min() > 0 and self.scaling_.spreads.min() > 0, "a scale is 0")
        self.plotted_rows_ = storage.checked_array(state["plotted"], np.float64, None, len(self.factors_.features) + 1)
        kernel = kernel_from_json(state["kernel"]).for_columns(self.design_.sources)
        if n_neighbors is None:
            self._check_exact_fits(kernel)
        else:
            storage.checked_number(n_neighbors, 1, _MOST_NEIGHBORS, whole=True)
        self.weight_scale_ = storage.checked_number(state["weight_scale"], 0, 1)
        self.optimism_ = storage.checked_number(state["optimism"], 1, 2)
        self.method_ = "vecchia" if n_neighbors is not None else "centres" if self.method == "centres" else "exact"
        with np.errstate(over="raise"):  # the fit took the same steps, so only damage can overflow
            self._condition(kernel, storage.checked_number(state["noise"], 0, largest), rows, n_neighbors)


def _without_copies(training: Training) -> Training:
    """One of each set of copies, with their mean weight. Rows that agree exactly would teach that there is no noise."""
    copies = find_copies(training.features, training.outcome)
    if copies is None:
        return training
    _, firsts, sizes = np.unique(copies, return_index=True, return_counts=True)
    repeats = np.delete(np.arange(len(copies)), firsts)
    warn(Notice("exact_repeats", count=len(repeats)))
    weights = None if training.weights is None else np.bincount(copies, training.weights) / sizes
    return replace(without_rows(training, repeats), weights=weights)


def _check_joint_fits(n_rows: int) -> None:
    check_matrices_fit(n_rows, 4, "A full covariance", "Pass fewer rows, or use return_std.")


def _draw(mean: Floats, covariance: Floats, n_samples: int, random_state: Any) -> Floats:
    generator = np.random.default_rng(seed_from(random_state))
    return generator.multivariate_normal(mean, covariance, n_samples, method="eigh", check_valid="ignore").T
