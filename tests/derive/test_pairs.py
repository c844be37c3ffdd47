import numpy as np
import pandas as pd
import pytest

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.derive.pairs import NumberPair

QUICK = {"learning_rate": 0.5, "max_leaf_nodes": 6}


def numbers(n_rows=1200):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.uniform(1, 5, (n_rows, 4)), columns=["a", "b", "c", "noise"]), rng.normal(0, 0.05, n_rows)


@pytest.mark.parametrize(
    ("operation", "outcome"),
    [("sum", lambda t: np.abs(t.a - t.b)), ("ratio", lambda t: t.a / t.b > 2), ("product", lambda t: t.a * t.b > 6)],
)
def test_the_pair_behind_an_outcome_comes_first(operation, outcome):
    table, noise = numbers()
    model = yg.BoostingRegressor(**QUICK).fit(table, outcome(table) + noise)
    first = model.derivation_.parts[0]
    assert (set(first.sources), first.operation) == ({0, 1}, operation)
    assert model.feature_importances_[2:].sum() < 0.02


def test_steps_along_the_columns_need_none():
    table, noise = numbers()
    model = yg.BoostingRegressor(**QUICK).fit(table, (table.a > 2) * (table.b > 3) + noise)
    assert not model.derivation_.parts


def test_a_constrained_column_is_in_no_pair():
    table, noise = numbers()
    outcome = np.maximum(table.a - table.b, 0) + 2 * np.abs(table.c - table.noise) + noise
    for settings in ({"monotonic_cst": {"a": 1}}, {"interaction_cst": [["a"]]}):
        model = yg.BoostingRegressor(**QUICK, **settings).fit(table, outcome)
        assert {j for part in model.derivation_.parts for j in part.sources} >= {2, 3}
        assert all(0 not in part.sources for part in model.derivation_.parts)


@pytest.mark.filterwarnings("error")
def test_missing_infinite_and_huge_values_are_taken_in_silence():
    table, noise = numbers()
    outcome = np.abs(table.a - table.b) + noise
    table.loc[::7, "a"] = np.nan
    table.loc[::50, "b"] = np.inf
    table.loc[::3, "c"] = 0
    table["noise"] *= 1e300
    model = yg.BoostingRegressor(**QUICK).fit(table, outcome)
    assert model.derivation_.parts
    assert np.isfinite(model.predict(table)).all()


def test_a_ratio_is_missing_where_it_would_divide_by_zero():
    ratio = NumberPair(sources=(0, 1), operation="ratio")
    np.testing.assert_equal(ratio.apply(Columns(np.array([[1, 0.0], [1, -0.0], [1, 4]]))), [[np.nan, np.nan, 0.25]])
