"""A random forest: a seed for each tree, trees on all cores, and what the rows left out say about them."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.random import random_bits
from yanagi.core.progress import steps
from yanagi.core.types import Floats, Indices
from yanagi.jit.decorators import U, kernel
from yanagi.parallel.threads import Threads, checkpoint
from yanagi.trees.cart.coding import CodedTable
from yanagi.trees.cart.grower import CartGrower
from yanagi.trees.cart.objective import Objective
from yanagi.trees.cart.records import Limits
from yanagi.trees.cart.splits.levels import PENALTY_AMONG_MANY
from yanagi.trees.cart.store import TreeStore
from yanagi.trees.ensemble import TreeEnsemble


class Forest(NamedTuple):
    ensemble: TreeEnsemble
    out_of_bag: Floats | None  # (rows, width); NaN for a row that every tree drew
    rises: Floats | None  # (trees, columns): in a tree's out-of-bag loss when the column is shuffled
    sizes: Floats | None  # each node's, as the size limits count it
    votes: Floats  # the trees behind each row of `out_of_bag`


def grow_forest(
    table: CodedTable,
    objective: Objective,
    limits: Limits,
    n_trees: int,
    n_draws: int | None,
    *,
    seed: int = 0,
    groups: Indices | None = None,
    ccp_alpha: float = 0,
    votes_out_of_bag: bool = True,
    measures_rises: bool = False,
    keeps_sizes: bool = False,
    n_jobs: int | None = None,
    share: slice = slice(None),
) -> Forest:
    """Each tree draws `n_draws` rows with replacement, or takes all. It grows only a `share` of the trees if asked."""
    seeds = (random_bits(seed, np.arange(n_trees)) >> U(1)).tolist()[share]
    if n_draws or limits.max_features < table.n_columns:  # otherwise all trees are alike
        limits = limits._replace(level_penalty=PENALTY_AMONG_MANY)
    store = TreeStore(table, len(seeds), objective.width, 1 / n_trees)
    sums = np.zeros((table.n_rows, objective.width))
    votes = np.zeros(table.n_rows)
    rises = np.empty((len(seeds) if measures_rises else 0, table.n_columns))
    sizes: list[Floats] = []
    idle: list[CartGrower] = []
    grown: dict[int, CartGrower] = {}
    lock = threading.Lock()
    n_stored = 0

    def store_next() -> bool:
        """Trees are placed and summed in their own order, whichever thread finishes first."""
        nonlocal n_stored
        with lock:
            ready = grown.pop(n_stored, None)
            if not ready:
                return False
            n_stored += 1
            if votes_out_of_bag:
                _add_votes(ready.out_of_bag, ready.leaves, ready.state.values, sums, votes)
            if keeps_sizes:
                sizes.append(ready.nodes["size"].copy())
            write = store.reserve(ready.state)
        write()
        idle.append(ready)
        return True

    def grow_one(tree: int) -> None:
        try:
            grower = idle.pop()
        except IndexError:
            grower = CartGrower(table, objective.width)
        grower.grow(objective, limits, seeds[tree], _bag(n_draws, groups, seeds[tree]), ccp_alpha)
        if measures_rises:
            rises[tree] = _rises(grower, objective, seeds[tree])
        if votes_out_of_bag:
            grower.route(grower.out_of_bag)
        grown[tree] = grower
        while store_next():
            pass
        advance(1)

    with steps("Growing trees", len(seeds)) as advance:
        Threads(n_jobs).map(grow_one, range(len(seeds)))
    out_of_bag = sums / np.where(votes, votes, np.nan)[:, None] if votes_out_of_bag else None
    node_sizes = np.concatenate(sizes) if sizes else None
    return Forest(
        ensemble=store.ensemble(),
        out_of_bag=out_of_bag,
        rises=rises if measures_rises else None,
        sizes=node_sizes,
        votes=votes,
    )


def _bag(n_draws: int | None, groups: Indices | None, seed: int) -> int | slice | NDArray[np.bool_]:
    """Groups are drawn whole, or a row's relatives would vote for it out of bag."""
    if not n_draws or groups is None:
        return n_draws or slice(None)
    n_groups = int(groups.max()) + 1
    if n_groups == 1:
        return n_draws
    draws = random_bits(seed, np.arange(max(1, round(n_draws * n_groups / len(groups))))) % U(n_groups)
    return np.bincount(draws.astype(np.intp), minlength=n_groups)[groups] > 0


def _rises(grower: CartGrower, objective: Objective, seed: int) -> Floats:
    table = grower.table
    rows = grower.out_of_bag
    random = np.random.default_rng(seed)
    if not len(rows):
        return np.full(table.n_columns, np.nan)

    def mean_loss(changed: CodedTable) -> float:
        checkpoint()
        grower.route(rows, changed)
        return objective.loss(rows, grower.state.values[grower.leaves[rows]])

    rises = np.zeros(table.n_columns)
    unshuffled = mean_loss(table)
    order = random.permutation(rows)
    for column in np.unique(grower.nodes["feature"][grower.nodes["left"] > 0]):
        codes = table.matrix[column].copy()
        codes[rows] = codes[order]
        rises[column] = mean_loss(table.with_column(column, codes)) - unshuffled
    return rises


@kernel
def _add_votes(
    rows: NDArray[np.uint32],
    leaves: NDArray[np.int32],
    values: Floats,
    sums: Floats,
    votes: Floats,
) -> None:
    for k in range(U(len(rows))):
        row = rows[k]
        votes[row] += 1
        for output in range(U(sums.shape[1])):
            sums[row, output] += values[U(leaves[row]), output]
