"""Random ensembles with every kind of split, rows to match, and a naive twin of prediction."""

import numpy as np

from yanagi.losses.links import IDENTITY
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.nodes import LEAF, NO_SET, LevelSets, Nodes

ODD_NUMBERS = [-np.inf, np.inf, 0.0, -0.0, 1.7e308, -1.7e308, 5e-324]


def random_numbers(rng, count):
    """Rounded, so that values often equal thresholds."""
    return np.where(rng.random(count) < 0.05, rng.choice(ODD_NUMBERS, count), rng.standard_normal(count).round(3))


def random_rows(n_rows, n_levels, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(n, size=n_rows) if n else random_numbers(rng, n_rows) for n in n_levels])
    return np.where(rng.random(X.shape) < 0.1, np.nan, X)


def random_ensemble(n_levels, n_trees=10, n_leaves=12, n_outputs=1, width=1, link=IDENTITY, seed=0, density=0.4):
    """Trees of 1 to `n_leaves` leaves, with weights that add up."""
    rng = np.random.default_rng(seed)
    nodes, sets, starts = [], [], [0]
    for tree in range(n_trees):
        leaves = [len(nodes)]
        nodes.append([LEAF, 0.0, LEAF, False, NO_SET, 1000.0, 0.0])
        for _ in range(rng.integers(n_leaves) if tree else n_leaves - 1):
            node, feature = nodes[leaves.pop(rng.integers(len(leaves)))], rng.integers(len(n_levels))
            node[:4], node[6] = (feature, 0.0, len(nodes), rng.random() < 0.5), rng.random()
            if n_levels[feature]:
                node[4] = len(sets)
                sets.append(np.flatnonzero(rng.random(n_levels[feature]) < density))
            else:
                node[1] = random_numbers(rng, 1)[0]
            share = rng.uniform(0.1, 0.9)
            leaves += [len(nodes), len(nodes) + 1]
            nodes += [[LEAF, 0.0, LEAF, False, NO_SET, node[5] * part, 0.0] for part in (share, 1 - share)]
        starts.append(len(nodes))
    return TreeEnsemble(
        nodes=Nodes(*map(np.array, zip(*nodes, strict=True)), rng.standard_normal((len(nodes), width))),
        level_sets=LevelSets(np.cumsum([0, *map(len, sets)]), np.concatenate([[], *sets])),
        tree_starts=np.array(starts),
        tree_outputs=rng.integers(n_outputs - width + 1, size=n_trees),
        baseline=rng.standard_normal(n_outputs),
        link=link,
        n_features=len(n_levels),
    )


def goes_left(ensemble, node, x):
    nodes, sets = ensemble.nodes, ensemble.level_sets
    if (index := nodes.level_set[node]) == NO_SET:
        return np.where(np.isnan(x), nodes.missing_left[node], x <= nodes.threshold[node])
    return np.isin(x, sets.levels[sets.starts[index] : sets.starts[index + 1]]) != nodes.missing_left[node]


def naive_leaves(ensemble, X):
    nodes, leaves = ensemble.nodes, np.tile(ensemble.tree_starts[:-1], (len(X), 1))
    for node in np.flatnonzero(nodes.feature != LEAF):
        at = leaves[:, np.searchsorted(ensemble.tree_starts, node, "right") - 1]
        here = at == node
        at[here] = nodes.left[node] + ~goes_left(ensemble, node, X[here, nodes.feature[node]])
    return leaves


def naive_scores(ensemble, X):
    scores, value = np.tile(ensemble.baseline, (len(X), 1)), ensemble.nodes.value
    for leaves, output in zip(naive_leaves(ensemble, X).T, ensemble.tree_outputs, strict=True):
        scores[:, output : output + value.shape[1]] += value[leaves]
    return scores
