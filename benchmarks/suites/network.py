"""The default network, against scikit-learn's MLP with the same layers and against our default boosting.

The real tables need `../shared/data/tables`, and are left out without it.
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.tables import Split, diamonds, held_out_loss, synthetic

SHARED = Path(__file__).parents[3] / "shared" / "data" / "tables"
NUMBERS = {"kin8nm": "y", "cpu_act": "usr", "california_housing": "log_median_house_value"}
CLASSES = {"letter": "class", "churn": "churn", "amazon_employee_access": "ACTION"}


def real_table(name, target):
    """At most 10,000 random rows, split 80/20."""
    table = pl.read_parquet(SHARED / f"{name}.parquet").sample(fraction=1, shuffle=True, seed=0)[:10_000]
    X = table.drop(target)
    y = table[target].to_numpy()
    y = np.unique(y, return_inverse=True)[1] if name in CLASSES else y.astype(float)
    n = len(table) * 4 // 5
    return Split(X[:n], y[:n], X[n:], y[n:])


def data_from(make):
    def data(warm_up):
        split = make()
        return Split(*(part[:300] for part in split[:4])) if warm_up else split

    return data


def task_of(split):
    return "Classifier" if split.y.dtype.kind == "i" else "Regressor"


def ours(family):
    def prepare(split, threads):
        model = getattr(yg, family + task_of(split))(n_jobs=threads)
        return lambda: model.fit(split.X, split.y)

    return prepare


def scikit_learn(split, threads):
    """One network, stopped early, on standardised columns."""
    from sklearn import neural_network, pipeline, preprocessing

    kind = getattr(neural_network, "MLP" + task_of(split))
    network = kind(hidden_layer_sizes=(128, 128, 128), early_stopping=True, random_state=0)
    model = pipeline.make_pipeline(preprocessing.StandardScaler(), network)
    return lambda: model.fit(split.X, split.y)


CONTENDERS = {"yanagi": ours("Network"), "scikit-learn": scikit_learn, "our boosting": ours("Boosting")}
TABLES = {
    "a number, 10,000 x 28": lambda: synthetic(10_000, n_test=10_000),
    "5 classes, 10,000 x 28": lambda: synthetic(10_000, n_classes=5, n_test=10_000),
    "diamonds": diamonds,
}
CASES = [Case(name, data_from(make), CONTENDERS, held_out_loss) for name, make in TABLES.items()]
if SHARED.exists():
    OURS = {name: CONTENDERS[name] for name in ("yanagi", "our boosting")}
    CASES += [
        Case(name, data_from(partial(real_table, name, target)), OURS, held_out_loss)
        for name, target in (NUMBERS | CLASSES).items()
    ]
