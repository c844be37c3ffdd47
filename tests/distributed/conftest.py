import os
import signal
import time
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from yanagi.distributed.connecting import local_cluster
from yanagi.trees import binning


@pytest.fixture(scope="session")
def cluster():
    with local_cluster(n_workers=2, threads_per_worker=1, silence_logs=50) as started:
        yield started


@pytest.fixture(autouse=True)
def patient():
    """A busy machine may take longer to answer than a user would be asked to wait."""
    with dask.config.set({"distributed.comm.timeouts.connect": "10 minutes"}):
        yield


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected


@pytest.fixture
def kill_a_worker(client):
    """Kills one of this cluster's worker processes outright. Its nanny starts another."""
    victim = max(client.run(os.getpid).values())
    yield lambda: os.kill(victim, signal.SIGKILL)
    deadline = time.monotonic() + 120
    while len(alive := client.run(os.getpid, on_error="ignore")) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert victim not in alive.values()


@pytest.fixture
def large_from_1000_rows(monkeypatch):
    monkeypatch.setattr(binning, "SAMPLE_ROWS", 1000)


@pytest.fixture(scope="session")
def table():
    """Every kind of column, with gaps, and with levels and classes that only the last rows have."""
    rng, n = np.random.default_rng(0), 3000
    x, shop = rng.normal(size=(3, n)), rng.integers(12, size=n)
    shop[-40:] = 12
    y = np.exp(0.3 * (x[0] * x[1] + x[2] + shop % 3 + rng.normal(size=n)))
    return pd.DataFrame(
        {
            "a": x[0],
            "b": x[1].astype(np.float32),
            "gappy": np.where((rng.random(n) < 0.1) | (np.arange(n) < 11), np.nan, x[2]),
            "count": rng.poisson(3, n),
            "flag": rng.random(n) < 0.3,
            "shop": pd.Series([f"shop {k}" for k in shop]).mask(rng.random(n) < 0.03),
            "size": pd.Categorical.from_codes(rng.integers(3, size=n), ["S", "M", "L", "XL"], ordered=True),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n) // 10, "D"),
            "y": y,
            "kind": np.where(np.arange(n) >= n - 25, "a rare one", np.where(y > 1.3, "high", "low")),
            "weight": rng.random(n) * (rng.random(n) < 0.9) * (np.arange(n) >= 5),
            "person": rng.integers(300, size=n).astype(str),
        }
    )


@pytest.fixture(scope="session")
def partitioned():
    def cut(frame, bounds=(0, 0, 5, 11, 1200, 1200, 2950)):
        """Uneven partitions: some empty, one that has only weights of 0, and one with only gaps in a column."""
        edges = [*bounds, len(frame)]
        pieces = [dask.delayed(frame.iloc[a:b]) for a, b in pairwise(edges)]
        return dd.from_delayed(pieces, meta=frame.iloc[:0], verify_meta=False)

    return cut
