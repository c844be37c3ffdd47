"""The door to a cluster. The layers that need one lie beneath it, so the package says at import where it is."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, cast

from yanagi.core.errors import YanagiError
from yanagi.parallel.threads import Executor, Threads


class Cluster(Protocol):
    """All that is asked of it. A `client` is a Dask client, a scheduler's address or "local"."""

    def connected(self, client: Any) -> AbstractContextManager[Any]: ...

    def executor(self, client: Any) -> AbstractContextManager[Executor]: ...

    def stream(self, client: Any) -> AbstractContextManager[Callable[..., Iterator[Any]]]: ...

    def fit(self, model: Any, data: Any, callbacks: Any, **roles: Any) -> None: ...

    def predict(self, model: Any, data: Any, scale: str | None, offset: Any) -> Any: ...

    def predict_proba(self, model: Any, data: Any, offset: Any) -> Any: ...

    def sample_of(self, data: Any, most: int, seed: int) -> tuple[Any, Any, int]: ...

    def read_folder(self, folder: Any, options: dict[str, Any]) -> Any: ...

    def shap_values(self, model: Any, data: Any, background: Any, **options: Any) -> Any: ...


_providers: list[str] = []
provide = _providers.append
"""Name the module that is the `Cluster`. It is imported on first use."""


def cluster() -> Cluster:
    try:
        return cast(Cluster, importlib.import_module(_providers[-1]))
    except ImportError as problem:
        if (problem.name or "").startswith("yanagi"):
            raise
        raise YanagiError('A cluster needs Dask. Install it with: pip install "yanagi[dask]"') from problem


def is_partitioned(data: Any) -> bool:
    """Whether this is a Dask collection. It never imports Dask."""
    return "dask" in sys.modules and hasattr(type(data), "__dask_graph__")


def connected(client: Any, data: Any = None) -> AbstractContextManager[Any]:
    """A Dask client; for None, the current one if the data needs it, or else None. One opened here is closed here."""
    return nullcontext() if client is None and not is_partitioned(data) else cluster().connected(client)


def executor_for(client: Any, n_jobs: int | None) -> AbstractContextManager[Executor]:
    """The cluster's workers if there is a client, and otherwise this machine's threads."""
    return nullcontext(Threads(n_jobs)) if client is None else cluster().executor(client)


def stream_for(client: Any) -> AbstractContextManager[Callable[..., Iterator[Any]]]:
    """`map`, or its like on the cluster's workers."""
    return nullcontext(map) if client is None else cluster().stream(client)
