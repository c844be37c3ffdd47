import numpy as np
import polars as pl
import pytest


@pytest.fixture
def homes():
    rng = np.random.default_rng(0)
    size, town = rng.uniform(1, 3, 200), rng.choice(["x", "y", "z"], 200)
    price = np.exp(size + (town == "y") + rng.normal(0, 0.3, 200))
    sold = np.where(size + rng.normal(0, 0.5, 200) > 2, "yes", "no")
    return pl.DataFrame({"size": size, "town": town, "price": price, "sold": sold, "w": rng.uniform(0, 2, 200)})
