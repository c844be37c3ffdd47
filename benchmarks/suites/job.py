"""`yanagi demo` and `yanagi predict`, from the start of a process to the files on disk, against scripts of peers.

The demo's loss is the test RMSE.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg
from benchmarks.commands import PREDICTING, command, python, ready_to_predict, scratch_folder
from benchmarks.harness import Case

PEER_SCRIPT = Path(__file__).parents[1] / "peer_job.py"


def diamonds_and_folds(warm_up):
    """The peers get the demo's own split and folds, and the table ready to read."""
    table = yg.datasets.diamonds()[:: 100 if warm_up else 1].with_row_index("row")
    analysis = yg.analyze(table, formula="log(price) ~ . - row", model="ridge")
    fold = np.full(len(table), -1)
    for number, (_, assessed) in enumerate(analysis.comparison.scoring.folds):
        fold[analysis.compared["row"].gather(assessed)] = number
    return table.drop("row").with_columns(pl.col(pl.Enum).to_physical(), fold=fold)


def run(table, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(Path(folder, "diamonds.parquet"))
        python(folder, *arguments)
        return json.loads(next(Path(folder).rglob("metrics.json")).read_text())["metrics"]["rmse"]


MODELS = {
    "boosting": lambda: yg.BoostingRegressor(),
    "forest": lambda: yg.ForestRegressor(),
    "ridge": lambda: yg.Ridge(),
    "splines": lambda: yg.Ridge(splines=True),
    "GP": lambda: yg.GaussianProcess(optimize=False),
    "workflow": lambda: yg.Workflow(yg.Recipe().impute(), yg.LinearRegression()),
    "blend": lambda: yg.Blend({name: MODELS[name]() for name in ("boosting", "forest", "splines", "GP")}),
}


def predicting(kind):
    def data(warm_up):
        table = yg.datasets.diamonds()[::40]
        return ready_to_predict(MODELS[kind](), table.drop("price"), table["price"], table[:100])

    return Case(f"yanagi predict, 100 rows, {kind}", data, PREDICTING)


def with_reasons(kind):
    def data(warm_up):
        import catboost

        table = yg.datasets.diamonds().cast({pl.Enum: pl.String})
        training = table[:: 10 if warm_up or kind == "network" else 3]
        X = training.drop("price")
        folder = scratch_folder()
        WITH_REASONS[kind]().fit(X, training["price"]).save(folder / "model.yanagi")
        peer = catboost.CatBoostRegressor(verbose=0, allow_writing_files=False)
        peer.fit(X.to_pandas(), training["price"].to_numpy(), cat_features=["cut", "color", "clarity"])
        peer.save_model(str(folder / "model.cbm"))
        table.sample(3000 if warm_up else 100_000, with_replacement=True, seed=0).write_csv(folder / "rows.csv")
        return folder

    contenders = {
        "yanagi": command("-m", "yanagi", "predict", "model.yanagi", "rows.csv", "--reasons", "3", "--out", "out.csv"),
        "CatBoost and shap": command(PEER_SCRIPT.with_name("peer_reasons.py"), "model.cbm", "rows.csv", "out.csv"),
    }
    return Case(f"yanagi predict --reasons 3, 100k rows, {kind}", data, contenders, slow=kind != "boosting")


WITH_REASONS = {
    "boosting": yg.BoostingRegressor,
    "forest": lambda: yg.ForestRegressor(n_estimators=50),
    "network": yg.NetworkRegressor,
}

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
    ),
    *map(predicting, MODELS),
    *map(with_reasons, WITH_REASONS),
]
