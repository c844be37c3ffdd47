"""The opening of a report: a few figures, a few plain sentences, and what to be wary of."""

import numpy as np
from markupsafe import Markup

from yanagi.core.wording import counted
from yanagi.report.evidence import Effect, Evidence
from yanagi.report.task_report import Headline, bold
from yanagi.report.wording import joined, metric_label, model_name, promises


def headlines(evidence: Evidence) -> list[Headline]:
    findings = evidence.findings
    found = [] if findings.metrics is None else evidence.report.headlines(evidence)
    if found and findings.asked_metric is not None:
        asked = evidence.report.against_baseline(metric_label(findings.metric.name), findings.metric.name)
        found = [asked, *(each for each in found if each.metric != asked.metric and each.label != asked.label)][:3]
    if findings.selection:
        return [*found, Headline("Test rows", f"{len(findings.rows):,}", f"Held out of {len(findings.table):,}")]
    n_learned = evidence.model.n_rows_
    origin = f"The model learned from {n_learned:,}" if n_learned else "Another library fitted the model"
    return [*found, Headline("Rows", f"{len(findings.rows):,}", origin)]


def sentences(evidence: Evidence) -> list[str]:
    return list(filter(None, [_what(evidence), *promises(evidence.findings), _how_well(evidence), _drivers(evidence)]))


def _what(evidence: Evidence) -> str:
    selection = evidence.findings.selection
    n_compared = (
        0
        if selection is None
        else sum(name.split()[0] not in ("baseline", "blend", "tuned") for name in selection.leaderboard["model"])
    )
    return Markup("The model predicts {}, from {}. It is {}{}.").format(
        evidence.report.subject(),
        counted(len(evidence.model.schema_), "column"),
        bold(model_name(evidence.model)),
        f", chosen by comparing {n_compared} models" if n_compared > 1 else "",
    )


def _how_well(evidence: Evidence) -> str:
    findings = evidence.findings
    if findings.metrics is None:
        return f"These rows have no {evidence.outcome.name}, so the model is explained here but not scored."
    rows = f"On {counted(len(findings.rows), 'row')}"
    if findings.selection:
        rows += " that it never saw"
    if findings.asked_metric is not None:
        return evidence.report.how_well_by_metric(evidence, rows)
    return evidence.report.how_well(evidence, rows)


def _drivers(evidence: Evidence) -> str:
    if not evidence.leading:
        return "No column does anything for its predictions."
    twins = evidence.lookalikes[1:]
    names = [name for name in evidence.leading if name not in twins][:3]
    shown = [bold(name) + (f" (with {joined(twins)})" if name in evidence.lookalikes else "") for name in names]
    said = Markup("It relies most on {}.").format(Markup(joined(shown)))
    by_subject: dict[str, list[str]] = {}
    for effect in evidence.effects:
        if (effect.trend or effect.column.is_nominal) and effect.column.name in names:
            by_subject.setdefault(evidence.report.predicted(effect.class_), []).append(_raising(effect))
    clauses = [f"the predicted {subject} is higher when {joined(whens)}" for subject, whens in by_subject.items()]
    return said + f" Other things equal, {'; '.join(clauses)}." if clauses else said


def _raising(effect: Effect) -> str:
    """The way in which a column must change to raise the prediction."""
    column = effect.column
    rises = effect.trend > 0
    if column.is_nominal:
        return f"{column.name} is “{column.text(effect.points[effect.estimates.argmax()])}”"
    end = column.text(np.nanmax(effect.points) if rises else np.nanmin(effect.points))
    ways = {"number": "higher" if rises else "lower", "ordered": f"nearer {end}", "boolean": end.lower()}
    return f"{column.name} is {ways.get(column.kind, 'later' if rises else 'earlier')}"


def reversal(evidence: Evidence, effect: Effect) -> str:
    subject = evidence.report.predicted(effect.class_)
    return (
        f"The trend of {effect.column.name} reverses. With the other columns held fixed, the {subject} is higher "
        f"when {_raising(effect)}; in the raw data it is then lower."
    )


def cautions(evidence: Evidence) -> list[str]:
    said = [*evidence.findings.cautions]
    reversed_ = [effect for effect in evidence.effects if effect.reverses]
    if len(reversed_) == 1:
        said.append(reversal(evidence, reversed_[0]))
    elif reversed_:
        said.append(
            f"The trends of {joined([effect.column.name for effect in reversed_])} reverse: in the raw data each "
            "points one way, and with the other columns held fixed it points the opposite way."
        )
    if evidence.lookalikes:
        said.append(
            f"The columns {joined(evidence.lookalikes)} move together, so they share the credit. Read their effects "
            "as one: changing just one of them describes rows that hardly exist."
        )
    return [*said, "Effects are associations in this data, not causes: changing a column may not change the outcome."]
