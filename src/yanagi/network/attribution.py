"""Integrated gradients: each column's part in the change of the scores from a background row to a row.

The path is straight in the first layer's inputs, where a level is a vector like any other. It is cut into a few
segments, and on each the chain rule takes every activation's secant for its derivative. So the parts add up to the
change however few the segments are, and tend to the integral as they grow many.
"""

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.progress import steps
from yanagi.core.types import Floats
from yanagi.network import kernels
from yanagi.network.ensemble import NetworkEnsemble
from yanagi.network.layers import Network, ramps_of
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads, checkpoint

SEGMENTS = 3
_PATHS_IN_A_BLOCK = 128
_ROWS_BETWEEN_UPDATES = 64  # of the progress bar


def integrated_gradients(
    ensemble: NetworkEnsemble,
    features: Columns,
    background: Columns,
    n_jobs: int | None = None,
    n_segments: int = SEGMENTS,
) -> Floats:
    """(rows, features, outputs), averaged over the background. They add up to the scores less the background's mean."""
    architecture = ensemble.architecture
    values = np.zeros((features.n_rows, features.n_columns, architecture.n_outputs))
    factor = ensemble.unit / (len(ensemble.networks) * background.n_rows)
    with blas_threads(1), steps("SHAP values", features.n_rows) as advance:
        starts = _first_inputs(ensemble, background)
        for first in range(0, features.n_rows, _ROWS_BETWEEN_UPDATES):
            rows = slice(first, first + _ROWS_BETWEEN_UPDATES)
            ends = _first_inputs(ensemble, features.take(rows))
            by_input = Threads(n_jobs).map(
                lambda of_row: _row_parts(ensemble, starts, of_row, n_segments), ends.transpose(1, 0, 2)
            )
            np.add.at(values[rows].swapaxes(0, 1), architecture.input_columns, factor * np.stack(by_input, axis=1))
            advance(len(by_input))
    return values


def _first_inputs(ensemble: NetworkEnsemble, features: Columns) -> Floats:
    """(networks, rows, inputs): what each network's first layer takes."""
    inputs = ensemble.architecture.coding.encode(features, np.float64)
    ramps = ramps_of(inputs)
    return np.array([network.embed(inputs, ramps) * network.gains for network in ensemble.networks])


def _row_parts(ensemble: NetworkEnsemble, starts: Floats, ends: Floats, n_segments: int) -> Floats:
    """(inputs, outputs) for one row, summed over the networks and the background."""
    parts = np.zeros((ends.shape[1], ensemble.architecture.n_outputs))
    for network, own_starts, end in zip(ensemble.networks, starts, ends, strict=True):
        for first in range(0, len(own_starts), _PATHS_IN_A_BLOCK):
            checkpoint()
            parts += _path_parts(network, own_starts[first : first + _PATHS_IN_A_BLOCK], end, n_segments)
    return parts


def _path_parts(network: Network, starts: Floats, end: Floats, n_segments: int) -> Floats:
    """(inputs, outputs), summed over the paths from each of `starts` to `end`."""
    first_weights, *hidden_weights, last_weights = network.weights
    width = first_weights.shape[1]
    changes = end - starts
    # The first layer is linear along a path, so one product gives all of its points.
    remaining = np.linspace(1, 0, n_segments + 1)[:, None, None]
    values = end @ first_weights - remaining * (changes @ first_weights)
    secants = np.empty((len(hidden_weights) + 1, n_segments, len(starts), width))
    for layer, of_layer in enumerate(secants):
        if layer:
            values = (values.reshape(-1, width) @ hidden_weights[layer - 1]).reshape(values.shape)
        kernels.activate_along_paths(values, network.biases[layer], of_layer)

    parts = np.empty((len(end), last_weights.shape[1]))
    for output, by_unit in enumerate(last_weights.T):
        flowing = secants[-1] * by_unit
        for layer in reversed(range(len(hidden_weights))):
            flowing = (flowing.reshape(-1, width) @ hidden_weights[layer].T).reshape(flowing.shape)
            flowing *= secants[layer]
        parts[:, output] = np.einsum("pi,pi->i", changes, flowing.mean(axis=0) @ first_weights.T)
    return parts
