"""Ridge trades a little bias for much less variance: 80 correlated columns, 100 rows, many repeats.

Usage: python examples/ridge_simulation.py [folder for the pictures] [repeats]
"""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.datasets import make_spd_matrix

import yanagi as yg
from yanagi.plots.chart import finish


def simulate(repeats, alpha=3.2, seed=0):
    """The true coefficients, and each method's (repeats, 80) estimates."""
    random = np.random.RandomState(seed)
    truth = random.uniform(-1, 1, 80)
    estimates = {"OLS": [], "ridge": []}
    for _ in range(repeats):
        X = random.standard_normal((100, 80)) @ np.linalg.cholesky(make_spd_matrix(80, random_state=random)).T
        X = (X - X.mean(axis=0)) / X.std(axis=0)
        y = X @ truth + random.standard_normal(100)
        estimates["OLS"].append(yg.LinearRegression().fit(X, y).coef_)
        estimates["ridge"].append(yg.Ridge(alpha, standardize=False).fit(X, y).coef_)
    return truth, {method: np.array(found) for method, found in estimates.items()}


def violins(truth, estimates, shown=(0, 1, 2, 3)):
    panels = []
    for j in shown:
        table = pl.concat(pl.DataFrame({"method": method, "x": found[:, j]}) for method, found in estimates.items())
        density = alt.Chart(table).transform_density("x", groupby=["method"], extent=[-3, 3], as_=["x", "density"])
        sides = density.transform_calculate(width="datum.method == 'OLS' ? -datum.density : datum.density")
        shapes = sides.mark_area(orient="horizontal", opacity=0.8).encode(
            alt.X("width:Q", axis=None, stack=None), alt.Y("x:Q", title="Estimate"), alt.Color("method:N", title=None)
        )
        line = alt.Chart(pl.DataFrame({"x": [truth[j]]})).mark_rule(color="black").encode(y="x:Q")
        panels.append((shapes + line).properties(width=120, title=f"x{j}"))
    return finish(alt.hconcat(*panels), "Estimates around the truth", "The line is the true coefficient")


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    folder.mkdir(parents=True, exist_ok=True)
    truth, estimates = simulate(int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
    for method, found in estimates.items():
        error = np.mean((found - truth) ** 2)
        bias = np.mean((found.mean(axis=0) - truth) ** 2)
        print(f"{method}: mean squared error {error:.3f}, squared bias {bias:.3f}")
    violins(truth, estimates).save(folder / "ridge-violins.png")
