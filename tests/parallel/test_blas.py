from threadpoolctl import threadpool_info

from yanagi.parallel.blas import blas_threads


def counts():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_limits_that_end_out_of_order_restore_the_usual_count():
    with blas_threads(1024):
        usual = counts()
    first, second = blas_threads(1), blas_threads(2)
    first.__enter__()
    second.__enter__()
    assert set(counts()) == {1}
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert counts() == usual
