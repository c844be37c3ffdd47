"""Leaks are named, and no split follows the last bits of a computed value."""

import numpy as np
import polars as pl
import pytest
from sklearn import datasets

import yanagi as yg
from yanagi.arrays.folds import binned


def leaks(table, target):
    notes = yg.analyze(table, target, model="tree").notes
    return " ".join(note for note in notes if "gives the outcome away" in note)


@pytest.mark.parametrize("share", [0.03, 0.3, 0.78])
def test_a_leak_that_is_wrong_now_and_then_is_named(share):
    random = np.random.default_rng(0)
    accepted = random.random(2000) < share
    spent = accepted & (random.random(2000) < 0.98)
    table = {
        "income": random.normal(size=2000) + accepted,
        "spending": spent * random.gamma(1, 200, 2000),
        "first_use": np.where(spent, random.random(2000), np.nan),
        "card": accepted,
    }
    note = leaks(table, "card")
    assert "'spending'" in note and "'first_use'" in note and "income" not in note


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_breast_cancer, datasets.load_wine])
def test_a_strong_honest_column_is_no_leak(load):
    assert not leaks(pl.from_pandas(load(as_frame=True).frame).cast({"target": pl.String}), "target")


def test_the_last_bit_of_the_outcome_moves_no_row_to_another_split_or_fold():
    random = np.random.default_rng(0)
    x = random.normal(size=400)
    y = np.log(np.round(50 * np.exp(x + random.normal(size=400))) + 1)
    twice = np.r_[:400, :100]
    runs = [
        yg.analyze({"x": x[twice], "y": outcome[twice]}, "y", model="boosting", settings={"learning_rate": 0.5})
        for outcome in (y, np.where(x > 0, np.nextafter(y, np.inf), y))
    ]
    assert runs[0].test["x"].equals(runs[1].test["x"])
    for first, second in zip(*(run.comparison.scoring.folds for run in runs), strict=True):
        np.testing.assert_array_equal(first.assessment, second.assessment)
    np.testing.assert_allclose(*(run.model.oof_prediction_ for run in runs), atol=1e-4)


def test_strata_tie_values_that_differ_only_by_rounding():
    a, b = np.random.default_rng(0).integers(1, 12, (2, 500))
    np.testing.assert_array_equal(binned(np.log(a) - np.log(b)), binned(np.log(a / b)))
