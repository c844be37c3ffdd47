"""Awkward tables, which nothing was tuned to, in each kind of container."""

from functools import partial

import numpy as np
import polars as pl

from benchmarks.tables import Split, synthetic

CONTAINERS = ("NumPy", "pandas", "Polars")


def _mostly_text(n_rows, n_classes):
    """Of 20 columns, 16 are text with 3 to 1,000 levels."""
    split = synthetic(n_rows, 20, n_classes, n_rows // 4, seed=1)
    rng = np.random.default_rng(1)
    X = _frame(np.vstack([split.X, split.X_test]))
    for name, n_levels in zip(X.columns, [3, 5, 8, 12, 20, 50, 200, 1000] * 2, strict=False):
        labels = pl.Series([f"level {number}" for number in rng.permutation(n_levels)])
        X = X.with_columns(labels.gather((X[name].rank("ordinal") - 1) * n_levels // len(X)).alias(name))
    return split._replace(X=X[:n_rows], X_test=X[n_rows:])


def _mostly_gaps(n_rows, n_classes):
    split = synthetic(n_rows, 28, n_classes, n_rows // 4, seed=2)
    rng = np.random.default_rng(2)
    for X in (split.X, split.X_test):
        X[rng.random(X.shape) < 0.8] = np.nan
    return split


def _skewed_weights(n_rows, n_classes):
    split = synthetic(n_rows, 28, n_classes, n_rows // 4, seed=3)
    return split._replace(weights=np.random.default_rng(3).lognormal(0, 2, n_rows))


def _sorted_rows(n_rows, n_classes):
    """In the order of the outcome, and then of the first column."""
    split = synthetic(n_rows, 28, n_classes, n_rows // 4, seed=4)
    order = np.lexsort((split.X[:, 0], split.y))
    return split._replace(X=split.X[order], y=split.y[order])


def _plain(n_columns, n_rows, n_classes):
    return synthetic(n_rows, n_columns, n_classes, min(max(n_rows // 4, 200), 50_000), seed=5)


SHAPES = {
    "200 rows": (200, partial(_plain, 10)),
    "5M rows": (5_000_000, partial(_plain, 10)),
    "2,000 columns": (4_000, partial(_plain, 2000)),
    "mostly text": (40_000, _mostly_text),
    "mostly gaps": (40_000, _mostly_gaps),
    "50 classes": (10_000, lambda n_rows, _: _plain(20, n_rows, 50)),
    "skewed weights": (40_000, _skewed_weights),
    "sorted rows": (40_000, _sorted_rows),
}


def _frame(X):
    return X if isinstance(X, pl.DataFrame) else pl.from_numpy(X, [f"x{j}" for j in range(X.shape[1])], orient="row")


def shaped(shape, container="Polars", n_classes=0, warm_up=False) -> Split:
    """One of `SHAPES` in one of `CONTAINERS`. The outcome stays an array, and text in NumPy is of objects."""
    n_rows, make = SHAPES[shape]
    split = make(min(n_rows, 1000) if warm_up else n_rows, n_classes)

    def contained(X):
        if container == "NumPy":
            return X.to_numpy() if isinstance(X, pl.DataFrame) else X
        return _frame(X).to_pandas() if container == "pandas" else _frame(X)

    return split._replace(X=contained(split.X), X_test=contained(split.X_test))
