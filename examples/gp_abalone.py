"""The age of abalone from their measurements, by two Gaussian processes.

Usage: python examples/gp_abalone.py path/to/abalone.csv [folder for the pictures]

The table is the UCI Machine Learning Repository's "Abalone" (Nash, Sellers, Talbot, Cawthorn and Ford, 1994),
with a header row that starts with Sex and ends with Rings.
"""

import sys
from pathlib import Path

import polars as pl

import yanagi as yg

if len(sys.argv) < 2:
    sys.exit(__doc__)
abalone = yg.read_table(sys.argv[1])
folder = Path(sys.argv[2] if len(sys.argv) > 2 else ".")
folder.mkdir(parents=True, exist_ok=True)


def report(name, model, table):
    train = table[:3500]
    test = table[3500:]
    model.fit(train)
    rings = test["Rings"].to_numpy()
    rmse = ((model.predict(test) - rings) ** 2).mean() ** 0.5
    low, high = model.predict_interval(test, level=0.95).T
    print(f"{name}: test RMSE {rmse:.3f}; 95% intervals cover {((low <= rings) & (rings <= high)).mean():.0%}")
    model.plot(test, column="ShellWeight", level=0.95).save(folder / f"abalone-{name}.png")
    return model


for name, formula in {"the mean": "Rings ~ 1", "least squares": "Rings ~ ."}.items():
    scores = yg.evaluate(yg.LinearRegression(formula).fit(abalone[:3500]), abalone[3500:])
    print(f"{name}: test RMSE {scores['estimate'][0]:.3f}")

# With guessed hyperparameters and an unscaled outcome, a GP does worse than the mean, and is sure of itself.
inputs = pl.exclude("Rings")
coded = abalone.with_columns(pl.col("Sex").cast(pl.String).replace_strict({"M": 1, "I": 0, "F": -1}))
scaled = coded.with_columns((inputs - inputs.mean()) / inputs.std(ddof=0))
kernel = yg.kernels.RBF(length_scale=0.2**0.5, variance=1)
report("guessed", yg.GaussianProcess(kernel, noise=0.1, optimize=False, normalize=False, formula="Rings ~ ."), scaled)

# The defaults take the table as it is, and learn them.
print(report("learned", yg.GaussianProcess(formula="Rings ~ ."), abalone).tidy())
