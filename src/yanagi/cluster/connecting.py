"""Reaching a scheduler, and putting Dask's failures in our own words."""

import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from distributed import Client, KilledWorker, LocalCluster, get_client
from distributed.deploy import Cluster

from yanagi.errors import YanagiError

_SECONDS_TO_CONNECT = 4
_SECONDS_FOR_A_WORKER = 120
_USABLE_MEMORY = 0.8  # past this share of its limit, Dask pauses a worker


class Worker(NamedTuple):
    address: str
    n_threads: int
    memory: float


def local_cluster(**options: Any) -> LocalCluster:
    """Worker processes on this machine, which no other machine can reach."""
    status_page = {"dashboard_address": "127.0.0.1:0"}  # it is served even without a dashboard
    return LocalCluster(host="127.0.0.1", dashboard_address=None, scheduler_kwargs=status_page, **options)


@contextmanager
def connected(given: Any) -> Iterator[Client]:
    """From a client, a cluster, an address, "local", or None for the current one. What it opens, it closes."""
    given = _current_client() if given is None else given
    if not isinstance(given, Client | Cluster | str) or given == "":
        raise YanagiError(f"client must be a Dask Client, a scheduler's address or 'local'; got {given!r:.60}.")
    with ExitStack() as stack:
        if given == "local":
            given = stack.enter_context(local_cluster())
        client = given if isinstance(given, Client) else stack.enter_context(_opened(given))
        if client.status != "running":
            raise YanagiError(f"The Dask client is {client.status}. Connect a new one.")
        workers_of(client)
        try:
            with client.as_current():
                yield client
        except KilledWorker as problem:
            raise YanagiError(
                "The same task killed several workers in turn, most likely by filling their memory. "
                "Use smaller partitions, or give the workers more memory."
            ) from problem
        except (CancelledError, OSError) as problem:
            if isinstance(problem, OSError) and client.status == "running":
                raise
            raise YanagiError("The Dask scheduler went away or cancelled the work. Check that it runs.") from problem


def _opened(given: Any) -> Client:
    try:
        return Client(given, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as problem:
        raise YanagiError(
            f"Cannot reach a Dask scheduler at {given!r}. Check that it runs there, and give its address as "
            "tcp://HOST:PORT, or 'local' for workers on this machine."
        ) from problem


def _current_client() -> Client:
    """The one that Dask itself would use for a frame."""
    try:
        return get_client()
    except ValueError:
        raise YanagiError(
            "A Dask DataFrame needs a cluster. Start or join one first, with dask.distributed.Client()."
        ) from None


def workers_of(client: Client) -> list[Worker]:
    """At least one worker. A cluster that is still starting is waited for."""
    while not (found := client.scheduler_info(n_workers=-1)["workers"]):
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise YanagiError("The Dask scheduler has no workers. Start some with: dask worker ADDRESS") from None
    return [Worker(at, about["nthreads"], about["memory_limit"] or float("inf")) for at, about in sorted(found.items())]


def check_room(worker: Worker, n_bytes: float, what: str, remedy: str) -> None:
    """Refuse work that would only get the worker killed."""
    if n_bytes > _USABLE_MEMORY * worker.memory:
        raise YanagiError(
            f"{what} takes about {n_bytes / 1e9:.3g} GB, which does not fit in a worker limited to "
            f"{worker.memory / 1e9:.3g} GB. {remedy}"
        )


@contextmanager
def large_graphs_allowed() -> Iterator[None]:
    """Dask advises scattering instead, but scattered data is lost for good with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
