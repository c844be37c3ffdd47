"""The exchange between a grower and a shard in the same process, run by a team of threads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.jit.decorators import kernel
from yanagi.jit.numba_internals.calls import call_at
from yanagi.parallel.team import DISMISSED, announce, await_tasks, claim, next_phase, report_done
from yanagi.trees.boosting.grower.state import GrowerState
from yanagi.trees.boosting.shards.messages import Message, Reply


@kernel
def exchange(
    grower: GrowerState,
    rows: Any,
    message: Message,
    reply: Reply,
    steps: tuple[int, int, int, int],
    n_threads: int,
    board: NDArray[np.int64],
    rank: int,
) -> None:
    """Run the addresses in `steps` in turn until the grower pauses. Rank 0 leads.

    Odd phases answer and even phases search, each in several tasks.
    """
    plan, answer, receive, search = steps
    progress = grower.progress[0]
    phase = 0
    # With few rows, a histogram costs more to pass between cores than to fill, so whoever searches it fills it.
    fills_late = len(reply.tallies) == 1 < len(grower.candidates)
    if rank == 0:
        rows.terms[0].column_shares = len(grower.candidates) if fills_late else 0
    while True:
        if rank > 0:
            phase = next_phase(board, phase)
            if phase == DISMISSED:
                return
        else:
            phase += 1
            if phase % 2 == 0:
                call_at(receive, (grower, message, reply))
                phase += progress.n_searched == 0
            if phase % 2 == 1:
                call_at(plan, (grower, message))
                if progress.pause:
                    return
            if phase % 2 and len(reply.tallies) == 1:  # nothing to share
                call_at(answer, (rows, message, reply, np.int64(0)))
                continue
            announce(board, phase)
        n_tasks = len(reply.tallies) if phase % 2 else len(grower.candidates)
        for turn in range(n_tasks):
            task = (rank * n_tasks // n_threads + turn) % n_tasks  # own tasks first: their data is in this cache
            if claim(board, phase, task):
                if phase % 2 or fills_late:
                    call_at(answer, (rows, message, reply, task if phase % 2 else task + 1))
                if phase % 2 == 0:
                    call_at(search, (grower, message, reply, task))
                report_done(board)
        if rank == 0:
            await_tasks(board, n_tasks)
