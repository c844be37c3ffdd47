"""The settings of default boosting, which follow from the table's size."""

from yanagi.trees.boosting.problem import Problem
from yanagi.trees.boosting.settings import Growth

N_FOLDS = 6
MOST_ROUNDS = 2000


def growth(problem: Problem) -> Growth:
    leaves, tried = min(max(problem.summary.n_rows // 100, 12), 63), (len(problem.bins.edges) + 1) // 2
    return Growth(0.05, leaves, min_samples_leaf=min(5, 1 + problem.summary.n_rows // 50), subsample=0.8, n_tried=tried)
