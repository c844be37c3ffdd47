import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import BSpline

from yanagi.data.formula.bases import b_splines


@pytest.mark.parametrize(("degree", "derivative"), [(1, 0), (2, 0), (3, 0), (3, 1), (3, 2), (5, 0)])
@pytest.mark.parametrize("knots", [[-1.0, 1.5], [-2.0, -0.3, 0.0, 0.1, 1.0]])
def test_b_splines_are_scipys(knots, degree, derivative):
    x = np.append(np.random.default_rng(0).normal(size=5000), knots)
    theirs = BSpline(np.pad(knots, degree, "edge"), np.eye(len(knots) + degree - 1), degree)(x, derivative)
    assert_allclose(b_splines(x, np.array(knots), degree, derivative), theirs, rtol=1e-10, atol=1e-10)


def test_gaps_and_infinities_fill_their_rows():
    found = b_splines(np.array([np.nan, np.inf, -np.inf]), np.array([0.0, 1.0, 2.0]), 3)
    assert_array_equal(found, np.array([[np.nan], [np.inf], [np.inf]]).repeat(5, axis=1))
