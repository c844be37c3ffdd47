import numpy as np
import polars as pl
import pytest


@pytest.fixture
def make_table():
    def make(n_rows=200, seed=0):
        rng = np.random.default_rng(seed)
        x, z, g = rng.normal(size=n_rows), rng.uniform(1, 9, n_rows), rng.integers(3, size=n_rows)
        y = 1 + x - np.log(z) + g * x / 2 + rng.normal(size=n_rows) * (1 + z / 5)
        others = {
            "h": rng.choice(["u", "v"], n_rows),
            "w": rng.uniform(0.5, 3, n_rows),
            "firm": rng.integers(17, size=n_rows),
        }
        return pl.DataFrame({"y": y, "x": x, "z": z, "g": np.array(["a", "b", "c"])[g], **others})

    return make


@pytest.fixture
def table(make_table):
    return make_table()
