"""Trees that the peers have fitted, so that both libraries can work on the very same ones."""

from joblib import Memory

from benchmarks.tables import synthetic
from yanagi.jit.numba_internals.cache import cache_folder


@Memory(cache_folder() / "benchmarks", verbose=0).cache
def boosted_by_xgboost(n_rows):
    """300 trees of depth 6, on the synthetic table. Kept on disk, since every contender's process needs them."""
    import xgboost

    table = synthetic(n_rows, n_test=0)
    return xgboost.XGBRegressor(n_estimators=300, max_depth=6, learning_rate=0.1).fit(table.X, table.y)


@Memory(cache_folder() / "benchmarks", verbose=0).cache
def boosted_by_lightgbm(n_rows):
    """300 trees of 31 leaves, on the synthetic table."""
    import lightgbm

    table = synthetic(n_rows, n_test=0)
    return lightgbm.LGBMRegressor(n_estimators=300, verbose=-1).fit(table.X, table.y)
