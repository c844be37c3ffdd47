"""`Partitions` on a Dask cluster: a value on the workers for each. Dask computes a lost one again."""

import functools
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from distributed import Client, Future, get_worker

from yanagi.core.errors import YanagiError
from yanagi.distributed.actors import Actors, Blueprint
from yanagi.distributed.connecting import check_room, large_graphs_allowed, workers_of
from yanagi.distributed.jobs import Workers, mistakes_among, packed
from yanagi.parallel.partitions import Partitions, Room
from yanagi.parallel.shards import Shards
from yanagi.parallel.threads import limited_to, spans

_FAN_IN = 8


@dataclass(frozen=True)
class Parts(Partitions[Any]):
    """`map` only notes a step. The steps run when a result is asked for, each time, and nothing between is kept."""

    client: Client
    futures: list[Future]
    steps: tuple[Callable[..., Any], ...] = ()
    arguments: tuple[Sequence[Any] | None, ...] = ()
    """For each step, nothing or an argument for each part."""

    @property
    def whole(self) -> None:
        return None

    def map(self, function: Callable[..., Any], each: Sequence[Any] | None = None) -> "Parts":
        return replace(self, steps=(*self.steps, function), arguments=(*self.arguments, each))

    def only(self, numbers: Iterable[int]) -> "Parts":
        kept = list(numbers)
        arguments = tuple(None if each is None else [each[k] for k in kept] for each in self.arguments)
        return replace(self, futures=[self.futures[k] for k in kept], arguments=arguments)

    def kept(self) -> "Parts":
        """Start the steps, and keep their results on the workers."""
        if not self.steps:
            return self
        own = [[() if each is None else (each[k],) for each in self.arguments] for k in range(len(self.futures))]
        return self._submit(functools.partial(_in_turn, self.steps), [[future] for future in self.futures], own)

    def _submit(self, function: Callable[..., Any], groups: list[list[Future]], more: list[Any]) -> "Parts":
        with large_graphs_allowed():
            job = self.client.submit(bytes, packed(function), pure=False)
            futures = self.client.map(_on_parts, groups, list(map(packed, more)), job=job, pure=False)
        return Parts(self.client, futures)

    def gather(self) -> list[Any]:
        results = list(self.client.gather(self.kept().futures))
        mistakes = mistakes_among(results)
        if mistakes:
            raise mistakes[0]
        return results

    def reduce(self, merge: Callable[[list[Any]], Any]) -> Any:
        """On the workers, a few at a time."""
        parts = self.kept()
        merging = functools.partial(_listed, merge)
        while len(parts.futures) > 1:
            groups = [parts.futures[k : k + _FAN_IN] for k in range(0, len(parts.futures), _FAN_IN)]
            parts = self._submit(merging, groups, [() for _ in groups])
        return parts.gather()[0]

    def together(self, function: Callable[[list[Any]], Any]) -> Any:
        """A function of all the parts at once, on one worker."""
        return self._submit(functools.partial(_listed, function), [self.kept().futures], [()]).gather()[0]

    def share_out(
        self,
        job: Callable[[Any, slice], Any],
        n_items: int,
        *,
        pack: Callable[[Any], Any],
        join: Callable[[list[Any]], Any],
        n_rows: int,
        room: Room,
    ) -> list[Any]:
        workers = workers_of(self.client)
        for worker in workers:
            check_room(worker, n_rows, room)
        pieces = self.map(pack).kept().futures
        with closing(Workers(self.client)) as shelf:
            shared = shelf.share((join, job))
            shares = []
            for worker, span in zip(workers, spans(n_items, len(workers)), strict=False):
                where: dict[str, Any] = {"workers": [worker.address], "allow_other_workers": True}
                shares.append(self.client.submit(_do_share, packed((shared, span)), pieces, pure=False, **where))
            return Parts(self.client, shares).gather()

    @contextmanager
    def shards(
        self, make: Callable[[list[Any], list[slice], int], Any], counts: Sequence[int], room: Room, n_jobs: int | None
    ) -> Iterator[Shards]:
        """One on each worker, with rows in proportion to its threads, wherever the partitions begin and end."""
        workers = workers_of(self.client)
        starts = np.cumsum([0, *counts])
        threads = np.cumsum([0, *(worker.n_threads for worker in workers)])
        bounds = (threads * starts[-1] // threads[-1]).tolist()
        pieces = self.kept().futures
        blueprints = []
        for worker, start, stop in zip(workers, bounds, bounds[1:], strict=False):
            check_room(worker, stop - start, room)
            if start < stop:
                first = starts.searchsorted(start, "right") - 1
                last = starts.searchsorted(stop)
                cuts = [slice(max(start - at, 0), stop - at) for at in starts[first:last].tolist()]
                made = functools.partial(_made, make, cuts, start)
                blueprints.append(Blueprint(made, pieces[first:last], worker.address))
        with closing(Actors(self.client, blueprints, n_jobs)) as actors:
            self.release()
            yield actors

    def release(self) -> None:
        """Let the workers drop these. What was computed from them can still be computed again."""
        for future in self.futures:
            future.release()


def _in_turn(steps: Sequence[Callable[..., Any]], part: Any, *arguments: tuple[Any, ...]) -> Any:
    for step, own in zip(steps, arguments, strict=True):
        part = step(part, *own)
    return part


def _listed(function: Callable[[list[Any]], Any], *parts: Any) -> Any:
    return function(list(parts))


def _made(make: Callable[..., Any], cuts: list[slice], first_row: int, pieces: list[Any]) -> Any:
    return make(pieces, cuts, first_row)


def _do_share(task: bytes, pieces: list[Any]) -> Any:
    shared, span = pickle.loads(task)
    join, job = shared.value()
    with limited_to(get_worker().state.nthreads):
        return job(join(pieces), slice(*span))


def _on_parts(parts: list[Any], more: bytes, job: bytes) -> Any:
    """A user's mistake travels as a result, or else every worker would log a traceback for it."""
    mistakes = mistakes_among(parts)
    if mistakes:
        return mistakes[0]
    try:
        with limited_to(1):  # Dask runs a task on each of a worker's threads
            return pickle.loads(job)(*parts, *pickle.loads(more))
    except YanagiError as mistake:
        return mistake.with_traceback(None)
