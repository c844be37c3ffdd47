"""Default boosting: trees of a few shapes, each stopped by held-out rows, mixed by their held-out loss.

Every setting follows from the table's size.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yanagi.arrays.folds import follows_time
from yanagi.arrays.holdouts import Listed, folds, one_holdout
from yanagi.core.types import Floats
from yanagi.losses.mixing import mixing_weights
from yanagi.trees.boosting.callbacks import EarlyStopping
from yanagi.trees.boosting.fitting import Boosted, average, fit_held_out, refitted
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.settings import HOLDOUT_SHARE, PATIENCE, Growth, Request

_FEWEST_TO_HOLD_OUT = 20
_MOST_ROUNDS = 2000
_OVERSHOOT = 1.15  # an average of members, or a refit on more rows, overfits later than the curve says
_MIDDLING_ROWS = 15_000
_MIDDLING_CELLS = 1_500_000
_FEW_CLASSES = 8
_PARTS = 6  # the shapes' weights come in sixths


class _Stopping(EarlyStopping):
    """Keeps rather more than the best number of rounds."""

    def rounds_to_keep(self) -> int:
        return round(self.best_round * _OVERSHOOT)


class _HastyStopping(_Stopping):
    """Waits less after an early best, as the smooth curve of several folds allows."""

    def last_round(self) -> int:
        return self.best_round + min(self.patience, 12 + self.best_round // 4)


def can_choose(problem: BoostingProblem) -> bool:
    """Whether there are rows enough to judge by."""
    return problem.validation is not None or problem.summary.n_rows >= _FEWEST_TO_HOLD_OUT


def fit_default(problem: BoostingProblem, request: Request) -> Boosted:
    """The rounds and the curve that it reports are those of the shape with the most weight."""
    holdouts = _holdouts(problem, request)
    has_folds = len(holdouts) > 1
    growths = [replace(shape, **request.growth) for shape in _shapes(problem, has_folds)]
    seeds = [request.seed + 100 * index for index in range(len(growths))]
    stopping = _HastyStopping if has_folds and request.patience is None else _Stopping
    most_rounds = _MOST_ROUNDS
    trials = []
    for growth, seed in zip(growths, seeds, strict=True):
        trials.append(
            fit_held_out(problem, growth, seed, holdouts, most_rounds, stopping(request.patience or PATIENCE))
        )
        # A shape that needs far more rounds than the first is not going to catch up with it.
        most_rounds = min(_MOST_ROUNDS, 100 + 3 * trials[0].n_rounds // 2)
    scores = np.array([trial.held_out_scores for trial in trials])
    weights = _weights_of_shapes(problem, scores) if len(trials) > 1 else np.ones(1)
    used = np.flatnonzero(weights).tolist()
    if not has_folds and problem.validation is None:  # no tree has learned from the held-out rows yet
        for k in used:
            trials[k] = refitted(problem, growths[k], seeds[k], trials[k])
    return replace(
        trials[weights.argmax()],
        ensemble=average([trials[k].ensemble for k in used], weights[used].tolist()),
        held_out_scores=np.average(scores, axis=0, weights=weights),
    )


def fit_pilot(problem: BoostingProblem, request: Request) -> Boosted:
    """A rough model in a small part of the time, by which to judge derived columns. It sees no validation rows."""
    holdouts = _holdouts(problem, replace(request, holdout_share=None))[:2]
    growth = replace(_shapes(problem, is_averaged=False)[0], **request.growth)
    growth = replace(growth, learning_rate=0.25, quickening=0.0)
    return fit_held_out(problem, growth, request.seed, holdouts, 100, EarlyStopping(8))


def _holdouts(problem: BoostingProblem, request: Request) -> Sequence[Holdout]:
    """The validation rows if there are any, else folds where the table suits them, else one share of the rows."""
    sample = problem.summary.sample
    if problem.validation is not None:
        return [problem.validation]
    if problem.unwidened is not None:  # copied rows are told by the user's own columns
        rows = problem.unwidened.own_shard.numbered()
        return [Listed(holdout(rows)) for holdout in _holdouts(problem.unwidened, request)]
    if request.holdout_share is None and not follows_time(sample) and sample.n_rows == problem.summary.n_rows:
        return folds(sample, 6 if _is_small(problem) else 4, request.seed, request.has_classes)
    return [one_holdout(sample, request.holdout_share or HOLDOUT_SHARE, request.seed)]


def _is_small(problem: BoostingProblem) -> bool:
    """The work and the size of a model grow with its classes, so the cells count once for each."""
    problem = problem.unwidened or problem
    n_rows = problem.summary.n_rows
    return n_rows <= _MIDDLING_ROWS and n_rows * len(problem.n_levels) * problem.loss.n_outputs <= _MIDDLING_CELLS


def _shapes(problem: BoostingProblem, is_averaged: bool) -> list[Growth]:
    """Sharp trees for steps and interactions, simple ones for noisy tables, and smooth ones for smooth outcomes."""
    n_rows = problem.summary.n_rows
    n_columns = len(problem.n_levels)
    # An outcome that is still being learned late has little noise, and an average smooths out the longer steps.
    boldness = min(max(n_rows / 4000, 1) ** 0.4, 3)
    rate = (0.05 if is_averaged else 0.06) * boldness
    quickening = 0.01 / boldness if is_averaged else 0.0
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
    if problem.takes_vector_leaves:
        found = [_for_many_classes(shape, problem, is_simple=k == 1) for k, shape in enumerate(found)]
    # Mixing needs the loss of every held-out row, and the exact grower has no random thresholds.
    can_mix = problem.loss.has_values and problem.validation is None and problem.summary.sample.n_rows == n_rows
    if problem.bins is None or not can_mix:
        return found[:1]
    return found if _is_small(problem) else found[:2]


def _for_many_classes(shape: Growth, problem: BoostingProblem, is_simple: bool) -> Growth:
    """A vector in each leaf. While classes are few, simple trees for each of them add more to the mix."""
    n_classes = problem.loss.n_outputs
    if is_simple and n_classes <= _FEW_CLASSES:
        return shape
    # With under two rows of each class for a leaf, more leaves only make the model larger.
    leaves = min(shape.max_leaf_nodes or 0, max(problem.summary.n_rows // (2 * n_classes), 12))
    l2 = 1 / n_classes  # the classes share a leaf's hessians
    return replace(shape, vector_leaves=True, max_leaf_nodes=leaves, l2_regularization=l2)


def _weights_of_shapes(problem: BoostingProblem, scores: Floats) -> Floats:
    """From each shape's held-out scores, as (shape, row, output)."""
    judged = ~np.isnan(scores[0, :, 0])
    rows = problem.summary.sample.take(judged)
    scores = np.ascontiguousarray(scores[:, judged].transpose(0, 2, 1))

    def loss_of(weights: Floats) -> float:
        losses = problem.loss.values(rows.outcome, np.einsum("s,sor->or", weights, scores))
        return float(np.average(losses, weights=rows.weights))

    return mixing_weights(loss_of, len(scores), _PARTS)
