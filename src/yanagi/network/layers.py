"""One network: its parameters, and the passes forward and back through it.

Each curved number and each embedded level first becomes a short learned vector. Those and the plain inputs, each
times a learned gain, feed the dense layers.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from yanagi.core.types import Indices
from yanagi.network import kernels
from yanagi.network.coding import MOST_RAMPS, Coding, Inputs
from yanagi.network.kernels import Array

_CURVE_WIDTH = 4
_EMBEDDING_WIDTH = 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Architecture:
    """The sizes of a network's parts."""

    coding: Coding
    width: int
    depth: int
    n_outputs: int

    @cached_property
    def input_columns(self) -> Indices:
        """The column behind each input of the first layer."""
        curves = np.repeat(self.coding.curved_columns, _CURVE_WIDTH)
        embeddings = np.repeat(self.coding.embedded_columns, _EMBEDDING_WIDTH)
        return np.concatenate([curves, embeddings, self.coding.plain_columns]).astype(np.intp)

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the ramps, the embeddings and the gains, and then of each layer's weights and biases."""
        n_inputs = len(self.input_columns)
        shapes: list[tuple[int, ...]] = [
            (len(self.coding.curved_columns), MOST_RAMPS, _CURVE_WIDTH),
            (int(self.coding.first_places[-1]), _EMBEDDING_WIDTH),
            (n_inputs,),
        ]
        for n_in, n_out in itertools.pairwise([n_inputs, *[self.width] * self.depth, self.n_outputs]):
            shapes += [(n_in, n_out), (n_out,)]
        return shapes

    @property
    def n_parameters(self) -> int:
        return sum(map(math.prod, self.shapes))


class Tape(NamedTuple):
    """What a forward pass leaves for the backward one."""

    ramps: Array
    places: Array
    embedded: Array
    layer_inputs: list[Array]
    slopes: list[Array]


class Network:
    """Named views of one vector of parameters, or of their gradients. It computes in that vector's type."""

    def __init__(self, architecture: Architecture, parameters: Array) -> None:
        self.architecture = architecture
        self.parameters = parameters
        stops = np.cumsum([math.prod(shape) for shape in architecture.shapes])
        pieces = np.split(parameters, stops[:-1])
        self.parts = [piece.reshape(shape) for piece, shape in zip(pieces, architecture.shapes, strict=True)]
        self.ramps, self.embeddings, self.gains, *layers = self.parts
        self.weights = layers[0::2]
        self.biases = layers[1::2]

    @classmethod
    def initial(cls, architecture: Architecture, rng: np.random.Generator) -> "Network":
        """With He's random weights in the hidden layers. Its outputs are all 0."""
        network = cls(architecture, np.zeros(architecture.n_parameters, np.float32))
        network.gains[:] = 1
        for weights in network.weights[:-1]:
            weights[:] = rng.standard_normal(weights.shape, np.float32) * math.sqrt(2 / max(len(weights), 1))
        return network

    def zeros(self) -> "Network":
        return Network(self.architecture, np.zeros_like(self.parameters))

    def embed(self, inputs: Inputs, ramps: Array) -> Array:
        """(rows, inputs of the first layer), before the gains."""
        n_rows = len(inputs.plain)
        curves = np.matmul(ramps, self.ramps).transpose(1, 0, 2).reshape(n_rows, -1)
        return np.concatenate([curves, self.embeddings[inputs.places].reshape(n_rows, -1), inputs.plain], axis=1)

    def outputs(self, inputs: Inputs, ramps: Array) -> Array:
        """(rows, outputs). `ramps` is `ramps_of(inputs)`, which several networks can share."""
        values = self.embed(inputs, ramps)
        values *= self.gains
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            values = values @ weights
            kernels.activate(values, biases)
        return values @ self.weights[-1] + self.biases[-1]

    def forward(self, inputs: Inputs, dropout: float, seeds: Array) -> tuple[Array, Tape]:
        """The outputs in training. `seeds` has one for each hidden layer's dropout."""
        ramps = ramps_of(inputs)
        embedded = self.embed(inputs, ramps)
        tape = Tape(ramps, inputs.places, embedded, [embedded * self.gains], [])
        for weights, biases, seed in zip(self.weights[:-1], self.biases[:-1], seeds, strict=True):
            values = tape.layer_inputs[-1] @ weights
            slopes = np.empty_like(values)
            kernels.activate_with_dropout(values, biases, 1.0 - dropout, seed, slopes)
            tape.layer_inputs.append(values)
            tape.slopes.append(slopes)
        return tape.layer_inputs[-1] @ self.weights[-1] + self.biases[-1], tape

    def backward(self, tape: Tape, by_output: Array, gradients: "Network") -> None:
        """Fill in `gradients`, from the loss's derivatives by the (rows, outputs)."""
        n_rows = len(by_output)
        ones = np.ones(n_rows, by_output.dtype)  # a product sums the rows faster than `sum`
        flowing = by_output
        for layer in reversed(range(len(self.weights))):
            np.dot(tape.layer_inputs[layer].T, flowing, out=gradients.weights[layer])
            np.dot(ones, flowing, out=gradients.biases[layer])
            flowing = np.dot(flowing, self.weights[layer].T)
            if layer:
                flowing *= tape.slopes[layer - 1]
        np.dot(ones, flowing * tape.embedded, out=gradients.gains)
        flowing *= self.gains

        n_curved = len(self.ramps)
        start = n_curved * _CURVE_WIDTH
        by_curve = flowing[:, :start].reshape(n_rows, n_curved, _CURVE_WIDTH).transpose(1, 0, 2)
        np.matmul(tape.ramps.transpose(0, 2, 1), by_curve, out=gradients.ramps)
        if tape.places.size:
            by_vector = np.ascontiguousarray(flowing[:, start : start + tape.places.shape[1] * _EMBEDDING_WIDTH])
            gradients.embeddings[:] = 0
            kernels.add_rows(gradients.embeddings, tape.places.ravel(), by_vector.reshape(-1, _EMBEDDING_WIDTH))


def ramps_of(inputs: Inputs) -> Array:
    """(curved numbers, rows, ramps). Each ramp rises from -0.5 to 0.5 between two knots, so sums of them are curves."""
    ranks = inputs.ranks
    ramps = np.empty((ranks.shape[1], MOST_RAMPS, len(ranks)), ranks.dtype)
    middles = np.arange(0.5, MOST_RAMPS, dtype=ranks.dtype)
    np.subtract(np.ascontiguousarray(ranks.T)[:, None], middles[:, None], out=ramps)
    return ramps.clip(-0.5, 0.5, out=ramps).transpose(0, 2, 1)
