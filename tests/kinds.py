"""One small model of every kind that can be saved, and a table with every kind of column."""

import warnings

import numpy as np
import polars as pl

import yanagi as yg

NUMBER, CLASSES = "log(price) ~ . - grade", "grade ~ . - price"
MAKERS = {
    "TreeRegressor": lambda: yg.TreeRegressor(formula=NUMBER, max_depth=4),
    "TreeClassifier": lambda: yg.TreeClassifier(formula=CLASSES, max_depth=4),
    "ForestRegressor": lambda: yg.ForestRegressor(formula=NUMBER, n_estimators=5, max_depth=4),
    "ForestClassifier": lambda: yg.ForestClassifier(formula=CLASSES, n_estimators=5, max_depth=4),
    "BoostingRegressor": lambda: yg.BoostingRegressor(formula=NUMBER, n_estimators=5),
    "BoostingClassifier": lambda: yg.BoostingClassifier(formula=CLASSES, n_estimators=5),
    "LinearRegression": lambda: yg.LinearRegression(formula="log(price) ~ poly(x, 2) + shop * flag + size + day"),
    "Ridge": lambda: yg.Ridge(formula=NUMBER + " + bs(x, df=4)"),
    "LogisticRegression": lambda: yg.LogisticRegression(formula=CLASSES),
    "GLM": lambda: yg.GLM(formula=NUMBER, std_errors="HC1"),
    "Lasso": lambda: yg.Lasso([0.3, 0.1, 0.03], formula=NUMBER),
    "ElasticNet": lambda: yg.ElasticNet(0.1, formula=NUMBER),
    "Blend": lambda: yg.Blend({"a": yg.Ridge(), "b": yg.TreeRegressor(max_depth=3)}, formula=NUMBER),
    "GaussianProcess": lambda: yg.GaussianProcess(formula=NUMBER),
    "NetworkRegressor": lambda: yg.NetworkRegressor(formula=NUMBER, width=8, n_networks=2, max_steps=20),
    "NetworkClassifier": lambda: yg.NetworkClassifier(formula=CLASSES, width=8, n_networks=2, max_steps=20),
    "AdditiveRegressor": lambda: yg.AdditiveRegressor(formula=NUMBER, interactions=[(0, 1)]),
    "AdditiveClassifier": lambda: yg.AdditiveClassifier(formula=CLASSES),
    "Workflow": lambda: yg.Workflow(every_step(), yg.Ridge()),
}


def every_step():
    numbers = yg.Recipe("price ~ . - grade").log("price").date_parts("day").impute(yg.numeric(), indicator=True)
    levels = numbers.lump("shop", threshold=0.3).ordinal_score("size").target_encode("flag").dummy("shop")
    return levels.interact("x", "size").drop("count [n]").drop_constant().drop_correlated().normalize(yg.numeric())


def without_formula(kind):
    """The same kind of model, for any table and a `y` beside it."""
    if kind == "Workflow":
        return yg.Workflow(yg.Recipe().impute(yg.numeric()).lump(yg.nominal()).dummy(yg.nominal()), yg.Ridge())
    if kind == "AdditiveRegressor":  # its pair needs two columns
        return yg.AdditiveRegressor()
    return MAKERS[kind]().set_params(formula=None)


def mixed_table(seed=0, n_rows=80):
    random = np.random.default_rng(seed)
    x, shop = random.normal(size=n_rows), random.integers(3, size=n_rows)
    predictors = pl.DataFrame(
        {
            "x": x,
            "count [n]": random.integers(5, size=n_rows),
            "shop": np.array(["a", "髙原", "</b>"])[shop],
            "size": pl.Series(random.choice(["S", "M", "L"], n_rows)).cast(pl.Enum(["S", "M", "L"])),
            "flag": random.random(n_rows) < 0.5,
            "day": np.datetime64("2024-01-01") + random.integers(365, size=n_rows),
        }
    )
    gapped = pl.DataFrame([series.set(pl.Series(random.random(n_rows) < 0.03), None) for series in predictors])
    signal = x + shop + random.normal(size=n_rows)
    return gapped.with_columns(
        price=np.exp(signal), grade=np.array(["low", "mid", "top"])[np.digitize(signal, [0.5, 1.5])]
    )


def quietly(call, *args):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", yg.YanagiWarning)
        return call(*args)


def fitted(kind):
    return quietly(MAKERS[kind]().fit, mixed_table())
