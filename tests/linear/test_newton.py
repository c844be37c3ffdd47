"""The solver of logistic regression serves every loss that has curvature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import TweedieRegressor

from yanagi.arrays.columns import Columns
from yanagi.arrays.model_matrix import Matrix
from yanagi.linear.basis import unshifted
from yanagi.linear.likelihood import Likelihood, LinearProblem
from yanagi.linear.newton import Newton
from yanagi.losses.regression import HalfTweedieDeviance


@pytest.mark.parametrize("power", [1.0, 1.5])
@pytest.mark.parametrize("alpha", [0.0, 30.0])
def test_counts_with_an_exposure_equal_scikit_learns_rates(power, alpha):
    random = np.random.default_rng(0)
    X = random.normal(2, 1, size=(500, 3))
    exposure = random.uniform(0.5, 3, 500)
    weights = random.uniform(0.5, 2, 500)
    counts = random.poisson(exposure * np.exp(X @ [0.5, -0.3, 0])).astype(float)
    rows = LinearProblem(
        matrix=Matrix.of(Columns(X)),
        outcome=counts,
        weights=weights,
        loss=HalfTweedieDeviance(power),
        offset=np.log(exposure),
    )
    solver = Newton(Likelihood(rows, rows.shift), intercept=True)
    assert solver.maximise(np.array([0, alpha, alpha, alpha]) if alpha else None, 1e-14)

    of_rates = weights * exposure ** (2 - power)
    peer = TweedieRegressor(power=power, alpha=alpha / of_rates.sum(), solver="newton-cholesky", tol=1e-12)
    peer.fit(X, counts / exposure, of_rates)
    assert_allclose(unshifted(solver.point.coefficients, rows.shift)[:, 0], [peer.intercept_, *peer.coef_], atol=1e-7)
