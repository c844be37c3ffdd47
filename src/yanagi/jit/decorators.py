"""The whole JIT policy: `kernel` for what Python calls, `subroutine` for what only kernels call."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core.registry import CPUDispatcher

from yanagi.jit.numba_internals.cache import keep_on_disk
from yanagi.jit.numba_internals.pipeline import Pipeline
from yanagi.jit.numba_internals.sources import source_digest

U: Any = np.uint64
"""Casts an index. Unsigned indices spare Numba's wrap-around test, which would stop a loop from vectorising."""

_POLICY = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": Pipeline}
_REORDERED_SUMS = {"reassoc", "contract", "nsz", "arcp"}  # never "nnan" or "ninf": those delete tests for NaN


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
    options = {**jit_options(allocates, reorder), "nopython": True}
    pipeline = options.pop("pipeline_class")
    # What `njit` makes, unless NUMBA_DISABLE_JIT is set.
    compiled = CPUDispatcher(function, targetoptions=options, pipeline_class=pipeline)
    # The source is read now, as it is imported: by the first call, an upgrade may have replaced it.
    digest = source_digest(function.__module__)
    if digest is not None:
        keep_on_disk(compiled, function, digest, allocates)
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
