"""The steps of a recipe on a small, a wide and a long table, beside scikit-learn or the frame's own library.

Each call learns from the training rows, and gives them and the test rows back transformed.
`python -m benchmarks.suites.steps [WORD ...]` prints the CPU seconds of the cases with all those words, in one process.
"""

import sys
import time
from functools import lru_cache, partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn import compose, feature_selection, impute, preprocessing

import yanagi as yg
from benchmarks.harness import OURS, Case
from benchmarks.shapes import CONTAINERS
from benchmarks.tables import synthetic

SIZES = {"small": (200, 10), "wide": (4_000, 2_000), "long": (1_000_000, 10)}
GRADES = ["poor", "fair", "good", "fine", "best"]
SOME = ["x1", "x3", "x5", "x7"]

# What the normal numbers of a table are turned into.
CELLS = {
    "numbers": pl.all(),
    "a tenth missing": pl.when(pl.all() < 1.3).then(pl.all()),
    "integers": (pl.all().abs() * 100).cast(pl.Int64),
    "dates": (pl.all().cast(pl.Float64) * 1e14 + 1.5e15).cast(pl.Int64).cast(pl.Datetime("us")),
    "grades": (pl.all() + 2.5).clip(0, 4).cast(pl.UInt8).cat.to(pl.Enum(GRADES)),
    "strings": (pl.all() + 2.5).clip(0, 4).cast(pl.UInt8).cat.to(pl.Enum(GRADES)).cast(pl.String),
}


@lru_cache(2)
def _numbers(size, warm_up):
    n_rows, n_columns = (500, 10) if warm_up else SIZES[size]
    return synthetic(n_rows, n_columns, n_test=n_rows // 4, seed=5)


@lru_cache(2)
def _table(size, cells, container, warm_up):
    def contained(X):
        frame = pl.from_numpy(X, [f"x{j}" for j in range(X.shape[1])], orient="row").select(CELLS[cells])
        if container == "NumPy":
            return frame.to_numpy(order="c")
        return frame.to_pandas() if container == "pandas" else frame

    table = _numbers(size, warm_up)
    return table._replace(X=contained(table.X), X_test=contained(table.X_test))


def _baked(recipe, table):
    prepared = recipe.prep(table.X, table.y)
    return prepared.bake(), prepared.bake(table.X_test)


def _transformed(transformer, table):
    return transformer.fit_transform(table.X, table.y), transformer.transform(table.X_test)


def _on_some(transformer, table):
    """The other columns pass through, and a frame stays a frame."""
    is_array = isinstance(table.X, np.ndarray)
    columns = [int(name[1:]) for name in SOME] if is_array else SOME
    joined = compose.make_column_transformer((transformer, columns), remainder="passthrough")
    if not is_array:
        joined.set_output(transform=type(table.X).__module__.partition(".")[0])
    return _transformed(joined, table)


def _peer_drop_correlated(table):
    correlations = np.abs(np.corrcoef(np.asarray(table.X), rowvar=False))
    kept = ~(np.triu(correlations, 1) >= 0.9).any(axis=0)
    return np.asarray(table.X)[:, kept], np.asarray(table.X_test)[:, kept]


def _peer_date_parts(table):
    is_polars = isinstance(table.X, pl.DataFrame)
    parts = ("year", "month", "weekday" if is_polars else "day_of_week")
    made = []
    for X in (table.X, table.X_test):
        if is_polars:
            made.append(X.select(getattr(pl.all().dt, part)().name.suffix(part) for part in parts))
        else:
            made.append(pd.DataFrame({name + part: getattr(X[name].dt, part) for name in X for part in parts}))
    return made


def _peer_ordinal_scores(table):
    if isinstance(table.X, pl.DataFrame):
        return [X.select(pl.all().to_physical() + 1) for X in (table.X, table.X_test)]
    return [X.apply(lambda column: column.cat.codes + 1) for X in (table.X, table.X_test)]


RECIPE = yg.Recipe()
# In double precision, as ours is, though the table is of float32.
LOG = preprocessing.FunctionTransformer(lambda X: np.log(np.add(np.asarray(X), 10, dtype=np.float64)))
SCALER = preprocessing.StandardScaler()
PRODUCTS = preprocessing.PolynomialFeatures(interaction_only=True, include_bias=False)

# For each: the cells, our recipe and the peer's call.
STEPS = {
    "log": ("numbers", RECIPE.log(yg.numeric(), offset=10), partial(_transformed, LOG)),
    "normalize": ("numbers", RECIPE.normalize(), partial(_transformed, SCALER)),
    "normalize of four": ("numbers", RECIPE.normalize(SOME), partial(_on_some, SCALER)),
    "interact of four": ("numbers", RECIPE.interact(SOME), partial(_on_some, PRODUCTS)),
    "drop of four": ("numbers", RECIPE.drop(SOME), partial(_on_some, "drop")),
    "drop_constant": ("numbers", RECIPE.drop_constant(), partial(_transformed, feature_selection.VarianceThreshold())),
    "drop_correlated": ("numbers", RECIPE.drop_correlated(), _peer_drop_correlated),
    "normalize of integers": ("integers", RECIPE.normalize(), partial(_transformed, SCALER)),
    "impute": ("a tenth missing", RECIPE.impute(), partial(_transformed, impute.SimpleImputer(strategy="median"))),
    "date_parts": ("dates", RECIPE.date_parts(), _peer_date_parts),
    "ordinal_score": ("grades", RECIPE.ordinal_score(), _peer_ordinal_scores),
    "dummy": ("strings", RECIPE.dummy(), partial(_transformed, preprocessing.OneHotEncoder(drop="first"))),
    "lump": ("strings", RECIPE.lump(), partial(_transformed, preprocessing.OrdinalEncoder(min_frequency=0.05))),
    "target_encode": ("strings", RECIPE.target_encode(), partial(_transformed, preprocessing.TargetEncoder(smooth=10))),
}


def _case(step, size, container):
    cells, recipe, peer = STEPS[step]
    contenders = {
        OURS: lambda table, threads: partial(_baked, recipe, table),
        "peer": lambda table, threads: partial(peer, table),
    }
    return Case(f"{step}, {size}, {container}", partial(_table, size, cells, container), contenders)


CASES = [
    _case(step, size, container)
    for size in SIZES
    for container in CONTAINERS
    for step, (cells, *_) in STEPS.items()
    if container != "NumPy" or cells not in ("dates", "grades")
]


def _cpu_seconds(call):
    """The best of four calls, or of fewer once half a second has gone."""
    times = []
    while len(times) < 4 and sum(times) < 0.5:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def print_cpu_seconds(words):
    print("| work | yanagi | the peer | yanagi is faster by |\n" + "|---" * 4 + "|")
    for case in CASES:
        if all(word in case.name for word in words):
            case.contenders[OURS](case.data(True), 1)()
            table = case.data(False)
            ours, theirs = (_cpu_seconds(prepare(table, 1)) for prepare in case.contenders.values())
            print(f"| {case.name} | {ours:.2g} | {theirs:.2g} | {theirs / ours:.2g}x |", flush=True)


if __name__ == "__main__":
    print_cpu_seconds(sys.argv[1:])
