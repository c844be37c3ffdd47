"""Save one model of each kind, with its predictions: `python -m tests.storage.make_fixtures`.

It rewrites the folder of the current format. Once a format is released, its folder must never change: raise
`FORMAT_VERSION` first.
"""

import json
from pathlib import Path

from tests.contract import raw
from tests.kinds import MAKERS, fitted, mixed_table, quietly
from yanagi.storage.migrations import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
CURRENT = FIXTURES / f"format-{FORMAT_VERSION}"


def predictions(model, rows):
    found = {"predictions": quietly(raw, model, rows).tolist()}
    if model.outcome_.errors:
        found["means"] = quietly(model.predict, rows, "mean").tolist()
    return found


if __name__ == "__main__":
    CURRENT.mkdir(parents=True, exist_ok=True)
    rows, expected = mixed_table(seed=1, n_rows=12), {}
    rows.write_parquet(CURRENT / "rows.parquet")
    for kind in MAKERS:
        model = fitted(kind)
        model.save(CURRENT / f"{kind}.yanagi")
        expected[kind] = predictions(model, rows)
    (CURRENT / "predictions.json").write_text(json.dumps(expected) + "\n")
