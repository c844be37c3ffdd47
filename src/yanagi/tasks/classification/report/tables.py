"""The tables of a report on many classes."""

from typing import TYPE_CHECKING

import numpy as np

from yanagi.core.translation import sentences, tr
from yanagi.report.page import Bars, TableBlock
from yanagi.report.wording import first_of, share
from yanagi.tasks.classification.report.calls import Calls, share_among

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence

_MOST_CLASSES = 30
_MOST_CONFUSED_CLASSES = 8


def by_class(evidence: "Evidence", names: list[str]) -> TableBlock:
    """How often each class is found, and what it is taken for. The commonest comes first."""
    n_classes = len(names)
    truth = evidence.truth.astype(np.intp)
    called = evidence.scored.decisions.argmax(axis=1)
    sizes = np.bincount(truth, minlength=n_classes)
    shown = np.argsort(-sizes, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(sizes))]
    rows = []
    found = []
    for code in shown:
        calls = Calls.of(evidence, code)
        found.append(share_among(evidence, calls.is_flagged, calls.is_event).value)
        right = share_among(evidence, calls.is_event, calls.is_flagged).value
        mistakes = np.bincount(called[calls.is_event & ~calls.is_flagged], minlength=n_classes)
        mistaken = names[mistakes.argmax()] if mistakes.any() else "–"
        rows.append([names[code], f"{sizes[code]:,}", share(found[-1]), share(right), mistaken])
    return TableBlock(
        headers=[tr("Class"), tr("Rows"), tr("Found"), tr("Right when picked"), tr("Most often taken for")],
        rows=rows,
        numeric=range(1, 4),
        bars=Bars(column=2, values=found),
        caption=first_of(len(shown), n_classes),
    )


def confusion(evidence: "Evidence", names: list[str]) -> TableBlock:
    """Of two classes, the table of what is caught and missed says the same."""
    n_classes = len(names)
    counts = np.zeros((n_classes, n_classes), np.int64)
    np.add.at(counts, (evidence.truth.astype(np.intp), evidence.scored.decisions.argmax(axis=1)), 1)
    shown = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CONFUSED_CLASSES]
    caption = sentences(
        tr("Each line is an actual class, and each column a predicted one."), first_of(len(shown), n_classes)
    )
    return TableBlock(
        title=tr("Confusion matrix"),
        headers=[tr("Actual"), *(names[code] for code in shown)],
        rows=[[names[code], *(f"{count:,}" for count in counts[code, shown])] for code in shown],
        numeric=range(1, len(shown) + 1),
        caption=caption,
    )
