"""Default boosting: trees of a few shapes, each stopped by held-out rows, mixed by their held-out loss.

Every setting follows from the table's size.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yanagi.core.types import Floats
from yanagi.trees.boosting.fitting import Boosted, Stopping, average, fit_members, refitted
from yanagi.trees.boosting.problem import Holdout, Problem
from yanagi.trees.boosting.settings import Growth

_MOST_ROUNDS = 2000
_OVERSHOOT = 1.15  # an average of members, or a refit on more rows, overfits later than the curve says
_MIDDLING_ROWS = 15_000
_MIDDLING_CELLS = 1_500_000
_VOTES = 6


def _is_small(problem: Problem) -> bool:
    """Each class has trees of its own, so the cells count once for each."""
    n_rows = problem.summary.n_rows
    return n_rows <= _MIDDLING_ROWS and n_rows * len(problem.n_levels) * problem.loss.n_outputs <= _MIDDLING_CELLS


def n_folds(problem: Problem) -> int:
    return 6 if _is_small(problem) else 4


def shapes(problem: Problem, is_averaged: bool) -> list[Growth]:
    """Sharp trees for steps and interactions, simple ones for noisy tables, and smooth ones for smooth outcomes."""
    n_rows = problem.summary.n_rows
    n_columns = len(problem.n_levels)
    # An outcome that is still being learned late has little noise, and an average smooths out the longer steps.
    boldness = min(max(n_rows / 4000, 1) ** 0.4, 3)
    rate, quickening = (0.05 * boldness, 0.01 / boldness) if is_averaged else (0.06 * boldness, 0.0)
    leaves = min(max(n_rows // 100, 12), 63)
    half = (n_columns + 1) // 2
    most = round(0.8 * n_columns)
    sharp = Growth(
        learning_rate=rate,
        max_leaf_nodes=leaves,
        min_samples_leaf=2,
        subsample=0.8,
        n_tried=half,
        quickening=quickening,
        level_penalty=0.5,
    )
    smooth = replace(sharp, random_thresholds=True, n_tried=most, min_samples_leaf=min(2 + n_rows // 100, 5))
    found = [
        sharp,
        replace(smooth, learning_rate=2 * rate, max_leaf_nodes=6),
        replace(smooth, learning_rate=4 / 3 * rate),
    ]
    if problem.bins is None or not problem.loss.has_values or len(problem.summary.sample.outcome) < n_rows:
        return found[:1]
    return found if _is_small(problem) else found[:2]


def fit_mixture(
    problem: Problem,
    growths: Sequence[Growth],
    seed: int,
    holdouts: Sequence[Holdout],
    stopping: Stopping,
    refits: bool,
) -> Boosted:
    """The rounds and the curve that it reports are those of the shape with the most weight."""
    stopping = replace(stopping, most_rounds=_MOST_ROUNDS, overshoot=_OVERSHOOT)
    trials = []
    for index, growth in enumerate(growths):
        trials.append(fit_members(problem, growth, seed + 100 * index, holdouts, stopping))
        # A shape that needs far more rounds than the first is not going to catch up with it.
        stopping = replace(stopping, most_rounds=min(_MOST_ROUNDS, 100 + 3 * trials[0].n_rounds // 2))
    scores = np.array([trial.held_out_scores for trial in trials])
    weights = _mixing_weights(problem, scores) if len(trials) > 1 else np.ones(1)
    used = np.flatnonzero(weights).tolist()
    kept = [refitted(problem, growths[k], seed + 100 * k, trials[k]) if refits else trials[k] for k in used]
    return replace(
        trials[weights.argmax()],
        ensemble=average([trial.ensemble for trial in kept], weights[used].tolist()),
        held_out_scores=np.average(scores, axis=0, weights=weights),
    )


def _mixing_weights(problem: Problem, scores: Floats) -> Floats:
    """Each of a few votes goes to the shape that most improves the average so far."""
    judged = ~np.isnan(scores[0, :, 0])
    rows = problem.summary.sample.take(judged)
    scores = np.ascontiguousarray(scores[:, judged].transpose(0, 2, 1))
    votes = np.zeros(len(scores))
    total = np.zeros(scores.shape[1:])
    for count in range(1, _VOTES + 1):
        losses = [problem.loss.of_rows(rows.outcome, (total + own) / count) for own in scores]
        best = np.average(losses, axis=1, weights=rows.weights).argmin()
        votes[best], total = votes[best] + 1, total + scores[best]
    return votes / _VOTES
