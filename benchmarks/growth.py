"""CPU seconds of each feature through each interface, and on ten times the rows, columns, levels or classes.

    python -m benchmarks.growth               every job, in about five minutes
    python -m benchmarks.growth check export  the jobs whose names hold one of these words

A gap shows as one interface slower than another, a large cost on the small table, or a time that grows more than
tenfold. Beside a time stands the peak memory that the call added, from 100 MB on; for a command, that of its process.
A call that compiles is timed again. For the commands, run `yanagi compile` first.
"""

import os
import subprocess
import sys
import time
import warnings
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl
from numba.core import event
from scipy import sparse

import yanagi as yg
from benchmarks import series
from benchmarks.commands import scratch_folder
from benchmarks.harness import with_peak_rise

FOLDER = scratch_folder()
# A process starts with its parent's peak memory, so a small parent stands between.
MEASURE_COMMAND = """
import os, subprocess, sys
child = subprocess.Popen([sys.executable, "-m", "yanagi", *sys.argv[1:]], stdout=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Shape:
    rows: int = 5000
    columns: int = 10
    levels: int = 100
    classes: int = 0
    text: bool = False


SHAPES = {
    "500 rows": Shape(rows=500),
    "5,000 rows": Shape(),
    "50,000 rows": Shape(rows=50_000),
    "100 columns": Shape(columns=100),
    "1,000 levels": Shape(levels=1000),
    "3 classes": Shape(classes=3),
    "30 classes": Shape(classes=30),
}


@cache
def table(shape, seed=0):
    """Every ten columns hold amounts, missing values, a date, two categories and perhaps free text."""
    rng = np.random.default_rng(seed)
    n = shape.rows
    z = rng.normal(size=(shape.columns, n)) + rng.normal(size=n) / 2
    columns = []
    for j, values in enumerate(z):
        column = pl.Series(np.exp(values).round(2) if j % 2 else values)
        if j % 10 == 5:
            column = column.scatter(np.flatnonzero(rng.random(n) < 0.1), None)
        elif j % 10 == 6 and shape.text:
            letters = np.random.default_rng(0).choice(list("abcdefghiklmnoprstu"), (30 * shape.levels, 6))
            words = letters.view("U6").ravel()
            chosen = rng.zipf(1.2, (n, 12)) % len(words)
            z[j] = np.sin(chosen).sum(axis=1) / 2
            column = pl.Series([" ".join(row) for row in words[chosen]])
        elif j % 10 == 7:
            column = pl.Series(np.datetime64("2020-01-01") + rng.integers(1500, size=n))
        elif j % 10 > 7:
            codes = rng.integers(shape.levels if j == 9 else 6, size=n)
            z[j] = np.sin(codes)
            column = "level " + pl.Series(codes).cast(pl.String)
        columns.append(column.alias(f"x{j}"))
    y = np.sin(2 * z[0]) + z[1] * z[2] / 2 + z[6] + z[8] + z[9] + rng.normal(size=n)
    if shape.classes:
        y = y.argsort().argsort() * shape.classes // n
    return pl.DataFrame(columns), y


def with_outcome(shape, seed=0):
    X, y = table(shape, seed)
    return X.with_columns(y=y)


@cache
def csv(shape, seed=0):
    path = FOLDER / f"{abs(hash((shape, seed)))}.csv"
    with_outcome(shape, seed).write_csv(path)
    return path


def new(kind, shape):
    if kind in ("GLM", "Lasso", "ElasticNet"):
        return yg.LogisticRegression(alpha="auto", l1_ratio=1) if shape.classes else getattr(yg, kind)()
    return getattr(yg, kind + ("Classifier" if shape.classes else "Regressor"))(n_jobs=1)


@cache
def _fitted(kind, shape):
    return new(kind, shape).fit(*table(shape, 1))


def fitted(kind, shape):
    """Always of 5,000 rows, so that only the rows that it is given grow."""
    return _fitted(kind, replace(shape, rows=5000))


def saved(kind, shape):
    path = FOLDER / f"{kind}.yanagi"
    fitted(kind, shape).save(path)
    return path


@cache
def analysis(shape):
    return yg.analyze(with_outcome(shape), "y", effort="quick", by="x8", n_jobs=1)


@cache
def foreign(shape):
    """LightGBM's file, for the table's numbers."""
    import lightgbm

    X, y = table(shape, 1)
    objective = {"objective": "multiclass", "num_class": shape.classes} if shape.classes else {}
    rows = lightgbm.Dataset(X.select(pl.col(float)).to_pandas(), y)
    path = FOLDER / f"{abs(hash(shape))}.txt"
    lightgbm.train(objective | {"verbose": -1, "num_threads": 1}, rows, 30).save_model(path)
    return path


def sales(shape):
    """Twice as many periods as the shape has rows, in series of 200 days."""
    return series.shops(shape.rows // 100, 200).drop("promotion")


def on_new_rows(kind, use, text=False):
    """The job that calls `use(model, X, y)`."""

    def job(shape, contain):
        shape = replace(shape, text=text)
        X, y = table(shape)
        return partial(use, fitted(kind, shape), contain(X), y)

    return job


def fit(kind, text=False):
    def job(shape, contain):
        X, y = table(replace(shape, text=text))
        return partial(new(kind, shape).fit, contain(X), y)

    return job


def fit_counts(shape, contain):
    X, y = table(shape)
    return partial(yg.GLM(family="poisson").fit, contain(X), np.abs(y).round(), offset=np.linspace(-1, 0, len(y)))


def fit_sparse(model, shape, contain):
    X = sparse.random_array((shape.rows, 200 * shape.columns), density=0.1 / shape.columns, rng=0, format="csr")
    return partial(model.fit, X, X @ np.sin(np.arange(X.shape[1])) + table(shape)[1] / 4)


def decide(shape, contain):
    data = contain(with_outcome(replace(shape, classes=2)))
    return partial(yg.analyze, data, "y", model="tree", cost={"miss": 5, "false_alarm": 1}, n_jobs=1)


def converted(shape, contain):
    X = contain(table(shape)[0].select(pl.col(float)))
    path = foreign(replace(shape, rows=5000))
    return lambda: yg.from_model(path).predict(X)


def forecast(shape, contain):
    return partial(yg.forecast, contain(sales(shape)), "y", time="time", series="series", horizon=14, n_jobs=1)


def sales_csv(shape):
    sales(shape).write_csv(FOLDER / "sales.csv")
    return "sales.csv"


def predict_rows(model, X, y):
    for row in X[:200].iter_rows(named=True):
        model.predict_row(row)


def export_both(model, X, y):
    model.export(FOLDER / "model.onnx")
    model.export(FOLDER / "model.sql")


def save_and_load(model, X, y):
    model.save(FOLDER / "model.yanagi")
    yg.load(FOLDER / "model.yanagi")


USES = {
    "predict": lambda model, X, y: model.predict(X),
    "reasons": lambda model, X, y: yg.reasons(model, X[: len(X) // 10]).table,
    "what_if": lambda model, X, y: str(yg.what_if(model, X, {"x1": "+10%"}, row=0)),
    "check": yg.check,
    "compare": lambda model, X, y: yg.compare({"a": model, "b": model}, X, y, refit=False),
}
OF_THE_MODEL = {"predict_row, 200 calls": predict_rows, "export": export_both, "save and load": save_and_load}
KINDS = ("Boosting", "Additive", "Network", "Lasso")
ROWS = list(SHAPES)[:3]
NUMBERS = list(SHAPES)[:5]
MODELS = [name for name in SHAPES if name not in ROWS[::2]]

# A name, a job that takes (shape, contain) and returns the call to time, its shapes, and its other containers.
BOTH = ("pandas", "NumPy")
JOBS = [
    *[(f"{kind} fit", fit(kind), SHAPES, ()) for kind in ("Additive", "Network")],
    *[(f"{kind} fit", fit(kind), NUMBERS, BOTH) for kind in ("GLM", "Lasso", "ElasticNet")],
    ("counts fit", fit_counts, NUMBERS, BOTH),
    ("text fit", fit("Boosting", text=True), NUMBERS, ()),
    ("sparse ridge fit", partial(fit_sparse, yg.Ridge(standardize=False)), NUMBERS[:4], ()),
    ("sparse boosting fit", partial(fit_sparse, yg.BoostingRegressor(n_estimators=50, n_jobs=1)), NUMBERS[:4], ()),
    *[(f"{kind} {name}", on_new_rows(kind, use), SHAPES, BOTH) for name, use in USES.items() for kind in KINDS[:3]],
    *[(f"text {name}", on_new_rows("Boosting", USES[name], text=True), NUMBERS, BOTH) for name in list(USES)[:4]],
    *[
        (f"{kind} {name}", on_new_rows(kind, use), MODELS, ())
        for name, use in OF_THE_MODEL.items()
        for kind in KINDS[:2]
    ],
    (
        "SHAP interactions",
        on_new_rows("Boosting", lambda model, X, y: yg.shap_values(model, X[: len(X) // 50], interactions=True)),
        SHAPES,
        BOTH,
    ),
    ("Network predict_row, 200 calls", on_new_rows("Network", predict_rows), MODELS, ()),
    ("from_model", converted, SHAPES, BOTH),
    ("analyze with costs", decide, NUMBERS, BOTH[:1]),
    ("analyze by groups", lambda shape, contain: partial(analysis.__wrapped__, shape), SHAPES, ()),
    ("report and workbook", lambda shape, contain: partial(analysis(shape).save, FOLDER / "saved"), SHAPES, ()),
    ("forecast", forecast, ROWS, BOTH[:1]),
]


def like(shape):
    analysis(replace(shape, rows=500)).model.save(FOLDER / "earlier.yanagi")
    return f"fit {csv(shape)} --like earlier.yanagi"


COMMANDS = {
    "fit": lambda shape: f"fit {csv(shape)} --target y",
    "fit --like": like,
    "fit --model network": lambda shape: f"fit {csv(shape)} --target y --model network",
    "predict, network": lambda shape: f"predict {saved('Network', shape)} {csv(shape)} --out out.csv",
    "predict --reasons": lambda shape: f"predict {saved('Boosting', shape)} {csv(shape)} --reasons 3 --out out.xlsx",
    "explain --change": lambda shape: f"explain {saved('Boosting', shape)} {csv(shape)} --row 1 --change x1=+1",
    "explain, from_model": lambda shape: f"explain {foreign(Shape())} {csv(shape)} --target y",
    "export": lambda shape: f"export {saved('Boosting', shape)} --out out.{'sql' if shape.rows > 500 else 'onnx'}",
    "check": lambda shape: f"check {saved('Boosting', shape)} {csv(shape)}",
    "compare": lambda shape: f"compare {saved('Boosting', shape)} {saved('Additive', shape)} {csv(shape)}",
    "forecast": lambda shape: f"forecast {sales_csv(shape)} --target y --time time --series series --horizon 14",
}


def cell(seconds, megabytes):
    return f"{seconds:.3f}" + (f" ({megabytes:.0f} MB)" if megabytes >= 100 else "")


def time_call(job, shape, container="Polars"):
    contain = {"Polars": pl.DataFrame.clone, "pandas": pl.DataFrame.to_pandas, "NumPy": pl.DataFrame.to_numpy}
    try:
        call = job(shape, contain[container])
        start = time.process_time()
        with event.install_recorder("numba:compile") as compiled:
            _, megabytes = with_peak_rise(call)
    except yg.YanagiError:
        return "refused"
    return time_call(job, shape, container) if compiled.buffer else cell(time.process_time() - start, megabytes)


def time_command(line):
    arguments = [sys.executable, "-c", MEASURE_COMMAND, *line.split()]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    finished = subprocess.run(arguments, cwd=FOLDER, env=environment, check=True, capture_output=True, text=True)
    status, seconds, megabytes = map(float, finished.stdout.split())
    return cell(seconds, megabytes) if status in (0, 3, 4) else finished.stderr.splitlines()[-1]


def main(words):
    def is_wanted(name):
        return not words or any(word in name for word in words)

    print("| job |", " | ".join([*SHAPES, *(f"50,000 rows from {name}" for name in BOTH)]), "|")
    print("|---" * 10 + "|")
    for name, job, shapes, containers in JOBS:
        if is_wanted(name):
            time_call(job, Shape(rows=500))  # loads the kernels
            cells = [time_call(job, shape) if label in shapes else "" for label, shape in SHAPES.items()]
            cells += [time_call(job, SHAPES["50,000 rows"], each) if each in containers else "" for each in BOTH]
            print("|", name, "|", " | ".join(cells), "|", flush=True)
    for name, line in COMMANDS.items():
        if is_wanted(f"yanagi {name}"):
            cells = [time_command(line(shape)) if label in ROWS[::2] else "" for label, shape in SHAPES.items()]
            print("| yanagi", name, "|", " | ".join(cells), "| | |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1:])
