"""Times yanagi and its peers in one run, on the same threads.

A suite is a module in `benchmarks/suites` with a list `CASES`.
"""

import gc
import importlib
import multiprocessing
import os
import re
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

OURS = "yanagi"
ENOUGH_SECONDS = 1.5
MOST_REPEATS = 2000


@dataclass(frozen=True)
class Case:
    """One job, done by each contender. The one named "yanagi" is compared with the others."""

    name: str
    data: Callable[[bool], Any]
    """Takes `warm_up`, and returns the input: a small one of the same kinds for warming up."""
    contenders: dict[str, Callable[[Any, int], Callable[[], Any]]]
    """Each takes (data, threads), does what is not timed, and returns the call to time."""
    loss: Callable[[Any, Any], float] | None = None
    """Takes (data, what the timed call returned)."""
    slow: bool = False
    """Left out unless asked for."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    loss: float | None


def cases_of(suite):
    return importlib.import_module(f"benchmarks.suites.{suite}").CASES


def _megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def with_peak_rise(call):
    """What the call returns, and by how many megabytes it raised the peak memory."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _megabytes("VmRSS")
    result = call()
    return result, _megabytes("VmHWM") - before


def _timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _measure_here(suite, case_name, contender, threads, repeats):
    warnings.simplefilter("ignore")
    case = next(case for case in cases_of(suite) if case.name == case_name)
    prepare = case.contenders[contender]
    prepare(case.data(True), threads)()
    data = case.data(False)
    call = prepare(data, threads)
    gc.collect()
    (seconds, result), rise = with_peak_rise(lambda: _timed(call))
    times = [seconds]
    while len(times) < repeats or (sum(times) < ENOUGH_SECONDS and len(times) < MOST_REPEATS):
        times.append(_timed(call)[0])
    return Measurement(min(times), rise, case.loss(data, result) if case.loss else None)


def measure(suite, case, contender, threads, repeats):
    """The best time, and the rise in peak memory during the first full call, in a fresh process after warm-up."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT"):
        os.environ[variable] = str(threads)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, suite, case.name, contender, threads, repeats).result()
