"""The network's derivatives, against finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from yanagi.arrays.columns import Columns
from yanagi.losses.classification import BinomialLoss, MultinomialLoss
from yanagi.losses.links import IDENTITY
from yanagi.losses.regression import HalfSquaredError, HalfTweedieDeviance, HuberLoss, PinballLoss
from yanagi.network import kernels
from yanagi.network.attribution import integrated_gradients
from yanagi.network.coding import Coding
from yanagi.network.ensemble import NetworkEnsemble
from yanagi.network.layers import Architecture, Network
from yanagi.network.objective import Examples, Objective

N_ROWS = 90
LOSSES = [
    HalfSquaredError(),
    HuberLoss(0.5),
    PinballLoss(0.8),
    HalfTweedieDeviance(1.5),
    BinomialLoss(),
    MultinomialLoss(3),
]


def random_network(rng, n_outputs, depth=2):
    """In float64, on a curved number with missing values, a straight one, dummies and an embedding."""
    curved = np.where(rng.random(N_ROWS) < 0.1, np.nan, rng.normal(size=N_ROWS))
    features = Columns([curved, *(rng.integers(count, size=N_ROWS) for count in (2, 3, 20))])
    coding = Coding.learn(features, np.array([0, 0, 3, 20]))
    architecture = Architecture(coding=coding, width=5, depth=depth, n_outputs=n_outputs)
    return features, Network(architecture, 0.4 * rng.normal(size=architecture.n_parameters))


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_every_parameters_gradient(loss):
    rng = np.random.default_rng(0)
    features, network = random_network(rng, loss.n_outputs)
    is_class = isinstance(loss, BinomialLoss | MultinomialLoss)
    outcome = rng.integers(max(loss.n_outputs, 2), size=N_ROWS) if is_class else 7 * rng.exponential(size=N_ROWS)
    examples = Examples.of(network.architecture.coding.encode(features, np.float64), outcome, rng.random(N_ROWS))
    objective = Objective.of(loss, examples)
    seeds = np.array([1, 2], np.uint64)

    outputs, tape = network.forward(examples.inputs, 0.3, seeds)
    gradients = network.zeros()
    network.backward(tape, objective.gradients(examples, outputs), gradients)

    def loss_with(position, value):
        network.parameters[position] = value
        return objective.mean_loss(examples, network.forward(examples.inputs, 0.3, seeds)[0])

    expected = []
    for position, value in enumerate(network.parameters.copy()):
        expected.append((loss_with(position, value + 1e-6) - loss_with(position, value - 1e-6)) / 2e-6)
        network.parameters[position] = value
    assert all(part.any() for part in gradients.parts)
    assert_allclose(gradients.parameters * objective.unit * objective.typical_gradient, expected, atol=1e-7)


def test_prediction_is_training_without_dropout():
    features, network = random_network(np.random.default_rng(1), 2)
    inputs = network.architecture.coding.encode(features, np.float64)
    seeds = np.array([1, 2], np.uint64)
    assert_allclose(network.forward(inputs, 0.0, seeds)[0], network.outputs(inputs), rtol=1e-12)


def test_dropout_drops_its_share_and_keeps_the_mean():
    sums = np.ones((200, 100))
    kernels.activate_with_dropout(sums, np.zeros(100), 0.75, np.uint64(5), np.empty_like(sums))
    assert (sums == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert sums.mean() == pytest.approx(0.5 + 0.5 / np.sqrt(2), abs=0.01)


def random_ensemble(depth):
    features, network = random_network(np.random.default_rng(2), 2, depth)
    ensemble = NetworkEnsemble(
        architecture=network.architecture,
        parameters=network.parameters[None].astype(np.float32),
        baseline=np.ones(2),
        unit=3.0,
        link=IDENTITY,
    )
    return features, ensemble


@pytest.mark.parametrize("n_background", [1, 3, 50])
def test_integrated_gradients_add_up(n_background):
    features, ensemble = random_ensemble(depth=3)
    background = features.take(slice(n_background))
    changes = ensemble.scores(features) - ensemble.scores(background).mean(axis=0)
    assert_allclose(integrated_gradients(ensemble, features, background).sum(axis=1), changes, atol=1e-10)


def test_integrated_gradients_of_one_layer_are_the_integral():
    features, ensemble = random_ensemble(depth=1)
    network = ensemble.networks[0]
    architecture = ensemble.architecture

    def scores_of(values):
        z = values @ network.weights[0] + network.biases[0]
        return 3.0 * (z * (1 + z / np.sqrt(1 + z**2)) / 2) @ network.weights[1]

    # Four background rows are the references themselves, and the paths among them cancel.
    inputs = network.embed(architecture.coding.encode(features, np.float64)) * network.gains
    moves = inputs[9] - inputs[:4]
    points = inputs[:4] + ((np.arange(400) + 0.5) / 400)[:, None, None] * moves
    expected = []
    for column in range(features.n_columns):
        nudge = 1e-6 * moves * (architecture.input_columns == column)
        expected.append((scores_of(points + nudge) - scores_of(points - nudge)).mean(axis=(0, 1)) / 2e-6)
    assert_allclose(integrated_gradients(ensemble, features, features.take(slice(4)))[9], expected, atol=1e-5)


def test_curves_are_sums_of_ramps():
    features, network = random_network(np.random.default_rng(3), 1)
    inputs = network.architecture.coding.encode(features, np.float64)
    ramps = np.clip(inputs.ranks - np.arange(len(network.ramps[0])), 0, 1) - 0.5
    assert_allclose(network.embed(inputs)[:, :4], ramps @ network.ramps[0], atol=1e-12)
