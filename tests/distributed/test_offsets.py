"""Offsets on a cluster give the model that they give in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import yanagi as yg


def test_offsets_in_partitions(client):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=400), "years": rng.uniform(0.1, 3, 400)})
    table["claims"] = rng.poisson(table["years"] * np.exp(table["x"]))
    frame = dd.from_pandas(table, npartitions=3)
    settings = {"loss": "poisson", "n_estimators": 3}
    formula = "claims ~ . + offset(log(years))"
    expected = yg.BoostingRegressor(formula, **settings).fit(table).predict(table)
    assert_array_equal(yg.BoostingRegressor(formula, **settings).fit(frame).predict(frame).compute(), expected)
    given = yg.BoostingRegressor("claims ~ x", **settings).fit(frame, offset=np.log(frame["years"]))
    assert_array_equal(given.predict(frame, offset=np.log(frame["years"])).compute(), expected)
    with pytest.raises(yg.YanagiError, match="an array as its offset"):
        given.predict(frame)
