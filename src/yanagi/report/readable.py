"""The section of a report on models that a person can read in full, and on the accuracy that they give up."""

from typing import Any

from yanagi.core.translation import sentences, tr
from yanagi.metrics.labels import in_a_sentence
from yanagi.models.family import family_of
from yanagi.report.evidence import Evidence
from yanagi.report.findings import Findings, Selection, shortfall
from yanagi.report.own_units import as_shares, is_in_other_units
from yanagi.report.page import Bars, Section, TableBlock
from yanagi.report.wording import first_of, number, score, share

_MOST_TERMS = 15


def readable(evidence: Evidence) -> Section | None:
    selection = evidence.findings.selection
    if not (selection and selection.readable):
        return None
    return Section(tr("A model that can be read"), [_cost(evidence.findings, selection)])


def scorecard(evidence: Evidence) -> Section | None:
    """For the analyst, since its points may be logs."""
    model: Any = evidence.model
    if not (family_of(model).has_scorecard and len(terms := model.tidy())):
        return None
    said = tr(
        "The model is a scorecard of {n_lines:,} lines. A row meets one line of each term, and the points of "
        "those lines add up to its score.",
        n_lines=model.glance()["n_lines"][0],
    )
    shown = terms[:_MOST_TERMS]
    table = TableBlock(
        headers=[tr("Term"), tr("Lines"), tr("Typical points")],
        rows=[[name, f"{n:,}", number(size)] for name, n, size in shown["term", "n_lines", "importance"].rows()],
        numeric=range(1, 3),
        bars=Bars(column=2, values=shown["importance"].to_list()),
        caption=first_of(len(shown), len(terms)),
    )
    return Section(tr("The scorecard"), [said], [table])


def _cost(findings: Findings, selection: Selection) -> str:
    """The best readable candidate beside the chosen one, on the same folds."""
    best = selection.readable
    assert best is not None
    if best.name == selection.chosen:
        return tr("The chosen model can be read in full, so being readable costs no accuracy here.")
    metric = findings.metric
    means = dict(selection.leaderboard.select("model", "mean").rows())
    said = sentences(
        tr("The best model that a person can read in full is {model}.", model=best.description),
        _scores(findings, means[best.name], means[selection.chosen]),
    )
    if not best.gap > 2 * best.gap_error:
        return sentences(said, tr("That gap may be chance, so it would give up little or nothing."))
    gain = metric.sign * (means["baseline"] - means[selection.chosen])
    if findings.model.outcome_.task.variance_power and gain > 0:  # most of a deviance is chance
        return sentences(
            said, tr("So it gives up {share} of the gain over the baseline.", share=share(best.gap / gain))
        )
    gap = best.gap
    error = shortfall(metric, means[selection.chosen])
    if found := as_shares(metric, findings.model.outcome_, (error + gap, error)):  # as the figures were given
        larger, error = found[1]
        gap = larger - error
    return sentences(said, tr("So it has {share} more error.", share=share(gap / error))) if error else said


def _scores(findings: Findings, ours: float, chosen: float) -> str:
    """Without figures where they would be neither in the outcome's own units nor in percent."""
    metric = findings.metric
    outcome = findings.model.outcome_
    found = as_shares(metric, outcome, (ours, chosen))
    if found is None and is_in_other_units(metric, outcome):
        if metric.sign * ours > metric.sign * chosen:
            return tr("In the comparison, it did less well than the chosen model.")
        return tr("In the comparison, it did at least as well as the chosen model.")
    name = found[0] if found else in_a_sentence(metric.name)
    texts = list(map(share, found[1])) if found else [score(metric.name, ours), score(metric.name, chosen)]
    return tr(
        "In the comparison, its {metric} was {score}, against {chosen} for the chosen model.",
        metric=name,
        score=texts[0],
        chosen=texts[1],
    )
