"""Independent jobs on the workers: folds, candidates, groups and batches."""

import functools
import pickle
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from distributed import Client, Future, WorkerPlugin, as_completed, get_worker
from distributed.protocol.pickle import dumps

from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, collected, warn
from yanagi.distributed.connecting import connected, large_graphs_allowed, workers_of
from yanagi.parallel.job_progress import job_done, jobs_reporting_to
from yanagi.parallel.threads import limited_to, spans

_BYTES_A_MESSAGE = 2**29
_TASKS_A_THREAD = 32
_unpacking = threading.Lock()


class _Parcel(WorkerPlugin):
    """Dask hands a plugin to every worker, also to one that joins later, and never moves or drops it."""

    def __init__(self, payload: bytes) -> None:
        self.payload = payload
        self.opened: list[Any] = []


class Shared(NamedTuple):
    """Stands for a value that every worker has."""

    names: tuple[str, ...]

    def value(self) -> Any:
        """On a worker. All of its threads get the same object."""
        parcels: list[Any] = [get_worker().plugins[name] for name in self.names]
        with _unpacking:
            if not parcels[0].opened:
                parcels[0].opened.append(pickle.loads(b"".join(parcel.payload for parcel in parcels)))
                for parcel in parcels:
                    parcel.payload = b""
        return parcels[0].opened[0]


def packed(value: Any) -> bytes:
    """Pickled, so that Dask neither searches it for futures nor takes its text for keys."""
    try:
        return bytes(dumps(value))
    except (TypeError, AttributeError, pickle.PicklingError) as problem:
        raise YanagiError(f"The work cannot be sent to the cluster, as it does not pickle: {problem}") from problem


def mistakes_among(values: list[Any]) -> list[YanagiError]:
    """A user's mistake travels as a task's result."""
    return [value for value in values if isinstance(value, YanagiError)]


class Workers:
    """The executor on a cluster. Of a `functools.partial`, each argument goes to each worker once."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._shared = dict[int, tuple[Any, Shared]]()

    def share(self, value: Any) -> Shared:
        if id(value) not in self._shared:
            payload = packed(value)
            stem = f"yanagi-{uuid.uuid4().hex}"
            starts = range(0, len(payload), _BYTES_A_MESSAGE)
            shared = Shared(tuple(f"{stem}-{start}" for start in starts))
            self._shared[id(value)] = value, shared
            for name, start in zip(shared.names, starts, strict=True):
                parcel = _Parcel(payload[start : start + _BYTES_A_MESSAGE])
                try:
                    self.client.register_plugin(parcel, name)
                except OSError:  # a worker died meanwhile, so there is no telling which others have it
                    self.client.register_plugin(parcel, name)
        return self._shared[id(value)][1]

    def _submit(self, function: Callable[..., Any], items: Sequence[Any], n_threads: int) -> Future:
        shared = []
        if isinstance(function, functools.partial):
            shared = [self.share(value) for value in function.args]
            function = functools.partial(function.func, **function.keywords)
        task = packed((function, shared, items, n_threads))
        with large_graphs_allowed():
            return self.client.submit(_run_jobs, task, pure=False)

    def _n_threads(self) -> int:
        return sum(worker.n_threads for worker in workers_of(self.client))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """Results in order. Thousands of small jobs travel in batches."""
        jobs = list(items)
        if not jobs:
            return []
        n_threads = self._n_threads()
        batches = [jobs[start:stop] for start, stop in spans(len(jobs), _TASKS_A_THREAD * n_threads)]
        results: dict[Future, list[Any]] = {}
        try:
            for batch in batches:
                results[self._submit(function, batch, max(1, n_threads // len(batches)))] = []
            for future in as_completed(results, loop=self.client.loop):
                results[future] = _received(future)
        finally:
            for future in results:
                future.release()
        return [result for batch in results.values() for result in batch]

    def stream(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        """`map` for items that do not all fit in memory: it takes only enough of them to keep the workers busy."""
        waiting = deque[Future]()
        most = 2 * self._n_threads()
        for item in items:
            waiting.append(self._submit(function, [item], 1))
            if len(waiting) > most:
                yield from _received(waiting.popleft())
        while waiting:
            yield from _received(waiting.popleft())

    def close(self) -> None:
        for _, shared in self._shared.values():
            for name in shared.names if self.client.status == "running" else ():
                with suppress(OSError, ValueError):  # a worker that has died holds nothing
                    self.client.unregister_worker_plugin(name)


def _run_jobs(task: bytes) -> tuple[list[Any] | YanagiError, int, list[Notice]]:
    """The results or a user's mistake, the steps of progress that the jobs reported, and their warnings."""
    function, bound, items, n_threads = pickle.loads(task)
    values = [shared.value() for shared in bound]
    steps = list[int]()
    try:
        with (
            jobs_reporting_to(steps.append),
            limited_to(min(n_threads, get_worker().state.nthreads)),
            collected() as warnings,
        ):
            return [function(*values, item) for item in items], sum(steps), warnings
    except YanagiError as mistake:
        return mistake, 0, []


def _received(future: Future) -> list[Any]:
    results, n_steps, warnings = future.result()
    if isinstance(results, YanagiError):
        raise results
    advance = job_done.get()
    if advance:
        advance(n_steps)
    for notice in warnings:
        warn(notice)
    return list(results)


@contextmanager
def executor(client: Any) -> Iterator[Workers]:
    """The workers let go of all that was shared with them when the block ends."""
    with connected(client) as opened, closing(Workers(opened)) as workers:
        yield workers


@contextmanager
def stream(client: Any) -> Iterator[Callable[..., Iterator[Any]]]:
    with executor(client) as workers:
        yield workers.stream
