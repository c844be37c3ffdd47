"""Whether another system gives the same models. Run `write FOLDER` on one, and then `check FOLDER` on the other."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg
from tests.kinds import MAKERS, mixed_table, quietly
from yanagi.parallel.threads import limited_to

# Their arithmetic is on whole numbers, or in a fixed order, so not one bit may differ.
EXACT = {
    "long boosting": lambda: yg.BoostingRegressor(formula="price ~ . - grade", n_estimators=30),
    "long forest": lambda: yg.ForestRegressor(formula="price ~ . - grade", n_estimators=4),
    "long tree": lambda: yg.TreeClassifier(formula="grade ~ . - price", max_depth=8),
}
# These are shares of the predictions' spread. A network predicts in float64, but is trained in float32.
TOLERANCE = 1e-10
NETWORK_TOLERANCE = 1e-5
NETWORKS = ("NetworkRegressor", "NetworkClassifier")
# Where the first batch has exactly the table's share of a class, as one of all rows has, the gradient of that class's
# bias is pure rounding, which Adam makes into a real step. That would move the predictions by up to 0.1%.
BATCH_SIZE = 16


def predictions(model, table):
    return np.asarray(quietly(getattr(model, "predict_proba", model.predict), table), float)


def fits(folder):
    """The tables are read from files, since even `exp` differs by system."""
    for makers, name in (EXACT, "long"), (MAKERS, "short"):
        table = pl.read_parquet(folder / f"{name}.parquet")
        for kind, make in makers.items():
            settings = {"batch_size": BATCH_SIZE} if kind in NETWORKS else {}
            yield kind, quietly(make().set_params(**settings).fit, table), table


def write(folder):
    folder.mkdir(parents=True, exist_ok=True)
    mixed_table().write_parquet(folder / "short.parquet")
    mixed_table(n_rows=40_000).write_parquet(folder / "long.parquet")
    for kind, model, table in fits(folder):
        model.save(folder / f"{kind}.yanagi")
        np.save(folder / f"{kind}.npy", predictions(model, table))


def gap(found, expected):
    if not np.array_equal(np.isnan(found), np.isnan(expected)):
        return np.inf
    return np.nanmax(np.abs(found - expected)) / np.nanstd(expected)


def check(folder):
    failed = []
    for kind, model, table in fits(folder):
        expected = np.load(folder / f"{kind}.npy")
        file = folder / f"{kind}.yanagi"
        loaded = gap(predictions(yg.load(file), table), expected)
        refitted = gap(predictions(model, table), expected)
        print(f"{kind:20} loaded: {loaded:.0e}  fitted again: {refitted:.0e}", flush=True)
        allowed = 0 if kind in EXACT else TOLERANCE
        if loaded > allowed or refitted > (NETWORK_TOLERANCE if kind in NETWORKS else allowed):
            failed.append(kind)
    if failed:
        sys.exit(f"These differ: {', '.join(failed)}")


if __name__ == "__main__":
    with limited_to(2):
        {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
