"""Metrics after each round, callbacks and warm starts give on a cluster what they give in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import yanagi as yg
from yanagi.trees.boosting import watching


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=500), "shop": rng.choice(list("abc"), 500)})
    return table.assign(y=table["x"] + (table["shop"] == "a") + rng.normal(size=500) > 0)


def test_metrics_and_callbacks_in_partitions(client, table, monkeypatch):
    monkeypatch.setattr(watching, "TRAINING_ROWS", 200)
    settings = {"n_estimators": 9, "max_depth": 2, "validation_fraction": 0.3, "eval_metric": ["auc", "brier"]}
    here, there = (
        yg.BoostingClassifier("y ~ .", **settings).fit(data, callbacks=[lambda record: record.round == 4])
        for data in (table, dd.from_pandas(table, npartitions=3))
    )
    assert len(there.history_) == 8
    assert there.history_.equals(here.history_)
    assert_array_equal(there.decision_function(table), here.decision_function(table))


def test_a_warm_start_in_partitions(client, table):
    def twice(held_as, formula="y ~ ."):
        model = yg.BoostingClassifier(formula, n_estimators=2, max_depth=2, warm_start=True).fit(held_as(table))
        return model.set_params(n_estimators=4).fit(held_as(table[table["shop"] != "a"]))

    def in_partitions(rows):
        return dd.from_pandas(rows, npartitions=3)

    assert_array_equal(twice(in_partitions).decision_function(table), twice(pd.DataFrame).decision_function(table))
    with pytest.raises(yg.YanagiError, match="learn other values from these partitions"):
        twice(in_partitions, "y ~ scale(x)")


def test_a_list_of_quantiles_is_refused_before_any_work(client):
    table = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40.0)})
    model = yg.BoostingRegressor("y ~ x", loss="quantile", quantile=[0.1, 0.9], n_estimators=2).fit(table)
    with pytest.raises(yg.YanagiError, match="by_quantile_"):
        model.predict(dd.from_pandas(table, npartitions=2))
