import threading
import time

import numpy as np
import pytest

from yanagi import YanagiError
from yanagi.arrays.columns import Columns, read_block, read_value
from yanagi.arrays.widened import Widened
from yanagi.jit.decorators import kernel
from yanagi.parallel.threads import Threads, checkpoint, spans, thread_count


@kernel
def copy_table(layout, by_block, by_cell):
    for j in range(len(layout)):
        read_block(layout, j, 0, by_block.shape[1], by_block[j])
        for i in range(by_cell.shape[1]):
            by_cell[j, i] = read_value(layout, j, i)


def test_one_signature_reads_every_layout():
    matrix = np.arange(24.0).reshape(6, 4)
    forms = [matrix, np.asfortranarray(matrix), matrix.astype("f4"), matrix.astype(">f8"), matrix.astype(int)]
    for form in [*forms, list(matrix.T), matrix[::-1].copy()[::-1]]:
        columns, by_block, by_cell = Columns(form), np.empty((4, 6)), np.empty((4, 6))
        copy_table(columns.layout, by_block, by_cell)
        for found in (by_block.T, by_cell.T, columns.to_matrix()):
            np.testing.assert_array_equal(found, matrix)
    assert len(copy_table.signatures) == 1


def test_nested_jobs_share_one_budget():
    assert Threads(4).map(lambda _: thread_count(8), range(2)) == [2, 2]
    assert Threads(2).map(lambda _: thread_count(), range(5)) == [1] * 5


def test_a_failure_stops_the_other_jobs():
    started = threading.Event()

    def job(index):
        if index == 0:
            started.wait(60)
            raise KeyError("first")
        started.set()
        while True:
            checkpoint()
            time.sleep(0.001)

    with pytest.raises(KeyError, match="first"):
        Threads(2).map(job, range(2))


def test_spans_cover_the_range():
    assert spans(10, 3) == [(0, 3), (3, 6), (6, 10)]
    assert spans(10, 8, smallest=5) == [(0, 5), (5, 10)]
    assert spans(0, 2) == [(0, 0)]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_bad_thread_counts_are_refused(n_jobs):
    with pytest.raises(YanagiError, match="n_jobs"):
        thread_count(n_jobs)


def test_a_widened_table_is_the_table_with_its_last_column():
    matrix, rows = np.arange(24.0).reshape(6, 4), np.array([4, 1])
    widened, by_block = Widened(Columns(matrix[:, :3]), matrix[:, 3].astype(int)).take(rows), np.empty((4, 2))
    copy_table(widened.layout, by_block, np.empty((4, 2)))
    for found in by_block.T, widened.to_matrix(), widened.replace({}).to_matrix():
        assert np.array_equal(found, matrix[rows])
