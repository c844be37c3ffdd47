"""A fitted Gaussian process as a distribution over outcomes, in the outcome's own units."""

from dataclasses import dataclass

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_number
from yanagi.core.types import Floats, SeedLike
from yanagi.data.design.design import Design
from yanagi.gp.exact import check_matrices_fit
from yanagi.gp.held_out import normal_reach
from yanagi.gp.posterior import Posterior
from yanagi.gp.scaling import Scaling


@dataclass(frozen=True, kw_only=True)
class Process:
    """A posterior, with what leads to it from the features and back from it to the outcome.

    A `noise_share` is the part of the noise's variance that a new row has. With 0, an answer is of the function alone.
    """

    design: Design
    scaling: Scaling
    posterior: Posterior
    optimism: float
    n_jobs: int | None

    def _points(self, features: Columns) -> Floats:
        return self.scaling.points(self.design.to_array(features))

    def mean(self, features: Columns) -> Floats:
        return self.scaling.outcome(self.posterior.predict(self._points(features), False, self.n_jobs)[0])

    def mean_and_std(self, features: Columns, noise_share: Floats | float) -> tuple[Floats, Floats]:
        mean, variance = self.posterior.predict(self._points(features), True, self.n_jobs)
        std = np.sqrt(variance + self.posterior.noise * noise_share)
        return self.scaling.outcome(mean), std * self.scaling.outcome_spread

    def band(self, features: Columns, level: float, noise_share: Floats | float) -> tuple[Floats, Floats, Floats]:
        """The mean, and the low and high ends of its interval."""
        check_number("level", level, above=0, below=1)
        mean, std = self.mean_and_std(features, noise_share)
        deviations = normal_reach(level)
        if self.optimism > 1 and np.any(noise_share):
            deviations = max(deviations * self.optimism**0.5, self.posterior.held_out(self.n_jobs).reach(level))
        reach = std * deviations
        return mean, mean - reach, mean + reach

    def mean_and_covariance(self, features: Columns, include_noise: bool) -> tuple[Floats, Floats]:
        mean, covariance = self._scaled_joint(features, include_noise=include_noise, prior=False)
        return self.scaling.outcome(mean), covariance * self.scaling.outcome_spread**2

    def sample(
        self, features: Columns, n_samples: int, random_state: SeedLike, *, include_noise: bool, prior: bool
    ) -> Floats:
        """Random functions, one in each column."""
        mean, covariance = self._scaled_joint(features, include_noise=include_noise, prior=prior)
        return self.scaling.outcome(draw(mean, covariance, n_samples, random_state))

    def _scaled_joint(self, features: Columns, *, include_noise: bool, prior: bool) -> tuple[Floats, Floats]:
        points = self._points(features)
        check_joint_fits(len(points))
        if not len(points):
            return np.empty(0), np.empty((0, 0))
        if prior:
            mean = np.zeros(len(points))
            covariance = self.posterior.kernel.matrix(points, points)
        else:
            mean, covariance = self.posterior.joint(points, self.n_jobs)
        noise = self.posterior.noise if include_noise else 0.0
        np.fill_diagonal(covariance, covariance.diagonal().clip(0) + noise)
        return mean, covariance


def check_joint_fits(n_rows: int) -> None:
    """Refuse a full covariance that memory cannot hold."""
    check_matrices_fit(n_rows, 4, "A full covariance", "Pass fewer rows, or use return_std.")


def draw(mean: Floats, covariance: Floats, n_samples: int, random_state: SeedLike) -> Floats:
    """Draws from a normal distribution, one in each column."""
    generator = np.random.default_rng(seed_from(random_state))
    return generator.multivariate_normal(mean, covariance, n_samples, method="eigh", check_valid="ignore").T
