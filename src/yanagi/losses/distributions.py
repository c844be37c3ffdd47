"""The distributions of generalised linear models: how an outcome varies around its mean."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy

from yanagi.core.types import Floats

_LEAST_THETA = 1e-8


@dataclass(frozen=True)
class Distribution:
    """A row's variance is `dispersion * variance(mean) / weight`."""

    lowest: ClassVar[float] = 0.0
    highest: ClassVar[float] = np.inf
    """Means lie strictly between these two."""

    def variance(self, means: Floats) -> Floats:
        raise NotImplementedError

    def deviances(self, outcome: Floats, means: Floats) -> Floats:
        """Each row's deviance at a weight of 1, which is 0 for a perfect prediction."""
        raise NotImplementedError

    def log_likelihood(self, outcome: Floats, weights: Floats, deviance: float) -> float:
        """Of a fit with this deviance, as R's `logLik` has it. NaN where it has no closed form."""
        return np.nan


@dataclass(frozen=True)
class Gaussian(Distribution):
    lowest = -np.inf

    def variance(self, means: Floats) -> Floats:
        return np.ones_like(means)

    def deviances(self, outcome: Floats, means: Floats) -> Floats:
        return np.square(outcome - means)

    def log_likelihood(self, outcome: Floats, weights: Floats, deviance: float) -> float:
        n_rows = len(outcome)
        return float(np.log(weights).sum() - n_rows * (np.log(2 * np.pi * deviance / n_rows) + 1)) / 2


@dataclass(frozen=True)
class Binomial(Distribution):
    """The outcome is the share of successes, and the weight is the number of trials."""

    highest = 1.0

    def variance(self, means: Floats) -> Floats:
        return means * (1 - means)

    def deviances(self, outcome: Floats, means: Floats) -> Floats:
        return np.asarray(2 * (scipy.special.rel_entr(outcome, means) + scipy.special.rel_entr(1 - outcome, 1 - means)))

    def log_likelihood(self, outcome: Floats, weights: Floats, deviance: float) -> float:
        is_mixed = (outcome > 0) & (outcome < 1)  # a perfect fit is certain of the other rows
        shares = outcome[is_mixed]
        trials = weights[is_mixed]
        ways = -np.log1p(trials) - scipy.special.betaln(trials * shares + 1, trials * (1 - shares) + 1)
        entropies = scipy.special.entr(shares) + scipy.special.entr(1 - shares)
        return float(np.sum(ways - trials * entropies) - deviance / 2)


@dataclass(frozen=True)
class Tweedie(Distribution):
    """The variance is a power of the mean: 1 for Poisson's distribution, and 2 for the gamma."""

    power: float

    def variance(self, means: Floats) -> Floats:
        return means if self.power == 1 else means**self.power

    def deviances(self, outcome: Floats, means: Floats) -> Floats:
        power = self.power
        if power == 1:
            return np.asarray(2 * scipy.special.kl_div(outcome, means))
        ratios = outcome / means
        if power == 2:
            return 2 * (ratios - 1 - np.log(ratios))
        relative = (ratios ** (2 - power) - 1 - (2 - power) * (ratios - 1)) / ((1 - power) * (2 - power))
        return 2 * means ** (2 - power) * relative

    def log_likelihood(self, outcome: Floats, weights: Floats, deviance: float) -> float:
        if self.power == 1:
            is_positive = outcome > 0
            counts = outcome[is_positive]
            perfect = counts * (np.log(counts) - 1) - scipy.special.gammaln(counts + 1)
            return float(weights[is_positive] @ perfect - deviance / 2)
        if self.power != 2 or deviance <= 0:
            return np.nan
        total = weights.sum()
        shape = total / deviance
        constant = shape * (np.log(shape) - 1) - scipy.special.gammaln(shape) - 0.5
        return float(total * constant - weights @ np.log(outcome))


@dataclass(frozen=True)
class NegativeBinomial(Distribution):
    """Counts whose variance is `mean + mean² / theta`."""

    theta: float

    def variance(self, means: Floats) -> Floats:
        return means + np.square(means) / self.theta

    def deviances(self, outcome: Floats, means: Floats) -> Floats:
        spread = (outcome + self.theta) * np.log1p((outcome - means) / (means + self.theta))
        return np.asarray(2 * (scipy.special.rel_entr(outcome, means) - spread))

    def log_likelihood(self, outcome: Floats, weights: Floats, deviance: float) -> float:
        theta = self.theta
        is_positive = outcome > 0
        counts = outcome[is_positive]
        ways = -np.log(counts) - scipy.special.betaln(theta, counts)
        perfect = ways - theta * np.log1p(counts / theta) - counts * np.log1p(theta / counts)
        return float(weights[is_positive] @ perfect - deviance / 2)


def highest_theta(outcome: Floats) -> float:
    """At this theta the variance is Poisson's to 1 part in 10,000, and the likelihood is too flat to climb."""
    return 1e4 * max(float(outcome.mean()), 1.0)


def best_theta(outcome: Floats, means: Floats, weights: Floats) -> float:
    """The negative binomial's theta of highest likelihood at these means, up to `highest_theta`."""
    from scipy.optimize import brentq

    counts, positions = np.unique(outcome, return_inverse=True)
    totals = np.bincount(positions, weights)

    def slope(log_theta: float) -> float:
        theta = np.exp(log_theta)
        of_counts = totals @ (scipy.special.digamma(counts + theta) - scipy.special.digamma(theta))
        return float(of_counts + weights @ ((means - outcome) / (means + theta) - np.log1p(means / theta)))

    highest = highest_theta(outcome)
    if slope(np.log(highest)) >= 0:
        return highest
    if slope(np.log(_LEAST_THETA)) <= 0:
        return _LEAST_THETA
    return float(np.exp(brentq(slope, np.log(_LEAST_THETA), np.log(highest), xtol=1e-11)))
