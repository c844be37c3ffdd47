"""The classes that a model calls on a report's rows, and the shares of them that are right."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from yanagi.core.translation import tr
from yanagi.core.types import Floats
from yanagi.metrics.classification import ranked_counts
from yanagi.report.task_report import Headline
from yanagi.report.wording import interval_text, share
from yanagi.selection.segments import Estimate
from yanagi.tasks.measures import Measure

if TYPE_CHECKING:
    from yanagi.report.evidence import Evidence


@dataclass(frozen=True, kw_only=True)
class Calls:
    """The rows that are of one class, and those that the model takes for it."""

    code: int
    is_event: NDArray[np.bool_]
    is_flagged: NDArray[np.bool_]

    @classmethod
    def of(cls, evidence: "Evidence", code: int) -> "Calls":
        return cls(
            code=code, is_event=evidence.truth == code, is_flagged=evidence.scored.decisions.argmax(axis=1) == code
        )


def share_among(evidence: "Evidence", rows: NDArray[np.bool_], among: NDArray[np.bool_]) -> Estimate:
    return evidence.estimate(
        Measure(values=(rows & among).astype(np.float64), among=among.astype(np.float64), is_share=True)
    )


def headline_of_share(evidence: "Evidence", label: str, rows: NDArray[np.bool_], among: NDArray[np.bool_]) -> Headline:
    found = share_among(evidence, rows, among)
    counts = tr("{part:,} of {whole:,}", part=int(np.sum(rows & among)), whole=int(among.sum()))
    details = [counts if evidence.weights is None else tr("By weight"), interval_text(found, share)]
    return Headline(label, share(found.value), " · ".join(filter(None, details)))


def is_right(evidence: "Evidence") -> Floats:
    return np.asarray(evidence.scored.decisions.argmax(axis=1) == evidence.truth, np.float64)


def in_the_top_tenth(evidence: "Evidence", code: int) -> float | None:
    """The share of a class that lies in the tenth of the rows that are ranked likeliest to be of it."""
    found, others = ranked_counts(evidence.truth == code, evidence.predictions[:, code], evidence.weights)
    taken = np.r_[0, found + others]
    return float(np.interp(taken[-1] / 10, taken, np.r_[0, found]) / found[-1]) if found[-1] else None
