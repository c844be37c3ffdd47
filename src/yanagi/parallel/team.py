"""Threads that share out tasks without leaving compiled code.

A hand-over through Python costs tens of microseconds, and a tree needs dozens. Here a leader announces
a phase on a board, and each task goes to whoever claims it first. The leader claims tasks too, so a
follower that starts late, or never, holds nothing up.
"""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.atomics import call_system, fetch_add, fetch_max, load_acquire, pause
from yanagi.jit.decorators import subroutine
from yanagi.parallel.threads import helped_by

DISMISSED = -1
_LINE = 16  # words between counters, so that no two share a cache line
_PHASE, _DONE, _YIELD, _CLAIMS = (_LINE * k for k in range(4))
_PATIENT_SPINS = 4000  # each pauses for 10 to 40 nanoseconds
_FAILED = -(2**62)  # in place of the count of tasks done, which no later report can bring back to zero

if sys.platform == "win32":
    _give_way = ctypes.windll.kernel32.SwitchToThread
else:
    _give_way = ctypes.CDLL(None).sched_yield


@contextmanager
def team(n_threads: int, most_tasks: int, follow: Callable[[NDArray[np.int64], int], None]) -> Iterator[Any]:
    """Yield a board to the leader while the other threads run `follow(board, rank)`, with ranks from 1.

    A follower's error stops the leader, and is raised here.
    """
    board = np.zeros(_CLAIMS + _LINE * most_tasks, np.int64)
    board[_YIELD] = ctypes.cast(_give_way, ctypes.c_void_p).value or 0
    failures: list[BaseException] = []

    def follow_or_fail(rank: int) -> None:
        try:
            follow(board, rank)
        except BaseException as failure:
            failures.append(failure)
            board[_DONE] = _FAILED

    try:
        with helped_by(functools.partial(follow_or_fail, rank) for rank in range(1, n_threads)):
            yield board
    finally:
        board[_PHASE] = DISMISSED
        if failures:
            raise failures[0]


@subroutine
def _await_change(board: NDArray[np.int64], counter: int, seen: int) -> int:
    spins = 0
    now = load_acquire(board, counter)
    while now == seen:
        pause()
        spins += 1
        if spins > _PATIENT_SPINS:  # whoever we wait for may need this core
            call_system(board[_YIELD])
        now = load_acquire(board, counter)
    return now


@subroutine
def announce(board: NDArray[np.int64], phase: int) -> None:
    """The leader opens a phase. Phases are numbered upwards from 1."""
    board[_DONE] = 0
    fetch_max(board, _PHASE, phase)


@subroutine
def next_phase(board: NDArray[np.int64], seen: int) -> int:
    """A follower waits for a later phase, or DISMISSED."""
    return int(_await_change(board, np.int64(_PHASE), seen))


@subroutine
def claim(board: NDArray[np.int64], phase: int, task: int) -> bool:
    """Whether this thread gets the task. If so, it must `report_done`."""
    at = _CLAIMS + _LINE * task
    return bool(load_acquire(board, at) < phase and fetch_max(board, at, phase) < phase)


@subroutine
def report_done(board: NDArray[np.int64]) -> None:
    fetch_add(board, _DONE, 1)


@subroutine
def await_tasks(board: NDArray[np.int64], n_tasks: int) -> None:
    """The leader waits until all tasks of the phase are done."""
    done = load_acquire(board, _DONE)
    while done < n_tasks:
        if done < 0:
            raise RuntimeError("a follower failed")
        done = _await_change(board, np.int64(_DONE), done)
