"""What a report says of groups of rows: figures with their intervals, and never that a model is fair."""

from collections.abc import Callable

import polars as pl
from scipy import special

from yanagi.core.translation import Message, sentences, tr
from yanagi.report.evidence import Evidence
from yanagi.report.page import Section, TableBlock
from yanagi.report.wording import decimals, from_to, group_text

_TAIL = 0.025
_RATES = {
    "share_flagged": Message("Share flagged"),
    "miss_rate": Message("Miss rate"),
    "false_alarm_rate": Message("False alarm rate"),
}


def groups(evidence: Evidence) -> Section | None:
    found = evidence.findings.groups
    if found is None:
        return None
    tables = []
    for table in found.partition_by("column", maintain_order=True):
        tables.append(_calibration(evidence, table))
        measures = [name for name in _labels(evidence) if name in table["measure"]]
        tables += [_comparison(evidence, table.filter(measure=name)) for name in measures]
    said = [
        tr(
            "Each group is scored apart, on the {rows}. A ratio is to the largest group's figure; where its interval "
            "includes 1, the difference may be luck.",
            rows=evidence.findings.rows_name,
        ),
        tr("These are figures, and no verdict on fairness: which of them should be equal depends on the use."),
    ]
    return Section(tr("Group by group"), said, tables)


def _labels(evidence: Evidence) -> dict[str, str]:
    return {"error": evidence.report.error_label(), **_RATES}


def _interval(low: float | None, high: float | None, text: Callable[[float], str]) -> str:
    return "–" if low is None or high is None else from_to(text(low), text(high))


def _calibration(evidence: Evidence, table: pl.DataFrame) -> TableBlock:
    report = evidence.report
    actual = table.filter(measure="actual")["estimate"]
    predicted = table.filter(measure="predicted")["estimate"]
    gaps = table.filter(measure="calibration").select("group", "rows", "estimate", "low", "high").rows()
    rows = [
        [
            group_text(group),
            f"{n_rows:,}",
            report.estimate(actual[k]),
            report.estimate(predicted[k]),
            "–" if gap is None else report.difference(gap),
            _interval(low, high, report.difference),
        ]
        for k, (group, n_rows, gap, low, high) in enumerate(gaps)
    ]
    means = [tr("Share right"), tr("Confidence")] if evidence.outcome.n_classes > 2 else [tr("Actual"), tr("Predicted")]
    return TableBlock(
        title=tr("Actual and predicted, by {column}", column=table["column"][0]),
        headers=[tr("Group"), tr("Rows"), *means, tr("Bias"), tr("95% interval")],
        rows=rows,
        numeric=range(1, 6),
    )


def _comparison(evidence: Evidence, table: pl.DataFrame) -> TableBlock:
    label = _labels(evidence)[table["measure"][0]]
    text = evidence.report.estimate
    figures = table.select("group", "estimate", "low", "high", "ratio", "ratio_low", "ratio_high").rows()
    rows = [
        [group_text(group), text(value), _interval(low, high, text), decimals(ratio), _interval(least, most, decimals)]
        for group, value, low, high, ratio, least, most in figures
    ]
    ratio = tr("Ratio to {group}", group=group_text(table["reference"][0]))
    return TableBlock(
        title=tr("{measure}, by {column}", measure=label, column=table["column"][0]),
        headers=[tr("Group"), label, tr("95% interval"), ratio, tr("Its interval")],
        rows=rows,
        numeric=range(1, 5),
    )


def widest_gap(evidence: Evidence) -> str | None:
    """For the first screen: the ratio between groups whose interval lies farthest from 1, if that is beyond chance.

    Among a dozen ratios, one 95% interval often leaves out 1 by luck. So the test allows for their number.
    """
    found = evidence.findings.groups
    if found is None:
        return None
    labels = _labels(evidence)
    distance = pl.max_horizontal(pl.col("ratio_low"), 1 / pl.col("ratio_high"))
    ratios = found.filter(pl.col("measure").is_in(list(labels)), distance.is_not_null()).drop_nulls("ratio")
    widening = special.ndtri(1 - _TAIL / max(len(ratios), 1)) / special.ndtri(1 - _TAIL)  # Bonferroni's
    smaller = pl.min_horizontal(pl.col("ratio"), 1 / pl.col("ratio"))
    gaps = ratios.filter(distance > 1, smaller + widening * (1 / distance - smaller) < 1)
    if gaps.is_empty():
        return None
    gap = gaps.sort(distance, descending=True, maintain_order=True).row(0, named=True)
    return tr(
        "Groups of {column} may be served unequally. {measure}: {group} has {ratio} times that of {reference} "
        "(95% interval: {range}).",
        column=gap["column"],
        measure=labels[gap["measure"]],
        group=group_text(gap["group"]),
        ratio=decimals(gap["ratio"]),
        reference=group_text(gap["reference"]),
        range=_interval(gap["ratio_low"], gap["ratio_high"], decimals),
    )


def weaknesses(evidence: Evidence) -> list[str]:
    """A sentence for each segment in which the model does worse, beyond chance."""
    found = evidence.findings.weak_segments
    if found is None:
        return []
    return [
        tr(
            "Where {column} is {group} ({n_rows:counted row}), {weakness}.",
            column=column,
            group=group_text(group),
            n_rows=n_rows,
            weakness=evidence.report.weakness(error, elsewhere),
        )
        for column, group, n_rows, error, elsewhere in found.select(
            "column", "group", "rows", "error", "error_elsewhere"
        ).rows()
    ]


def weak_segments(evidence: Evidence) -> Section | None:
    found = weaknesses(evidence)
    if not found:
        return None
    said = sentences(
        tr("Each level and each quarter of every column was tried."),
        tr("In these the model does worse than elsewhere, by more than chance would explain."),
    )
    return Section(tr("Where it does worst"), [said], points=found)
