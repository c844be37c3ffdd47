"""Values that stay on the workers, one for each partition. Dask computes a lost one again."""

import functools
import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future

from yanagi.core.errors import YanagiError
from yanagi.distributed.connecting import large_graphs_allowed
from yanagi.distributed.jobs import packed
from yanagi.parallel.threads import limited_to

_FAN_IN = 8


@dataclass(frozen=True)
class Parts:
    client: Client
    futures: list[Future]

    def map(self, function: Callable[..., Any], each: Sequence[Any] | None = None) -> "Parts":
        """Start `function(part)`, or `function(part, each[k])`, where each part lies."""
        groups = [[future] for future in self.futures]
        return self._submit(function, groups, [()] * len(groups) if each is None else [(own,) for own in each])

    def _submit(self, function: Callable[..., Any], groups: list[list[Future]], more: list[Any]) -> "Parts":
        with large_graphs_allowed():
            job = self.client.submit(bytes, packed(function), pure=False)
        return Parts(self.client, self.client.map(_on_parts, groups, list(map(packed, more)), job=job, pure=False))

    def only(self, numbers: Iterable[int]) -> "Parts":
        return Parts(self.client, [self.futures[number] for number in numbers])

    def gather(self) -> list[Any]:
        results = list(self.client.gather(self.futures))
        mistakes = mistakes_among(results)
        if mistakes:
            raise mistakes[0]
        return results

    def reduce(self, merge: Callable[[list[Any]], Any]) -> Any:
        """Merge neighbours on the workers, a few at a time, until one value is left."""
        parts = self
        merging = functools.partial(_listed, merge)
        while len(parts.futures) > 1:
            groups = [parts.futures[k : k + _FAN_IN] for k in range(0, len(parts.futures), _FAN_IN)]
            parts = self._submit(merging, groups, [()] * len(groups))
        return parts.gather()[0]

    def together(self, function: Callable[[list[Any]], Any]) -> Any:
        """A function of all the parts at once, on one worker."""
        return self._submit(functools.partial(_listed, function), [self.futures], [()]).gather()[0]

    def release(self) -> None:
        """Let the workers drop these. What was computed from them can still be computed again."""
        for future in self.futures:
            future.release()


def _listed(function: Callable[[list[Any]], Any], *parts: Any) -> Any:
    return function(list(parts))


def mistakes_among(values: list[Any]) -> list[YanagiError]:
    return [value for value in values if isinstance(value, YanagiError)]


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
