import numpy as np
import pytest

import yanagi as yg
from yanagi.arrays.columns import Columns
from yanagi.arrays.gram import gram_matrix
from yanagi.arrays.widened import Widened
from yanagi.parallel.threads import limited_to

LAYOUTS = {
    "rows": Columns,
    "float32 rows": lambda X: Columns(X.astype(np.float32)),
    "columns": lambda X: Columns(np.asfortranarray(X)),
    "reversed": lambda X: Columns(X[::-1, ::-1]),
    "widened": lambda X: Widened(Columns(X[:, 1:]), X[:, 0].astype(np.float32)),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("shape", [(1, 2), (130, 15), (300, 16), (7000, 33)])
def test_it_equals_numpys_product(layout, shape):
    rng = np.random.default_rng(0)
    columns, shift = layout(rng.normal(3, size=shape)), rng.normal(size=shape[1])
    A = np.column_stack([np.ones(shape[0]), columns.to_matrix() - shift])
    for weights in (None, rng.random(shape[0])):
        expected = A.T * (1 if weights is None else weights) @ A
        np.testing.assert_allclose(gram_matrix(columns, shift, weights), expected, rtol=1e-11, atol=1e-10)


def test_threads_change_no_bit():
    X = np.random.default_rng(0).normal(size=(9000, 500))
    found = []
    for n_jobs in (1, 3):
        with limited_to(n_jobs):
            found.append(gram_matrix(Columns(X), np.zeros(500), None))
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0][1:, 1:], X.T @ X, atol=1e-9)


@pytest.mark.parametrize("noise", [1, 1e-7])
def test_the_lassos_deviance_is_that_of_its_predictions(noise):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(50, size=(6000, 200)), rng.uniform(1, 3, 6000)
    y = X[:, :5].sum(axis=1) + noise * rng.normal(size=6000)
    model = yg.Lasso(noise / 100).fit(X, y, sample_weight=weights)
    assert model.glance()["deviance"][0] == pytest.approx(weights @ (y - model.predict(X)) ** 2, rel=1e-6, abs=0)
