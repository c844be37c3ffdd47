"""What is past a limit is refused quickly, and what is within it fits in memory. Both run under caps."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import is_classifier

import yanagi as yg
from tests.kinds import MAKERS, mixed_table, quietly, without_formula

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps need Linux")


ENDLESS_SECONDS = 1200  # of CPU time. It only ends a run that would never finish, and is no measure of speed


def under_caps(function, gigabytes):
    script = f"""
import resource
resource.setrlimit(resource.RLIMIT_DATA, ({gigabytes} << 30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({ENDLESS_SECONDS},) * 2)
from {function.__module__} import {function.__name__} as check
check()
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr[-2000:]


def refusals():
    data = mixed_table(n_rows=3000).with_columns(a=pl.int_range(3000).cast(pl.String), b=pl.int_range(3000) % 2999)
    for formula, message in {
        "price ~ .^30": "columns in the model matrix",
        "price ~ (" + " + ".join(f"I(x + {k})" for k in range(30)) + ")^30": "terms in the formula",
        "price ~ " + " * ".join(f"I(x + {k})" for k in range(60)): "terms in the formula",
        "price ~ " + "(" * 5000 + "x" + ")" * 5000: "nested brackets",
        "price ~ I(" + "-" * 100 + "x)": "nested operations",
        "price ~ I(" + "x + " * 40_000 + "x)": "Cannot read|nested operations",
        "price ~ " + "x + " * 60_000 + "x": "characters in the formula",
        "price ~ poly(x, 100000000)": "poly",
        "price ~ a:factor(b)": "Too many",
        "price ~ ns(ns(x))": "several columns",
        "price ~ floor(ns(x) + x)": "several columns",
        "I(price * 1e200) ~ x": "goes beyond",
    }.items():
        with pytest.raises(yg.YanagiError, match=message):
            yg.LinearRegression(formula=formula).fit(data)
    with pytest.raises(yg.YanagiError, match="Too many classes"):
        yg.BoostingClassifier(formula="a ~ x").fit(data)
    with pytest.raises(yg.YanagiError, match="Too many columns"):
        yg.TreeRegressor().fit(np.zeros((2, 1_000_000)), [0, 1])


def free_text():
    """A dense matrix of its dummies would take 7 GB."""
    x = np.random.default_rng(0).normal(size=30_000)
    data = pl.DataFrame({"x": x, "id": "text " + pl.Series(range(len(x))).cast(pl.String)})
    for model in map(without_formula, MAKERS):
        try:
            quietly(model.fit, data, np.sin(9 * x) > 0 if is_classifier(model) else x)
        except yg.YanagiError as error:
            assert isinstance(model, yg.LinearRegression | yg.LogisticRegression | yg.GLM) and "Too many" in str(error)
        else:
            assert len(model.predict(data[:5])) == 5


def test_what_is_past_a_limit_is_refused_quickly():
    under_caps(refusals, gigabytes=3)


def test_a_level_for_every_row_exhausts_no_model():
    under_caps(free_text, gigabytes=4)
