"""Where the score of a model may mislead, in words."""

from yanagi.core.translation import Message
from yanagi.metrics.labels import in_a_sentence
from yanagi.report.cautions import Caution
from yanagi.report.findings import FEW_ROWS, Findings, estimates, shortfall
from yanagi.report.wording import score


def about_the_score(findings: Findings) -> list[str]:
    measure = findings.metric
    metric = measure.name
    name = in_a_sentence(metric)
    ours = estimates(findings.metrics)[metric]
    baseline = estimates(findings.baseline)[metric]
    said: list[str] = []
    if ours is None:
        note = Message(
            "The {metric} is undefined on the {rows}, so go by the other scores.", metric=name, rows=findings.rows_name
        )
        said.append(Caution(analyst=note))
    elif findings.report.is_of_no_use() or findings.report.only_ranks():
        verdict = (
            Message(
                "The model is hardly better than the baseline, which predicts the same for every row. Do not "
                "rely on it, or on its explanations."
            )
            if (findings.gain or 0) > 0
            else Message(
                "The model is no better than the baseline, which predicts the same for every row. Do not "
                "rely on it, or on its explanations."
            )
        )
        if findings.report.only_ranks():
            verdict = Message(
                "The model puts the rows in a useful order, but otherwise gains little or nothing over the baseline, "
                "which predicts the same for every row. Use it to rank rows, and not to judge one row by itself."
            )
        scores = Message(
            "Its {metric} is {ours} against {baseline}.",
            metric=name,
            ours=score(metric, ours),
            baseline=score(metric, baseline),
        )
        said.append(Caution(reader=findings.report.why_of_no_use() or verdict, analyst=scores))
    elif (
        baseline is not None
        and len(findings.rows) >= FEW_ROWS
        and shortfall(measure, ours) < 0.02 * shortfall(measure, baseline)
    ):
        said.append(
            Message("The score is almost perfect. Check that the outcome is not computed from the other columns.")
        )
    if findings.latest and findings.is_worse_on_the_latest:
        decline = Message(
            "On the latest rows by {column!r}, predicted from earlier ones, the model does worse. To predict the "
            "future, expect that.",
            column=findings.latest.column,
        )
        advice = Message(
            "The {metric} there is {later}, not {ours}. To choose a model for the future, give the column as the time "
            "(--time).",
            metric=name,
            later=score(metric, estimates(findings.latest.metrics)[metric]),
            ours=score(metric, ours),
        )
        said.append(Caution(reader=decline, analyst=advice))
    if len(findings.rows) < FEW_ROWS:
        said.append(
            Message("The scores rest on only {n_rows:counted row}, so they are rough.", n_rows=len(findings.rows))
        )
    return said
