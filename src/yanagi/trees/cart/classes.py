"""Gini and entropy. A row costs the same few steps however many classes there are."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.native.jit import U, subroutine
from yanagi.trees.cart.criterion import Summary, pooled_kinds, summarise, sweep
from yanagi.trees.cart.records import Lineup, Totals


class ClassImpurity(NamedTuple):
    """Entropy in bits, or Gini."""

    is_entropy: bool
    information: NDArray[np.float64]  # x log2(x) for the first whole numbers
    masses: NDArray[np.float64]  # room for each class's mass
    terms: NDArray[np.float64]  # and for its information


def information_table(count: int) -> NDArray[np.float64]:
    """x log2(x) for x from 0 to `count`."""
    whole = np.arange(count + 1.0)
    return whole * np.log2(np.maximum(whole, 1))


@subroutine(inline=True)
def _information(table: NDArray[np.float64], mass: float) -> float:
    if mass < len(table) and np.int64(mass) == mass:
        return table[U(np.int64(mass))]
    return mass * np.log2(mass)


@subroutine(inline=True)
def class_shares(
    members: NDArray[Any], count: Any, mass: float, masses: NDArray[np.float64], values: NDArray[np.float64], node: Any
) -> None:
    """Sum each class into `masses` and write the node's probabilities. Of two classes, only the second's is kept."""
    for kind in range(U(len(masses))):
        masses[kind] = 0
    for k in range(count):
        masses[U(np.int64(members[k].target))] += members[k].mass
    skipped = U(len(masses) - values.shape[1])
    for kind in range(U(values.shape[1])):
        values[node, kind] = masses[skipped + kind] / mass


@pooled_kinds.register(ClassImpurity)
def _pooled_kinds(criterion: ClassImpurity) -> int:
    return len(criterion.masses)


@summarise.register(ClassImpurity)
def _summarise(
    criterion: ClassImpurity, members: NDArray[Any], count: Any, totals: Totals, values: NDArray[np.float64], node: Any
) -> Summary:
    masses, impurity = criterion.masses, 0.0
    class_shares(members, count, totals.mass, masses, values, node)
    for kind in range(U(len(masses) if totals.squares > 0 else 0)):
        if not criterion.is_entropy:
            impurity += masses[kind] * (totals.mass - masses[kind])
        elif masses[kind] > 0:
            impurity += masses[kind] * np.log2(totals.mass / masses[kind])
    impurity /= 1.0 if criterion.is_entropy else totals.mass
    base = 16 * totals.mass  # rounding errors grow with the mass, and so must the margin for a tie
    return Summary(impurity, base, base + impurity, 1.0, totals.mass)


@sweep.register(ClassImpurity)
def _sweep(criterion: ClassImpurity, lineup: Lineup, count: Any, totals: Totals, backward: bool) -> None:
    is_entropy, table, masses, terms = criterion
    cells, scores = lineup.cells, lineup.scores
    for kind in range(U(len(masses))):
        masses[kind] = terms[kind] = 0
    at, step = (np.int64(count) - 1, -1) if backward else (0, 1)
    mass, purity = 0.0, 0.0
    for _ in range(count - U(1)):
        added, kind = cells[U(at)].mass, U(np.int64(cells[U(at)].target))
        before = masses[kind]
        masses[kind] = after = before + added
        mass += added
        if is_entropy:
            term = _information(table, after)
            purity += term - terms[kind]
            terms[kind] = term
            scores[U(at - backward)] -= _information(table, mass) - purity
        else:
            purity += added * (before + after)
            scores[U(at - backward)] -= mass - purity / mass
        at += step
