"""What a forest has learned about the price of diamonds.

Usage: python examples/forest_explained.py [folder for the pictures]
"""

import sys
from pathlib import Path

import yanagi as yg

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
train, test = yg.initial_split(yg.datasets.diamonds(), prop=0.9, strata="price")
# Length, width and depth stand in for carat, and would share its credit.
forest = yg.ForestRegressor(formula="log(price) ~ carat + clarity + color + cut", max_features=2, min_samples_split=5)
print(f"out-of-bag MSE {forest.fit(train).oob_loss_:.5f}")

importance = yg.permutation_importance(forest, test)
print(importance)
shap = yg.shap_values(forest, test.sample(fraction=0.05, seed=0))
print(shap)

pictures = {
    "importance": importance.plot(),
    "dependence": yg.partial_dependence(forest, test, "carat").plot(),
    "ice": yg.partial_dependence(forest, test, "carat", ice=True, max_rows=1000).plot(),
    "two-columns": yg.partial_dependence(forest, test, ["carat", "clarity"], max_rows=1000).plot(),
    "ale": yg.ale(forest, test, "clarity").plot(),
    "beeswarm": shap.plot(),
    "waterfall": shap.plot_waterfall(0),
}
for name, picture in pictures.items():
    picture.save(folder / f"forest-{name}.png")
