"""Whether a challenger can help, by its predictions in one fold."""

from functools import cached_property

import numpy as np

from yanagi.analysis.blending import blend_weights, blended
from yanagi.core.types import Floats
from yanagi.core.wording import joined
from yanagi.report.findings import shortfall
from yanagi.report.wording import in_a_sentence, score
from yanagi.selection.resampling.fold_jobs import FoldFit
from yanagi.selection.resampling.resampled import Scoring

_LEAST_HELP = 0.004  # as a share of the loss; weights that are fitted to the fold make any model seem to help a little


class Trial:
    """One fold, and the fits of the models that a challenger must improve on."""

    def __init__(self, scoring: Scoring, fold: int, rivals: dict[str, FoldFit]) -> None:
        rows = scoring.folds[fold].assessment
        self._truth = scoring.truth[rows]
        self._weights = None if scoring.weights is None else scoring.weights[rows]
        self._metric = scoring.leading
        self._by_default = scoring.by_default
        self._rivals = {name: np.asarray(fit.predictions) for name, fit in rivals.items() if self._has_a_score(fit)}

    def _has_a_score(self, fit: FoldFit) -> bool:
        if fit.predictions is None or not np.isfinite(fit.predictions).all():
            return False
        return bool(np.isfinite(self._loss(fit.predictions)))

    def _loss(self, predictions: Floats) -> float:
        return self._metric.sign * self._metric(self._truth, predictions, self._weights)

    def _loss_of_the_blend(self, members: dict[str, Floats]) -> float:
        rows = np.arange(len(self._truth))
        shares = blend_weights(members, self._truth, self._weights, rows, None if self._by_default else self._metric)
        return self._loss(blended(members, shares))

    @cached_property
    def _leader(self) -> str:
        return min(self._rivals, key=lambda name: self._loss(self._rivals[name]))

    @cached_property
    def _loss_to_beat(self) -> float:
        return self._loss_of_the_blend(self._rivals)

    def is_failed_by(self, challenger: FoldFit) -> bool:
        """Whether it neither leads nor improves the others' blend. Where that cannot be told, it has not failed."""
        if not self._rivals or not self._has_a_score(challenger):
            return False
        predictions = np.asarray(challenger.predictions)
        if self._loss(predictions) < self._loss(self._rivals[self._leader]):
            return False
        gain = self._loss_to_beat - self._loss_of_the_blend({**self._rivals, "": predictions})
        return gain <= _LEAST_HELP * shortfall(self._metric, self._metric.sign * self._loss_to_beat)

    def note_on(self, dropped: dict[str, FoldFit]) -> str:
        """With each one's score in the fold, beside the leader's."""

        def shown(predictions: Floats | None) -> str:
            return score(self._metric.name, self._metric.sign * self._loss(np.asarray(predictions)))

        scores = joined([shown(fit.predictions) for fit in dropped.values()])
        return (
            f"Dropped {joined(list(dropped))} after one fold, as adding too little to a blend: "
            f"{in_a_sentence(self._metric.name)} {scores} there, against {shown(self._rivals[self._leader])} for "
            f"{self._leader}. Nothing is dropped with --effort best."
        )
