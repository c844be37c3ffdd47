"""Leaf values for a loss with no curvature: a quantile of the residuals in each leaf."""

from typing import Any

from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, kernel, subroutine
from yanagi.trees.boosting.shards.kernels import ShardArrays


@kernel
def set_leaf_quantiles(
    rows: ShardArrays, nodes: NDArray[Any], leaf_values: Floats, rate: float, scratch: Floats
) -> None:
    """Replace the values of a grown tree. An inner node gets the weighted mean of its children's."""
    residuals = scratch[0]
    weights = scratch[1]
    for k in range(len(leaf_values) - 1, -1, -1):
        node = nodes[k]
        count = U(0)
        if node.is_kept:
            left = nodes[node.left]
            right = nodes[node.left + 1]
            node.value = (left.value * left.weight + right.value * right.weight) / node.weight
        elif leaf_values[k] == leaf_values[k]:
            for ranges in rows.ranges:
                for row in rows.sample_indices[ranges[k, 0] : ranges[k, 1]]:
                    residuals[count] = rows.outcome[row] - rows.scores[0, row]
                    weights[count] = rows.weights[row] if len(rows.weights) else 1.0
                    count += U(1)
            node.value = leaf_values[k] = rate * _quantile(residuals, weights, count, rows.terms[0].parameter)


@subroutine
def _quantile(values: Floats, weights: Floats, count: int, level: float) -> float:
    """The lowest value with at least `level` of the weight at or below it. Overwrites the arrays."""
    wanted = 0.0
    pivot = 0.0
    turn = U(1)
    for k in range(count):
        wanted += weights[k]
    wanted *= level
    while count:
        turn = turn * U(6364136223846793005) + U(1)
        pivot = values[((turn >> U(32)) * count) >> U(32)]
        below = 0.0
        up_to = 0.0
        for k in range(count):
            below += weights[k] * (values[k] < pivot)
            up_to += weights[k] * (values[k] <= pivot)
        if below < wanted <= up_to:
            break
        side = -1.0 if wanted <= below else 1.0
        kept = U(0)
        wanted -= up_to if side > 0 else 0.0
        for k in range(count):
            value = values[k]
            values[kept] = value
            weights[kept] = weights[k]
            kept += U(side * value > side * pivot)
        count = kept
    return pivot
