"""`yanagi demo`, from the start of a process to the files on disk, against the same job scripted with the peers.

Each contender is a fresh process, so imports count and peak memory is not measured. The loss is the test RMSE.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Case

PEER_SCRIPT = Path(__file__).parents[1] / "peer_job.py"


def diamonds_and_folds(warm_up):
    """The peers get the demo's own split and folds, and the table ready to read."""
    import numpy as np
    import polars as pl

    import yanagi as yg

    table = yg.datasets.diamonds()[:: 100 if warm_up else 1].with_row_index("row")
    analysis = yg.analyze(table, formula="log(price) ~ . - row", model="ridge")
    fold = np.full(len(table), -1)
    for number, (_, assessed) in enumerate(analysis.comparison.scoring.folds):
        fold[analysis.compared["row"].gather(assessed)] = number
    return table.drop("row").with_columns(pl.col(pl.Enum).to_physical(), fold=fold)


def run(table, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(Path(folder, "diamonds.parquet"))
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        return json.loads(next(Path(folder).rglob("metrics.json")).read_text())["metrics"]["rmse"]


CASES = [
    Case(
        "yanagi demo",
        diamonds_and_folds,
        {
            "yanagi": lambda table, threads: lambda: run(table, "-m", "yanagi", "demo"),
            "scikit-learn, CatBoost and shap": lambda table, threads: lambda: run(table, PEER_SCRIPT, str(threads)),
            "one CatBoost fit": lambda table, threads: lambda: run(table, PEER_SCRIPT, str(threads), "--fit-only"),
        },
        lambda table, rmse: rmse,
    )
]
