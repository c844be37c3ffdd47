"""Objects that live on the workers as Dask actors, and come back after their worker dies.

Every call is written in a journal. A lost object is made again from its pieces, which Dask recomputes, and then
replays the journal.
"""

import asyncio
import pickle
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from distributed import Client, Future, KilledWorker, get_worker, wait
from distributed.actor import ProxyRPC

from yanagi.core.errors import YanagiError
from yanagi.distributed.connecting import workers_of
from yanagi.distributed.jobs import mistakes_among, packed
from yanagi.parallel.threads import limited_to

_MOST_LOSSES = 3  # in one call
_SECONDS_FOR_A_SUCCESSOR = 5
_SECONDS_TO_ANSWER_DIRECTLY = 2
_SECONDS_BETWEEN_LOOKS = 0.1


class Blueprint(NamedTuple):
    """`make(pieces)` gives the object. Its `replay` takes a function that yields the earlier (method, arguments)."""

    make: Callable[[list[Any]], Any]
    pieces: list[Future]
    address: str


@dataclass
class _Answer:
    """Dask pickles it whole, and sends its arrays without copying them."""

    value: Any = None


class _Host:
    """The actor."""

    def __init__(self, make: bytes, n_jobs: int | None, pieces: list[Any]) -> None:
        self.n_threads = get_worker().state.nthreads
        mistakes = mistakes_among(pieces)
        if mistakes:
            raise mistakes[0]
        with limited_to(self.n_threads), limited_to(n_jobs):
            self.shard = pickle.loads(make)(pieces)
            self.n_jobs = n_jobs

    def call(self, entry: bytes) -> _Answer:
        method, arguments = _opened(entry)
        with limited_to(self.n_threads), limited_to(self.n_jobs):
            return _Answer(getattr(self.shard, method)(*arguments))

    def replay(self, journal: Sequence[bytes]) -> _Answer:
        with limited_to(self.n_threads), limited_to(self.n_jobs):
            self.shard.replay(lambda: map(_opened, journal))
        return _Answer()


def _opened(entry: bytes) -> Any:
    return pickle.loads(zlib.decompress(entry))


@dataclass
class _Seat:
    """Where one of them lives."""

    blueprint: Blueprint
    actor: Future
    address: str = ""
    line: Any = None


class Actors:
    """`Shards` on a cluster."""

    def __init__(self, client: Client, blueprints: Sequence[Blueprint], n_jobs: int | None) -> None:
        self._client = client
        self._n_jobs = n_jobs
        self._journal = list[bytes]()
        self._traffic = Counter[str]()
        self._seats = [_Seat(blueprint, self._start(blueprint, blueprint.address)) for blueprint in blueprints]

    def ask(self, method: str, *args: Any) -> list[Any]:
        entry = zlib.compress(pickle.dumps((method, args), pickle.HIGHEST_PROTOCOL), 1)
        answers: dict[int, Any] = {}
        for attempt in range(_MOST_LOSSES + 1):
            waiting = {k: seat for k, seat in enumerate(self._seats) if k not in answers}
            for seat in waiting.values() if attempt else ():
                self._rebuild(seat)
            ready = {k: seat for k, seat in waiting.items() if seat.line or self._settle(seat)}
            answers |= self._client.sync(_call_all, ready, "call", entry)
            if len(answers) == len(self._seats):
                self._journal.append(entry)
                in_order = [answers[k] for k in range(len(answers))]
                n_bytes = sum(array.nbytes for answer in in_order if isinstance(answer, tuple) for array in answer)
                self._traffic.update(calls=1, sent=len(entry) * len(answers), received=n_bytes)
                return in_order
        raise YanagiError(
            "A shard's worker died each time that the shard was rebuilt, most likely for lack of memory. "
            "Add workers, or give them more memory."
        )

    def _start(self, blueprint: Blueprint, address: str) -> Future:
        where: dict[str, Any] = {"workers": [address], "allow_other_workers": True}
        arguments = packed(blueprint.make), self._n_jobs, blueprint.pieces
        return self._client.submit(_Host, *arguments, actor=True, pure=False, **where)

    def _settle(self, seat: _Seat) -> bool:
        """Wait for a new actor, and bring it up to date. False if that one is lost too."""
        wait(seat.actor)
        if seat.actor.status == "error":
            failure = seat.actor.exception()
            if not _is_loss(failure):
                raise failure
        addresses = self._client.who_has([seat.actor]).get(seat.actor.key)
        if not addresses:
            return False
        seat.address = addresses[0]
        seat.line = self._client.sync(self._line_to, seat.address)
        return bool(self._client.sync(_call_all, {0: seat}, "replay", self._journal))

    async def _line_to(self, address: str) -> Any:
        """Straight to the worker if the network allows, and otherwise through the scheduler."""
        if self._client.direct_to_workers is not False:
            try:
                await asyncio.wait_for(self._client.rpc(address).identity(), _SECONDS_TO_ANSWER_DIRECTLY)
                return self._client.rpc(address)
            except OSError:
                pass
        return ProxyRPC(self._client.scheduler, address)

    def _rebuild(self, seat: _Seat) -> None:
        """On the worker with the fewest shards. A nanny takes a moment to replace a worker, which is worth a wait."""
        deadline = time.monotonic() + _SECONDS_FOR_A_SUCCESSOR
        failed = seat.address
        load = Counter(other.address for other in self._seats)
        seat.actor.release()
        while True:
            known = [worker.address for worker in workers_of(self._client)]
            address = min(known, key=lambda address: (address == failed, load[address]))
            if not load[address] or time.monotonic() > deadline:
                break
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        seat.actor = self._start(seat.blueprint, address)
        seat.address = address
        seat.line = None
        self._traffic.update(rebuilt=1)

    def close(self) -> None:
        """Free the workers, and leave the counts of calls, bytes and rebuilt shards in Dask's event log."""
        for seat in self._seats:
            for future in (seat.actor, *seat.blueprint.pieces):
                future.release()
        if self._client.status == "running":
            self._client.log_event("yanagi", {"shards": len(self._seats), "rebuilt": 0, **self._traffic})


def _is_loss(failure: BaseException) -> bool:
    return isinstance(failure, KilledWorker) or "Actor was lost" in str(failure)


async def _call_all(seats: dict[int, _Seat], method: str, argument: Any) -> dict[int, Any]:
    """The answers of those that are still there."""
    calls = {
        k: asyncio.ensure_future(seat.line.actor_execute(actor=seat.actor.key, function=method, args=[argument]))
        for k, seat in seats.items()
    }
    while calls and (await asyncio.wait(calls.values(), timeout=_SECONDS_BETWEEN_LOOKS))[1]:
        for k, call in calls.items():
            if seats[k].actor.status != "finished":  # Dask would go on dialling a dead worker for half a minute
                call.cancel()
    replies = {k: call.result() for k, call in calls.items() if not call.cancelled() and not call.exception()}
    for reply in replies.values():
        if reply["status"] != "OK":
            raise reply["exception"]
    return {k: reply["result"].value for k, reply in replies.items()}
