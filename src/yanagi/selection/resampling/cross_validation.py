"""Estimating how well one model does on new rows."""

from yanagi.core.docstrings import documented
from yanagi.core.types import ClientLike, ColumnLike, Estimator, FoldsLike, Label, SeedLike, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.models.foreign.adapter import adapted, check_formula_serves
from yanagi.selection.evaluation import MetricsLike
from yanagi.selection.help_text import RESAMPLING
from yanagi.selection.resampling.fold_choice import check_seed_serves
from yanagi.selection.resampling.resampled import Resampled
from yanagi.selection.resampling.study import Candidate, Study


@documented(RESAMPLING)
def cross_validate(
    model: Estimator,
    data: TableLike,
    y: ColumnLike | None = None,
    *,
    folds: FoldsLike = 5,
    metrics: MetricsLike | None = None,
    formula: str | None = None,
    sample_weight: ColumnLike | None = None,
    groups: ColumnLike | None = None,
    time: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    positive: Label | None = None,
    keep_models: bool = False,
    random_state: SeedLike = 0,
    n_jobs: int | None = None,
    client: ClientLike | None = None,
    progress: bool = True,
) -> Resampled:
    """Fit a copy of a model on each fold, and score it on the rows held out.

    Parameters
    ----------
    model : model
        One of our models or scikit-learn's. It is copied, not changed.
    $data
    $y
    $folds
    $metrics
    $formula
    $roles
    $positive
    $keep_models
    $random_state
    $n_jobs
    $client
    $progress

    Returns
    -------
    Resampled
        The folds' scores and held-out predictions.

    Examples
    --------
    $diamonds
    >>> result = yg.cross_validate(yg.LinearRegression("log(price) ~ log(carat)"), diamonds, metrics="r_squared")
    >>> round(result.summary()["mean"].item(), 1)
    0.9
    """
    own = adapted(model, formula, positive)
    check_formula_serves(formula, [own])
    check_seed_serves(folds, random_state)
    candidate = Candidate(name=type(model).__name__, model=own)
    study = Study(
        [candidate],
        Dataset.of(data, y=y, sample_weight=sample_weight, groups=groups, time=time, offset=offset),
        folds=folds,
        metrics=metrics,
        positive=positive,
        random_state=random_state,
    )
    with study.running("Cross-validating", 1, client, n_jobs, progress):
        study.run([candidate], range(len(study.scoring.folds)), keep_models)
    return study.conclude()[candidate]
