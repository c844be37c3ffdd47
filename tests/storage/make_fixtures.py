"""Save one model of each kind, with its predictions: `python -m tests.storage.make_fixtures`.

It rewrites the folder of the current format. Once a format is released, its folder must never change: raise
`FORMAT_VERSION` first.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg
from tests.contract import raw
from tests.forecasting.tables import of_shops, shops, split
from tests.kinds import MAKERS, fitted, mixed_table, quietly
from yanagi.storage.migrations import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
CONVERTED = {"ConvertedRegressor": ("regressor", "price"), "ConvertedClassifier": ("classifier", "grade")}
CURRENT = FIXTURES / f"format-{FORMAT_VERSION}"

COUNTS = "claims ~ . - grade + offset(log(years))"
# What the plain model of each kind does not save. These are fitted to `rich_table`.
RICH = {
    "BoostingRegressor-derived": lambda: yg.BoostingRegressor(COUNTS, loss="poisson", learning_rate=0.9),
    "BoostingClassifier-derived": lambda: yg.BoostingClassifier("grade ~ . - claims", learning_rate=0.9),
    "NetworkRegressor-derived": lambda: yg.NetworkRegressor("claims ~ note + day", width=4, n_networks=2, max_steps=20),
    "Workflow-text": lambda: yg.Workflow(yg.Recipe("claims ~ note + a").text(topics=2), yg.Ridge()),
}


def rich_table(seed=0, n_rows=600):
    """An outcome that follows a text, a weekday, a column of many levels and a ratio."""
    random = np.random.default_rng(seed)
    a, b = np.exp(random.normal(size=(2, n_rows)))
    days = random.integers(365, size=n_rows)
    shop = random.integers(90, size=n_rows)
    is_glad = random.random(n_rows) < 0.5
    signal = 2 * (a > b) + (days % 7 < 2) + 1.5 * np.sin(shop) + is_glad
    years = random.uniform(0.5, 2, n_rows)
    words = ["room", "view", "bed", "staff", "food", "pool", "lift", "bar"]
    notes = [" ".join(["good" if glad else "poor", *random.choice(words, 4)]) for glad in is_glad]
    return pl.DataFrame(
        {
            "a": a,
            "b": b,
            "day": np.datetime64("2024-01-01") + days,
            "shop": [f"s{number}" for number in shop],
            "note": notes,
            "years": years,
            "claims": random.poisson(years * np.exp(signal)),
            "grade": np.array(["low", "mid", "top"])[np.digitize(signal, [1.2, 2.5])],
        }
    )


def rows_file(path):
    """The rows that a saved model's predictions are of."""
    return path.with_name("rich-rows.parquet" if "-" in path.stem else "rows.parquet")


def predictions(model, rows):
    found = {"predictions": quietly(raw, model, rows).tolist()}
    if model.outcome_.errors:
        found["means"] = quietly(model.predict, rows, "mean").tolist()
    return found


def forecasts(model):
    history, plans, _ = split(shops(n_days=50, seed=1), 3)
    return model.forecast(history, plans).table[:, 2:].to_numpy().tolist()


def converted(kind):
    """These kinds are never fitted by yanagi."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    table = mixed_table().to_pandas()
    X = table[["x", "shop"]].astype({"shop": "category"})
    peer, target = CONVERTED[kind]
    peer = {"regressor": LGBMRegressor, "classifier": LGBMClassifier}[peer]
    model = peer(n_estimators=5, min_data_per_group=5, zero_as_missing=True, verbose=-1).fit(X, table[target])
    return yg.from_model(model, target=target)


if __name__ == "__main__":
    CURRENT.mkdir(parents=True, exist_ok=True)
    rows, expected = mixed_table(seed=1, n_rows=12), {}
    rows.write_parquet(CURRENT / "rows.parquet")
    for kind in (*MAKERS, *CONVERTED):
        model = fitted(kind) if kind in MAKERS else converted(kind)
        model.save(CURRENT / f"{kind}.yanagi")
        expected[kind] = predictions(model, rows)
    rows = rich_table(seed=1, n_rows=12)
    rows.write_parquet(CURRENT / "rich-rows.parquet")
    for name, make in RICH.items():
        model = quietly(make().fit, rich_table())
        model.save(CURRENT / f"{name}.yanagi")
        expected[name] = predictions(model, rows)
    model = of_shops(*split(shops(n_days=150), 3)[:2], horizon=3).model
    model.save(CURRENT / "Forecaster.yanagi")
    expected["Forecaster"] = forecasts(model)
    (CURRENT / "predictions.json").write_text(json.dumps(expected) + "\n")
