import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from yanagi.jit.decorators import U, kernel
from yanagi.jit.exponential import bounded_exp, exp_of_negative


@kernel
def both(x, bounded, of_negative):
    for k in range(U(len(x))):
        bounded[k] = bounded_exp(x[k])
    for k in range(U(len(x))):
        of_negative[k] = exp_of_negative(-abs(x[k]))


def exponentials(x):
    found = np.empty((2, len(x)))
    both(x, *found)
    return found


def test_it_is_right_to_rounding_and_has_the_same_bits_in_any_batch():
    x = np.append(np.random.default_rng(0).uniform(-800, 800, 2000), [0, -np.inf, np.inf])
    found = exponentials(x)
    assert_allclose(found[0], np.exp(x.clip(-700, 700)), rtol=1e-15)
    assert_allclose(found[1], np.where(abs(x) < 300, np.exp(-abs(x)), 0), rtol=1e-15)
    assert_array_equal(np.hstack([exponentials(x[k : k + 1]) for k in range(len(x))]), found)
