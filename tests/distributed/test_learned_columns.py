"""What a model learns of its columns on a cluster is what it learns in memory."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

import yanagi as yg
from tests.texts import reviews

pytestmark = pytest.mark.usefixtures("client")
FIRST = 1_234_567_890_123_456_789


def test_the_summary_zone_and_long_labels_are_those_of_a_fit_in_memory(partitioned):
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=15_000)
    times = pd.date_range("2024", periods=len(codes), freq="h", tz="Asia/Tokyo")
    table = pd.DataFrame({"x": rng.normal(size=len(codes)), "id": FIRST + codes, "at": times, "y": codes**2})
    table["w"] = rng.integers(9, size=len(codes))
    local, distant = (
        yg.LinearRegression("y ~ x + factor(id) + at").fit(data, sample_weight="w")
        for data in (table, partitioned(table))
    )
    assert distant.schema_ == local.schema_
    assert_equal(distant.factors_.summary.to_json(), local.factors_.summary.to_json())
    assert_allclose(distant.predict(table), table["y"], atol=1e-6)
    found = yg.shap_values(distant, partitioned(table))
    assert_allclose(found.values.compute()[:3], yg.shap_values(local, table[:3]).values, atol=1e-6)


@pytest.mark.parametrize("n_partitions", [1, 2])
def test_a_series_in_another_order_is_refused(n_partitions):
    table = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40.0)})
    X = dd.from_pandas(table[["x"]][::-1], n_partitions, sort=False)
    with pytest.raises(yg.YanagiError, match="same labels"):
        yg.LinearRegression().fit(X, dd.from_pandas(table["y"], n_partitions))


def test_a_partition_may_have_no_sampled_row():
    table = pd.DataFrame({"shop": np.tile(["a", "b"], 30_000), "y": np.tile([True, False], 30_000)})
    parts = [dask.delayed(part) for part in (table[:1], table[1:2], table[2:])]
    distant = yg.BoostingClassifier("y ~ shop", n_estimators=1).fit(dd.from_delayed(parts, table[:0]))
    local = yg.BoostingClassifier("y ~ shop", n_estimators=1).fit(table)
    assert_equal(distant.factors_.summary.to_json(), local.factors_.summary.to_json())


def test_text_is_a_category_as_it_is_without_derived_columns(partitioned):
    table = reviews(200).to_pandas()
    with pytest.warns(yg.YanagiWarning, match="Derived columns are off on Dask"):
        distant = yg.BoostingRegressor("y ~ .").fit(partitioned(table, (0, 90)))
    local = yg.BoostingRegressor("y ~ .", derive=False).fit(table)
    assert_equal(distant.predict(table), local.predict(table))
