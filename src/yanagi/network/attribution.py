"""Integrated gradients: each column's part in how far a row's scores lie from the background's mean.

Paths are straight in the first layer's inputs, where a level is a vector like any other. They start at some
references, which stand for the background. A row's parts are those of its own paths, less the mean parts of the paths
to the background rows. So they add up to the right total, and the cost does not grow with the background.

The integral is taken layer by layer: an activation's mean slope from one end of a path to the other is its secant,
which stands for its derivative in the chain rule. That needs one pass, and leaves no error in the total.
"""

from typing import NamedTuple

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.progress import steps
from yanagi.core.types import Floats
from yanagi.network import kernels
from yanagi.network.ensemble import NetworkEnsemble
from yanagi.network.layers import Network
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads

_REFERENCES = 24  # for each network
_ROWS_IN_A_BLOCK = 128
_ROWS_BETWEEN_UPDATES = 4096  # of the progress bar


class _Points(NamedTuple):
    """Rows within one network."""

    inputs: Floats
    """Of the first layer."""
    sums: list[Floats]
    """Each hidden layer's (rows, units), before the biases and the activation."""
    activations: list[Floats]

    @classmethod
    def of(cls, network: Network, inputs: Floats) -> "_Points":
        points = cls(inputs, [], [])
        values = inputs
        for weights, biases in zip(network.weights[:-1], network.biases[:-1], strict=True):
            points.sums.append(values @ weights)
            values = points.sums[-1].copy()
            kernels.activate(values, biases)
            points.activations.append(values)
        return points


def integrated_gradients(
    ensemble: NetworkEnsemble, features: Columns, background: Columns, n_jobs: int | None = None
) -> Floats:
    """(rows, features, outputs). They add up to the scores less the background's mean."""
    architecture = ensemble.architecture
    references = _references(ensemble, background)
    # A column's inputs lie side by side in this order, so that they are summed in one call.
    by_column = np.argsort(architecture.input_columns, kind="stable")
    columns, first_inputs = np.unique(architecture.input_columns[by_column], return_index=True)

    def from_references(rows: Columns) -> Floats:
        coded = architecture.coding.encode(rows, np.float64)
        values = np.zeros((rows.n_rows, rows.n_columns, architecture.n_outputs))

        def fill(start: int) -> None:
            block = slice(start, start + _ROWS_IN_A_BLOCK)
            parts = np.zeros((architecture.n_outputs, len(values[block]), len(by_column)))
            for network, starts in zip(ensemble.networks, references, strict=True):
                ends = _Points.of(network, network.embed(coded.take(block)) * network.gains)
                _add_parts(network, starts, ends, parts)
            values[block, columns] = np.add.reduceat(parts[..., by_column], first_inputs, axis=2).transpose(1, 2, 0)

        Threads(n_jobs).map(fill, range(0, rows.n_rows, _ROWS_IN_A_BLOCK))
        return values * (ensemble.unit / (len(references) * _REFERENCES))

    values = np.empty((features.n_rows, features.n_columns, architecture.n_outputs))
    with blas_threads(1), steps("SHAP values", features.n_rows) as advance:
        usual = from_references(background).mean(axis=0)
        for first in range(0, features.n_rows, _ROWS_BETWEEN_UPDATES):
            rows = slice(first, first + _ROWS_BETWEEN_UPDATES)
            values[rows] = from_references(features.take(rows)) - usual
            advance(len(values[rows]))
    return values


def _references(ensemble: NetworkEnsemble, background: Columns) -> list[_Points]:
    """For each network, other rows from all over the background, moved so that their mean is the background's."""
    coded = ensemble.architecture.coding.encode(background, np.float64)
    count = len(ensemble.networks) * _REFERENCES
    chosen = (np.arange(count) * background.n_rows // count).reshape(_REFERENCES, -1).T
    references = []
    for network, rows in zip(ensemble.networks, chosen, strict=True):
        inputs = network.embed(coded) * network.gains
        references.append(_Points.of(network, inputs[rows] - inputs[rows].mean(axis=0) + inputs.mean(axis=0)))
    return references


def _add_parts(network: Network, starts: _Points, ends: _Points, parts: Floats) -> None:
    """Add to the (outputs, rows, inputs) `parts` those of the paths from each of `starts` to the rows' `ends`."""
    secants = np.empty((len(ends.sums), *ends.sums[0].shape))
    for start in range(len(starts.inputs)):
        for layer, of_layer in enumerate(secants):
            kernels.secants_from(
                starts.sums[layer][start],
                starts.activations[layer][start],
                ends.sums[layer],
                ends.activations[layer],
                network.biases[layer],
                of_layer,
            )
        changes = ends.inputs - starts.inputs[start]
        for output, by_unit in enumerate(network.weights[-1].T):
            flowing = by_unit
            for layer in reversed(range(len(secants))):
                flowing = (flowing * secants[layer]) @ network.weights[layer].T
            parts[output] += changes * flowing
