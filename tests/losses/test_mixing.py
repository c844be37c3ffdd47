import numpy as np
from numpy.testing import assert_allclose

from yanagi.losses.mixing import mixing_weights


def test_it_finds_the_best_whole_parts():
    best = np.array([0.52, 0.0, 0.31, 0.17])
    assert_allclose(mixing_weights(lambda weights: np.sum((weights - best) ** 2), 4, 10), [0.5, 0, 0.3, 0.2])


def test_a_model_with_no_loss_gets_no_weight():
    assert mixing_weights(lambda weights: np.nan if weights[0] else weights[1], 3, 6).tolist() == [0, 0, 1]
