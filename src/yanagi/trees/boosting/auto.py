"""Default boosting: trees of a few shapes, each stopped by held-out rows, mixed by their held-out loss."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from yanagi.arrays.folds import follows_time
from yanagi.arrays.holdouts import Listed, one_holdout
from yanagi.core.types import Floats
from yanagi.losses.mixing import mixing_weights
from yanagi.trees.boosting.callbacks import EarlyStopping
from yanagi.trees.boosting.fitting import Boosted, average, fit_held_out, refitted
from yanagi.trees.boosting.problem import BoostingProblem, Holdout
from yanagi.trees.boosting.settings import HOLDOUT_SHARE, PATIENCE, Request
from yanagi.trees.boosting.shapes import count_folds, shapes
from yanagi.trees.rounding import rounded

_FEWEST_TO_HOLD_OUT = 20
_MOST_ROUNDS = 2000
_OVERSHOOT = 1.15  # an average of members, or a refit on more rows, overfits later than the curve says
_PILOT_RATE = 0.3
_PILOT_ROUNDS = 60
_PILOT_PATIENCE = 8
_ROWS_TO_JUDGE_A_PILOT = 6000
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
    growths = [replace(shape, **request.growth) for shape in shapes(problem, has_folds)]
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
    ensemble = average([trials[k].ensemble for k in used], weights[used].tolist())
    return replace(
        trials[weights.argmax()],
        # With validation rows, the trees must give the very scores that their history reports.
        ensemble=rounded(ensemble) if problem.validation is None else ensemble,
        held_out_scores=np.average(scores, axis=0, weights=weights),
    )


def fit_pilot(problem: BoostingProblem, request: Request) -> Boosted:
    """A rough model in a small part of the time, by which to judge derived columns. It sees no validation rows."""
    holdouts = _holdouts(problem, replace(request, holdout_share=None))
    n_used = 1 if problem.summary.n_rows >= len(holdouts) * _ROWS_TO_JUDGE_A_PILOT else 2
    shape = shapes(problem, is_averaged=False)[0]
    if not shape.vector_leaves:
        shape = replace(shape, max_leaf_nodes=min(max(problem.summary.n_rows // 600, 12), 31), min_samples_leaf=5)
    growth = replace(replace(shape, **request.growth), learning_rate=_PILOT_RATE, quickening=0.0)
    stopping = EarlyStopping(_PILOT_PATIENCE)
    return fit_held_out(problem, growth, request.seed, holdouts[:n_used], _PILOT_ROUNDS, stopping)


def _holdouts(problem: BoostingProblem, request: Request) -> Sequence[Holdout]:
    """The validation rows if there are any, else folds where the table suits them, else one share of the rows."""
    sample = problem.summary.sample
    if problem.validation is not None:
        return [problem.validation]
    if problem.unwidened is not None:  # copied rows are told by the user's own columns
        rows = problem.unwidened.own_shard.numbered()
        return [Listed(holdout(rows)) for holdout in _holdouts(problem.unwidened, request)]
    if request.holdout_share is None and not follows_time(sample) and sample.n_rows == problem.summary.n_rows:
        return problem.summary.folds(count_folds(problem), request.seed, request.has_classes)
    return [one_holdout(sample, request.holdout_share or HOLDOUT_SHARE, request.seed)]


def _weights_of_shapes(problem: BoostingProblem, scores: Floats) -> Floats:
    """From each shape's held-out scores, as (shape, row, output)."""
    judged = ~np.isnan(scores[0, :, 0])
    rows = problem.summary.sample.take(judged)
    scores = np.ascontiguousarray(scores[:, judged].transpose(0, 2, 1))

    def loss_of(weights: Floats) -> float:
        losses = problem.loss.values(rows.outcome, np.einsum("s,sor->or", weights, scores))
        return float(np.average(losses, weights=rows.weights))

    return mixing_weights(loss_of, len(scores), _PARTS)
