"""The scores of an ensemble of networks, as products of matrices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from yanagi.core.types import Floats
from yanagi.export.form import Node, clip, fill, is_missing, lookup, node_of, total, where
from yanagi.export.lowering.derived import derived_columns
from yanagi.export.lowering.features import Feature
from yanagi.network.coding import LARGEST_SCORE, SOFT_LIMIT, Coding, NumberCoding
from yanagi.network.layers import Network

if TYPE_CHECKING:
    from yanagi.models.network.base import NetworkModel


def network_scores(model: "NetworkModel", features: Sequence[Feature]) -> list[Node]:
    """One for each output."""
    ensemble = model.networks_
    coding = ensemble.architecture.coding
    values = [*(feature.value for feature in features), *derived_columns(model.derivation_, features)]
    plain = []
    ramps = []
    for number in coding.numbers:
        score = _robust_score(number, values[number.column])
        plain.append(score / np.sqrt(1 + (score / SOFT_LIMIT) ** 2))
        if number.flags_missing:
            plain.append(where(is_missing(values[number.column]), 1, 0))
        if len(number.knots):  # a column for each piece, which rises from 0 to 1 between its knots
            ramps.append(clip((score - number.knots[:-1]) / np.diff(number.knots), 0, 1))
    plain += [lookup(features[dummies.column].slot, _by_slot(dummies.table)) for dummies in coding.dummies]
    outputs = total(_outputs(network, coding, features, ramps, plain) for network in ensemble.networks)
    scale = ensemble.unit / len(ensemble.networks)
    return [start + scale * Node("pick", (outputs,), k) for k, start in enumerate(ensemble.baseline)]


def _by_slot(table: Any) -> Any:
    """From a table whose last row serves both new and missing levels."""
    return np.concatenate([table, table[-1:]])


def _robust_score(number: NumberCoding, x: Node) -> Any:
    if not number.half_spread:
        return node_of(0)
    return clip(fill((x * 0.5 - number.centre / 2) / number.half_spread, 0), -LARGEST_SCORE, LARGEST_SCORE)


def _times(matrix: Node, weights: Floats) -> Node:
    return Node("matmul", (matrix,), weights)


def _outputs(
    network: Network, coding: Coding, features: Sequence[Feature], ramps: list[Node], plain: list[Node]
) -> Node:
    """As `Network.outputs`."""
    curved = [number for number in coding.numbers if len(number.knots)]
    inputs = []
    for number, own, rises in zip(curved, ramps, network.ramps, strict=True):
        inputs.append(_times(own, rises[: len(number.knots) - 1]) - rises.sum(axis=0) / 2)
    for embedded, first in zip(coding.embedded, coding.first_places, strict=False):
        inputs.append(lookup(features[embedded.column].slot, network.embeddings[first + _by_slot(embedded.places)]))
    values = Node("stack", (*inputs, *plain)) * network.gains
    for weights, biases in zip(network.weights[:-1], network.biases[:-1], strict=True):
        z = _times(values, weights) + biases
        values = z * (0.5 + 0.5 * z / np.sqrt(1 + z * z))
    return _times(values, network.weights[-1]) + network.biases[-1]
