"""Tables that several suites share."""

from typing import Any, NamedTuple

import numpy as np


class Split(NamedTuple):
    X: Any
    y: Any
    X_test: Any
    y_test: Any
    weights: Any = None


def synthetic(n_rows, n_columns=28, n_classes=0, n_test=50_000, seed=0):
    """A dense float32 table with interactions and noise. The outcome is a number, or one of `n_classes`."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows + n_test, n_columns), dtype=np.float32)

    def signal(shift):
        x = [X[:, (j + shift) % n_columns] for j in range(20)]
        return np.sin(2 * x[0]) + x[1] * x[2] + np.abs(x[3]) - 0.8 + (x[4] > 0.5) * x[5] + 0.15 * sum(x[6:])

    if n_classes == 0:
        y = signal(0) + rng.standard_normal(len(X))
    elif n_classes == 2:
        y = (signal(0) + rng.logistic(size=len(X)) > 0).astype(int)
    else:
        y = np.argmax([signal(k) + rng.gumbel(size=len(X)) for k in range(n_classes)], axis=0)
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def skewed(n_rows, n_classes=0, n_test=50_000, seed=0):
    """28 float32 columns that follow six hidden factors: eight bell-shaped, ten skewed amounts and ten counts."""
    rng = np.random.default_rng(seed)
    n_all = n_rows + n_test
    loadings = rng.standard_normal((6, 28), dtype=np.float32)
    loadings *= 0.8 / np.linalg.norm(loadings, axis=0)
    z = rng.standard_normal((n_all, 6), dtype=np.float32) @ loadings
    z += 0.6 * rng.standard_normal((n_all, 28), dtype=np.float32)
    X = z.copy()
    X[:, 8:18] = np.exp(1.2 * z[:, 8:18])
    X[:, 15:18] *= z[:, 15:18] > 0.5  # most of these amounts are zero
    X[:, 18:] = rng.poisson(np.geomspace(0.05, 30, 10) * np.exp(0.7 * z[:, 18:]))
    x = X.T
    signal = np.sin(2 * x[0]) + x[1] * x[2] + np.log1p(x[8]) * (x[21] > 0) + np.sqrt(x[15]) - 0.3 * np.sqrt(x[25])
    signal += 0.15 * z[:, 3:].sum(axis=1)
    y = (signal + rng.logistic(size=n_all) > 0).astype(int) if n_classes else signal + rng.standard_normal(n_all)
    return Split(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def diamonds():
    """log(price) on the nine other columns, with ordered levels as scores, split 80/20."""
    import polars as pl

    import yanagi as yg

    table = yg.datasets.diamonds().sample(fraction=1, shuffle=True, seed=0)
    X = table.drop("price").with_columns(pl.col("cut", "color", "clarity").to_physical()).to_numpy(order="c")
    y = np.log(table["price"].to_numpy())
    n = len(table) * 4 // 5
    return Split(X[:n], y[:n], X[n:], y[n:])


def held_out_loss(split, model):
    """RMSE or log loss on the test rows."""
    if hasattr(model, "predict_proba"):
        chosen = model.predict_proba(split.X_test)[np.arange(len(split.y_test)), split.y_test]
        return float(-np.log(np.maximum(chosen, 1e-15)).mean())
    return float(np.sqrt(np.mean((model.predict(split.X_test) - split.y_test) ** 2)))
