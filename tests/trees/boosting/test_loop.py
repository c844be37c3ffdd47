"""The boosting loop: its callbacks, and the scores that it starts from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from yanagi.arrays.columns import Columns
from yanagi.arrays.row_set import RowSet
from yanagi.losses.classification import BinomialLoss, MultinomialLoss
from yanagi.losses.custom import CustomLoss
from yanagi.losses.regression import HalfSquaredError, HalfTweedieDeviance, HuberLoss, PinballLoss
from yanagi.parallel.shards import LocalShards
from yanagi.trees import binning
from yanagi.trees.boosting import loop
from yanagi.trees.boosting.callbacks import EarlyStopping, ProgressBar, RoundLimit
from yanagi.trees.boosting.loop import Callback, train
from yanagi.trees.boosting.request import boost
from yanagi.trees.boosting.settings import Request
from yanagi.trees.boosting.shards.shard import Shard
from yanagi.trees.boosting.summary import summarise

N_ROWS = 600
UNEVEN = (0, 1, 1, 213, 590, N_ROWS)
SQUARES_BY_HAND = CustomLoss(function=lambda y, score: (score - y, 1))


class ScriptedBooster:
    held_out_weight = 2.0

    def __init__(self, curve):
        self.curve = np.array(curve, float)
        self.batches = []

    def grow(self, n_rounds):
        first = sum(self.batches)
        self.batches.append(n_rounds)
        return self.held_out_weight * self.curve[first : first + n_rounds]


class Recorder(Callback):
    def __init__(self, last_round):
        self.last_round = last_round
        self.records = []

    def after_round(self, record):
        self.records.append(record)
        return record.number == self.last_round


def test_a_callback_hears_of_each_round_at_once_and_can_stop():
    booster = ScriptedBooster([5, 4, 3, 2, 1])
    recorder = Recorder(last_round=3)
    assert train(booster, [recorder, RoundLimit(5)]).tolist() == [5, 4, 3]
    assert recorder.records == [(1, 5), (2, 4), (3, 3)]
    assert booster.batches == [1, 1, 1]


@pytest.mark.parametrize("seconds", [0.0, 1e6])
def test_batches_never_change_where_it_stops(monkeypatch, seconds):
    monkeypatch.setattr(loop, "_SECONDS_A_BATCH", seconds)
    booster = ScriptedBooster(np.abs(np.arange(1, 500) - 100))
    stopping = EarlyStopping(patience=30)
    steps = []
    curve = train(booster, [RoundLimit(400), stopping, ProgressBar(steps.append)])
    assert stopping.best_round == 100
    assert len(curve) == sum(booster.batches) == sum(steps) == 130
    assert len(booster.batches) == (7 if seconds else 130)


def rows_for(loss):
    rng = np.random.default_rng(0)
    X = rng.integers(30, size=(N_ROWS, 3)) / 10
    outcome = rng.poisson(np.exp(np.sin(X[:, 0]) + X[:, 1] / 3)) + rng.random(N_ROWS)
    if isinstance(loss, BinomialLoss | MultinomialLoss):
        outcome = np.digitize(outcome, [3, 5][: max(loss.n_outputs - 1, 1)])
    groups = np.arange(N_ROWS)  # so that the outcome has no say in which rows are held out
    return RowSet(features=Columns(X), outcome=outcome, weights=rng.lognormal(size=N_ROWS), groups=groups)


def fit(rows, loss, n_rounds, bounds=(0, N_ROWS), **others):
    shards = LocalShards([Shard(rows.take(slice(*span)), k) for k, span in enumerate(pairwise(bounds))], n_jobs=1)
    request = Request(
        n_rounds=n_rounds,
        growth={"max_depth": 2, "subsample": 0.8, "learning_rate": 0.3},
        max_bins=255,
        n_levels=np.zeros(3, np.int64),
        has_classes=False,
        seed=0,
        stops_early=False,
        patience=None,
        holdout_share=None,
        validation=None,
    )
    return boost(shards, summarise(shards, loss.n_outputs, 0), loss, replace(request, **others))


@pytest.mark.parametrize(
    ("loss", "max_bins"),
    [(HalfSquaredError(), 255), (HalfSquaredError(), None), (PinballLoss(0.7), 255), (SQUARES_BY_HAND, 255)],
)
def test_an_offset_acts_as_taking_it_from_the_outcome(loss, max_bins):
    rows = rows_for(loss)
    offset = np.random.default_rng(1).normal(size=N_ROWS)
    found = fit(replace(rows, offset=offset), loss, 8, max_bins=max_bins, stops_early=True)
    expected = fit(replace(rows, outcome=rows.outcome - offset), loss, 8, max_bins=max_bins, stops_early=True)
    assert_allclose(found.ensemble.scores(rows.features), expected.ensemble.scores(rows.features), atol=1e-5)
    assert_allclose(found.curve, expected.curve, atol=1e-5)
    assert_allclose(found.held_out_scores, expected.held_out_scores + offset[:, None], atol=1e-5)


def test_the_log_of_an_exposure_acts_as_rates_weighted_by_it():
    loss = HalfTweedieDeviance(1)
    rows = rows_for(loss)
    exposure = rows.weights
    found = fit(replace(rows, weights=None, offset=np.log(exposure)), loss, 8, UNEVEN)
    expected = fit(replace(rows, outcome=rows.outcome / exposure), loss, 8)
    assert_allclose(found.ensemble.scores(rows.features), expected.ensemble.scores(rows.features), atol=1e-5)


@pytest.mark.parametrize("loss", [HuberLoss(1), BinomialLoss(), MultinomialLoss(3)], ids=repr)
def test_shards_change_no_bit_of_a_model_with_offsets_and_earlier_trees(monkeypatch, loss):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 300)
    offset = np.random.default_rng(1).normal(size=(N_ROWS, loss.n_outputs)).squeeze()
    rows = replace(rows_for(loss), offset=offset)
    earlier = fit(rows, loss, 3).ensemble
    for others in {}, {"earlier": earlier}:
        whole = fit(rows, loss, 5, stops_early=True, **others)
        sharded = fit(rows, loss, 5, UNEVEN, stops_early=True, **others)
        assert_array_equal(sharded.ensemble.scores(rows.features), whole.ensemble.scores(rows.features))
        assert_array_equal(sharded.curve, whole.curve)


@pytest.mark.parametrize(
    ("loss", "bounds", "max_bins"),
    [
        (HalfSquaredError(), (0, N_ROWS), 255),
        (HalfSquaredError(), (0, N_ROWS), None),
        (SQUARES_BY_HAND, (0, N_ROWS), 255),
        (BinomialLoss(), UNEVEN, 255),
        (MultinomialLoss(3), UNEVEN, 255),
    ],
)
def test_continuing_gives_the_model_of_one_longer_fit(loss, bounds, max_bins):
    rows = rows_for(loss)
    earlier = fit(rows, loss, 4, max_bins=max_bins).ensemble
    found = fit(rows, loss, 6, bounds, max_bins=max_bins, earlier=earlier).ensemble
    expected = fit(rows, loss, 10, max_bins=max_bins).ensemble
    assert found.n_trees == expected.n_trees
    assert_allclose(found.scores(rows.features), expected.scores(rows.features), atol=1e-5)


def test_validation_rows_start_from_the_earlier_trees_too():
    loss = HalfSquaredError()
    rows = rows_for(loss)
    validation = rows.take(slice(100))
    earlier = fit(rows, loss, 4).ensemble
    found = fit(rows, loss, 6, earlier=earlier, validation=validation)
    assert_allclose(found.curve, fit(rows, loss, 10, validation=validation).curve[4:], rtol=1e-5)
