"""Classification trees on two interleaved half moons, at three depths.

Usage: python examples/tree_moons.py [folder for the pictures]
"""

import sys
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl
from sklearn.datasets import make_moons

import yanagi as yg
from yanagi.plots.chart import finish

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
X, y = make_moons(n_samples=100, noise=0.25, random_state=0)

for criterion in ("entropy", "gini"):
    panels = []
    for depth in (1, 3, 9):
        tree = yg.TreeClassifier(criterion=criterion, max_depth=depth).fit(X, y)
        print(f"{criterion}, depth {tree.get_depth()}: accuracy {tree.score(X, y):.2f}, {tree.get_n_leaves()} leaves")
        print("  importances", tree.feature_importances_)
        regions = yg.plot_decision_regions(tree, X, y)
        panels.append(regions.properties(title=f"max_depth={depth}", width=240, height=200))
    (panels[0] | panels[1] | panels[2]).save(folder / f"moons-{criterion}-regions.png")
    tree.plot(max_depth=None).save(folder / f"moons-{criterion}-tree.png")
print(tree.rules(max_depth=2))

# Both impurities are 0 in a pure node and highest in an even one, so they mostly choose the same splits.
p = np.linspace(0.001, 0.999, 200)
curves = pl.DataFrame({"p": p, "entropy": -p * np.log2(p) - (1 - p) * np.log2(1 - p), "gini": 2 * p * (1 - p)})
curves = curves.unpivot(index="p", variable_name="criterion", value_name="impurity")
lines = alt.Chart(curves).mark_line().encode(x="p", y="impurity", color="criterion")
finish(lines, "Impurity of two classes").save(folder / "impurities.png")
