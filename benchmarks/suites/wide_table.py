"""Reading, encoding and the commands, on awkward tables."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import yanagi as yg
from benchmarks.commands import PREDICTING, command, ready_to_predict, scratch_folder
from benchmarks.harness import Case
from benchmarks.shapes import CONTAINERS, shaped
from yanagi.data.schema import Schema

SHAPES = ("200 rows", "5M rows", "2,000 columns", "mostly text", "mostly gaps")
FORMATS = {  # each writer, then Polars' and pandas' readers
    "csv": (pl.DataFrame.write_csv, pl.read_csv, pd.read_csv),
    "csv.gz": (partial(pl.DataFrame.write_csv, compression="gzip"), pl.read_csv, pd.read_csv),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet, pd.read_parquet),
    "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson, partial(pd.read_json, lines=True)),
    "json": (pl.DataFrame.write_json, pl.read_json, pd.read_json),
    "xlsx": (pl.DataFrame.write_excel, pl.read_excel, None),
}
MOST_CELLS = {"xlsx": 1_000_000, "json": 10_000_000, "jsonl": 10_000_000, "csv.gz": 10_000_000}
DESCRIBE = "import polars as pl; t = pl.read_csv('table.csv'); print(t.null_count(), t.select(pl.all().n_unique()))"


def frame_of(shape, warm_up):
    return shaped(shape, warm_up=warm_up).X.fill_nan(None)


def written(shape, suffix, warm_up):
    frame = frame_of(shape, warm_up)
    path = scratch_folder() / f"table.{suffix}"
    FORMATS[suffix][0](frame.head(MOST_CELLS.get(suffix, 10**9) // frame.width), path)
    return path


def calling(function):
    return lambda data, threads: lambda: function(data)


def reading(shape, suffix):
    readers = zip(("yanagi", "Polars", "pandas"), (yg.read_table, *FORMATS[suffix][1:]), strict=True)
    contenders = {name: calling(read) for name, read in readers if read}
    return Case(f"read {suffix}, {shape}", partial(written, shape, suffix), contenders)


def ordinal_encoder(X):
    """What a scikit-learn user writes to get numbers from a table."""
    from sklearn.compose import ColumnTransformer
    from sklearn.preprocessing import OrdinalEncoder

    first = X[0] if isinstance(X, np.ndarray) else X.row(0) if isinstance(X, pl.DataFrame) else X.iloc[0]
    text = [j for j, cell in enumerate(first) if isinstance(cell, str)]
    return ColumnTransformer([("text", OrdinalEncoder(), text)], remainder="passthrough")


def encoding(shape, container):
    def data(warm_up):
        return shaped(shape, container, warm_up=warm_up).X

    def learn(X, threads):
        return lambda: Schema.learn_and_encode(X, n_jobs=threads)

    def encode(X, threads):
        return partial(Schema.learn(X).encode, X, threads)

    learners = {"yanagi": learn, "scikit-learn": lambda X, _: partial(ordinal_encoder(X).fit_transform, X)}
    encoders = {"yanagi": encode, "scikit-learn": lambda X, _: partial(ordinal_encoder(X).fit(X).transform, X)}
    yield Case(f"learn a schema, {shape}, {container}", data, learners)
    yield Case(f"encode, {shape}, {container}", data, encoders)


def augmenting(shape, container):
    def data(warm_up):
        split = shaped(shape, container, warm_up=warm_up)
        return yg.TreeRegressor(max_depth=3).fit(split.X[:5000], split.y[:5000]), split.X

    def by_hand(model, X):
        fitted = model.predict(X)
        if isinstance(X, pd.DataFrame):
            return X.assign(fitted=fitted)
        return X.with_columns(fitted=fitted) if isinstance(X, pl.DataFrame) else np.column_stack([X, fitted])

    contenders = {"yanagi": calling(lambda d: d[0].augment(d[1])), "predict, by hand": calling(lambda d: by_hand(*d))}
    return Case(f"augment, {shape}, {container}", data, contenders)


def commands(shape):
    def data(warm_up):
        X = frame_of(shape, warm_up)
        y = shaped(shape, warm_up=warm_up).y
        n_rows = 1_000_000 // X.width
        return ready_to_predict(yg.BoostingRegressor(n_estimators=100, max_leaf_nodes=64), X[:n_rows], y[:n_rows], X)

    inspectors = {"yanagi": command("-m", "yanagi", "inspect", "table.csv"), "Polars": command("-c", DESCRIBE)}
    yield Case(f"yanagi predict, {shape}", data, PREDICTING, slow=shape == "5M rows")
    yield Case(f"yanagi inspect, {shape}", lambda warm_up: written(shape, "csv", warm_up).parent, inspectors)


CASES = [
    *(reading(shape, suffix) for suffix in FORMATS for shape in SHAPES),
    *(case for shape in SHAPES for container in CONTAINERS for case in encoding(shape, container)),
    *(augmenting(shape, container) for shape in SHAPES for container in CONTAINERS),
    *(case for shape in SHAPES for case in commands(shape)),
]
