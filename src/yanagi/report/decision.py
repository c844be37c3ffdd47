"""What a report says of the cut-off of a model of two classes."""

from typing import cast

import numpy as np

from yanagi.core.number_format import amount_text, shown
from yanagi.core.translation import sentences, tr
from yanagi.data.frames.values import Level, level_text
from yanagi.plots.decision import cost_by_cutoff, counts_by_cutoff
from yanagi.report.evidence import Evidence
from yanagi.report.page import Bars, Figure, Section, TableBlock
from yanagi.report.wording import count_text, cutoff_text, decimals, share
from yanagi.selection.decision import Decision


def decision(evidence: Evidence) -> Section | None:
    found = evidence.findings.decision
    if found is None:
        return None
    label = level_text(cast(Level, evidence.outcome.positive_class))
    said = sentences(
        tr(
            "A row is flagged if its chance of “{label}” is at least {cutoff}. Of the {rows}, {share} are flagged.",
            label=label,
            cutoff=cutoff_text(found.threshold),
            rows=evidence.findings.rows_name,
            share=share(found.share_flagged),
        ),
        _origin(found),
        None if evidence.weights is None else tr("Each row counts by its weight."),
    )
    blocks: list[Figure | TableBlock] = [_outcomes(found), Figure(counts_by_cutoff(found.curve, found.threshold))]
    if found.costs is not None:
        blocks += [_costs(found), Figure(cost_by_cutoff(found.curve, found.threshold))]
    return Section(tr("Whom to flag"), [said], [*blocks, _deciles(found, label)])


def _origin(found: Decision) -> str:
    if not found.is_set:
        return tr("That cut-off only picks the likelier class, and takes no account of what a mistake costs.")
    return sentences(
        None
        if found.costs is None
        else tr(
            "A miss costs {miss} and a false alarm {false_alarm}.",
            miss=amount_text(found.costs.miss),
            false_alarm=amount_text(found.costs.false_alarm),
        ),
        None if found.capacity is None else tr("The aim is to flag no more than {share}.", share=share(found.capacity)),
        tr("The cut-off moves only who is flagged: the probabilities stay as they are."),
    )


def _outcomes(found: Decision) -> TableBlock:
    counts = [found.caught, found.missed, found.false_alarms, found.cleared]
    labels = [tr("Caught"), tr("Missed"), tr("False alarms"), tr("Rightly not flagged")]
    return TableBlock(
        title=tr("Caught and missed"),
        headers=[tr("Result"), tr("Rows")],
        rows=[[label, count_text(count)] for label, count in zip(labels, counts, strict=True)],
        numeric=range(1, 2),
        bars=Bars(column=1, values=counts),
        wide=False,
    )


def _costs(found: Decision) -> TableBlock:
    costs = np.array([found.cost, found.cost_of_flagging_all, found.cost_of_flagging_none], np.float64)
    labels = [tr("Follow the model"), tr("Flag every row"), tr("Flag none")]
    savings = ["–", *(_amount(cost - costs[0]) for cost in costs[1:])]
    return TableBlock(
        title=tr("What the mistakes cost"),
        headers=[tr("Policy"), tr("Cost"), tr("The model saves")],
        rows=[[label, _amount(cost), saving] for label, cost, saving in zip(labels, costs, savings, strict=True)],
        numeric=range(1, 3),
        bars=Bars(column=1, values=costs.tolist()),
        chosen=0,
        wide=False,
    )


def _amount(value: float) -> str:
    return shown(amount_text(value), value)


def _deciles(found: Decision, label: str) -> TableBlock:
    table = found.deciles
    figures = table.select(
        "decile", "lowest_probability", "predicted_rate", "actual_rate", "lift", "cumulative_share_caught"
    )
    rows = [
        [
            str(decile),
            share(lowest),
            share(predicted),
            share(actual),
            decimals(lift, 1),
            share(caught),
        ]
        for decile, lowest, predicted, actual, lift, caught in figures.rows()
    ]
    return TableBlock(
        title=tr("By decile"),
        headers=[
            tr("Decile"),
            tr("Lowest chance"),
            tr("Predicted rate"),
            tr("Actual rate"),
            tr("Lift"),
            tr("Caught so far"),
        ],
        rows=rows,
        numeric=range(6),
        bars=Bars(column=3, values=table["actual_rate"].to_list()),
        caption=tr(
            "The rows in ten equal parts, likeliest to be “{label}” first. Lift is a part's actual rate over that of "
            "all rows.",
            label=label,
        ),
    )
