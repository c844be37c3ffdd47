"""Commands as contenders. Each is a fresh process, so imports count and peak memory is not measured."""

import atexit
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_PEER = Path(__file__).with_name("peer_predict.py"), "model.ubj", "rows.csv", "out.csv"


def scratch_folder():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return Path(folder.name)


def python(folder, *arguments):
    """Run it with bytecode kept between runs, as an installed package has it."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True)


def command(*arguments):
    """The contender that runs this in the folder that is the case's data."""
    return lambda folder, threads: lambda: python(folder, *arguments)


def ready_to_predict(model, X, y, rows):
    """A folder with our model and XGBoost's, both fitted to the Polars frame `X`, and `rows` as CSV."""
    import polars as pl
    import xgboost

    folder = scratch_folder()
    model.fit(X, y).save(folder / "model.yanagi")
    levelled = X.with_columns(pl.col(pl.String, pl.Enum).cast(pl.String).cast(pl.Categorical)).to_pandas()
    xgboost.XGBRegressor(enable_categorical=True).fit(levelled, y).save_model(folder / "model.ubj")
    rows.write_csv(folder / "rows.csv")
    return folder


PREDICTING = {
    "yanagi": command("-m", "yanagi", "predict", "model.yanagi", "rows.csv", "--out", "out.csv"),
    "pandas and XGBoost": command(*_PEER),
    "pandas and XGBoost, without scikit-learn installed": command(*_PEER, "--alone"),
    "Polars and XGBoost": command(*_PEER, "--polars"),
}
