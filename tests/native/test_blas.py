from threadpoolctl import threadpool_info

from yanagi.native.blas import blas_threads


def counts():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


<<<<<<< HEAD
def test_limits_that_end_out_of_order_restore_the_usual_count():
    with blas_threads(1024):
        usual = counts()
=======
def test_overlapping_blocks_share_the_least_and_restore_in_any_order():
    with blas_threads(1024):
        before = counts()
>>>>>>> f982a8a (Check every kernel's values and gradients)
    first, second = blas_threads(1), blas_threads(2)
    first.__enter__()
    second.__enter__()
    assert set(counts()) == {1}
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
<<<<<<< HEAD
    assert counts() == usual
=======
    assert counts() == before
>>>>>>> f982a8a (Check every kernel's values and gradients)
