"""One pool of threads and one budget, shared by everything that runs in parallel."""

import contextvars
import functools
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Protocol, TypeVar

from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 1024
_SECONDS_DEAF = 0.1
_budget: contextvars.ContextVar[int | None] = contextvars.ContextVar("budget", default=None)
_stop_signals: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar("stop", default=())


class Executor(Protocol):
    """Runs independent jobs. Threads are one kind, and a cluster is another."""

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`[function(item) for item in items]`."""


class _Stopped(BaseException):
    """Unwinds a job whose sibling failed or was interrupted."""


@functools.cache
def _pool() -> list[ThreadPoolExecutor]:
    """The threads that nobody has borrowed, each as an executor of its own.

    One large executor would start another thread whenever the last was slow to report itself idle.
    """
    return []


def _borrow() -> ThreadPoolExecutor:
    try:
        return _pool().pop()
    except IndexError:
        return ThreadPoolExecutor(1, thread_name_prefix="yanagi")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@functools.cache
def _cores() -> int:
    from joblib import cpu_count  # it knows about container limits

    return int(cpu_count())


def thread_count(n_jobs: int | None = None) -> int:
    """The threads to use here. None and -1 mean all cores, or this job's share inside a parallel job."""
    budget = _budget.get()
    if n_jobs is None:
        return budget or _cores()
    check_number("n_jobs", n_jobs, at_most=_MOST_THREADS, whole=True, also=(None,))
    if n_jobs == 0:
        raise YanagiError("n_jobs must not be 0: give a number of threads, or -1 for all cores.")
    wanted = int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    return min(wanted, budget or wanted)


@contextmanager
def limited_to(n_jobs: int | None) -> Iterator[None]:
    """Set the budget for all parallel work inside this block."""
    token = _budget.set(thread_count(n_jobs))
    try:
        yield
    finally:
        _budget.reset(token)


def spans(n_items: int, n_spans: int, smallest: int = 1) -> list[tuple[int, int]]:
    """Cut range(n_items) into at most `n_spans` even (start, stop) pieces of at least `smallest` items."""
    n_spans = max(1, min(n_spans, n_items // smallest))
    return list(itertools.pairwise(n_items * k // n_spans for k in range(n_spans + 1)))


def checkpoint() -> None:
    """Call between the steps of a long job. Only the main thread sees Ctrl-C; this stops the others."""
    if any(signal.is_set() for signal in _stop_signals.get()):
        raise _Stopped


def result_of(future: Future[Result]) -> Result:
    """Wait for a call. On Windows, Ctrl-C is heard only between waits, so these are short."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_SECONDS_DEAF)
    return future.result()


@contextmanager
def helped_by(calls: Iterable[Callable[[], None]]) -> Iterator[list[Future[None]]]:
    """Start each call on a thread of the pool, which is lent until the block ends. The caller accounts for them.

    By then each call must be over or about to end. One that has not begun is dropped.
    """
    pool = _pool()
    threads = []
    futures = []
    try:
        for call in calls:
            threads.append(_borrow())
            futures.append(threads[-1].submit(contextvars.copy_context().run, call))
        yield futures
    finally:
        for future in futures:
            future.cancel()
        pool.extend(reversed(threads))  # so that the same threads get the same calls next time


class Threads:
    """The executor on this machine's cores. Parallel work inside a job shares the same threads."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = thread_count(n_jobs)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Results in order. Items are handed out as threads come free, and the calling thread takes part."""
        jobs = list(items)
        if len(jobs) == 1 and self.count == _budget.get():  # nothing to share out, as in each round of many classes
            checkpoint()
            return [contextvars.copy_context().run(function, jobs[0])]
        n_workers = max(1, min(self.count, len(jobs)))
        results: list[Any] = [None] * len(jobs)
        tickets = itertools.count()
        stop = threading.Event()
        failures = []

        def work() -> None:
            _budget.set(self.count // n_workers)
            _stop_signals.set((*_stop_signals.get(), stop))
            try:
                for index in tickets:
                    if index >= len(jobs):
                        break
                    checkpoint()
                    results[index] = function(jobs[index])
            except BaseException as failure:
                failures.append(failure)
                stop.set()

        try:
            with helped_by([work] * (n_workers - 1)) as others:
                contextvars.copy_context().run(work)
                for other in others:
                    if not other.cancel():  # one that has yet to begin would find nothing left to do
                        result_of(other)
        finally:
            stop.set()
        if failures:
            raise failures[0]
        return results
