"""Reaching a scheduler, and putting Dask's failures in our own words."""

import asyncio
import ssl
import threading
import warnings
from collections.abc import Coroutine, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import dask
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker, LocalCluster, get_client
from distributed.deploy import Cluster

from yanagi.core.errors import YanagiError
from yanagi.parallel.partitions import Room
from yanagi.parallel.threads import result_of

_CONNECT_TIMEOUT = "distributed.comm.timeouts.connect"
_SECONDS_TO_CONNECT = 4  # to try an address, unless the user has set that timeout
_SECONDS_FOR_A_WORKER = 120
_USABLE_MEMORY = 0.8  # past this share of its limit, Dask pauses a worker
_ADDRESS_ADVICE = "Give a scheduler's address as tcp://HOST:PORT, or 'local' for workers on this machine."
_TLS_ADVICE = "Set ca-file, client.cert and client.key under distributed.comm.tls in Dask's configuration."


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
            given = stack.enter_context(_started())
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


def _started() -> LocalCluster:
    try:
        return local_cluster()
    except (OSError, RuntimeError, TypeError, ValueError, KeyError) as problem:
        raise YanagiError(f"Cannot start Dask workers on this machine. {_cause(problem)}") from problem


def _opened(given: Cluster | str) -> Client:
    """A client with the user's own Dask settings."""
    try:
        if isinstance(given, str):
            _run_aside(_try_address(given))
        return Client(given, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError, KeyError, ImportError) as problem:
        raise YanagiError(f"Cannot reach a Dask scheduler at {given!r}. {_cause(problem)}") from problem


def _run_aside(work: Coroutine[Any, Any, None]) -> None:
    """On another thread, as a notebook's own has a loop already. It is a daemon, so that Ctrl-C need not wait."""
    outcome = Future[None]()

    def run() -> None:
        try:
            asyncio.run(work)
        except BaseException as problem:
            outcome.set_exception(problem)
        else:
            outcome.set_result(None)

    threading.Thread(target=run, daemon=True).start()
    result_of(outcome)


async def _try_address(address: str) -> None:
    """Dask would dial a mistyped address for half a minute, and wait for ever on a port that takes a call in silence.

    A client keeps its timeout for all that it does later, so this one is thrown away.
    """
    patience = parse_timedelta(dask.config.get(_CONNECT_TIMEOUT))
    dialling = patience if _timeout_is_set() else _SECONDS_TO_CONNECT
    client = Client(address, timeout=dialling, set_as_default=False, asynchronous=True)
    try:
        async with asyncio.timeout(patience):
            await client
    finally:
        await client.close()  # or one that failed would block whichever thread collects it, waiting for this loop


def _timeout_is_set() -> bool:
    """By identity, since a user may ask for the very value that is Dask's default."""
    chosen = dask.config.get(_CONNECT_TIMEOUT)
    return chosen is not dask.config.get(_CONNECT_TIMEOUT, config=dask.config.merge(*dask.config.defaults))


def _cause(problem: BaseException) -> str:
    """What to do about a failure to connect."""
    while problem.__cause__ is not None and not isinstance(problem, OSError):
        problem = problem.__cause__
    said = str(problem).rstrip(".")
    if isinstance(problem, TypeError) and "ssl_context" in said:
        return f"TLS needs certificates, and Dask has none. {_TLS_ADVICE}"
    if "encryption required" in said:
        return "Dask's setting distributed.comm.require-encryption allows only an address like tls://HOST:PORT."
    if isinstance(problem, FileNotFoundError | ssl.SSLError) or isinstance(problem.__cause__, ssl.SSLError):
        return f"A TLS certificate is missing or was not accepted ({problem.__cause__ or said}). {_TLS_ADVICE}"
    if isinstance(problem, OSError):
        return f"Check that it runs there. {_ADDRESS_ADVICE} To wait longer, set Dask's {_CONNECT_TIMEOUT}."
    return f"Dask says: {said:.200}. Check its settings. {_ADDRESS_ADVICE}"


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
    while True:
        found = client.scheduler_info(n_workers=-1)["workers"]
        if found:
            break
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise YanagiError("The Dask scheduler has no workers. Start some with: dask worker ADDRESS") from None
    return [Worker(at, about["nthreads"], about["memory_limit"] or float("inf")) for at, about in sorted(found.items())]


def check_room(worker: Worker, n_rows: int, room: Room) -> None:
    """Refuse work that would only get the worker killed."""
    n_bytes = n_rows * (room.bytes_a_row + room.bytes_a_row_and_thread * worker.n_threads)
    if n_bytes > _USABLE_MEMORY * worker.memory:
        raise YanagiError(
            f"{room.what} takes about {n_bytes / 1e9:.3g} GB, which does not fit in a worker limited to "
            f"{worker.memory / 1e9:.3g} GB. {room.remedy}"
        )


@contextmanager
def large_graphs_allowed() -> Iterator[None]:
    """Dask advises scattering instead, but scattered data is lost for good with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
