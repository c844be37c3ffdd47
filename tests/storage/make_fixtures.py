"""Save one model of each kind, with its predictions: `python -m tests.storage.make_fixtures`.

It rewrites the folder of the current format. Once a format is released, its folder must never change: raise
`FORMAT_VERSION` first.
"""

import json
from pathlib import Path

import yanagi as yg
from tests.contract import raw
from tests.kinds import MAKERS, fitted, mixed_table, quietly
from yanagi.storage.migrations import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
CONVERTED = {"ConvertedRegressor": ("regressor", "price"), "ConvertedClassifier": ("classifier", "grade")}
CURRENT = FIXTURES / f"format-{FORMAT_VERSION}"


def predictions(model, rows):
    found = {"predictions": quietly(raw, model, rows).tolist()}
    if model.outcome_.errors:
        found["means"] = quietly(model.predict, rows, "mean").tolist()
    return found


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
    (CURRENT / "predictions.json").write_text(json.dumps(expected) + "\n")
