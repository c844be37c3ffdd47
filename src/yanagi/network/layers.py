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
from yanagi.network.kernels import CURVE_WIDTH, Array

_EMBEDDING_WIDTH = 8
# Each ramp rises from -0.5 to 0.5 between two knots, so sums of them are curves. This is (knots, ramps).
_RAMPS_AT_KNOTS = np.tri(MOST_RAMPS + 1, MOST_RAMPS, -1, np.float32) - np.float32(0.5)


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
        curves = np.repeat(self.coding.curved_columns, CURVE_WIDTH)
        embeddings = np.repeat(self.coding.embedded_columns, _EMBEDDING_WIDTH)
        return np.concatenate([curves, embeddings, self.coding.plain_columns]).astype(np.intp)

    @cached_property
    def embedding_inputs(self) -> slice:
        """Where the levels' vectors lie among those inputs: after the curves, and before the plain ones."""
        start = len(self.coding.curved_columns) * CURVE_WIDTH
        return slice(start, start + len(self.coding.embedded) * _EMBEDDING_WIDTH)

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the ramps, the embeddings and the gains, and then of each layer's weights and biases."""
        n_inputs = len(self.input_columns)
        shapes: list[tuple[int, ...]] = [
            (len(self.coding.curved_columns), MOST_RAMPS, CURVE_WIDTH),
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

    inputs: Inputs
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

    def embed(self, inputs: Inputs) -> Array:
        """(rows, inputs of the first layer), before the gains."""
        n_rows = len(inputs.plain)
        values = np.empty((n_rows, len(self.gains)), self.parameters.dtype)
        kernels.read_curves(inputs.ranks, _RAMPS_AT_KNOTS @ self.ramps, values)
        vectors = self.architecture.embedding_inputs
        values[:, vectors] = self.embeddings.take(inputs.places, axis=0).reshape(n_rows, -1)
        values[:, vectors.stop :] = inputs.plain
        return values

    def outputs(self, inputs: Inputs) -> Array:
        """(rows, outputs)"""
        values = self.embed(inputs)
        values *= self.gains
        return self.outputs_from(values @ self.weights[0])

    def outputs_from(self, sums: Array) -> Array:
        """(rows, outputs), from the first layer's sums before its biases, which are overwritten."""
        for biases, weights in zip(self.biases[:-1], self.weights[1:], strict=True):
            kernels.activate(sums, biases)
            sums = sums @ weights
        return sums + self.biases[-1]

    def forward(self, inputs: Inputs, dropout: float, seeds: Array) -> tuple[Array, Tape]:
        """The outputs in training. `seeds` has one for each hidden layer's dropout."""
        embedded = self.embed(inputs)
        tape = Tape(inputs, embedded, [embedded * self.gains], [])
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

        by_height = np.zeros((len(self.ramps), MOST_RAMPS + 1, CURVE_WIDTH), flowing.dtype)
        kernels.add_to_curves(tape.inputs.ranks, flowing, by_height)
        np.matmul(_RAMPS_AT_KNOTS.T, by_height, out=gradients.ramps)
        places = tape.inputs.places
        if places.size:
            by_vector = np.ascontiguousarray(flowing[:, self.architecture.embedding_inputs])
            gradients.embeddings[:] = 0
            kernels.add_rows(gradients.embeddings, places.ravel(), by_vector.reshape(-1, _EMBEDDING_WIDTH))
