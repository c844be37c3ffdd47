"""A Gaussian process is sure near its rows, and unsure between them.

Usage: python examples/gp_curve.py [folder for the pictures]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import yanagi as yg

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

random = np.random.default_rng(0)
x = np.concatenate([random.uniform(0, 4, 20), random.uniform(8, 12, 20)])
sine = pl.DataFrame({"x": x, "y": np.sin(x) + random.normal(0, 0.15, 40)})

model = yg.GaussianProcess(formula="y ~ x").fit(sine)
print(model.tidy())
mean, std = model.predict(pl.DataFrame({"x": [2.0, 6.0]}), return_std=True)
print(f"standard deviation among the rows {std[0]:.2f}, between them {std[1]:.2f}")
model.plot().save(folder / "gp-curve.png")
