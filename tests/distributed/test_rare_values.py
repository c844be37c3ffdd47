"""Values that the binning sample misses are found on the workers too."""

import numpy as np
import pandas as pd
import pytest

import yanagi as yg
from yanagi.trees.packing import pack


@pytest.mark.usefixtures("client", "large_from_1000_rows")
@pytest.mark.parametrize(
    ("kind", "settings"),
    [(yg.BoostingRegressor, {"learning_rate": 1, "l2_regularization": 0}), (yg.ForestRegressor, {"bootstrap": False})],
)
def test_rare_flags_are_found_as_in_memory(partitioned, kind, settings):
    flags = np.zeros((20_000, 8))
    flags[np.random.default_rng(0).choice(20_000, (2, 8), replace=False), np.arange(8)] = 1
    table = pd.DataFrame(flags, columns=[*"abcdefgh"]).assign(y=1000 * flags.sum(axis=1))
    local, distant = (
        kind(n_estimators=2, formula="y ~ .", **settings).fit(data) for data in (table, partitioned(table))
    )
    np.testing.assert_allclose(distant.predict(table), table["y"], atol=1)
    np.testing.assert_equal(pack(distant.ensemble_), pack(local.ensemble_))


@pytest.mark.usefixtures("client")
def test_a_forest_on_many_rare_levels_is_the_one_in_memory(table, partitioned):
    local, distant = (yg.ForestRegressor(4, formula="y ~ a + person").fit(data) for data in (table, partitioned(table)))
    for name in ("feature", "threshold", "missing_left", "value"):
        np.testing.assert_array_equal(getattr(distant.ensemble_.nodes, name), getattr(local.ensemble_.nodes, name))
    np.testing.assert_array_equal(distant.predict(table), local.predict(table))
