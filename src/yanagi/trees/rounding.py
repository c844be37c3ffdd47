"""Rounds the numbers of many small trees, so that they predict faster and make a smaller file."""

import math
from dataclasses import replace

import numpy as np

from yanagi.core.types import Floats, Indices
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.grid import exact_step
from yanagi.trees.nodes import LEAF

_BITS_OF_A_SMALL_LEAF = 6
_SMALL_TREES = 0.05  # the share of trees that count as the smallest
_BITS_OF_A_GAIN = 24  # as many as float32 has


def rounded(ensemble: TreeEnsemble) -> TreeEnsemble:
    """With values that are whole numbers of one unit, of which a typical leaf of the smallest trees has about 50.

    Those are the last trees, and their leaves are a small share of the error that is left. So a score moves by about
    a thousandth of that error. Leaves keep their order, and a monotone tree stays monotone.
    """
    nodes = ensemble.nodes
    roots = ensemble.tree_starts[:-1]
    leaf_sizes = np.abs(nodes.value).max(axis=1) * (nodes.feature == LEAF)
    if not leaf_sizes.any():
        return ensemble
    unit = _unit(leaf_sizes, roots)
    # Twice the most that the trees can add, which leaves room for what rounding adds.
    reach = 2 * nodes.value.shape[1] * np.maximum.reduceat(leaf_sizes, roots).sum()
    step = exact_step(ensemble.baseline, reach)
    if unit < step:  # too fine to make any sum exact
        return ensemble
    value = np.rint(nodes.value / unit) * unit + 0.0  # the sum turns -0 into 0
    baseline = np.rint(ensemble.baseline / step) * step
    return replace(ensemble, nodes=nodes._replace(value=value, gain=_shortened(nodes.gain)), baseline=baseline)


def _unit(leaf_sizes: Floats, roots: Indices) -> float:
    """A tree's typical leaf is a geometric mean, so that one huge leaf cannot make the unit too coarse for the rest."""
    exponents = np.frexp(leaf_sizes)[1]  # of two. That of 0 is 0, which adds nothing.
    totals = np.add.reduceat(exponents, roots)
    n_leaves = np.add.reduceat(leaf_sizes > 0, roots)
    has_leaves = n_leaves > 0
    typical = totals[has_leaves] / n_leaves[has_leaves]
    return math.ldexp(1, round(np.quantile(typical, _SMALL_TREES)) - _BITS_OF_A_SMALL_LEAF)


def _shortened(gains: Floats) -> Floats:
    """To the digits of a float32, but with the range of a float64."""
    fractions, exponents = np.frexp(gains)
    return np.ldexp(np.rint(fractions * 2**_BITS_OF_A_GAIN), exponents - _BITS_OF_A_GAIN)
