import numpy as np
import pandas as pd
import pytest

from yanagi.arrays.row_set import RowSet
from yanagi.data.schema import Schema
from yanagi.derive.lesson import Lesson
from yanagi.derive.levels import LevelMeans
from yanagi.losses.regression import HalfSquaredError

N_ROWS = 600


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    shop = rng.geometric(0.05, N_ROWS)
    return pd.DataFrame({"shop": shop.astype(str), "y": shop % 3 + rng.normal(size=N_ROWS)})


def proposal_for(table, **roles):
    schema, features = Schema.learn_and_encode(table, ["shop"])
    rows = RowSet(features=features, outcome=table["y"].to_numpy(), **roles)
    return schema, LevelMeans.propose(Lesson.of(rows, schema, HalfSquaredError(), 0))[0]


def test_the_table_has_shrunken_weighted_means_of_levels_that_five_rows_share(table):
    weights = np.linspace(0.5, 1.5, N_ROWS)
    schema, proposal = proposal_for(table, weights=weights)
    residuals = weights * (table["y"] - np.average(table["y"], weights=weights))
    sums = table.assign(w=weights, g=residuals / residuals.abs().mean()).groupby("shop")
    counts = sums["y"].transform("size")
    means = sums["g"].transform("sum") / (sums["w"].transform("sum") + 2)
    found = proposal.derived.apply(schema.encode(table))
    np.testing.assert_allclose(found, np.where(counts >= 5, [counts, means], 0), atol=1e-6)
    assert len(proposal.derived.keys) == (sums.size() >= 5).sum() < sums.ngroups


def moved_by(table, changed, hidden=None, **roles):
    """Which rows' held-out means follow the outcomes of some rows, which keep the overall mean but change the unit."""
    shift = np.zeros(N_ROWS)
    shift[changed] = 100 * np.linspace(-1, 1, len(shift[changed]))
    before = proposal_for(table, **roles)[1].held_out(hidden)[1]
    after = proposal_for(table.assign(y=table["y"] + shift), **roles)[1].held_out(hidden)[1]
    unit = np.median(after[before != 0] / before[before != 0])
    return ~np.isclose(after, unit * before, rtol=1e-4, atol=1e-6)


def test_no_row_learns_from_its_own_group(table):
    groups = np.arange(N_ROWS) // 6
    moved = moved_by(table, groups == 3, groups=groups)
    assert moved.any()
    assert not moved[groups == 3].any()


def test_no_row_learns_from_its_own_time_or_a_later_one(table):
    time = np.arange(N_ROWS) // 7.0
    moved = moved_by(table, time == 40, time=time)
    assert moved.any()
    assert not moved[time <= 40].any()


def test_no_row_learns_from_the_rows_that_judge(table):
    hidden = np.arange(N_ROWS) % 4 == 0
    assert not moved_by(table, hidden, hidden, groups=np.arange(N_ROWS)).any()
