"""Default boosting: settings that follow from the table's size, and a number of trees from held-out rows."""

from dataclasses import replace
from typing import Any

from yanagi.trees.boosting.fitting import Boosted, Stopping, fit_by_holdout, fit_members, fit_plain
from yanagi.trees.boosting.holdouts import folds, follows_time, one_holdout
from yanagi.trees.boosting.problem import Problem
from yanagi.trees.boosting.settings import Growth

FEWEST_ROWS = 20
N_FOLDS = 6


def fit_auto(problem: Problem, chosen: dict[str, Any], seed: int, patience: int | None, share: float, by_class: bool) -> Boosted:
    """`chosen` holds the `Growth` settings that the user gave."""
    summary, sample = problem.summary, problem.summary.sample
    if summary.n_rows < FEWEST_ROWS:
        return fit_plain(problem, Growth(**chosen), seed, 100)
    leaves, tried = min(max(summary.n_rows // 100, 12), 63), (len(problem.bins.edges) + 1) // 2
    growth = replace(Growth(0.05, leaves, min_samples_leaf=5, subsample=0.8, n_tried=tried), **chosen)
    stopping = Stopping(2000, patience or 50)
    if follows_time(sample) or len(sample.outcome) < summary.n_rows:
        return fit_by_holdout(problem, growth, seed, one_holdout(sample, share, seed), stopping)
    return fit_members(problem, [(growth, fold) for fold in folds(sample, N_FOLDS, seed, by_class)], seed, stopping)
