"""Boosting as the textbook writes it: no bins, no histograms, every cut and every subset of levels."""

import itertools

import numpy as np


def left_sides(column, is_category):
    gaps = np.isnan(column)
    values = np.unique(column[~gaps])
    if is_category:
        subsets = itertools.chain.from_iterable(itertools.combinations(values, k + 1) for k in range(len(values)))
        sides = [np.isin(column, subset) for subset in subsets]
    else:
        sides = [column <= value for value in values]
    return sides + [side | gaps for side in sides] * int(gaps.any())


def grow(X, g, h, categories=(), l2=1.0, gamma=0.0, max_depth=None, max_leaves=None, min_child_weight=1e-3):
    """The leaves, as arrays of rows, from splitting the best leaf first."""

    def score(rows):
        return g[rows].sum() ** 2 / (h[rows].sum() + l2)

    def leaf(rows, depth):
        best = 0.0, None
        for j in range(X.shape[1] if depth != max_depth else 0):
            for side in left_sides(X[rows, j], j in categories):
                left, right = rows[side], rows[~side]
                if min(h[left].sum(), h[right].sum()) >= min_child_weight:
                    gain = (score(left) + score(right) - score(rows)) / 2 - gamma
                    best = (gain, (left, right)) if gain > best[0] else best
        return *best, rows, depth

    leaves = [leaf(np.arange(len(X)), 0)]
    while len(leaves) != max_leaves:
        leaves.sort(key=lambda found: found[0])
        if leaves[-1][1] is None:
            break
        _, children, _, depth = leaves.pop()
        leaves += [leaf(child, depth + 1) for child in children]
    return [rows for _, _, rows, _ in leaves]


def boost(X, y, weights, classify, n_rounds, rate, l2, **limits):
    """The training rows' scores."""
    mean = np.average(y, weights=weights)
    scores = np.full(len(y), np.log(mean / (1 - mean)) if classify else mean)
    for _ in range(n_rounds):
        p = 1 / (1 + np.exp(-scores)) if classify else scores
        g, h = (p - y) * weights, (p * (1 - p) if classify else 1) * weights
        for rows in grow(X, g, h, l2=l2, **limits):
            scores[rows] -= rate * g[rows].sum() / (h[rows].sum() + l2)
    return scores
