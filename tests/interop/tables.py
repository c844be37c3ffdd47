"""A small table with missing values, zeros and a category, and other libraries' models of a size to suit it."""

import numpy as np
import pandas as pd

N_ROWS = 400
LEVELS = ["e", "a", "d", "b", "c", "f"]


def table(seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": np.where(random.random(N_ROWS) < 0.1, np.nan, random.normal(size=N_ROWS)),
            "shop": pd.Categorical(random.choice(LEVELS, N_ROWS), LEVELS),
            "unit price": random.normal(size=N_ROWS) * (random.random(N_ROWS) < 0.7),
            "count": random.integers(5, size=N_ROWS),
        }
    )


def numbers(seed):
    return table(seed).drop(columns="shop")


def outcome(kind):
    """Of `table(0)`."""
    X = table(0)
    signal = X["x"].fillna(2) * (1 + X["shop"].isin(["a", "b"])) + X["unit price"] * X["count"] / 2 + (X["shop"] == "c")
    signal = signal.to_numpy()
    codes = np.digitize(signal, [-0.5, 1])
    return {
        "number": signal,
        "positive": np.exp(signal / 4),
        "two codes": (signal > 0).astype(int),
        "many codes": codes,
        "two": np.where(signal > 0, "yes", "no"),
        "many": np.array(["low", "mid", "top"])[codes],
    }[kind]


def xgb(kind, **settings):
    import xgboost

    settings["enable_categorical"] = "tree_method" not in settings
    return getattr(xgboost, f"XGB{kind}")(n_estimators=8, max_depth=4, n_jobs=1, **settings)


def lgb(kind, **settings):
    import lightgbm

    return getattr(lightgbm, f"LGBM{kind}")(n_estimators=8, min_data_per_group=5, n_jobs=1, verbose=-1, **settings)


def cat(kind, **settings):
    import catboost

    quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    return getattr(catboost, f"CatBoost{kind}")(iterations=8, depth=4, **quiet, **settings)
