"""Why clearer diamonds seem cheaper: three linear models side by side, then one model for each clarity.

Usage: python examples/linear_diamonds.py [folder for the pictures]
"""

import sys
from pathlib import Path

import yanagi as yg

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
diamonds = yg.datasets.diamonds()

# Price is skewed, and its log is not. On its own, better clarity goes with a lower price.
yg.explore(diamonds.select("price", "clarity", "carat"), "price").plot().save(folder / "diamonds-explored.png")

# Clear stones are small. Once carat is in the model, the trend reverses.
formulas = {
    "clarity": "log(price) ~ clarity",
    "+ carat": "log(price) ~ clarity + carat",
    "+ log(carat)": "log(price) ~ clarity + log(carat)",
}
models = yg.fit_many({name: yg.LinearRegression(formula) for name, formula in formulas.items()}, diamonds)
print(models)
print(yg.anova(models["clarity"], models["+ log(carat)"]))
models.plot().save(folder / "diamonds-coefficients.png")
models["+ log(carat)"].plot_residuals(diamonds).save(folder / "diamonds-residuals.png")

by_clarity = yg.fit_many(yg.LinearRegression("log(price) ~ log(carat)"), diamonds, by="clarity")
print(by_clarity.tidy().filter(term="log(carat)").select("clarity", "estimate", "conf_low", "conf_high"))
by_clarity.plot_fits().save(folder / "diamonds-lines.png")
by_clarity.plot().save(folder / "diamonds-slopes.png")
