"""The findings in a few lines, for a terminal."""

from yanagi.core.number_format import amount_text, percent
from yanagi.core.terminal import aligned, paragraph, printable
from yanagi.core.wording import counted
from yanagi.metrics.labels import metric_label
from yanagi.models.rates import as_rate
from yanagi.report.findings import Findings, Selection
from yanagi.report.model_wording import model_name, promises
from yanagi.report.wording import leaderboard_rows, score_rows


def findings_text(findings: Findings, selection: Selection) -> str:
    """What was predicted, the leaderboard, the test scores and the notes."""
    outcome = findings.model.outcome_
    headers = ["model", metric_label(findings.metric.name), "std. error", ""]
    described = " ".join([f"The model is {model_name(findings.model)}.", *promises(findings)])
    board = [
        [*row, "<- chosen" if row[0] == selection.chosen else ""] for row in leaderboard_rows(selection.leaderboard)
    ]
    size = f"{counted(len(as_rate(findings.model).schema_), 'column')} and {counted(len(findings.table), 'row')}"
    notes = [paragraph(note, "  - ") for note in [*findings.cautions, *selection.notes]]
    parts = [
        paragraph(f"Predicting {outcome.label} from {size}: {outcome.task.description}."),
        f"Compared on {selection.folds}:\n{aligned(headers, board, (1, 2))}",
        paragraph(described) + "\n" + scores_text(findings),
        decision_text(findings),
        groups_text(findings),
        "\n".join(["Notes:", *notes]) if notes else "",
    ]
    return "\n\n".join(filter(None, parts))


def review_text(findings: Findings) -> str:
    """The verdict, the scores and the cautions of a saved model on other rows."""
    parts = [
        paragraph(str(findings.verdict or "")),
        "" if findings.metrics is None else scores_text(findings),
        decision_text(findings),
        groups_text(findings),
        "\n".join(paragraph(str(caution), "  - ") for caution in findings.cautions),
    ]
    return "\n\n".join(filter(None, parts))


def scores_text(findings: Findings) -> str:
    """The model's scores beside the baseline's."""
    latest = findings.latest
    rows = score_rows(findings.metrics, findings.baseline, latest.metrics if latest else None)
    heading = f"Scores for {findings.model.outcome_.label} on {len(findings.rows):,} {findings.rows_name}:"
    headers = ["metric", "model", "baseline"]
    said = [findings.report.in_a_terminal()]
    if latest:
        headers.append("latest rows")
        said.append(latest.description)
    parts = [printable(heading), aligned(headers, rows, (1, 2, 3)), *map(paragraph, said)]
    return "\n".join(filter(None, parts))


def decision_text(findings: Findings) -> str:
    """What the threshold catches and costs, where one was set."""
    decision = findings.decision
    if decision is None or not decision.is_set:
        return ""
    positive = findings.model.outcome_.positive_class
    said = (
        f"The model flags a row as {positive!r} from a probability of {decision.threshold:g}. "
        f"That is {percent(decision.share_flagged)} of the {findings.rows_name}: it catches {decision.caught:,.0f}, "
        f"misses {decision.missed:,.0f}, and raises {counted(round(decision.false_alarms), 'false alarm')}."
    )
    if decision.costs is not None:
        said += (
            f" The mistakes cost {amount_text(decision.cost)}, against {amount_text(decision.cost_of_flagging_all)} "
            f"for flagging every row and {amount_text(decision.cost_of_flagging_none)} for flagging none."
        )
    if findings.weights is not None:
        said += " Each row counts by its weight."
    return paragraph(said)


def groups_text(findings: Findings) -> str:
    """A table for each column of `by`, without the intervals."""
    if findings.groups is None:
        return ""
    report = findings.report
    names = {"error": report.error_label().lower(), "calibration": "bias", "share_flagged": "flagged"}
    if findings.model.outcome_.n_classes > 2:
        names |= {"actual": "share right", "predicted": "confidence"}

    def text(measure: str, value: float | None) -> str:
        return report.difference(value) if measure == "calibration" and value is not None else report.estimate(value)

    parts = []
    for (column,), table in findings.groups.group_by("column", maintain_order=True):
        wide = table.pivot("measure", index=["group", "rows"], values="estimate")
        measures = wide.columns[2:]
        rows = [[group, f"{n_rows:,}", *map(text, measures, figures)] for group, n_rows, *figures in wide.rows()]
        headers = [names.get(name, name.replace("_", " ")) for name in wide.columns]
        heading = printable(f"By {column}, on the {findings.rows_name}:")
        parts.append(f"{heading}\n{aligned(headers, rows, range(1, wide.width))}")
    return "\n\n".join(parts)
