"""Gaussian processes, against scikit-learn and GPBoost.

The loss is minus the log likelihood where hyperparameters are learned exactly, and otherwise test RMSE.
The abalone case needs `../shared/data/abalone.csv`, and is left out without it.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg
from benchmarks.harness import Case
from benchmarks.tables import Split

ABALONE = Path(__file__).parents[3] / "shared" / "data" / "abalone.csv"


def smooth(n_rows, n_test=2000):
    def data(warm_up):
        n = min(n_rows, 60 if n_rows < 5000 else 200) if warm_up else n_rows
        rng = np.random.default_rng(0)
        X = rng.standard_normal((n + (50 if warm_up else n_test), 8))
        y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * X[:, 3:].sum(axis=1) + 0.2 * rng.standard_normal(len(X))
        X = (X - X[:n].mean(axis=0)) / X[:n].std(axis=0)
        y = (y - y[:n].mean()) / y[:n].std()
        return Split(X[:n], y[:n], X[n:], y[n:])

    return data


def abalone(warm_up):
    table = pl.read_csv(ABALONE).with_columns(pl.col("Sex").replace_strict({"M": 1, "I": 0, "F": -1}))
    X = table.drop("Rings").to_numpy(order="c")
    y = table["Rings"].to_numpy()
    n = 100 if warm_up else 3500
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return Split(X[:n], y[:n], X[3500:], y[3500:])


def rmse(split, prediction):
    """A table has one loss, so the coverage of 95% intervals goes to stderr."""
    errors = prediction[0] - split.y_test
    print(f"95% intervals cover {np.mean(np.abs(errors) < 1.96 * prediction[1]):.1%}", file=sys.stderr)
    return float(np.sqrt(np.mean(errors**2)))


def our_learning(split, threads):
    model = yg.GaussianProcess(yg.kernels.RBF(np.ones(8)), noise=0.1, n_jobs=threads)
    return lambda: model.fit(split.X, split.y).log_marginal_likelihood_


def scikit_learning(split, threads):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    model = GaussianProcessRegressor(kernels.ConstantKernel() * kernels.RBF(np.ones(8)) + kernels.WhiteKernel(0.1))
    return lambda: model.fit(split.X, split.y).log_marginal_likelihood_value_


def our_fixed(split, threads):
    model = yg.GaussianProcess(yg.kernels.RBF(0.2**0.5), noise=0.1, optimize=False, normalize=False, n_jobs=threads)
    return lambda: model.fit(split.X, split.y).predict(split.X_test, return_std=True)


def scikit_fixed(split, threads):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    model = GaussianProcessRegressor(kernels.RBF(0.2**0.5), alpha=0.1, optimizer=None)

    def call():
        mean, std = model.fit(split.X, split.y).predict(split.X_test, return_std=True)
        return mean, np.sqrt(std**2 + 0.1)

    return call


def our_vecchia(split, threads):
    model = yg.GaussianProcess(method="vecchia", n_jobs=threads)
    return lambda: model.fit(split.X, split.y).predict(split.X_test, return_std=True)


def gpboost_vecchia(split, threads):
    import gpboost

    def call():
        model = gpboost.GPModel(
            gp_coords=split.X,
            cov_function="matern_ard",
            gp_approx="vecchia",
            num_neighbors=30,
            num_parallel_threads=threads,
        )
        model.fit(y=split.y)
        found = model.predict(gp_coords_pred=split.X_test, predict_var=True)
        return found["mu"], np.sqrt(found["var"])

    return call


CASES = [
    Case(
        "GP: learn 8 length scales, 1,500 rows",
        smooth(1500),
        {"yanagi": our_learning, "scikit-learn": scikit_learning},
        lambda split, likelihood: -likelihood,
    ),
    Case("GP: Vecchia, 10k x 8", smooth(10_000), {"yanagi": our_vecchia, "GPBoost": gpboost_vecchia}, rmse, slow=True),
    Case("GP: Vecchia, 100k x 8, predict 10k", smooth(100_000, 10_000), {"yanagi": our_vecchia}, rmse),
    Case("GP: Vecchia, 1M x 8, predict 100k", smooth(1_000_000, 100_000), {"yanagi": our_vecchia}, rmse, slow=True),
]
if ABALONE.exists():
    CASES.insert(
        1, Case("GP: fixed kernel, abalone", abalone, {"yanagi": our_fixed, "scikit-learn": scikit_fixed}, rmse)
    )
