"""What a model takes with it, against which later rows are checked: its test scores, and its rows' fingerprints."""

from dataclasses import asdict, replace

import numpy as np

from yanagi.analysis.problem import Problem
from yanagi.analysis.screening import copies
from yanagi.core.errors import YanagiError
from yanagi.core.notices import collected
from yanagi.data.frames.table import Table
from yanagi.models.base import Model
from yanagi.models.internals import decisions_of, has_probabilities, predictions_of
from yanagi.models.provenance import TestRecord
from yanagi.models.rates import as_rate
from yanagi.report.findings import Findings, estimates
from yanagi.selection.scored_rows import Mean, ScoredRows, usual_intervals
from yanagi.tasks.base import Scored, unpredicted

_MOST_FINGERPRINTS = 2_000_000  # each takes a byte


def record_of(findings: Findings) -> TestRecord:
    """From the findings on the test rows. With an exposure it is of the rate, so that any exposures can be compared."""
    model = as_rate(findings.model)
    exposures = findings.model.exposures(findings.rows)
    weights = np.ones(len(findings.rows)) if findings.weights is None else findings.weights
    predictions = predictions_of(model, findings.rows)
    decisions = decisions_of(model, findings.rows, predictions)
    rows = ScoredRows(
        outcome=model.outcome_,
        scored=Scored(truth=model.truth(findings.rows), predictions=predictions, decisions=decisions),
        weights=weights if exposures is None else weights * exposures,
        intervals=usual_intervals(model, findings.rows),
    ).take(~unpredicted(predictions))
    metric = _known_by_name(findings) if exposures is None else model.outcome_.task.leading_metric
    draws = rows.draws(metric, len(rows))
    outputs = rows.scored.predictions.reshape(len(rows), -1).T
    return TestRecord(
        n_rows=len(rows),
        scores=estimates(findings.metrics) | {metric: _number(rows.score(metric))},
        baseline=estimates(findings.baseline),
        metric=metric,
        std_error=float(draws[np.isfinite(draws)].std()) if np.isfinite(draws).any() else 0.0,
        means={name: asdict(mean) for name, mean in rows.means().items()},
        predictions=[asdict(Mean.of(output, np.ones(len(rows)))) for output in outputs],
    )


def truly_missing(problem: Problem) -> dict[str, float]:
    """The share of missing values in each column whose rare levels the models get as missing too."""
    table = Table(problem.data)
    return {name: float(table.values(name).missing.mean()) for name in problem.shared_levels}


def fingerprint_every_row(model: Model, fitted_to: Problem) -> None:
    """A fit has time only for a sample's fingerprints, by which `compare` cannot tell which rows are new."""
    summary = model.factors_.summary
    if summary is None or len(fitted_to) > _MOST_FINGERPRINTS:
        return
    with collected():  # rare levels that the model was kept from are new to it, as they will be later
        columns = model.encode(fitted_to.data)
    # Copies count once. Otherwise they would pass for a sign that new rows match by chance, and hide true matches.
    codes = copies(fitted_to.compared_cells, fitted_to.truth)
    if codes is not None:
        columns = columns.take(np.unique(codes, return_index=True)[1])
    model.factors_ = replace(model.factors_, summary=summary.with_fingerprints_of(columns))


def _known_by_name(findings: Findings) -> str:
    """The deciding metric, or the usual one in place of a function, which a file cannot hold."""
    task = findings.model.outcome_.task
    try:
        task.metric(findings.metric.name)
    except YanagiError:
        return task.default_metric(has_probabilities(findings.model))
    return findings.metric.name


def _number(score: float) -> float | None:
    return score if np.isfinite(score) else None
