"""A check as one offline page."""

from typing import TYPE_CHECKING

from yanagi.core.translation import Message, sentences, tr, translated
from yanagi.metrics.labels import metric_label
from yanagi.monitor.tables import TextTable, column_rows, mean_label, period_rows, score_rows, with_scale
from yanagi.plots.monitoring import lines_by_period
from yanagi.report.page import Figure, Page, Section, TableBlock
from yanagi.report.task_report import Headline
from yanagi.report.wording import score

if TYPE_CHECKING:
    from yanagi.monitor.result import Check

_MOST_COLUMNS = 30
_VERDICTS = {"ok": Message("Ok"), "drifted": Message("Drifted"), "degraded": Message("Degraded")}
_ADVICE = {
    "ok": Message("Nothing needs doing."),
    "drifted": Message("Check how the changed columns were collected. If the change is real, fit the model again."),
    "degraded": Message("Rule out a fault in the data, and then fit the model again on newer rows."),
}


def check_html(check: "Check") -> str:
    """In the current language."""
    sections = [_scores(check), _periods(check), _columns(check)]
    # A finding may begin with a column's name, which keeps its case.
    findings = [tr("Found: {finding}.", finding=each) for each in check.findings]
    return Page(
        kind=tr("Model check"),
        title=tr("Checking the model of {outcome}", outcome=check.outcome.name),
        subtitle=tr("{n_rows:counted new row}", n_rows=check.n_rows),
        headlines=_headlines(check),
        summary=[check.notice.translated()],
        actions=[_ADVICE[check.verdict]],
        cautions=[*findings, *(each.translated() for each in check.cautions)],
        sections=[section for section in sections if section],
    ).to_html()


def _headlines(check: "Check") -> list[Headline]:
    headlines = [Headline(tr("Verdict"), _VERDICTS[check.verdict], "")]
    if check.scores is not None:
        _, then, now, baseline = check.scores.row(0)
        beside = (
            tr("{score} when tested", score=score(check.metric, then))
            if then is not None
            else tr("Baseline: {score}", score=score(check.metric, baseline))
        )
        label = translated(with_scale(metric_label(check.metric), check.outcome))
        headlines.append(Headline(label, score(check.metric, now), beside))
    n_drifted = int(check.columns["has_drifted"].sum())
    return [
        *headlines,
        Headline(tr("Columns that drifted"), f"{n_drifted:,}", tr("of {n_columns:,}", n_columns=len(check.columns))),
    ]


def _block(table: TextTable) -> TableBlock:
    headers, rows = table
    return TableBlock(headers=headers, rows=rows, numeric=range(1, len(headers)))


def _scores(check: "Check") -> Section | None:
    if check.scores is None:
        return None
    about = tr("The baseline predicts for every row what suited the training rows best. Bias is predicted less actual.")
    if check.outcome.task.is_rate:
        about = sentences(about, tr("The deviance grows with the exposures, so the verdict does not rest on it."))
    return Section(tr("Scores then and now"), [about], [_block(score_rows(check.scores, check.outcome))])


def _periods(check: "Check") -> Section | None:
    if check.periods is None:
        return None
    labels: dict[str, str] = {
        name: mean_label(name, check.outcome) for name in ("actual", "predicted") if name in check.periods.columns
    }
    blocks: list[Figure | TableBlock] = [_block(period_rows(check.periods, check.outcome, check.metric))]
    if labels:
        plot = lines_by_period(check.periods, labels, check.outcome.name, as_percent=bool(check.outcome.n_classes))
        blocks.insert(0, Figure(plot, wide=True))
    return Section(tr("Period by period"), [], blocks)


def _columns(check: "Check") -> Section:
    about = tr(
        "Drift is the population stability index: under 0.1 is slight, and over 0.25 is large. It counts toward the "
        "verdict in proportion to the column's importance, and more where most rows share one value. Dates that are "
        "merely later are no drift."
    )
    return Section(tr("The columns"), [about], [_block(column_rows(check.columns.head(_MOST_COLUMNS)))])
