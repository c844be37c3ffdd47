"""Estimating how well one model does on new rows."""

from typing import Any

from yanagi.data.dataset import Dataset
from yanagi.models.foreign.adapter import adapted, check_formula_serves
from yanagi.selection.resampling.fold_choice import check_seed_serves
from yanagi.selection.resampling.resampled import Resampled
from yanagi.selection.resampling.study import Candidate, Study


def cross_validate(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    folds: Any = 5,
    metrics: Any = None,
    formula: str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    positive: Any = None,
    keep_models: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool = True,
) -> Resampled:
    """Fit a copy of a model, ours or scikit-learn's, on each fold, and score it on the rows held out.

    `folds` is a number, a plan such as `vfold(10)`, a scikit-learn splitter, or pairs of row numbers. A number gives
    folds that follow `time`, or else keep `groups` whole and classes in proportion, drawn with `random_state`.
    `metrics` are as in `evaluate`. `formula` serves a model that has none. Weights count in fitting and in scoring.
    With `client`, a Dask client or a scheduler's address, the fits run on that cluster.

    The result has `summary()`, `per_fold`, `predictions`, `out_of_fold`, `plot()` and, with `keep_models`, `models`.
    """
    own = adapted(model, formula, positive)
    check_formula_serves(formula, [own])
    check_seed_serves(folds, random_state)
    candidate = Candidate(name=type(model).__name__, model=own)
    study = Study(
        [candidate],
        Dataset.of(data, y=y, sample_weight=sample_weight, groups=groups, time=time),
        folds=folds,
        metrics=metrics,
        positive=positive,
        random_state=random_state,
    )
    with study.running("Cross-validating", 1, client, n_jobs, progress):
        study.run([candidate], range(len(study.scoring.folds)), keep_models)
    return study.conclude()[candidate]
