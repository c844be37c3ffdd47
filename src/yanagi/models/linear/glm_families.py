"""The `family` and `link` settings of a generalised linear model."""

from dataclasses import dataclass

import numpy as np

from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.data.fitting.training import Training
from yanagi.losses.deviance import HalfDeviance
from yanagi.losses.distributions import Binomial, Distribution, Gaussian, NegativeBinomial, Tweedie
from yanagi.models.regression_losses import USUAL_TWEEDIE_POWER

_OF_SHARES = "logit", "probit", "cloglog", "log", "identity"
_OF_COUNTS = "log", "identity", "sqrt"
_OF_AMOUNTS = "log", "inverse", "identity"


@dataclass(frozen=True, kw_only=True)
class GLMFamily:
    title: str
    links: tuple[str, ...]
    """The first is the default."""
    distribution: Distribution
    """With Poisson's for the negative binomial, which is that at an infinite theta."""
    has_dispersion: bool = True
    """Whether it is estimated. Otherwise it is 1."""
    has_likelihood: bool = True


FAMILIES = {
    "gaussian": GLMFamily(title=Message("Gaussian"), links=("identity", "log", "inverse"), distribution=Gaussian()),
    "binomial": GLMFamily(title=Message("binomial"), links=_OF_SHARES, distribution=Binomial(), has_dispersion=False),
    "poisson": GLMFamily(title=Message("Poisson"), links=_OF_COUNTS, distribution=Tweedie(1), has_dispersion=False),
    "negative_binomial": GLMFamily(
        title=Message("negative binomial"), links=_OF_COUNTS, distribution=Tweedie(1), has_dispersion=False
    ),
    "gamma": GLMFamily(title=Message("gamma"), links=_OF_AMOUNTS, distribution=Tweedie(2)),
    "tweedie": GLMFamily(
        title=Message("Tweedie"), links=_OF_AMOUNTS, distribution=Tweedie(USUAL_TWEEDIE_POWER), has_likelihood=False
    ),
    "quasibinomial": GLMFamily(
        title=Message("quasi-binomial"), links=_OF_SHARES, distribution=Binomial(), has_likelihood=False
    ),
    "quasipoisson": GLMFamily(
        title=Message("quasi-Poisson"), links=_OF_COUNTS, distribution=Tweedie(1), has_likelihood=False
    ),
}

SETTING_OF_FAMILY = {"negative_binomial": "theta", "tweedie": "tweedie_power"}


def named_deviance(family: str, link: str, theta: float | str, tweedie_power: float | str) -> HalfDeviance:
    """The loss that the settings name. It is Poisson's for a theta that is yet to be estimated."""
    check_choice("family", family, FAMILIES)
    check_choice("link", link, ("auto", *FAMILIES[family].links))
    check_number("theta", theta, above=0, also=("auto",))
    check_number("tweedie_power", tweedie_power, at_least=1, at_most=2, also=("auto",))
    given = {"theta": theta, "tweedie_power": tweedie_power}
    for owner, name in SETTING_OF_FAMILY.items():
        if given[name] != "auto" and family != owner:
            raise YanagiError(f"{name} belongs to family={owner!r}. Set that family, or leave it out.", setting=name)
    distribution = FAMILIES[family].distribution
    if not isinstance(theta, str):
        distribution = NegativeBinomial(float(theta))
    if not isinstance(tweedie_power, str):
        distribution = Tweedie(float(tweedie_power))
    return HalfDeviance(distribution, FAMILIES[family].links[0] if link == "auto" else link)


def check_outcome(family: str, distribution: Distribution, training: Training, label: str) -> None:
    """Refuse outcomes that the distribution cannot give, or that leave it nothing to fit."""
    outcome: Floats = training.outcome
    is_outside = (outcome < distribution.lowest) | (outcome > distribution.highest)
    needed = "of 0 or more"
    remedy = "Correct such rows, or use family='gaussian'."
    if distribution == Binomial():
        needed = "from 0 to 1"
        remedy = "For successes out of trials, model their ratio, with the trials as sample_weight."
    elif distribution == Tweedie(2):
        is_outside |= outcome == 0
        needed = "above 0"
        remedy = "Leave such rows out, or for amounts with zeros use family='tweedie'."
    if is_outside.any():
        row = int(is_outside.argmax())
        raise YanagiError(
            f"family={family!r} needs outcomes {needed}, but {label!r} is {outcome[row]:g} in row "
            f"{training.row_number(row):,}. {remedy}",
            setting="family",
        )
    if outcome[0] in (distribution.lowest, distribution.highest) and np.ptp(outcome) == 0:
        raise YanagiError(f"The outcome {label!r} is {outcome[0]:g} in every row, so there is nothing to fit.")
