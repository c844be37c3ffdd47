"""Copies, light weights and groups act on a cluster as they do in memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import yanagi as yg

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(100, 5)), columns=[*"abcdy"])
    share = random.random(100)
    table["total"] = share + 0.3 * (1 - share) + 0.7 * (1 - share)
    return pd.concat([table] * 3, ignore_index=True).assign(w=random.uniform(0, 0.2, 300))


@pytest.mark.parametrize(
    ("model", "result"),
    [
        (yg.Ridge(), "cv_errors_"),
        (yg.Ridge(10, standardize=False), "coef_"),
        (yg.ForestRegressor(10), "oob_prediction_"),
        (yg.BoostingRegressor(n_estimators=3, l2_regularization=10), "feature_importances_"),
    ],
)
def test_as_in_memory(partitioned, table, model, result):
    model.set_params(formula="y ~ .")
    expected = getattr(model.fit(table, sample_weight="w"), result)
    assert_allclose(getattr(model.fit(partitioned(table), sample_weight="w"), result), expected, 1e-7, 1e-12)


def test_groups_give_clustered_errors(partitioned, table):
    table = table.assign(firm=np.arange(300) // 10, a=table["a"].mask(table.index < 10))
    with pytest.warns(yg.YanagiWarning, match="Left out 10 rows"):
        distant = yg.LinearRegression("y ~ a").fit(partitioned(table), groups="firm")
    local = yg.LinearRegression("y ~ a", std_errors="clustered").fit(table.dropna(), groups="firm")
    assert_allclose(distant.tidy()["conf_low"], local.tidy()["conf_low"])


def test_ridge_refuses_to_choose_by_time(partitioned, table):
    with pytest.raises(yg.YanagiError, match="by time"):
        yg.Ridge(formula="y ~ a").fit(partitioned(table), time="b")
