"""Scoring a model beside the baseline, and saying where the score may mislead."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from yanagi.analysis.goal import BestConstant, Goal
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.number_format import percent
from yanagi.core.wording import counted, listing
from yanagi.data.names import match_names
from yanagi.data.values import level_text
from yanagi.models.base import Model, gaps_in
from yanagi.report.findings import LOPSIDED, Findings, estimates, shortfall
from yanagi.report.wording import in_a_sentence, score
from yanagi.selection.evaluation import evaluate, is_known, predictions_of

_FEW_ROWS = 100
_FEW_OF_A_CLASS = 10


def review(model: Model, table: pl.DataFrame, source: str, command: str, seed: int) -> Findings:
    """The findings for a saved model on other rows, which need not have the outcome."""
    if table.is_empty():
        raise YanagiError("The table has no rows, so there is nothing to explain.")
    table = _with_outcome_as_in_training(table, model)
    findings = Findings(
        model=model, table=table, rows=table, positions=np.arange(len(table)), source=source, command=command, seed=seed
    )
    if not set(model.outcome_.expression.columns) <= set(table.columns) or np.isnan(model.truth(table)).all():
        return replace(findings, monotone=Goal.of_model(model, np.empty(0)).monotone)
    truth = model.truth(table)
    return scored(findings, Goal.of_model(model, truth[is_known(truth, model.outcome_)]), table, None)


def _with_outcome_as_in_training(table: pl.DataFrame, model: Model) -> pl.DataFrame:
    """Its header may differ in case or outer spaces, as a predictor's may."""
    wanted = model.outcome_.expression.columns
    others = [n for n in table.columns if n not in model.schema_.names]
    try:
        return table.rename(dict(zip(match_names(wanted, others), wanted, strict=True)))
    except YanagiError:
        return table


def scored(findings: Findings, goal: Goal, learned: pl.DataFrame, weights: Any) -> Findings:
    """With the scores of the model and of a constant from the `learned` rows, on the rows that the model predicts."""
    model = findings.model
    outcome = findings.model.outcome_
    predicted = ~gaps_in(predictions_of(model, findings.rows))
    counts = predicted * (1.0 if findings.weights is None else findings.weights)
    with collected():
        weighed = None if findings.weights is None and predicted.all() else counts  # a user's metric may take none
        metrics = evaluate(model, findings.rows, metrics=goal.metrics(outcome.classes), sample_weight=weighed)
        columns = {name: learned[name] for name in outcome.expression.columns}
        constant = BestConstant(f"{outcome.expression.text} ~ .", outcome.classes is not None, goal=goal)
        classes = constant.fit(columns, None, weights).outcome_.classes
        is_one_of_two = len(classes or ()) == 2 and outcome.positive_class in (classes or ())
        positive = outcome.positive_class if is_one_of_two else None
        wanted = goal.metrics(classes)
        baseline = evaluate(constant, findings.rows, metrics=wanted, sample_weight=weighed, positive=positive)
    findings = replace(
        findings,
        metrics=metrics,
        baseline=baseline,
        asked_metric=None if wanted is None else goal.deciding(outcome),
        monotone=goal.monotone,
    )
    said = [*_about_the_score(findings), *findings.cautions, *_about_the_classes(findings)]
    if goal.class_weights is not None:
        said.append("The classes are weighted, so the probabilities lean toward the heavier ones, and are not rates.")
    n_gaps = int((~predicted).sum())
    if n_gaps:
        said.append(f"The scores leave out {counted(n_gaps, 'row')} with a gap or a level that the model cannot take.")
    return replace(findings, cautions=said)


def _about_the_score(findings: Findings) -> list[str]:
    measure = findings.metric
    metric = measure.name
    name = in_a_sentence(metric)
    ours = estimates(findings.metrics)[metric]
    baseline = estimates(findings.baseline)[metric]
    later = estimates(findings.latest.metrics)[metric] if findings.latest else None
    said = []
    if ours is None:
        said.append(f"The {name} is undefined on the {findings.rows_name}, so go by the other scores.")
    elif baseline is not None:
        gain = measure.sign * (baseline - ours)
        if gain <= 0.02 * shortfall(measure, baseline):
            said.append(
                f"The model is {'hardly' if gain > 0 else 'no'} better than the baseline ({name} "
                f"{score(metric, ours)} against {score(metric, baseline)}). Do not rely on it, or on its explanations."
            )
        elif shortfall(measure, ours) < 0.02 * shortfall(measure, baseline) and len(findings.rows) >= _FEW_ROWS:
            said.append("The score is almost perfect. Check that the outcome is not computed from the other columns.")
    if findings.latest and None not in (ours, later) and measure.sign * (later - ours) > 0.1 * shortfall(measure, ours):
        said.append(
            f"On the latest rows by {findings.latest.column!r}, predicted from earlier ones, the {name} is "
            f"{score(metric, later)}, not {score(metric, ours)}. To predict the future, expect that, and give the "
            "column as the time (--time)."
        )
    if len(findings.rows) < _FEW_ROWS:
        said.append(f"The scores rest on only {counted(len(findings.rows), 'row')}, so they are rough.")
    return said


def _about_the_classes(findings: Findings) -> list[str]:
    classes = findings.model.outcome_.classes
    if classes is None:
        return []
    truth = findings.model.truth(findings.rows)
    counts = np.bincount(truth[truth >= 0].astype(np.intp), minlength=len(classes))
    said = []
    share = counts.max() / len(truth)
    if share > LOPSIDED:
        said.append(
            f"{percent(share)} of the rows are {level_text(classes[counts.argmax()])!r}, so a high accuracy is easy."
        )
        if findings.asked_metric is None or findings.asked_metric.name == "accuracy":
            said[-1] += " Go by ROC AUC and log loss, and by the probabilities rather than the likeliest class."
        if len(classes) == 2 and findings.selection and findings.model.outcome_.positive == counts.argmax():
            said[-1] += f" To have the report speak of {level_text(classes[counts.argmin()])!r}, name it (--positive)."
    enough = _FEW_OF_A_CLASS if len(truth) >= _FEW_ROWS else 1  # or this would only repeat that all rows are few
    rare = listing(level_text(classes[k]) for k in np.flatnonzero(counts < enough))
    if rare:
        said.append(f"Too few of the {findings.rows_name} are {rare} to tell how well that is predicted.")
    n_new = int((truth < 0).sum())
    if n_new:
        said.append(f"The class of {counted(n_new, 'row')} never occurred in training, which is scored as wrong.")
    return said
