"""Values too rare for the binning sample still get their own bins, however the rows are divided."""

import copy
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.internals import fit_prepared, prepare
from yanagi.parallel.shards import LocalShards
from yanagi.trees import binning
from yanagi.trees.boosting.shards.shard import Shard
from yanagi.trees.packing import pack
from yanagi.trees.rare_values import learn_complete_bins

MODELS = {
    "boosting": lambda: yg.BoostingRegressor(n_estimators=2, learning_rate=1, l2_regularization=0),
    "forest": lambda: yg.ForestRegressor(n_estimators=1, bootstrap=False),
}


def rare_of_every_kind(n_rows=20_000):
    """Each column has a rare value in two rows of its own, which is worth 1000."""
    random = np.random.default_rng(0)
    usual = random.choice([0.0, 10.0], n_rows)
    data = {name: usual.copy() for name in ("low", "middle", "high", "infinite", "missing")}
    data["mostly missing"] = np.full(n_rows, np.nan)
    data["level"] = usual.astype(str)
    rare = random.choice(n_rows, (len(data), 2), replace=False)
    for column, rows, value in zip(data.values(), rare, (-1, 4, 11, np.inf, np.nan, 3, "x"), strict=True):
        column[rows] = value
    return data, np.where(np.isin(np.arange(n_rows), rare), 1000.0, 0.0)


@pytest.mark.parametrize("name", MODELS)
def test_eight_flags_of_four_rows_in_400_000_are_found(name):
    rows = np.random.default_rng(0).choice(400_000, (4, 8), replace=False)
    X = np.zeros((400_000, 8), np.float32)
    X[rows, np.arange(8)] = 1
    model = MODELS[name]().fit(X, 1000.0 * X.sum(axis=1))
    assert_allclose(model.predict(np.eye(8)), 1000, rtol=1e-3)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("column", list(rare_of_every_kind(100)[0]))
def test_a_rare_value_of_any_kind_is_set_apart(monkeypatch, name, column):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 100)
    data, _ = rare_of_every_kind()
    _, kinds, counts = np.unique(data[column], return_inverse=True, return_counts=True)
    y = np.where(counts[kinds] == 2, 1000.0, 0.0)
    alone = {column: data[column]}
    assert_allclose(MODELS[name]().fit(alone, y).predict(alone), y, atol=1)


def test_any_sharding_gives_one_model(monkeypatch):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 100)
    data, y = rare_of_every_kind()
    model = yg.BoostingRegressor(n_estimators=3)
    prepared = prepare(model, Dataset.of(data, y=y))
    whole = fit_prepared(model, prepared)
    rows = prepared.training
    shards = [Shard(rows.take(slice(*span)), k) for k, span in enumerate(pairwise([0, 1, 1, 7000, 7100, 20_000]))]
    sharded = copy.copy(whole)
    sharded._fit_shards(LocalShards(shards, n_jobs=1))
    assert_equal(pack(sharded.ensemble_), pack(whole.ensemble_))


def test_more_missed_values_than_bins_give_the_same_bins_from_any_pieces():
    random = np.random.default_rng(0)
    column = np.where(random.random(10_000) < 0.1, random.normal(size=10_000), 0)

    def edges(n_pieces):
        pieces = [Columns([piece]) for piece in np.array_split(column, n_pieces)]
        bins = learn_complete_bins(
            sample=Columns([np.zeros(50)]),
            weights=None,
            n_levels=np.zeros(1),
            max_bins=16,
            n_rows=len(column),
            survey=lambda known: [known.missed_in(piece) for piece in pieces],
        )
        return bins.edges[0]

    assert 12 <= len(edges(1)) <= 16
    assert_array_equal(edges(7), edges(1))
    codes = edges(1).searchsorted(column)
    assert np.mean(codes[column != 0] == edges(1).searchsorted(0)) < 0.2
