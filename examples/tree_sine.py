"""Regression trees on a noisy sine, by squared and by absolute error.

Usage: python examples/tree_sine.py [folder for the pictures]
"""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl

import yanagi as yg
from yanagi.plots.chart import finish

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
random = np.random.RandomState(1)
x = np.sort(5 * random.rand(100))
y = np.sin(x)
y[::5] += 0.5 - random.rand(20)
sine = pl.DataFrame({"x": x, "y": y})

for criterion in ("squared_error", "absolute_error"):
    trees = [yg.TreeRegressor(formula="y ~ x", criterion=criterion, max_depth=depth).fit(sine) for depth in (1, 3, 9)]
    print(criterion, "R² at depth 1, 3, 9:", *(f"{tree.score(sine):.4f}" for tree in trees))
    panels = [yg.plot_fitted_curve(tree, sine).properties(title=f"max_depth={tree.max_depth}") for tree in trees]
    (panels[0] | panels[1] | panels[2]).save(folder / f"sine-{criterion}.png")
    trees[1].plot().save(folder / f"sine-{criterion}-tree.png")

# A tree does not extrapolate: beyond the data it stays flat.
yg.plot_fitted_curve(trees[1], sine, limits=(-3, 8)).save(folder / "sine-beyond.png")

# Squaring lets one far row outweigh many near ones.
error = np.linspace(-2, 2, 101)
losses = pl.DataFrame({"error": error, "squared": error**2, "absolute": abs(error)})
losses = losses.unpivot(index="error", variable_name="criterion", value_name="loss")
lines = alt.Chart(losses).mark_line().encode(x="error", y="loss", color="criterion")
finish(lines, "Squared and absolute error").save(folder / "losses.png")
