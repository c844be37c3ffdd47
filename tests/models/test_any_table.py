"""Seeded properties of every model on random tables of mixed types."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import yanagi as yg
from tests.contract import raw
from tests.kinds import MAKERS, without_formula

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning")

COLUMNS = [
    lambda random, n: pl.Series(random.normal(size=n) * 10.0 ** random.integers(-12, 12)),
    lambda random, n: pl.Series(random.normal(size=n).astype(np.float32)),
    lambda random, n: pl.Series(random.integers(-3, 4, n) + 1_700_000_000 * random.integers(2)),
    lambda random, n: pl.Series(random.integers(200, size=n).astype(np.uint8)),
    lambda random, n: pl.Series(np.full(n, 0.1)),
    lambda random, n: pl.Series(random.random(n) < 0.3),
    lambda random, n: pl.Series(random.choice(["a", "A", " ", "NA", "髙", "007"], n)),
    lambda random, n: pl.Series([f"id {k}" for k in range(n)]),
    lambda random, n: pl.Series(random.choice(["S", "L"], n)).cast(pl.Enum(["S", "M", "L"])),
    lambda random, n: pl.Series(np.datetime64("1969-12-01") + random.integers(99, size=n)),
    lambda random, n: pl.Series(np.datetime64("2024-01-01", "us") + random.integers(10**13, size=n)),
]


def random_table(random):
    n_rows, columns = random.choice([12, 40, 150]), {}
    for j, kind in enumerate(random.integers(len(COLUMNS), size=random.integers(1, 7))):
        gaps = random.random(n_rows) < random.choice([0, 0, 0.1])
        columns[f"column {j}"] = COLUMNS[kind](random, n_rows).set(pl.Series(gaps), None)
    return pl.DataFrame(columns)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", MAKERS)
def test_any_table_survives_and_only_its_content_matters(kind, seed, tmp_path):
    random = np.random.default_rng([seed, *kind.encode()])
    data, model = random_table(random), without_formula(kind)
    y = random.permutation(len(data)) % random.integers(2, 4) if is_classifier(model) else random.normal(size=len(data))
    expected = raw(model.fit(data, y), data)

    model.save(tmp_path / "model.yanagi")
    assert_array_equal(raw(yg.load(tmp_path / "model.yanagi"), data), expected)

    rows = random.permutation(len(data))[: len(data) // 2]
    assert_allclose(raw(model, data[rows].select(reversed(data.columns))), expected[rows], rtol=1e-9, atol=1e-12)

    frame = data.to_pandas()
    assert_array_equal(raw(model.fit(frame, y), frame), expected)
