"""Nothing may depend on the threads or on how the rows are sharded."""

import copy
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import yanagi as yg
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.internals import fit_prepared, prepare
from yanagi.parallel.shards import LocalShards
from yanagi.trees import binning
from yanagi.trees.boosting import exchange as loop
from yanagi.trees.boosting.grower import growth as grower
from yanagi.trees.boosting.grower import split_histograms as search
from yanagi.trees.boosting.shards import kernels as shard_kernels
from yanagi.trees.boosting.shards.shard import Shard
from yanagi.trees.packing import pack


def mixed_table(n_rows, n_classes=0):
    rng = np.random.default_rng(0)
    x, shop = rng.normal(size=(3, n_rows)), rng.integers(400, size=n_rows)
    y = x[0] * x[1] + shop % 3 + rng.normal(size=n_rows)
    gappy = np.where(rng.random(n_rows) < 0.2, np.nan, x[2])
    data = pl.DataFrame({"a": x[0], "twin": x[0], "b": x[1], "c": gappy, "shop": shop.astype(str)})
    return data, np.digitize(y, np.arange(1, n_classes)) if n_classes else y, rng.lognormal(size=n_rows)


def assert_same_trees(found, expected):
    for name, array in pack(expected.ensemble_).items():
        assert_array_equal(pack(found.ensemble_)[name], array, err_msg=name)


SAMPLING = {"n_estimators": 6, "subsample": 0.7, "max_features": 0.6, "max_leaf_nodes": 40}
CONSTRAINED = {**SAMPLING, "l1_regularization": 1, "max_features_per_tree": 0.8, "interaction_cst": [[0, 2], [2, 4]]}


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    "settings",
    [SAMPLING, CONSTRAINED, {"n_estimators": 2, "max_depth": 10}, {"learning_rate": 0.7, "n_iter_no_change": 2}],
    ids=["sampling", "constrained", "deep", "auto"],
)
def test_1_3_and_7_uneven_shards_give_one_model(monkeypatch, n_classes, settings):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 1000)
    data, y, weights = mixed_table(3000, n_classes)
    model = (yg.BoostingClassifier if n_classes else yg.BoostingRegressor)(**settings, derive=False)
    prepared = prepare(model, Dataset.of(data, y=y, sample_weight=None if n_classes == 2 else weights))
    whole, training = fit_prepared(model, prepared), prepared.training
    rows = training
    for bounds in ([0, 11, 2000, 3000], [0, 1, 1, 513, 700, 1999, 2990, 3000]):
        sharded = copy.copy(whole)
        shards = [Shard(rows.take(slice(*span)), index) for index, span in enumerate(pairwise(bounds))]
        sharded._fit_shards(LocalShards(shards, n_jobs=1))
        assert sharded.ensemble_ is not whole.ensemble_
        assert_same_trees(sharded, whole)


@pytest.mark.parametrize(
    "settings",
    [SAMPLING, CONSTRAINED, {"learning_rate": 0.7, "n_iter_no_change": 2}],
    ids=["sampling", "constrained", "auto"],
)
def test_any_number_of_threads_gives_one_model(settings):
    data, y, weights = mixed_table(34_000)
    first, *others = (yg.BoostingRegressor(n_jobs=n, **settings).fit(data, y, weights) for n in (1, 2, 3, 8))
    for other in others:
        assert_same_trees(other, first)


def fit_and_predict(_=None):
    X = np.random.default_rng(0).normal(size=(9000, 3))
    return yg.BoostingRegressor(n_estimators=5, n_jobs=2).fit(X, X[:, 0] ** 2).predict(X)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_workers_and_python_threads_agree():
    expected = fit_and_predict()
    with multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn").Pool(2) as pool:
        assert_array_equal(pool.map_async(fit_and_predict, range(2)).get(120), [expected] * 2)
    with ThreadPoolExecutor(3) as threads:
        assert_array_equal(list(threads.map(fit_and_predict, range(3))), [expected] * 3)


def test_each_kernel_has_one_signature():
    X = np.random.default_rng(0).normal(size=(50, 3))
    X.flags.writeable = False
    for form in (X, np.asfortranarray(X, "f4"), X[:, :1], X.astype(int)):
        yg.BoostingRegressor(n_estimators=1).fit(form, X[:, 0], np.arange(50))
        yg.BoostingClassifier(max_bins=1000).fit(form, X[:, 0] > 0)
    kernels = grower.plan, grower.receive, search.search, loop.exchange, shard_kernels.answer, binning._bin_rows
    for kernel in kernels:  # a sparse matrix brings one more
        assert sum("SparseReply" not in str(signature) for signature in kernel.signatures) == 1
