"""From a table to a model that has been compared and tested."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from yanagi.analysis.candidates import candidates
from yanagi.analysis.column_cautions import about_the_columns
from yanagi.analysis.effort import Effort, is_challenger
from yanagi.analysis.exporting import ExportGoal
from yanagi.analysis.goals.cutoff import CutoffGoal
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.intervals import calibrated, error_shrinkage
from yanagi.analysis.large import in_memory
from yanagi.analysis.model_selection import ModelSelection
from yanagi.analysis.other_folds import OtherFolds
from yanagi.analysis.own_models import named_models
from yanagi.analysis.precompile import compile_side_by_side
from yanagi.analysis.problem import Problem
from yanagi.analysis.problem_setup import set_up_problem
from yanagi.analysis.record import fingerprint_every_row, record_of, truly_missing
from yanagi.analysis.repeating import provenance_for, repeatable
from yanagi.analysis.result import Analysis
from yanagi.analysis.review import scored
from yanagi.analysis.series_caution import about_series
from yanagi.analysis.text_columns import some_model_reads_text
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.progress import showing, steps
from yanagi.core.translation import Message
from yanagi.core.types import ClientLike, ColumnLike, Estimator, Label, SeedLike, TableLike
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import DATED
from yanagi.data.names import match_names
from yanagi.data.schema import Schema
from yanagi.export.writing import Target
from yanagi.metrics import MetricLike
from yanagi.metrics.decision import CostLike
from yanagi.models.base import Model
from yanagi.models.internals import set_provenance, set_threshold
from yanagi.models.provenance import Provenance
from yanagi.parallel.remote import connected
from yanagi.parallel.threads import limited_to
from yanagi.report.findings import Findings, Latest, Selection
from yanagi.selection.evaluation import evaluate

_TRAINING_SHARE = 0.8
_FEWEST_DATES = 5


@documented()
@repeatable
def analyze(
    data: TableLike,
    target: str | None = None,
    *,
    formula: str | None = None,
    model: str | Estimator | Mapping[str, Estimator | str] = "auto",
    effort: str = "normal",
    settings: Mapping[str, Any] | None = None,
    monotone: Mapping[str, str | int] | None = None,
    metric: MetricLike | None = None,
    cost: CostLike | None = None,
    capacity: float | str | None = None,
    threshold: float | None = None,
    id: str | None = None,
    by: str | Sequence[str] = (),
    drop: str | Sequence[str] = (),
    keep: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    exposure: str | None = None,
    weights: ColumnLike | None = None,
    time: ColumnLike | None = None,
    group: ColumnLike | None = None,
    tune: int = 0,
    task: str | None = None,
    positive: Label | None = None,
    export: str | None = None,
    like: Model | str | os.PathLike[str] | None = None,
    random_state: SeedLike = 0,
    n_jobs: int | None = None,
    client: ClientLike | None = None,
    progress: bool = True,
) -> Analysis:
    """Compare models on 80% of the rows, test the best once on the rest, and fit it again to all of them.

    Parameters
    ----------
    data : table
        A table with the outcome among its columns. A long Dask DataFrame is compared and tested on a sample, and the
        best model is fitted to all of it on the cluster.
    target : str, optional
        The column to predict.
    formula : str, optional
        The outcome and the predictors in place of `target`, such as `"log(price) ~ . - x"`.
    model : str, model or dict, default="auto"
        `"auto"` compares several models and tries their blend. One alone is `"boosting"`, `"forest"`, `"tree"`,
        `"linear"`, `"ridge"`, `"glm"`, `"lasso"`, `"elastic_net"`, `"gp"` or `"network"`, or a model without a formula:
        ours, your own, a workflow or scikit-learn's. A dict compares such models and names under its keys, as in
        `{"mine": MyModel(), "usual": "boosting"}`.
    effort : {"quick", "normal", "best"}, default="normal"
        `"quick"` compares boosting with the readable models, on fewer folds and without a blend. `"normal"` also tries
        the others, and drops each after one fold if it cannot help. `"best"` drops none, has more folds and stronger
        candidates, and may take ten times as long. Models that you name are never dropped.
    settings : dict, optional
        Values for every candidate that has a setting of that name. With a loss, a class weight or a constraint, only
        the candidates that obey it compete, and they are judged by that loss.
    monotone : dict, optional
        `"up"` or `"down"` for each column with which the prediction may only rise or only fall, such as
        `{"income": "down"}`. Of two classes, it speaks of the chance of the positive one.
    metric : str or function, optional
        What ranks the candidates and judges the best. It is a name such as `"mae"`, `"roc_auc"` or `"pinball_0.9"`, or
        a function of `(truth, prediction)`. By default it is the loss in `settings`, or else RMSE or log loss.
    cost : dict or str, optional
        Of two classes, the price of each mistake, as in `{"miss": 10, "false_alarm": 1}`. The model gets the threshold
        that is cheapest by its held-out predictions. Neither the choice of a model nor its probabilities change.
    capacity : float or str, optional
        Of two classes, the share of the rows that may be flagged as positive, as `0.1` or `"10%"`. With `cost`, the
        threshold is the cheapest that keeps within it.
    threshold : float, optional
        Of two classes, the probability from which the positive one is predicted, in place of a chosen one.
    id : str, optional
        The column that names the rows in the report. It is never a predictor.
    by : str or list of str, default=()
        Columns whose groups get scores of their own. They stay predictors unless they are dropped too.
    drop : str or list of str, default=()
        Columns to leave out.
    keep : str or list of str, default=()
        Columns to use although they look like ids, with even their rarest levels.
    text : str or list of str, default=()
        Columns to read as free text, by their words, beside those that look like it. `keep` makes one a category.
    exposure : str, optional
        The column to which a count or an amount is in proportion, such as years at risk. The model learns a rate, and
        predicts it times each row's exposure. Rows whose exposure is 0 or missing are left out.
    weights : str or array, optional
        How much each row counts, in the fits and in the scores.
    time : str or array, optional
        Each row's time. The test is then on the latest rows, and the comparison on successive periods.
    group : str or array, optional
        Each row's group, which stays on one side of every split. It does not go with `time`.
    tune : int, default=0
        How many settings of the best model to try.
    task : {"regression", "classification", "counts", "amounts"}, optional
        The kind of outcome. By default a number is regression unless it has two values. Counts are fitted by the
        Poisson deviance and amounts with many zeros by the Tweedie; with `exposure`, the values tell which.
    $positive
    export : str, optional
        `"onnx"`, `"sql"`, or a dialect of `Model.export`. Only models that can be exported so, at a practical size, may
        then be chosen. A note says what accuracy that cost, and `Analysis.save` writes the file beside the model.
    like : model, str or Path, optional
        A model from an earlier analysis, or its file or folder. Its choices are repeated, but for those given here.
    $random_state
    $n_jobs
    client : Dask client, Dask cluster or str, optional
        A cluster to compare and tune on, or its scheduler's address.
    $progress

    Returns
    -------
    Analysis
        The chosen `model`, with its test scores, the leaderboard and the report.

    Examples
    --------
    $diamonds
    >>> analysis = yg.analyze(diamonds, formula="log(price) ~ log(carat) + clarity", model="linear")
    >>> analysis.leaderboard["model"].to_list()
    ['linear', 'baseline']
    >>> analysis.model.predict(diamonds[:3], scale="original").shape
    (3,)
    """
    provenance = provenance_for(analyze, dict(locals()))
    seed = seed_from(random_state)
    work = Effort.named(effort)
    exporting = None if export is None else ExportGoal(Target.named(export))
    check_number("tune", tune, at_least=0, whole=True)
    check_choice("progress", progress, (True, False))
    with showing(progress), limited_to(n_jobs), connected(client, data) as client:
        data, large = in_memory(data, seed, weights=weights, group=group, time=time)
        if large and _names("text", text):
            raise YanagiError("Words are not read on a cluster. Leave text (--text) out, or analyse a sample.")
        whole, cautions = set_up_problem(
            data,
            target,
            formula,
            drop=[*_names("drop", drop), *_id_names(id)],
            keep=_names("keep", keep),
            text=_names("text", text),
            detects_text=not large and some_model_reads_text(model, settings),
            weights=weights,
            group=group,
            time=time,
            task=task,
            positive=positive,
            exposure=exposure,
        )
        if isinstance(settings, Mapping) and "threshold" in settings:
            raise YanagiError("The threshold belongs to the chosen model alone. Give it as threshold= (--threshold).")
        cutoff = CutoffGoal.asked(whole.outcome, threshold=threshold, cost=cost, capacity=capacity)
        id = id and match_names([id], whole.data.columns)[0]
        by = match_names(_names("by", by), whole.data.columns)
        provenance = provenance.with_arguments(**cutoff.arguments, id=id, by=by or None)
        large = large and large.knowing_only(whole.shared_levels).exposed_in(whole.outcome.exposure)
        train, test = whole.split(_TRAINING_SHARE, seed)
        if train.truth.min() == train.truth.max():
            raise YanagiError(f"{whole.outcome.label!r} varies in too few rows to both learn from and test on.")
        choice = named_models(model, train, seed)
        goal = Goal.asked(train, settings, monotone, metric).judging(choice, train)
        if choice == "auto" and work.tries_challengers:
            compile_side_by_side(whole.outcome.task.estimator_type == "classifier")
        with collected():  # the fit to all rows has the same things to warn of, with the true counts
            models, skipped = candidates(
                train, choice, goal, effort=work, seed=seed, infinities=whole.infinities(), large=large
            )
            if exporting:
                models = exporting.with_lighter(models, train)
            choosing = ModelSelection(
                problem=train,
                models=models,
                challengers=[name for name in models if choice == "auto" and is_challenger(models[name])],
                goal=goal,
                effort=work,
                seed=seed,
                notes=skipped,
                client=client,
            )
            chosen = exporting.choose(choosing, tune) if exporting else choosing.run(tune)
            compared = choosing.problem
            held_out = choosing.comparison[chosen].out_of_fold
            threshold = cutoff.choose(compared.outcome, compared.truth, held_out, compared.weights)
            board = choosing.comparison.table
            split = _split_text(group, time)
            selection = Selection(
                leaderboard=board,
                chosen=chosen,
                n_train=len(train),
                split=split,
                folds=choosing.folds_text,
                readable=choosing.best_readable(chosen),
                notes=choosing.notes,
                other_folds=OtherFolds(choosing.models[chosen], train, seed),
            )
            with steps("Testing the chosen model", None):
                tested = calibrated(choosing.fit(chosen, train), choosing, chosen)
                _hand_over(tested, threshold, provenance)
                shrinkage = error_shrinkage(tested, choosing, chosen, test)
                places = large.positions[test.rows] if large else test.rows
                findings = Findings(
                    model=tested,
                    table=whole.data,
                    rows=test.data,
                    positions=places,
                    source=Message("the data"),
                    command=provenance.call,
                    seed=seed,
                    weights=test.weights,
                    id=id,
                    by=by,
                    clusters=test.units,
                )
                latest = _on_the_latest_rows(choosing, chosen, whole, tested.schema_, threshold)
                cautions = about_the_columns(train, choosing.problem, goal, seed) + cautions
                cautions = about_series(whole, test, tested, time) + cautions
                findings = replace(findings, selection=selection, latest=latest, cautions=cautions)
                findings = scored(findings, goal, train.data, train.weights)
                provenance = replace(provenance, test=record_of(findings), truly_missing=truly_missing(whole))
                set_provenance(tested, provenance)
        with steps("Fitting it to all rows", None):
            final = calibrated(choosing.fit(chosen, large or whole), choosing, chosen, shrinkage)
            _hand_over(final, threshold, provenance)
            if not large:
                fingerprint_every_row(final, whole)
    return Analysis(
        model=final,
        train=train.data,
        comparison=choosing.comparison,
        compared=choosing.problem.data,
        selection=selection,
        findings=findings,
        export=export,
        n_jobs=n_jobs,
    )


def _hand_over(model: Model, threshold: float | None, provenance: Provenance) -> None:
    if threshold is not None:
        set_threshold(model, threshold)
    set_provenance(model, provenance)


def _id_names(id: str | None) -> list[str]:
    if not isinstance(id, str | None):
        raise YanagiError(f"id takes the name of one column; got {id!r:.80}.")
    return _names("id", id)


def _names(argument: str, given: str | Sequence[str] | None) -> list[str]:
    if given is None:
        return []
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise YanagiError(f"{argument} takes a column's name, or a list of names; got {given!r:.80}.")
    return names


def _split_text(group: ColumnLike | None, time: ColumnLike | None) -> str:
    if time is not None:
        return Message("the latest ones by {time}", time=time) if isinstance(time, str) else Message("the latest ones")
    if isinstance(group, str):
        return Message("whole groups of {group}, picked at random", group=group)
    if group is not None:
        return Message("whole groups, picked at random")
    return Message("a random fifth of the table")


def _on_the_latest_rows(
    choosing: ModelSelection, chosen: str, whole: Problem, schema: Schema, threshold: float | None
) -> Latest | None:
    """A random split lets a model fill in between known dates, which says little of how it will do next month."""
    if whole.time is not None:
        return None
    for column in sorted((column for column in schema if column.kind in DATED), key=lambda column: column.has_missing):
        days = column.encode(Table(whole.data).values(column.name))
        known = np.flatnonzero(~np.isnan(days))
        if len(known) < len(whole) / 2 or len(np.unique(days[known])) < _FEWEST_DATES:
            continue
        earlier, later = whole.with_roles(time=days).take(known).split(_TRAINING_SHARE, choosing.seed)
        try:
            model = choosing.fit(chosen, earlier.with_roles(groups=None))
            if threshold is not None:
                set_threshold(model, threshold)
            wanted = choosing.goal.metrics(model.outcome_)
            metrics = evaluate(model, later.data, metrics=wanted, sample_weight=later.weights)
        except YanagiError:  # such as a class that only the latest rows have
            continue
        since = column.text(np.min(np.asarray(later.time)))
        return Latest(
            column=column.name, since=since, model=model, rows=later.data, weights=later.weights, metrics=metrics
        )
    return None
