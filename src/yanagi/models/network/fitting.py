"""Which rows each network learns from, and which tell it when to stop."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yanagi.arrays.columns import Columns
from yanagi.arrays.folds import follows_time
from yanagi.arrays.holdouts import folds, one_holdout
from yanagi.arrays.row_set import RowSet
from yanagi.core.types import Floats
from yanagi.losses.base import Loss
from yanagi.models.network.deriving import Widened
from yanagi.network.ensemble import NetworkEnsemble
from yanagi.network.layers import Architecture
from yanagi.network.objective import Examples, Objective
from yanagi.network.training import Schedule, Trained, outputs_of, train
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads

_FEWEST_TO_HOLD_OUT = 20
_USUAL_SHARE = 0.2  # of the rows, in a single holdout


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    ensemble: NetworkEnsemble
    n_steps: NDArray[np.int64]
    held_out_scores: Floats
    """(rows, outputs), by a network that did not learn from the row. NaN where there was none."""
    validation_loss: float | None


def _holdouts(rows: RowSet, n_networks: int, share: float | None, seed: int, by_class: bool) -> list[NDArray[np.bool_]]:
    """Masks of a fold for each network, of the latest rows, or of nothing where there is too little to divide."""
    if rows.n_rows < _FEWEST_TO_HOLD_OUT:
        return []
    rows = replace(rows, numbers=np.arange(rows.n_rows))
    if follows_time(rows):
        return [one_holdout(rows, share or _USUAL_SHARE, seed)(rows)]
    if share is None:
        share = 1 / n_networks if n_networks > 1 else _USUAL_SHARE
    dealt = folds(rows, round(1 / max(share, 1 / rows.n_rows)), seed, by_class)
    return [fold(rows) for fold in dealt[:n_networks]] if len(dealt) > 1 else []


def fit_networks(
    rows: RowSet,
    validation: RowSet | None,
    *,
    widened: Widened,
    architecture: Architecture,
    loss: Loss,
    schedule: Schedule,
    n_networks: int,
    holdout_share: float | None,
    by_class: bool,
    seed: int,
    n_jobs: int | None,
) -> Fitted:
    """Each network trains on one thread from a seed of its own, so the number of threads changes nothing."""

    def examples_of(given: RowSet, features: Columns) -> Examples:
        return Examples.of(architecture.coding.encode(features, np.float32), given.outcome, given.weights, given.offset)

    examples = examples_of(rows, widened.hiding(None))
    objective = Objective.of(loss, examples)
    holdouts = [] if validation is not None else _holdouts(rows, n_networks, holdout_share, seed, by_class)
    judges = None if validation is None else examples_of(validation, widened.derivation.extend(validation.features))
    held_out_outputs = np.full((rows.n_rows, loss.n_outputs), np.nan)

    def trained_on(seen: Examples, learned: NDArray[np.bool_], index: int, **stopping: Any) -> Trained:
        rng = np.random.default_rng([seed, index])
        return train(architecture, objective, schedule, seen, rows=np.flatnonzero(learned), rng=rng, **stopping)

    def without_holdout(index: int) -> Trained:
        held_out = holdouts[index % len(holdouts)]  # there may be fewer groups than networks
        seen = examples_of(rows, widened.hiding(held_out)) if widened.derivation.parts else examples
        own_judges = seen.take(np.flatnonzero(held_out))
        trained = trained_on(seen, ~held_out, index, judges=own_judges)
        if index < len(holdouts):
            held_out_outputs[held_out] = outputs_of(trained.network, own_judges)
        return trained

    with blas_threads(1):
        if len(holdouts) > 1 or (holdouts and holdout_share and not follows_time(rows)):
            members = Threads(n_jobs).map(without_holdout, range(n_networks))
        else:
            # A single holdout only chooses the number of steps. The networks then learn from its rows too.
            trial = without_holdout(0) if holdouts else None
            every_row = np.ones(rows.n_rows, np.bool_)
            members = Threads(n_jobs).map(
                lambda index: trained_on(examples, every_row, index, judges=judges, trial=trial), range(n_networks)
            )
        validation_loss = None
        if judges is not None:
            outputs = np.mean([outputs_of(member.network, judges) for member in members], axis=0)
            validation_loss = objective.mean_loss(judges, outputs)
        elif holdouts:
            judged = np.flatnonzero(np.any(holdouts, axis=0))
            validation_loss = objective.mean_loss(examples.take(judged), held_out_outputs[judged])

    ensemble = NetworkEnsemble(
        architecture=architecture,
        parameters=np.array([member.network.parameters for member in members]),
        baseline=objective.baseline,
        unit=objective.unit,
        link=loss.link,
    )
    return Fitted(
        ensemble=ensemble,
        n_steps=np.array([member.n_steps for member in members], np.int64),
        held_out_scores=examples.with_offset(objective.scores(held_out_outputs)).T,
        validation_loss=validation_loss,
    )
