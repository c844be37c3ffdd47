"""Pieces of a table that are reached only by asking all of them the same thing."""

from collections.abc import Sequence
from typing import Any, Protocol

from yanagi.parallel.threads import Threads


class Shards(Protocol):
    """Objects that each hold some rows, here or on other machines."""

    def ask(self, method: str, *args: Any) -> list[Any]:
        """Call a method of every shard. The answers come in the order of the rows."""


class LocalShards:
    """Shards in this process."""

    def __init__(self, shards: Sequence[Any], n_jobs: int | None = None) -> None:
        self.shards = list(shards)
        self.n_jobs = n_jobs

    def ask(self, method: str, *args: Any) -> list[Any]:
        return Threads(self.n_jobs).map(lambda shard: getattr(shard, method)(*args), self.shards)
