"""The losses and links against scikit-learn's, finite differences and a general optimiser."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn._loss import loss as theirs

from yanagi.losses.classification import BinomialLoss, MultinomialLoss
from yanagi.losses.custom import CustomLoss
from yanagi.losses.links import IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT
from yanagi.losses.regression import HalfSquaredError, HalfTweedieDeviance, HuberLoss, PinballLoss
from yanagi.losses.softmax import softmax_gradient, softmax_hessian_product

N_ROWS = 60
TWINS = {
    HalfSquaredError(): theirs.HalfSquaredError(),
    HuberLoss(0.7): theirs.HuberLoss(delta=0.7),
    PinballLoss(0.8): theirs.PinballLoss(quantile=0.8),
    HalfTweedieDeviance(1): theirs.HalfPoissonLoss(),
    HalfTweedieDeviance(1.4): theirs.HalfTweedieLoss(power=1.4),
    HalfTweedieDeviance(2): theirs.HalfGammaLoss(),
    BinomialLoss(): theirs.HalfBinomialLoss(),
    MultinomialLoss(4): theirs.HalfMultinomialLoss(n_classes=4),
}
every_loss = pytest.mark.parametrize("loss", TWINS, ids=repr)


def rows_for(loss):
    """An outcome, scores, an offset and weights."""
    rng = np.random.default_rng(0)
    if loss.link == IDENTITY:
        outcome = rng.normal(size=N_ROWS)
    elif loss.link == LOG:
        outcome = rng.lognormal(size=N_ROWS)
        if loss.power < 2:
            outcome[::4] = 0
    else:
        outcome = rng.integers(max(loss.n_outputs, 2), size=N_ROWS).astype(float)
    scores, offset = rng.normal(size=(2, loss.n_outputs, N_ROWS))
    return outcome, scores, offset, rng.lognormal(size=N_ROWS)


def has_true_hessian(loss):
    return not isinstance(loss, HuberLoss | PinballLoss)


@every_loss
def test_values_and_derivatives_are_scikit_learns(loss):
    outcome, scores, offset, weights = rows_for(loss)
    twin = TWINS[loss]
    raw = np.ascontiguousarray((scores + offset).T.squeeze())
    expected = twin.loss(outcome, raw) + twin.constant_to_optimal_zero(outcome)
    assert_allclose(loss.values(outcome, scores, offset), expected, atol=1e-8)
    gradients, hessians = loss.gradient_hessian(outcome, scores, offset)
    their_gradients, their_hessians = twin.gradient_hessian(outcome, raw)
    assert_allclose(gradients.T.squeeze(), their_gradients, atol=1e-8)
    assert_allclose(hessians.T.squeeze(), their_hessians if has_true_hessian(loss) else 1, atol=1e-8)
    if loss.predicts_mean:
        constant = loss.best_constant(outcome, weights)
        assert_allclose(
            loss.link.inverse(constant),
            twin.link.inverse(np.array([twin.fit_intercept_only(outcome, weights)])).ravel(),
        )


@every_loss
def test_derivatives_are_finite_differences(loss):
    outcome, scores, _, _ = rows_for(loss)
    gradients, hessians = loss.gradient_hessian(outcome, scores)
    for output, step in enumerate(1e-4 * np.eye(loss.n_outputs)[:, :, None]):
        rise = loss.values(outcome, scores + step) - loss.values(outcome, scores - step)
        assert_allclose(gradients[output], rise / 2e-4, atol=1e-5)
        if has_true_hessian(loss):
            rise = loss.gradient_hessian(outcome, scores + step)[0] - loss.gradient_hessian(outcome, scores - step)[0]
            assert_allclose(hessians[output], rise[output] / 2e-4, atol=1e-5)


@every_loss
@pytest.mark.parametrize("has_offset", [False, True])
def test_no_nearby_constant_beats_the_best(loss, has_offset):
    outcome, _, offset, weights = rows_for(loss)
    offset = offset.squeeze() if has_offset else None

    def total(constant):
        return weights @ loss.values(outcome, np.repeat(constant[:, None], N_ROWS, axis=1), offset)

    best = loss.best_constant(outcome, weights, offset)
    for step in 1e-3 * np.eye(loss.n_outputs):
        assert total(best) < min(total(best + step), total(best - step))


def test_a_function_acts_as_the_loss_that_it_spells_out():
    outcome, scores, offset, weights = rows_for(HalfSquaredError())
    custom = CustomLoss(function=lambda y, score: (score - y, 1))
    expected = HalfSquaredError()
    assert_allclose(
        custom.gradient_hessian(outcome, scores, offset), expected.gradient_hessian(outcome, scores, offset)
    )
    assert_allclose(custom.best_constant(outcome, weights, offset), expected.best_constant(outcome, weights, offset))


def test_the_softmax_of_all_classes_at_once():
    loss = MultinomialLoss(4)
    outcome, scores, direction, weights = rows_for(loss)
    probabilities = scores.copy()
    residuals = np.empty_like(scores)
    deviance = softmax_gradient(probabilities, outcome.astype(np.intp), weights, np.empty((3, N_ROWS)), residuals)
    assert_allclose(probabilities, softmax(scores, axis=0), rtol=1e-14)
    assert deviance == pytest.approx(2 * weights @ loss.values(outcome, scores))
    assert_allclose(residuals, -weights * loss.gradient_hessian(outcome, scores)[0], atol=1e-8)
    rise = softmax(scores + 1e-5 * direction, axis=0) - softmax(scores - 1e-5 * direction, axis=0)
    softmax_hessian_product(direction, probabilities, weights, np.empty(N_ROWS))
    assert_allclose(direction, weights * rise / 2e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("link", "inverse"),
    [(IDENTITY, np.array), (LOG, np.exp), (LOGIT, expit), (MULTINOMIAL_LOGIT, lambda scores: softmax(scores, axis=-1))],
)
def test_links_are_values_that_go_both_ways(link, inverse):
    scores = np.random.default_rng(0).normal(size=(9, 11))
    predictions = link.inverse(scores)
    assert_allclose(predictions, inverse(scores))
    assert_allclose(link.inverse(link.link(predictions)), predictions)
    assert_array_equal(link.inverse(np.asfortranarray(scores))[3], link.inverse(scores[3]))
    copy = pickle.loads(pickle.dumps(link))
    assert [other for other in (IDENTITY, LOG, LOGIT, MULTINOMIAL_LOGIT) if other == copy] == [link]
