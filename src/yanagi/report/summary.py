"""The first screen of a report: a few figures, a few plain sentences, what to do, and what to beware of."""

from dataclasses import replace

from yanagi.core.translation import listed, sentences, tr
from yanagi.metrics.labels import metric_label
from yanagi.report import groups
from yanagi.report.cautions import for_the_reader
from yanagi.report.effects import reversal
from yanagi.report.evidence import Evidence
from yanagi.report.model_wording import promises
from yanagi.report.task_report import Headline, bold

_MOST_HEADLINES = 4
_MOST_NAMED = 3


def headlines(evidence: Evidence) -> list[Headline]:
    findings = evidence.findings
    if findings.metrics is None:
        n_learned = evidence.model.n_rows_
        origin = tr("Another library fitted the model")
        if n_learned:
            origin = tr("The model learned from {n_rows:,}", n_rows=n_learned)
        return [Headline(tr("Rows"), f"{len(findings.rows):,}", origin)]
    found = _of_the_scores(evidence)
    if evidence.latest is None:
        return found[:_MOST_HEADLINES]
    # The figures to expect stand first, as large as the flattering ones.
    expected = {each.label: each for each in _of_the_scores(evidence.latest)}
    pairs = [(expected[each.label], each) for each in found if each.label in expected][: _MOST_HEADLINES // 2]
    return [
        *(
            replace(
                each, label=tr("{figure}, on later dates", figure=each.label), detail=tr("Expect this in the future")
            )
            for each, _ in pairs
        ),
        *(replace(each, label=tr("{figure}, between known dates", figure=each.label)) for _, each in pairs),
    ]


def _of_the_scores(evidence: Evidence) -> list[Headline]:
    findings = evidence.findings
    found = evidence.report.headlines(evidence)
    if findings.asked_metric is None or any(each.metric == findings.metric.name for each in found):
        return found
    return [evidence.report.against_baseline(metric_label(findings.metric.name), findings.metric.name), *found]


def story(evidence: Evidence) -> list[str]:
    findings = evidence.findings
    what = tr(
        "The model predicts {subject}, from {n_columns:counted column}.",
        subject=evidence.report.subject(),
        n_columns=len(evidence.explained.schema_),
    )
    verdict = None if findings.verdict is None else bold(findings.verdict.translated())
    return list(filter(None, [verdict, sentences(what, *promises(findings)), _how_well(evidence), _relies(evidence)]))


def _how_well(evidence: Evidence) -> str:
    findings = evidence.findings
    if findings.metrics is None:
        return tr(
            "These rows have no {outcome}, so the model is explained here but not scored.",
            outcome=evidence.outcome.name,
        )
    if findings.selection:
        rows = tr("On {n_rows:counted row} that it never saw", n_rows=len(findings.rows))
    else:
        rows = tr("On {n_rows:counted row}", n_rows=len(findings.rows))
    said = evidence.report.how_well(evidence, rows)
    if findings.latest is None or evidence.latest is None:
        return said
    later = tr(
        "But on the rows from {since}, predicted from earlier ones alone",
        since=findings.latest.since,
    )
    return sentences(said, evidence.latest.report.how_well(evidence.latest, later))


def _relies(evidence: Evidence) -> str:
    """It states no rank that the data do not bear."""
    if not evidence.leading:
        return tr("No column does anything for its predictions.")
    leaders = evidence.reliance.clear_leaders
    if leaders:
        return tr("It relies most on {names}.", names=bold(listed(map(evidence.label, leaders))))
    names = bold(listed(map(evidence.label, evidence.leading[:_MOST_NAMED])))
    return tr("It draws on {names}, but the data do not settle which columns matter most.", names=names)


def actions(evidence: Evidence) -> list[str]:
    findings = evidence.findings
    if findings.verdict is not None and findings.verdict.code == "verdict_degraded":
        return [tr("Rule out a fault in the data, and then fit the model again on newer rows.")]
    if findings.metrics is None:
        return [tr("Check the model against these rows' outcomes once they are known.")]
    if evidence.report.is_of_no_use():
        return [tr("Base no decision on this model. Look for more rows, or for columns that say more of the outcome.")]
    if evidence.latest is not None:
        return [
            tr("For future dates, plan by the figures on later dates, and fit the model again as new rows come in.")
        ]
    said = evidence.report.actions(evidence)
    weaknesses = groups.weaknesses(evidence)
    return [*said, sentences(tr("Take more care where it is weakest."), weaknesses[0])] if weaknesses else said


def cautions(evidence: Evidence) -> list[str]:
    said: list[str | None] = [*for_the_reader(evidence.findings.cautions), groups.widest_gap(evidence)]
    reversing = [effect for effect in evidence.effects if effect.reverses]
    if len(reversing) == 1:
        said.append(reversal(reversing[0]))
    elif reversing:
        said.append(
            tr(
                "The trends of {names:and} reverse: in the raw data each points one way, and with the other columns "
                "held fixed it points the opposite way.",
                names=[effect.column.name for effect in reversing],
            )
        )
    if any(evidence.lookalikes[effect.column.name] for effect in evidence.effects):
        said.append(tr("Columns that are named together move together, so the data cannot tell their effects apart."))
    said.append(tr("Effects are associations in this data, not causes: changing a column may not change the outcome."))
    return list(filter(None, said))
