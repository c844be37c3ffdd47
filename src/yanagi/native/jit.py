"""The whole JIT policy: `kernel` for what Python calls, `subroutine` for what only kernels call."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import event

from yanagi.native.cache import KernelCache
from yanagi.native.pipeline import Pipeline
from yanagi.progress import note

U: Any = np.uint64
"""Casts an index. Unsigned indices spare Numba's wrap-around test, which would stop a loop from vectorising."""

_POLICY = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": Pipeline}
_REORDERED_SUMS = {"reassoc", "contract", "nsz", "arcp"}  # never "nnan" or "ninf": those delete tests for gaps


def jit_options(allocates: bool = False, reorder: bool = False, inline: bool = False) -> dict[str, Any]:
    # Without the runtime there is no reference counting, which is slow to compile and to run.
    return {**_POLICY, "_nrt": allocates, "fastmath": _REORDERED_SUMS if reorder else False, "forceinline": inline}


def kernel(function: Callable[..., Any] | None = None, *, allocates: bool = False, reorder: bool = False) -> Any:
    """Compile a function on first use, release the GIL in it, and cache it on disk.

    A kernel works in arrays that it is given unless it `allocates`. `reorder` lets floating-point sums
    be regrouped so that they vectorise; their last bits then depend on the processor.
    """
    if function is None:
        return functools.partial(kernel, allocates=allocates, reorder=reorder)
    compiled = numba.njit(**jit_options(allocates, reorder))(function)
    if function.__module__.startswith("yanagi."):
        compiled._cache = KernelCache(function, allocates)
    return compiled


def subroutine(
    function: Callable[..., Any] | None = None, *, allocates: bool = False, reorder: bool = False, inline: bool = False
) -> Any:
    """Compile a function into the kernels that call it. Called from Python, it stays plain Python.

    `inline` spares a hot call the cost of passing its arrays, which is seven words each.
    """
    if function is None:
        return functools.partial(subroutine, allocates=allocates, reorder=reorder, inline=inline)
    return numba.extending.register_jitable(**jit_options(allocates, reorder, inline))(function)


class _Announcer(event.Listener):
    """Explains, once a process, why the first call is slow."""

    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced and isinstance(started.data["dispatcher"]._cache, KernelCache):
            self.announced = True
            note("yanagi is compiling for this processor. It takes some seconds, and is kept for later runs.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
