"""What a report tells its reader to do with predicted classes."""

from typing import TYPE_CHECKING

import numpy as np

from yanagi.core.number_format import amount_text
from yanagi.core.translation import sentences, tr
from yanagi.report.task_report import bold
from yanagi.report.wording import cutoff_text, share
from yanagi.selection.decision import Decision
from yanagi.tasks.classification.report.calls import is_right, share_among

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_FEWEST_TO_HALVE = 40


def about_the_cutoff(decision: Decision, label: str, rows_name: str) -> str:
    """Whom to flag, and what that saves. `label` is the positive class."""
    flag = tr(
        "Flag each row whose chance of “{label}” is at least {cutoff}. That is {share} of the {rows}.",
        rows=rows_name,
        label=label,
        cutoff=bold(cutoff_text(decision.threshold)),
        share=share(decision.share_flagged),
    )
    if decision.cost is None:
        return flag
    savings = np.array([decision.cost_of_flagging_all, decision.cost_of_flagging_none]) - decision.cost
    if savings.min() > 0:
        saves = tr(
            "On the {rows} that saves {over_all} over flagging every row, and {over_none} over flagging none.",
            rows=rows_name,
            over_all=amount_text(savings[0]),
            over_none=amount_text(savings[1]),
        )
        return sentences(flag, saves)
    policy = tr("flagging every row") if savings[0] <= savings[1] else tr("flagging none")
    return sentences(
        flag,
        tr("But on the {rows} that was no cheaper than {policy}.", rows=rows_name, policy=policy),
    )


def by_confidence(evidence: "Evidence") -> list[str]:
    """Of many classes, which rows to check by hand."""
    confidence = evidence.predictions.max(axis=1)
    middle = np.floor(100 * np.median(confidence)).clip(max=99) / 100
    is_sure = confidence >= middle
    is_correct = is_right(evidence) > 0
    sure = share_among(evidence, is_correct, is_sure).value
    unsure = share_among(evidence, is_correct, ~is_sure).value
    if len(confidence) < _FEWEST_TO_HALVE or not sure > unsure:
        return [tr("Treat each predicted class as a suggestion, and look at the chances of the others too.")]
    return [
        tr(
            "Check the unsure rows by hand. Where the likeliest class has a chance of at least {cutoff}, as in {share} "
            "of the rows, it is right {sure} of the time; elsewhere, {unsure}.",
            cutoff=cutoff_text(middle),
            share=share(np.average(is_sure, weights=evidence.weights)),
            sure=bold(share(sure)),
            unsure=share(unsure),
        )
    ]
