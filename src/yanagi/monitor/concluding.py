"""From what a pass has counted to the verdict."""

from dataclasses import asdict

import numpy as np
import polars as pl

from yanagi.analysis.goals.best_constant import training_constant
from yanagi.analysis.goals.goal import Goal
from yanagi.core.notices import Notice
from yanagi.core.number_format import percent
from yanagi.core.types import Floats
from yanagi.models.base import Model
from yanagi.models.internals import provenance_of
from yanagi.models.provenance import TestRecord
from yanagi.monitor import judging
from yanagi.monitor.periods import by_period
from yanagi.monitor.reference import Reference
from yanagi.monitor.result import Check, Verdict
from yanagi.monitor.watching import Kept, Watch, summary_of
from yanagi.report.findings import FEW_ROWS
from yanagi.selection.scored_rows import Mean, ScoredRows

_NOISE_SHARE = 0.25  # of the outcome's spread

_Line = tuple[str, float | None, float, float | None]
"""A measure's name, its value then and now, and the baseline's."""


def concluded(watch: Watch) -> Check:
    """Judge the rows that have been taken in."""
    model = watch.judged
    summary = summary_of(model)
    outcome = model.outcome_
    kept = watch.kept()
    provenance = provenance_of(watch.model)
    record = None if provenance is None else provenance.test
    reference = Reference(model, summary)
    importances = dict(zip(model.schema_.names, reference.importances(), strict=True))
    columns, drifted = _columns(watch, np.array([importances.get(name, 0.0) for name in watch.summary.schema.names]))
    drifted += judging.about_unpredicted(watch.n_unpredicted, watch.n_rows)
    drifted += _about_predictions(watch, kept, record, reference)
    rows = kept.scored(model)
    seen = summary.outcome
    goal = Goal.of_model(model, seen.values, seen.shares) if model is watch.model else Goal()
    leading = (goal.metrics(outcome) or [outcome.task.leading_metric])[0] if record is None else record.metric
    metric = outcome.task.metric(leading)
    scores = None
    degraded: list[Notice] = []
    if rows is not None:
        constant = training_constant(outcome, goal, seen)
        asked = [leading, *(name for name in outcome.task.usual_metrics if name != metric.name)]
        means = rows.means()
        deviance = [] if model is watch.model else _deviance(watch.model, kept, constant, record)
        scores = _scores_table([*_metrics(rows, constant, asked, record), *deviance], means, record)
        degraded = _about_the_scores(rows, means, constant, goal, leading, record)
    verdict: Verdict = "degraded" if degraded else "drifted" if drifted else "ok"
    share = watch.summary.fingerprints.training_share(watch.matches, model.n_rows_)
    return Check(
        verdict=verdict,
        # The verdict's sentence has room for three, and the column that has moved most is often the cause.
        findings=[*degraded[:2], *drifted[:1], *degraded[2:], *drifted[1:]],
        cautions=_cautions(watch, rows, record, share),
        columns=columns,
        scores=scores,
        periods=by_period(model, kept, leading),
        n_rows=watch.n_rows,
        training_share=share,
        outcome=outcome,
        metric=metric.name,
    )


def _columns(watch: Watch, importances: Floats) -> tuple[pl.DataFrame, list[Notice]]:
    drifts = [tally.drift() for tally in watch.tallies]
    weighted = judging.weighted_indices(drifts, importances)
    rows = []
    findings = []
    for j in np.lexsort((-importances, -weighted)).tolist():
        column = watch.tallies[j].column
        has_drifted = judging.has_drifted(drifts[j], weighted[j], len(drifts))
        figures = asdict(drifts[j])
        change = figures.pop("change")
        index = figures.pop("index")
        del figures["p_value"], figures["gain"]
        rows.append(
            {
                "column": column.name,
                "importance": importances[j],
                "drift": index,
                "weighted_drift": weighted[j],
                "has_drifted": bool(has_drifted),
                "change": change if has_drifted else None,
                **figures,
            }
        )
        if has_drifted:
            findings.append(judging.about_drift(column, drifts[j]))
    return pl.DataFrame(
        rows, schema_overrides={"change": pl.String, "missing_then": pl.Float64, "missing_now": pl.Float64}
    ), findings


def _about_predictions(watch: Watch, kept: Kept, record: TestRecord | None, reference: Reference) -> list[Notice]:
    if not len(kept.predictions):
        return []
    outcome = watch.judged.outcome_
    then = reference.predictions() if record is None else [Mean(**each) for each in record.predictions]
    outputs = kept.predictions.reshape(len(kept.predictions), -1).T
    if len(then) != len(outputs):  # a class was too rare to be among the rows that the tested model learned from
        return []
    now = [Mean.of(output, np.ones(len(output))) for output in outputs]
    seen = summary_of(watch.judged).outcome
    spread = (
        np.sqrt(seen.shares.min() * (1 - seen.shares.min()))
        if outcome.n_classes
        else Mean.of(seen.values, seen.shares).spread
    )
    return list(
        judging.about_predictions(outcome, then, now, is_tested=record is not None, noise=_NOISE_SHARE * spread)
    )


def _means_then(record: TestRecord | None) -> dict[str, Mean]:
    return {} if record is None else {name: Mean(**mean) for name, mean in record.means.items()}


def _metrics(rows: ScoredRows, constant: Floats, metrics: list[object], record: TestRecord | None) -> list[_Line]:
    baseline = rows.predicting(constant)
    lines: list[_Line] = []
    for wanted in metrics:
        name = rows.metric(wanted)[0].name
        then = None if record is None else record.scores.get(name)
        lines.append((name, then, rows.score(wanted), baseline.score(wanted)))
    return lines


def _deviance(model: Model, rates: Kept, one_rate: Floats, record: TestRecord | None) -> list[_Line]:
    """Of a model with an exposure, as its fit was scored. It grows with the exposures, so no verdict rests on it."""
    rows = rates.times_exposure().scored(model)
    if rows is None:
        return []
    known = rates.take(rates.is_scored)
    metric = Goal.of_model(model, rows.scored.truth).deciding(model.outcome_)
    return _metrics(rows, one_rate * known.exposures, [metric], record)


def _scores_table(metrics: list[_Line], means: dict[str, Mean], record: TestRecord | None) -> pl.DataFrame:
    then = _means_then(record)
    of_means = [(name, then[name].value if name in then else None, now.value, None) for name, now in means.items()]
    schema = {"measure": pl.String, "then": pl.Float64, "now": pl.Float64, "baseline": pl.Float64}
    figures = pl.selectors.float()
    return pl.DataFrame([*metrics, *of_means], schema, orient="row").with_columns(
        pl.when(figures.is_finite()).then(figures).name.keep()
    )


def _about_the_scores(
    rows: ScoredRows, now: dict[str, Mean], constant: Floats, goal: Goal, leading: object, record: TestRecord | None
) -> list[Notice]:
    outcome = rows.outcome
    then = _means_then(record)
    if record is not None:
        worse = judging.about_score(rows, record)
    else:  # a model that is merely too sure of itself has a poor log loss, but picks classes well
        also = [outcome.task.score_metric] if goal.metrics(outcome) is None and outcome.n_classes else []
        worse = judging.about_baseline(rows, constant, [leading, *also])
    return [*worse, *judging.about_bias(outcome, then, now), *judging.about_coverage(then, now)]


def _cautions(watch: Watch, rows: ScoredRows | None, record: TestRecord | None, training_share: float) -> list[Notice]:
    cautions = []
    if training_share:
        cautions.append(Notice("training_rows", share=percent(round(training_share, 1))))
    if rows is None and watch.n_with_outcome:
        cautions.append(Notice("no_known_class", column=watch.model.outcome_.label))
    if rows is not None and record is None:
        cautions.append(Notice("no_test_scores"))
    n_rows = watch.n_rows if rows is None else len(rows)
    if n_rows < FEW_ROWS:
        cautions.append(Notice("few_rows_checked", count=n_rows))
    return cautions
