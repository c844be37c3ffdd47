"""`analyze` with an offset in its formula, or with a GLM's family."""

import numpy as np
import polars as pl
import pytest

import yanagi as yg
from yanagi.report.evidence import Evidence


def policies(n_rows=600):
    """`term` goes with the exposure alone, and `age` with the rate."""
    random = np.random.default_rng(0)
    years = random.uniform(0.02, 3, n_rows)
    age = random.normal(size=n_rows)
    claims = random.poisson(years * np.exp(age / 2 - 1))
    return pl.DataFrame({"age": age, "term": np.where(years < 1, "short", "long"), "years": years, "claims": claims})


def test_the_log_of_a_column_beside_counts_is_their_exposure():
    written = yg.analyze(policies(), formula="claims ~ . + offset(log(years))", model="glm")
    named = yg.analyze(policies(), "claims", exposure="years", model="glm")
    assert written.metrics.equals(named.metrics)
    assert written.model.family == "poisson"


def test_any_other_offset_leaves_a_baseline():
    table = policies().with_columns(y=pl.col("age") + pl.col("years"))
    found = yg.analyze(table, formula="y ~ term + offset(years)", model="lasso")
    assert found.leaderboard["model"].to_list() == ["lasso", "baseline"]


@pytest.mark.parametrize("settings", [{"family": "poisson"}, None])
def test_a_glm_of_counts_is_judged_by_its_deviance(settings):
    found = yg.analyze(policies(), "claims", model="glm", settings=settings)
    assert found.model.family == "poisson"
    assert found.metrics["metric"][0] == "poisson_deviance"


def test_a_binomial_glm_of_labels_is_logistic_regression():
    table = policies().with_columns(claims=pl.when(pl.col("claims") > 0).then(pl.lit("yes")).otherwise(pl.lit("no")))
    found = yg.analyze(table, "claims", model="glm", settings={"family": "binomial"})
    assert isinstance(found.model, yg.LogisticRegression)
    with pytest.raises(yg.YanagiError, match="link cannot be 'probit'"):
        yg.analyze(table, "claims", model="glm", settings={"link": "probit"})


def test_a_column_that_only_goes_with_the_exposure_has_no_association():
    found = yg.analyze(policies(3000), "claims", exposure="years", model="glm")
    strengths = dict(Evidence(found.findings).exploration.table["column", "association"].rows())
    assert strengths["term"] < 0.003
    assert strengths["age"] > 0.05
