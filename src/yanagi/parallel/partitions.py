"""A table in pieces, wherever they lie. A table in memory is the case of one piece."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol, TypeVar

from yanagi.parallel.shards import LocalShards, Shards

Part = TypeVar("Part")
Result = TypeVar("Result")
Piece = TypeVar("Piece")
Whole = TypeVar("Whole")


@dataclass(frozen=True, kw_only=True)
class Room:
    """The memory that some work takes on a worker, by which a cluster refuses what would only get it killed."""

    what: str
    remedy: str
    bytes_a_row: int
    bytes_a_row_and_thread: int = 0


class Partitions(Protocol[Part]):
    """A value for each run of a table's rows, in the order of the rows.

    A function may be sent to other machines, and be called more than once. So it must have no effect but its result,
    and should refer only to what it needs: not to a model, or to other partitions.
    """

    @property
    def whole(self) -> Part | None:
        """The one part, if all rows are in this process."""

    def map(self, function: Callable[..., Result], each: Sequence[Any] | None = None) -> "Partitions[Result]":
        """`function(part)`, or `function(part, each[k])`, where each part lies."""

    def only(self, numbers: Iterable[int]) -> "Partitions[Part]":
        """Some of the parts."""

    def gather(self) -> list[Part]:
        """Bring every part here."""

    def reduce(self, merge: Callable[[list[Any]], Any]) -> Part:
        """Merge runs of neighbours until one value is left. A lone part is returned as it is."""

    def share_out(
        self,
        job: Callable[[Whole, slice], Result],
        n_items: int,
        *,
        pack: Callable[[Part], Piece],
        join: Callable[[list[Piece]], Whole],
        n_rows: int,
        room: Room,
    ) -> list[Result]:
        """Every worker joins all the packed parts, of `n_rows`, and does the job for its slice of `n_items`."""

    def shards(
        self, make: Callable[[list[Any], list[slice], int], Any], counts: Sequence[int], room: Room, n_jobs: int | None
    ) -> AbstractContextManager[Shards]:
        """Objects that each keep a run of the rows, of which the parts have `counts`. The parts are then let go.

        `make(parts, cuts, first_row)` builds one from a slice of each of some parts. One that is lost is built again,
        and its `replay` is given a function that yields each earlier (method, arguments).
        """


class InMemory(Partitions[Part]):
    """Parts in this process. Nothing is copied, and `map` does its work at once."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self._parts = list(parts)

    @property
    def whole(self) -> Part | None:
        return self._parts[0] if len(self._parts) == 1 else None

    def map(self, function: Callable[..., Result], each: Sequence[Any] | None = None) -> "InMemory[Result]":
        if each is None:
            return InMemory([function(part) for part in self._parts])
        return InMemory([function(part, own) for part, own in zip(self._parts, each, strict=True)])

    def only(self, numbers: Iterable[int]) -> "InMemory[Part]":
        return InMemory(self._parts[number] for number in numbers)

    def gather(self) -> list[Part]:
        return list(self._parts)

    def reduce(self, merge: Callable[[list[Any]], Any]) -> Part:
        return self._parts[0] if len(self._parts) == 1 else merge(self.gather())

    def share_out(
        self,
        job: Callable[[Whole, slice], Result],
        n_items: int,
        *,
        pack: Callable[[Part], Piece],
        join: Callable[[list[Piece]], Whole],
        n_rows: int,
        room: Room,
    ) -> list[Result]:
        return [job(join([pack(part) for part in self._parts]), slice(0, n_items))]

    def shards(
        self, make: Callable[[list[Any], list[slice], int], Any], counts: Sequence[int], room: Room, n_jobs: int | None
    ) -> AbstractContextManager[Shards]:
        starts = accumulate(counts, initial=0)
        made = [make([part], [slice(None)], start) for part, start in zip(self._parts, starts, strict=False)]
        return nullcontext(LocalShards(made, n_jobs))
