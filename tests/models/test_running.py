"""Every model in forked workers and on shared threads."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import yanagi as yg
from tests.contract import raw
from tests.kinds import MAKERS, fitted, mixed_table
from yanagi.data.frames import forking

pytestmark = pytest.mark.filterwarnings("ignore::yanagi.YanagiWarning", "ignore:.*fork")
forks = pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system does not fork")


def in_a_fork(call):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work():
        try:
            sender.send(call())
        except yg.YanagiError as error:
            sender.send(str(error))

    child = context.Process(target=work)
    child.start()
    try:
        assert receiver.poll(120), "the forked worker hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


@forks
@pytest.mark.parametrize("kind", sorted(set(MAKERS) - {"Workflow"}))
def test_a_forked_worker_fits_and_predicts_the_same(kind):
    frames = mixed_table(n_rows=400), mixed_table(n_rows=400).to_pandas()
    expected = raw(MAKERS[kind]().fit(frames[0]), frames[0])
    for found in in_a_fork(lambda: [raw(MAKERS[kind]().fit(data), data) for data in frames]):
        assert_array_equal(found, expected)


@forks
def test_a_workflow_on_numbers_and_levels_runs_in_a_fork():
    data = yg.datasets.diamonds()[:400]
    workflow = yg.Workflow(yg.Recipe("price ~ .").impute().lump().dummy().normalize(), yg.Ridge(alpha=1))
    expected = workflow.fit(data).predict(data)
    assert_array_equal(in_a_fork(lambda: workflow.fit(data).predict(data)), expected)


@forks
def test_what_needs_polars_says_so_in_a_fork_and_does_not_hang(monkeypatch):
    monkeypatch.setattr(forking, "_PATIENCE_SECONDS", 0.5)
    model, data = fitted("Workflow"), mixed_table()
    assert "spawn" in in_a_fork(lambda: model.predict(data))


@pytest.mark.parametrize("kind", MAKERS)
def test_threads_can_share_a_model(kind):
    model, data = fitted(kind), mixed_table(1, 500)
    with ThreadPoolExecutor(4) as pool:
        for found in list(pool.map(lambda _: raw(model, data), range(8))):
            assert_array_equal(found, raw(model, data))
