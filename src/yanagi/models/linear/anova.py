"""Tests between nested linear models."""

import itertools
from typing import Any

import numpy as np
import polars as pl
import scipy

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Examples, Notice, warn
from yanagi.linear.inference import f_test
from yanagi.models.internals import takes_offset
from yanagi.models.linear.glm import GLM
from yanagi.models.linear.glm_families import FAMILIES
from yanagi.models.linear.least_squares import LinearRegression
from yanagi.models.linear.logistic import LogisticRegression
from yanagi.models.regression_losses import USUAL_TWEEDIE_POWER

Tested = LinearRegression | LogisticRegression | GLM


@documented()
def anova(*models: LinearRegression | LogisticRegression | GLM) -> pl.DataFrame:
    """Test each fitted model against the next smaller one, which must be nested in it, as R's `anova` does.

    Linear regressions get the classical F test, on the largest model's variance. Unpenalised logistic regressions get
    the likelihood ratio test. So do unpenalised GLMs of one family and link, or the F test where the dispersion is
    estimated.

    Parameters
    ----------
    *models : LinearRegression, LogisticRegression or GLM
        Two or more models of one kind, fitted to the same rows and weights, in any order.

    Returns
    -------
    polars.DataFrame
        A row for each `model`, from the smallest to the largest, with its `df_residual` and `deviance`. `df`,
        `explained`, `statistic` and `p_value` set it against the one before.

    Examples
    --------
    $diamonds
    >>> small = yg.LinearRegression("log(price) ~ log(carat)").fit(diamonds)
    >>> large = yg.LinearRegression("log(price) ~ log(carat) + color").fit(diamonds)
    >>> yg.anova(small, large)["df"].to_list()
    [None, 6]
    """
    linear = all(isinstance(model, LinearRegression) for model in models)
    glms = [model for model in models if isinstance(model, GLM) and not model.is_penalised]
    logistic = all(isinstance(model, LogisticRegression) and not model.is_penalised for model in models)
    if len(models) < 2 or not (linear or logistic or len(glms) == len(models)):
        raise YanagiError(
            "anova takes two or more LinearRegression models, or unpenalised LogisticRegression or GLM models."
        )
    if len({(model.link_, model.family_, model.theta, _power(model)) for model in glms}) > 1:
        raise YanagiError("The models differ in family or link, so neither is nested in the other. Compare their AIC.")
    facts = sorted(((model.glance().row(0, named=True), model) for model in models), key=lambda f: -f[0]["df_residual"])
    for (small, smaller), (large, larger) in itertools.pairwise(facts):
        _check_nested(small, large, smaller, larger)
    df_residual = np.array([found["df_residual"] for found, _ in facts])
    deviance = np.array([found["deviance"] for found, _ in facts])
    df = -np.diff(df_residual, prepend=np.nan)
    explained = np.maximum(-np.diff(deviance, prepend=np.nan), 0)
    if _has_own_theta(models[0]):
        explained = np.maximum(2 * np.diff([found["log_lik"] for found, _ in facts], prepend=np.nan), 0)
    if linear:
        statistic, p_value = f_test(explained, df, deviance[-1], df_residual[-1])
    elif glms and FAMILIES[glms[0].family_].has_dispersion:
        statistic, p_value = f_test(explained, df, facts[-1][0]["pearson_chi2"], df_residual[-1])
    else:
        statistic = explained
        p_value = scipy.special.chdtrc(df, explained)
    table = {
        "model": [model.formula or "~ ." for _, model in facts],
        "df_residual": df_residual,
        "deviance": deviance,
        "df": df,
        "explained": explained,
        "statistic": statistic,
        "p_value": p_value,
    }
    return pl.DataFrame(table, nan_to_null=True).cast({"df": pl.Int64})


def _power(model: GLM) -> float | str:
    return USUAL_TWEEDIE_POWER if model.tweedie_power == "auto" else model.tweedie_power


def _has_own_theta(model: Tested) -> bool:
    """Deviances at different thetas cannot be compared, but likelihoods can."""
    return isinstance(model, GLM) and model.family_ == "negative_binomial" and model.theta == "auto"


def _total(facts: dict[str, Any], model: Tested) -> float:
    """The deviance with no terms, which is the same for fits to the same rows and weights."""
    if isinstance(model, LinearRegression):
        return model.solution_.explained_squares + model.solution_.residual_squares
    return float(facts["null_deviance"])


def _check_nested(small: dict[str, Any], large: dict[str, Any], smaller: Tested, larger: Tested) -> None:
    if smaller.outcome_.label != larger.outcome_.label:
        raise YanagiError(f"The models have different outcomes, {smaller.outcome_.label} and {larger.outcome_.label}.")
    total = _total(small, smaller)
    comparable = smaller.design_.intercept == larger.design_.intercept and not _has_own_theta(smaller)
    if small["nobs"] != large["nobs"] or (comparable and not np.isclose(total, _total(large, larger), 1e-8, 0)):
        offsets = ", or with different offsets" if takes_offset(smaller) else ""
        raise YanagiError(
            f"The models were fitted to different rows or weights{offsets} ({small['nobs']:,} and {large['nobs']:,} "
            "rows). Remove the rows that have missing values, and fit both to the same table."
        )
    lost = small["log_lik"] - large["log_lik"] if _has_own_theta(smaller) else large["deviance"] - small["deviance"]
    if small["df_residual"] == large["df_residual"] or lost > 1e-8 * total:
        raise YanagiError("The models are not nested: the larger must hold every term of the smaller, and more.")
    extra = sorted(set(smaller.schema_.names) - set(larger.schema_.names))
    if extra:
        warn(Notice("maybe_not_nested", columns=Examples.of(extra)))
    if any(model.error_kind_ != "classical" for model in (smaller, larger)):
        warn(Notice("classical_test"))
