"""The findings in a few lines, for a terminal."""

import textwrap

from yanagi.core.terminal import aligned, printable
from yanagi.core.wording import counted
from yanagi.report.findings import Findings, Selection
from yanagi.report.wording import leaderboard_rows, metric_label, model_name, promises, score_rows

_WIDTH = 100


def findings_text(findings: Findings, selection: Selection) -> str:
    """What was predicted, the leaderboard, the test scores and the notes."""
    outcome = findings.model.outcome_
    headers = ["model", metric_label(findings.metric.name), "std. error", ""]
    described = " ".join([f"The model is {model_name(findings.model)}.", *promises(findings)])
    board = [
        [*row, "<- chosen" if row[0] == selection.chosen else ""] for row in leaderboard_rows(selection.leaderboard)
    ]
    size = f"{counted(len(findings.model.schema_), 'column')} and {counted(len(findings.table), 'row')}"
    notes = [_wrapped(note, "  - ") for note in [*findings.cautions, *selection.notes]]
    parts = [
        _wrapped(f"Predicting {outcome.label} from {size}: {outcome.task.description}."),
        f"Compared on {selection.folds}:\n{aligned(headers, board, (1, 2))}",
        _wrapped(described) + "\n" + scores_text(findings),
        "\n".join(["Notes:", *notes]) if notes else "",
    ]
    return "\n\n".join(filter(None, parts))


def scores_text(findings: Findings) -> str:
    """The model's scores beside the baseline's."""
    latest = findings.latest
    rows = score_rows(findings.metrics, findings.baseline, latest.metrics if latest else None)
    heading = f"Scores for {findings.model.outcome_.label} on {len(findings.rows):,} {findings.rows_name}:"
    headers = ["metric", "model", "baseline"]
    if latest:
        headers.append("latest rows")
    return f"{printable(heading)}\n{aligned(headers, rows, (1, 2, 3))}"


def _wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        printable(text), _WIDTH, initial_indent=bullet, subsequent_indent=" " * len(bullet), break_on_hyphens=False
    )
