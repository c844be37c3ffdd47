"""Scoring a model beside the baseline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from yanagi.analysis.exposure import with_exposure
from yanagi.analysis.goals.best_constant import BestConstant
from yanagi.analysis.goals.goal import Goal
from yanagi.analysis.score_cautions import about_the_score
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.data.fitting.training import read_weights
from yanagi.data.frames.table import Table
from yanagi.data.names import match_names
from yanagi.models.base import Model
from yanagi.models.internals import provenance_of
from yanagi.models.rates import as_rate
from yanagi.report.findings import Findings
from yanagi.selection.evaluation import evaluate, predictions_of
from yanagi.tasks.base import unpredicted


def review(
    model: Model,
    table: pl.DataFrame,
    source: str,
    command: str,
    seed: int,
    *,
    id: str | None = None,
    by: Sequence[str] = (),
) -> Findings:
    """The findings for a saved model on other rows, which need not have the outcome."""
    if table.is_empty():
        raise YanagiError("The table has no rows, so there is nothing to explain.")
    table = _with_outcome_as_in_training(table, model)
    findings = Findings(
        model=model,
        table=table,
        rows=table,
        positions=np.arange(len(table)),
        source=source,
        command=command,
        seed=seed,
        id=id,
        by=match_names(by, table.columns),
    )
    if not set(model.outcome_.expression.columns) <= set(table.columns) or np.isnan(model.truth(table)).all():
        if by:
            raise YanagiError(f"--by scores groups, which needs the outcome {model.outcome_.name!r} in the table.")
        return replace(findings, monotone=Goal.of_model(model, np.empty(0)).monotone)
    findings = _with_roles_as_in_training(findings)
    truth = model.truth(table)
    goal = Goal.of_model(model, truth[model.outcome_.task.is_known(truth)])
    return scored(findings, goal, table, findings.weights)


def _with_roles_as_in_training(findings: Findings) -> Findings:
    """The columns that gave the fit its weights and its groups do so again, where the table has them."""
    provenance = provenance_of(findings.model)
    roles = {} if provenance is None else provenance.arguments
    table = findings.table
    if roles.get("weights") in table.columns:
        findings = replace(findings, weights=read_weights(Table(table), roles["weights"]))
    if roles.get("group") in table.columns:
        findings = replace(
            findings, clusters=table[roles["group"]].rank("dense").fill_null(0).to_numpy().astype(np.intp)
        )
    return findings


def _with_outcome_as_in_training(table: pl.DataFrame, model: Model) -> pl.DataFrame:
    """Its header may differ in case or outer spaces, as a predictor's may."""
    wanted = model.outcome_.expression.columns
    others = [n for n in table.columns if n not in model.schema_.names]
    try:
        return table.rename(dict(zip(match_names(wanted, others), wanted, strict=True)))
    except YanagiError:
        return table


def scored(findings: Findings, goal: Goal, learned: pl.DataFrame, weights: Floats | None) -> Findings:
    """With the scores of the model and of a constant from the `learned` rows, on the rows that the model predicts.

    A saved model that remembers its training outcome gives the constant itself.
    """
    model = findings.model
    outcome = findings.model.outcome_
    predicted = ~unpredicted(predictions_of(model, findings.rows))
    counts = predicted * (1.0 if findings.weights is None else findings.weights)
    with collected():
        weighed = None if findings.weights is None and predicted.all() else counts  # a user's metric may take none
        metrics = evaluate(model, findings.rows, metrics=goal.metrics(outcome), sample_weight=weighed)
        constant = _fitted_constant(model, goal, learned, weights)
        summary = None if findings.selection else as_rate(model).factors_.summary
        if summary is not None:
            constant.learn_from(outcome, summary.outcome)
        learned_outcome = constant.outcome_
        shares_positive = (
            learned_outcome.task.positive is not None and outcome.positive_class in learned_outcome.labels.tolist()
        )
        positive = outcome.positive_class if shares_positive else None
        wanted = goal.metrics(learned_outcome)
        baseline = evaluate(constant, findings.rows, metrics=wanted, sample_weight=weighed, positive=positive)
    findings = replace(
        findings,
        metrics=metrics,
        baseline=baseline,
        constant=constant.constant_,
        asked_metric=None if wanted is None else goal.deciding(outcome),
        monotone=goal.monotone,
    )
    said = [*about_the_score(findings), *findings.cautions, *findings.report.cautions()]
    if goal.class_weights is not None:
        said.append(
            Message("The classes are weighted, so the probabilities lean toward the heavier ones, and are not rates.")
        )
    n_left_out = int((~predicted).sum())
    if n_left_out and outcome.exposure is not None:
        said.append(
            Message("The scores leave out {n_rows:counted row} with no exposure or no prediction.", n_rows=n_left_out)
        )
    elif n_left_out:
        said.append(
            Message(
                "The scores leave out {n_rows:counted row} with a missing value or a level that the model cannot take.",
                n_rows=n_left_out,
            )
        )
    return replace(findings, cautions=said)


def _fitted_constant(model: Model, goal: Goal, learned: pl.DataFrame, weights: Floats | None) -> BestConstant:
    """One value for every row, or one rate for every unit of exposure."""
    outcome = model.outcome_
    formula = f"{outcome.expression.text} ~ ."
    columns: dict[str, Any] = {name: learned[name] for name in outcome.expression.columns}
    exposures = model.exposures(learned)
    if exposures is not None:
        name = str(outcome.exposure)
        formula = with_exposure(formula, name, [*columns, name], ())
        columns[name] = exposures
        weights = np.where(np.isnan(exposures), 0.0, 1.0 if weights is None else weights)
    return BestConstant(formula, outcome.task_type, goal=goal).fit(columns, None, weights)
