import os
import signal

import numpy as np
import polars as pl
import pytest

# Tests run side by side, and the peers' spinning OpenMP threads would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and so would the processes that it starts. A test of it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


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


@pytest.fixture
def homes():
    rng = np.random.default_rng(0)
    size, town = rng.uniform(1, 3, 200), rng.choice(["x", "y", "z"], 200)
    price = np.exp(size + (town == "y") + rng.normal(0, 0.3, 200))
    sold = np.where(size + rng.normal(0, 0.5, 200) > 2, "yes", "no")
    return pl.DataFrame({"size": size, "town": town, "price": price, "sold": sold, "w": rng.uniform(0, 2, 200)})
