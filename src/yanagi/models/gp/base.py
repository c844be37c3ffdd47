"""How a Gaussian process is fitted and saved. `gaussian_process.py` has what users ask of it."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats, SeedLike
from yanagi.data.design.design import Design, without_rounding
from yanagi.data.fitting.training import Training
from yanagi.gp.centres import ROWS_IN_A_CENTRE, on_centres
from yanagi.gp.families import RBF, Matern, kernel_from_json, kernel_to_json
from yanagi.gp.kernel import EACH, Kernel, as_kernel
from yanagi.gp.observations import Observations
from yanagi.gp.posterior import Posterior, condition
from yanagi.gp.scaling import Scaling
from yanagi.models.base import Model
from yanagi.models.conformal import Residuals
from yanagi.models.gp.fitting import (
    MOST_NEIGHBORS,
    Learned,
    choose_method,
    held_out_residuals,
    learn_hyperparameters,
    without_copies,
)
from yanagi.models.gp.process import Process
from yanagi.models.gp.saving import process_from_state, process_to_state
from yanagi.models.gp.views import plotted_rows
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import thread_count

_MOST_LEARNING_ROWS = 2000
_MOST_LEVELS = 50
_DEFAULT_KERNELS = Matern(EACH, nu=1.5), RBF(EACH)
_DEFAULT_POOLING = 1.0
_LARGEST_RAW_OUTCOME = 1e100


class ProcessModel(Model):
    """A model whose `_fit` conditions a Gaussian process on the rows."""

    kernel: Kernel | Callable[..., Any] | float | None
    noise: float | str
    optimize: bool | str
    normalize: bool
    method: str
    n_neighbors: int
    random_state: SeedLike
    n_jobs: int | None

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
        kept = np.arange(training.n_rows)
        if self.optimize is True and self.noise != 0:
            training, kept = without_copies(training)
            self.n_rows_ = len(training.outcome)
        self.method_ = choose_method(self.method, self._kernels()[0], self.n_rows_)
        self.weight_scale_ = training.weight_scale
        self.design_ = Design.learn(self.factors_, training, most_levels=_MOST_LEVELS)
        if self.design_.width == 0:
            raise YanagiError("A Gaussian process needs at least one predictor, but the formula has none.")
        order = np.random.default_rng(seed_from(self.random_state)).permutation(self.n_rows_)
        rows = self._learn_scaling(training).take(order)
        self._positions_ = kept[order]  # of the posterior's rows among all training rows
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
            raise YanagiError(
                "method='centres' needs a noise above 0. Give one, or use method='exact'.", setting="method"
            )
        with blas_threads(thread_count(self.n_jobs)):
            found = on_centres(kernel, noise, rows)
        in_table_order = np.argsort(self._positions_)
        predictions = self.scaling_.outcome(rows.targets - found.errors)
        self._hold_out(training, predictions[in_table_order], self._positions_[in_table_order])
        self.plotted_rows_ = self.plotted_rows_[:0].copy()
        self.optimism_ = 1.0
        return found.centres, found.noise

    def _learn_scaling(self, training: Training) -> Observations:
        matrix = self.design_.to_array(training.features)
        weights = np.ones(self.n_rows_) if training.weights is None else training.weights
        if self.normalize:
            self.scaling_ = Scaling.learn(matrix, self.design_.is_dummy, training.outcome, weights)
        elif np.abs(training.outcome).max() > _LARGEST_RAW_OUTCOME:
            raise YanagiError(
                f"The outcome {self.outcome_.label!r} is too large to use unscaled. Set normalize=True.",
                setting="normalize",
            )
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

    def _predict(self, features: Columns) -> Floats:
        return self._process().mean(features)

    def _residuals(self, training: Training) -> Residuals | None:
        if self.method_ == "centres":
            return super()._residuals(training)
        return held_out_residuals(self._process(), training.outcome, self._positions_)

    def _saved_settings(self) -> dict[str, Any]:
        return super()._saved_settings() | {
            "kernel": None if self.kernel is None else kernel_to_json(self._kernels()[0])
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        """The reverse of `_to_state`."""
        model = super()._from_state(state)
        saved = state["settings"].get("kernel")
        model.kernel = None if saved is None else kernel_from_json(saved)
        return model

    def _state(self) -> dict[str, Any]:
        return process_to_state(self._process()) | {"weight_scale": self.weight_scale_, "plotted": self.plotted_rows_}

    def _restore(self, state: dict[str, Any]) -> None:
        self.plotted_rows_ = storage.checked_array(state["plotted"], np.float64, None, len(self.factors_.features) + 1)
        self.weight_scale_ = storage.checked_number(state["weight_scale"], 0, 1)
        is_on_centres = len(state["rows"]["targets"]) < self.n_rows_  # `method` may have been set anew since the fit
        n_kept = self.n_rows_ // ROWS_IN_A_CENTRE if is_on_centres else self.n_rows_
        with np.errstate(over="raise"):  # the fit took the same steps, so only damage can overflow
            process = process_from_state(state, self.factors_, n_rows=n_kept, n_jobs=self.n_jobs)
            self.design_ = process.design
            self.scaling_ = process.scaling
            self.optimism_ = process.optimism
            self._keep_posterior(process.posterior)
        if process.posterior.n_neighbors is not None:
            self.method_ = "vecchia"
        else:
            self.method_ = "centres" if is_on_centres else "exact"
