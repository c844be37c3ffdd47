"""Gini and entropy. A row costs the same few steps however many classes there are."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.core.types import Floats
from yanagi.jit.decorators import U, subroutine
from yanagi.jit.short_loops import keep_rolled, picker
from yanagi.jit.simd import aligned_zeros, store, vector_loader, where
from yanagi.trees.cart.criteria.criterion import (
    LANES,
    WIDEST_SLOT,
    NodeSummary,
    Summing,
    contribution,
    first_sums,
    pooled_kinds,
    summarise,
    summing_of,
    sweep,
    through_slot,
)
from yanagi.trees.cart.records import SortedRows, Totals, load_cell

FEW_CLASSES = WIDEST_SLOT // LANES
_CLASS_NUMBERS = np.arange(FEW_CLASSES, dtype=np.float64)
_ZEROS = np.zeros(FEW_CLASSES)
_load_classes = vector_loader(FEW_CLASSES)
_load_lanes = vector_loader(LANES)
_weight_alone = picker(1)


class ClassImpurity(NamedTuple):
    """Entropy in bits, or Gini."""

    is_entropy: bool
    information: Floats  # x log2(x) for the first whole numbers
    class_totals: Floats  # room for each class's weight
    terms: Floats  # and for its information
    places: NDArray[np.int64]  # and for its place in a slot, which only the classes in the node get
    shares: Floats  # of the node's weight, for each such place


def room_for_classes(n_classes: int, dtype: Any = np.float64) -> NDArray[Any]:
    """Padded for `class_shares`, and so that threads share no cache line."""
    return aligned_zeros((n_classes + FEW_CLASSES,), dtype)[:n_classes]


def information_table(count: int) -> Floats:
    """x log2(x) for x from 0 to `count`."""
    whole = np.arange(count + 1.0)
    return whole * np.log2(np.maximum(whole, 1))


@subroutine(inline=True)
def _information(table: Floats, weight: float) -> float:
    if weight < len(table) and np.int64(weight) == weight:
        return table[U(np.int64(weight))]
    return weight * np.log2(weight)


@subroutine(inline=True)
def class_shares(
    members: NDArray[Any], count: Any, weight: float, class_totals: Floats, values: Floats, node: Any
) -> None:
    """Sum each class into `class_totals` and write the node's probabilities. Of two, only the second's is kept."""
    if len(class_totals) <= FEW_CLASSES:  # in memory, each row would wait for the last one of its class
        sums = zeros = _load_classes(_ZEROS, 0)
        for k in range(count):
            keep_rolled()
            sums = sums + where(_load_classes(_CLASS_NUMBERS, 0) == members[k].target, members[k].sum_hessians, zeros)
        store(class_totals, 0, sums)
    else:
        for kind in range(U(len(class_totals))):
            class_totals[kind] = 0
        for k in range(count):
            class_totals[U(np.int64(members[k].target))] += members[k].sum_hessians
    skipped = U(len(class_totals) - values.shape[1])
    for kind in range(U(values.shape[1])):
        values[node, kind] = class_totals[skipped + kind] / weight


@pooled_kinds.register(ClassImpurity)
def _pooled_kinds(criterion: ClassImpurity) -> int:
    return len(criterion.class_totals)


@summarise.register(ClassImpurity)
def _summarise(
    criterion: ClassImpurity, members: NDArray[Any], count: Any, totals: Totals, values: Floats, node: Any
) -> NodeSummary:
    class_totals = criterion.class_totals
    impurity = 0.0
    class_shares(members, count, totals.sum_hessians, class_totals, values, node)
    for kind in range(U(len(class_totals) if totals.squares > 0 else 0)):
        if not criterion.is_entropy:
            impurity += class_totals[kind] * (totals.sum_hessians - class_totals[kind])
        elif class_totals[kind] > 0:
            impurity += class_totals[kind] * np.log2(totals.sum_hessians / class_totals[kind])
    impurity /= 1.0 if criterion.is_entropy else totals.sum_hessians
    base = 16 * totals.sum_hessians  # rounding errors grow with the weight, and so must the margin for a tie
    return NodeSummary(impurity=impurity, base=base, ceiling=base + impurity, unit=1.0, weight=totals.sum_hessians)


@sweep.register(ClassImpurity)
def _sweep(criterion: ClassImpurity, sorted_rows: SortedRows, count: Any, totals: Totals, backward: bool) -> None:
    is_entropy = criterion.is_entropy
    table = criterion.information
    class_totals = criterion.class_totals
    terms = criterion.terms
    cells = sorted_rows.cells
    scores = sorted_rows.scores
    for kind in range(U(len(class_totals))):
        class_totals[kind] = terms[kind] = 0
    at = np.int64(count) - 1 if backward else 0
    step = -1 if backward else 1
    weight = 0.0
    purity = 0.0
    for _ in range(count - U(1)):
        added = cells[U(at)].sum_hessians
        kind = U(np.int64(cells[U(at)].target))
        before = class_totals[kind]
        class_totals[kind] = after = before + added
        weight += added
        if is_entropy:
            term = _information(table, after)
            purity += term - terms[kind]
            terms[kind] = term
            scores[U(at - backward)] -= _information(table, weight) - purity
        else:
            purity += added * (before + after)
            scores[U(at - backward)] -= weight - purity / weight
        at += step


@summing_of.register(ClassImpurity)
def _summing_of(criterion: ClassImpurity, totals: Totals, summary: NodeSummary) -> Summing:
    """Gini is the squared error of a 0/1 outcome for each class."""
    n_present = 0
    for kind in range(U(0 if criterion.is_entropy else len(criterion.class_totals))):
        keep_rolled()
        is_present = criterion.class_totals[kind] > 0
        criterion.places[kind] = n_present * is_present * LANES  # 0 for an absent class, without a branch
        criterion.shares[U(n_present)] = criterion.class_totals[kind] / totals.sum_hessians
        n_present += is_present
    return Summing(width=n_present * LANES if n_present <= FEW_CLASSES else 0, l2=0.0, offset=summary.base, share=0.0)


@contribution.register(ClassImpurity)
def _contribution(criterion: ClassImpurity, members: NDArray[Any], k: Any) -> tuple[Any, Any]:
    at = criterion.places[U(np.int64(members[k].target))]
    return (at, at + 1, at + 2, at + 3), _weight_alone(load_cell(members, k))


@first_sums.register(ClassImpurity)
def _first_sums(criterion: ClassImpurity, slots: Floats, summing: Summing) -> Any:
    weight = _load_lanes(_ZEROS, 0)
    for kind in range(U(summing.width // LANES)):
        keep_rolled()
        weight = weight + _load_lanes(slots, kind * U(LANES))
    return weight


@through_slot.register(ClassImpurity)
def _through_slot(criterion: ClassImpurity, slots: Floats, at: Any, summing: Summing, sums: Any) -> Any:
    """A slot is added into the next, whose whole weight is carried forward as the sums."""
    squares = next_weight = _load_lanes(_ZEROS, 0)
    for kind in range(U(summing.width // LANES)):
        keep_rolled()
        here = at + kind * U(LANES)
        so_far = _load_lanes(slots, here)
        with_next = so_far + _load_lanes(slots, here + U(summing.width))
        store(slots, here + U(summing.width), with_next)
        excess = so_far - sums * criterion.shares[kind]
        squares = squares + excess * excess
        next_weight = next_weight + with_next
    return next_weight, sums, squares
