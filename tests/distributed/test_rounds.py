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
    def twice(data):
        model = yg.BoostingClassifier("y ~ .", n_estimators=2, max_depth=2, warm_start=True).fit(data)
        return model.set_params(n_estimators=4).fit(data)

    there = twice(dd.from_pandas(table, npartitions=3))
    assert_array_equal(there.decision_function(table), twice(table).decision_function(table))
    with pytest.raises(yg.YanagiError, match="other columns, levels or classes"):
        there.set_params(n_estimators=6).fit(dd.from_pandas(table[table["shop"] != "a"], npartitions=2))
