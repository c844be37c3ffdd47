"""CART as the textbook writes it: try every cut, compute both impurities from scratch, and keep the first best."""

import numpy as np


def variance(y, w):
    return np.average((y - np.average(y, weights=w)) ** 2, weights=w)


def absolute(y, w):
    return min(np.average(abs(y - centre), weights=w) for centre in np.unique(y))


def shares(y, w):
    totals = np.bincount(y, w)
    return totals[totals > 0] / totals.sum()


IMPURITIES = {
    "squared_error": variance,
    "absolute_error": absolute,
    "gini": lambda y, w: 1 - (shares(y, w) ** 2).sum(),
    "entropy": lambda y, w: -(shares(y, w) * np.log2(shares(y, w))).sum(),
}


def cuts(x):
    """(threshold, rows that go left): with gaps on the right, then with gaps on the left."""
    gaps, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    middles = values[:-1] / 2 + values[1:] / 2
    yield from ((middle, x <= middle) for middle in middles)
    if gaps.any() and len(values):
        yield np.inf, ~gaps
        yield from ((middle, (x <= middle) | gaps) for middle in middles)


def naive_tree(X, y, w, criterion, min_samples_leaf=0):
    """Nested (column, threshold, left, right); a leaf is its weight."""
    best, split = np.inf, None
    for column in range(X.shape[1] if len(set(y)) > 1 else 0):
        for threshold, left in cuts(X[:, column]):
            if min(w[left].sum(), w[~left].sum()) >= min_samples_leaf:
                cost = sum(w[side].sum() * IMPURITIES[criterion](y[side], w[side]) for side in (left, ~left))
                if cost < best - 1e-10:
                    best, split = cost, (column, threshold, left)
    if split is None:
        return round(w.sum(), 9)
    column, threshold, left = split
    branches = [naive_tree(X[side], y[side], w[side], criterion, min_samples_leaf) for side in (left, ~left)]
    return column, threshold, *branches


def nested(model, node=0):
    """A fitted tree in the same form."""
    nodes = model.ensemble_.nodes
    if nodes.feature[node] < 0:
        return round(nodes.weight[node], 9)
    left = nodes.left[node]
    return nodes.feature[node], nodes.threshold[node], nested(model, left), nested(model, left + 1)
