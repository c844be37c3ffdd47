"""Boosting 100 trees of 63 leaves on a Dask cluster, binning included. "Threads" are workers of one thread each.

The frame is in the workers' memory before the clock starts, and the peak memory is the client's.
`python -m benchmarks.suites.cluster` prints the traffic of a tree, and fits a table larger than a worker.
"""

import functools
import multiprocessing.util
import tempfile
import time
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Case
from benchmarks.tables import synthetic

N_TREES = 100
ROWS_A_PARTITION = 125_000


class Job(NamedTuple):
    n_rows: int
    n_classes: int


def partition(number, n_classes, dtype=np.float32):
    import pandas as pd

    split = synthetic(ROWS_A_PARTITION, n_classes=n_classes, n_test=0, seed=number + 1)
    return pd.DataFrame(split.X.astype(dtype)).add_prefix("x").assign(y=split.y)


def frame_of(job, **options):
    import dask.dataframe as dd

    make = functools.partial(partition, n_classes=job.n_classes, **options)
    return dd.from_map(make, range(job.n_rows // ROWS_A_PARTITION))


@functools.cache
def started(n_workers):
    from distributed import Client

    from yanagi.distributed.connecting import local_cluster

    cluster = local_cluster(n_workers=n_workers, threads_per_worker=1, silence_logs=50)
    client = Client(cluster)
    multiprocessing.util.Finalize(client, lambda: (client.close(), cluster.close()), exitpriority=10)
    return client


def persisted(job, n_workers):
    from distributed import wait

    frame = started(n_workers).persist(frame_of(job))
    wait(frame)
    return frame


def model_for(job, n_trees=N_TREES):
    import yanagi as yg

    kind = yg.BoostingClassifier if job.n_classes else yg.BoostingRegressor
    return kind("y ~ .", n_estimators=n_trees, max_leaf_nodes=63, min_samples_leaf=20)


def n_trees_of(job):
    return N_TREES if job.n_rows >= 1_000_000 else 3


def yanagi(job, n_workers):
    frame = persisted(job, n_workers)

    def fit():
        model = model_for(job, n_trees_of(job)).fit(frame)
        return (lambda X: model.predict_proba(X)[:, 1]) if job.n_classes else model.predict

    return fit


def xgboost(job, n_workers):
    from xgboost import collective, dask

    client = started(n_workers)
    frame = persisted(job, n_workers)
    settings = {
        "objective": "binary:logistic" if job.n_classes else "reg:squarederror",
        "min_child_weight": 4 if job.n_classes else 20,  # about the hessian of 20 rows
        "learning_rate": 0.1,
        "max_leaves": 63,
        "max_depth": 0,
        "grow_policy": "lossguide",
    }

    def fit():
        matrix = dask.DaskQuantileDMatrix(client, frame.drop(columns="y"), frame["y"])
        loopback = collective.Config(tracker_host_ip="127.0.0.1")
        booster = dask.train(client, settings, matrix, n_trees_of(job), coll_cfg=loopback)["booster"]
        return booster.inplace_predict

    return fit


def held_out_loss(job, predict):
    test = partition(10_000, job.n_classes)
    truth = test.pop("y").to_numpy()
    predictions = predict(test)
    if job.n_classes:
        return float(-np.log(np.where(truth, predictions, 1 - predictions)).mean())
    return float(np.sqrt(np.mean((truth - predictions) ** 2)))


def case(millions, n_classes):
    return Case(
        f"Dask, {millions}M x 28, {'two classes' if n_classes else 'regression'}",
        lambda warm_up: Job(4 * ROWS_A_PARTITION if warm_up else millions * 1_000_000, n_classes),
        {"yanagi": yanagi, "xgboost.dask": xgboost},
        held_out_loss,
        slow=millions > 1,
    )


CASES = [case(1, 2), case(1, 0), case(5, 2), case(5, 0)]


def fit_larger_than_a_worker(n_rows=6_000_000, limit=1e9, n_trees=20):
    from distributed import Client

    from yanagi.distributed.connecting import local_cluster

    job = Job(n_rows, 2)
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": limit, "silence_logs": 50}
    with (
        tempfile.TemporaryDirectory() as spill,
        local_cluster(local_directory=spill, **options) as cluster,
        Client(cluster) as client,
    ):
        workers = set(client.nthreads())
        start = time.perf_counter()
        model = model_for(job, n_trees).fit(frame_of(job, dtype=np.float64))
        seconds = time.perf_counter() - start
        client.submit(int).result()  # events travel in order with tasks
        traffic = client.get_events("yanagi")[-1][1]
        print(f"{model.n_rows_:,} rows, {n_rows * 29 * 8 / 1e9:.2f} GB raw, on two workers of {limit / 1e9:g} GB")
        print(f"{n_trees} trees in {seconds:.1f} s; workers lost: {len(workers - set(client.nthreads()))}")
    sent, received = (traffic[way] / traffic["shards"] / n_trees for way in ("sent", "received"))
    print(
        f"A tree: {traffic['calls'] / n_trees:.1f} round trips; each worker gets {sent:,.0f} B, sends {received:,.0f}"
    )


if __name__ == "__main__":
    fit_larger_than_a_worker()
