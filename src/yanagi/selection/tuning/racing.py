"""Fitting a search's candidates fold by fold, so that the hopeless ones can be dropped."""

import numpy as np

from yanagi.core.types import Floats
from yanagi.selection.resampling.resampled import mean_and_error, paired_difference
from yanagi.selection.resampling.study import Candidate, Study

_FOLDS_BEFORE_DROPPING = 3


def _losses(study: Study, candidates: list[Candidate]) -> Floats:
    """A row for each candidate and a column for each fold."""
    metric = study.scoring.leading
    return np.array([metric.sign * result.scores_of(metric) for result in study.results(candidates)])


def _behind(study: Study, n_folds: int) -> set[Candidate]:
    """Those that trail the leader on the first folds, by a one-sided paired t test at 5%."""
    rivals = [each for each in study.standing if len(each.fits) >= n_folds]
    if not rivals:
        return set()
    losses = _losses(study, rivals)[:, :n_folds]
    leader = losses[np.argsort([mean_and_error(row)[0] for row in losses], kind="stable")[0]]
    lags = (paired_difference(row - leader, held_out_ratio=0, level=0.9) for row in losses)
    return {each for each, lag in zip(rivals, lags, strict=True) if lag.conf_low > 0}


def assess(study: Study, candidates: list[Candidate], race: bool) -> None:
    """Fit the candidates on every fold or, in a race, for as long as they may still win."""
    n_folds = len(study.scoring.folds)
    running = list(candidates)
    first = min(_FOLDS_BEFORE_DROPPING, n_folds) if race else n_folds
    study.run(running, range(first))
    for fold in range(first, n_folds):
        behind = _behind(study, fold).intersection(running)
        study.advance(len(behind) * (n_folds - fold))
        running = [each for each in running if each not in behind]
        study.run(running, [fold])
    if not any(len(each.fits) == n_folds for each in study.standing):  # the leaders failed on a late fold
        for each in study.standing:
            study.run([each], range(len(each.fits), n_folds))


def comparable_losses(study: Study) -> list[float]:
    """Each candidate's mean loss, NaN if it failed. One that was dropped is judged by its lag on the folds it had."""
    means = {}
    standing = study.standing
    if standing:
        losses = _losses(study, standing)
        complete = losses[np.argmax([len(each.fits) for each in standing])]
        for each, row in zip(standing, losses, strict=True):
            means[each] = mean_and_error(complete)[0] + mean_and_error(row - complete)[0]
    return [means.get(each, np.nan) for each in study.candidates]
