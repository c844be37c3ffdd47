import threading

import pytest

from yanagi.jit.decorators import kernel
from yanagi.parallel import threads
from yanagi.parallel.team import await_tasks, team
from yanagi.parallel.threads import Threads


@pytest.fixture
def new_threads(monkeypatch):
    """Starts from an empty pool. Returns a function that counts the threads started since."""
    pool = []
    monkeypatch.setattr(threads, "_pool", lambda: pool)
    before = set(threading.enumerate())
    return lambda: len(set(threading.enumerate()) - before)


def test_followers_that_are_late_do_not_bring_more_threads(new_threads):
    given_a_core = threading.Event()
    try:
        for _ in range(50):
            with team(3, 1, lambda board, rank: given_a_core.wait()):
                pass
        assert Threads(3).map(abs, [-1, -2, -3]) == [1, 2, 3]  # nor is other work held up by them
        assert new_threads() == 2
    finally:
        given_a_core.set()


def test_many_small_nested_jobs_stay_within_the_budget(new_threads):
    for _ in range(200):
        assert Threads(4).map(lambda n: sum(Threads().map(abs, range(n))), [3, 4]) == [3, 6]
    assert new_threads() <= 3


def test_every_thread_of_the_budget_takes_part():
    together = threading.Barrier(4)
    for _ in range(3):
        assert sorted(Threads(4).map(lambda _: together.wait(), range(4))) == [0, 1, 2, 3]


def test_a_followers_error_stops_the_leader():
    def fail(board, rank):
        raise IndexError("in a task")

    lead = kernel(lambda board: await_tasks(board, 1))
    with pytest.raises(IndexError, match="in a task"), team(2, 1, fail) as board:
        lead(board)
