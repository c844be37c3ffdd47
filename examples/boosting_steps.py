"""Boosting step by step: one split by hand, a fit that grows round by round, and when to stop.

Usage: python examples/boosting_steps.py [folder for the pictures]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

# Each side has G = ±2 and H = 2. With λ = 1 its leaf is -G / (H + λ) = ∓2/3, and the split gains 4/3.
four = pl.DataFrame({"x": [0, 0, 1, 1], "y": [-1.0, -1.0, 1.0, 1.0]})
for gamma in (1.3, 1.4):
    stump = yg.BoostingRegressor("y ~ x", n_estimators=1, learning_rate=1, l2_regularization=1, leaf_penalty=gamma)
    print(f"leaf_penalty {gamma}:", stump.fit(four).predict(four).round(3))

# Each round corrects a little of what the earlier ones got wrong.
random = np.random.default_rng(0)
x = random.uniform(0, 6, 200)
sine = pl.DataFrame({"x": x, "y": np.sin(x) + random.normal(0, 0.25, 200)})
panels = []
for rounds in (1, 10, 60):
    model = yg.BoostingRegressor("y ~ x", n_estimators=rounds, max_depth=2, min_samples_leaf=10).fit(sine)
    panels.append(yg.plot_fitted_curve(model, sine).properties(title=f"n_estimators={rounds}", width=240, height=180))
(panels[0] | panels[1] | panels[2]).save(folder / "boosting-rounds.png")

# Too many rounds fit the noise, so by default held-out rows choose their number.
model = yg.BoostingRegressor("y ~ x").fit(sine)
print(model.glance())
model.plot_learning_curve().save(folder / "boosting-learning-curve.png")
