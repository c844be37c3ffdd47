"""Folds, candidates and groups on a cluster give the local results."""

import os
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.linear_model import Lasso

import yanagi as yg
from yanagi.distributed import jobs

FORMULA = "log(y) ~ a + b + gappy + shop"
BOOSTING = yg.BoostingRegressor(FORMULA, n_estimators=5)


def parcels(client):
    return client.run(lambda dask_worker: [name for name in dask_worker.plugins if name.startswith("yanagi")])


def test_cross_validate_and_compare(client, table):
    here, there = (yg.cross_validate(BOOSTING, table, folds=3, keep_models=True, client=c) for c in (None, client))
    assert_array_equal(there.out_of_fold, here.out_of_fold)
    assert_array_equal(there.models[0].predict(table), here.models[0].predict(table))
    models = {"lasso": Lasso(0.01), "ridge": yg.Ridge(), "broken": yg.TreeRegressor(max_depth=-1)}
    with pytest.warns(yg.YanagiWarning, match="1 of 3 candidates failed"):
        here, there = (yg.compare(models, table[["a", "b"]], table["y"], folds=2, client=c) for c in (None, client))
    assert_frame_equal(there.table.drop("fit_seconds"), here.table.drop("fit_seconds"))
    assert there.failures == here.failures
    assert not any(parcels(client).values())


def test_a_search_sends_the_table_once_and_outlives_a_worker(client, kill_a_worker, table, monkeypatch):
    sent, submitted = [], []
    register, submit = client.register_plugin, jobs.Workers._submit

    def submit_and_kill(*args):
        submitted.append(submit(*args))
        if len(submitted) == 6:
            submitted[0].result()
            kill_a_worker()
        return submitted[-1]

    monkeypatch.setattr(client, "register_plugin", lambda *args: (sent.append(args), register(*args)))
    monkeypatch.setattr(jobs.Workers, "_submit", submit_and_kill)
    grid = {"learning_rate": [0.1, 0.3, 0.6]}
    here, there = (yg.tune(BOOSTING, table, grid=grid, race=True, client=c) for c in (None, client))
    assert_frame_equal(
        there.summary().drop("fit_seconds", strict=False), here.summary().drop("fit_seconds", strict=False)
    )
    assert len(sent) == 1


def test_fit_many_by_the_schedulers_address(cluster, table):
    models = {"ridge": yg.Ridge(formula="y ~ a + b"), "lines": yg.LinearRegression("y ~ poly(a, 2)")}
    here, there = (yg.fit_many(models, table, by="count", client=c) for c in (None, cluster.scheduler_address))
    assert_frame_equal(there.tidy(), here.tidy())
    assert_frame_equal(there.failures, here.failures)


def test_a_value_too_large_for_one_message_travels_in_several(client, monkeypatch):
    import functools

    monkeypatch.setattr(jobs, "_BYTES_A_MESSAGE", 400)
    with jobs.executor(client) as workers:
        assert workers.map(functools.partial(str.count, "ab" * 500), ["a", "ba"] * 100) == [500, 499] * 100
        assert os.getpid() not in workers.map(lambda _: os.getpid(), range(2))


def test_without_the_extra_one_line_says_how_to_install_it():
    script = "import sys; sys.modules['distributed'] = None; import yanagi.cli; yanagi.cli.main(sys.argv[1:])"
    arguments = "fit", "any.csv", "--target", "y", "--cluster", "local"
    ended = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert ended.returncode == 2
    assert ended.stderr == 'Error: A cluster needs Dask. Install it with: pip install "yanagi[dask]"\n'
