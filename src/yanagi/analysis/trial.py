"""Whether a challenger can help, by its predictions in one fold."""

from collections.abc import Collection

import numpy as np

from yanagi.analysis.blending import blend_weights, blended, blending_metric
from yanagi.core.translation import Message
from yanagi.core.types import Floats
from yanagi.metrics.labels import in_a_sentence
from yanagi.report.findings import shortfall
from yanagi.report.model_wording import candidate_name
from yanagi.report.wording import score
from yanagi.selection.resampling.fold_jobs import FoldFit
from yanagi.selection.resampling.resampled import Scoring

# Both as shares of the loss. Weights that are fitted to the fold flatter every model. And one that is far behind helps
# mostly by smoothing the noise of a single fit, which the leader's own average of fits removes anyway.
_LEAST_HELP = 0.005
_HELP_FOR_A_LAG = 0.05


class Trial:
    """One fold, and the fits of the models that a challenger must improve on."""

    def __init__(self, scoring: Scoring, fold: int, rivals: dict[str, FoldFit]) -> None:
        rows = scoring.folds[fold].assessment
        self._truth = scoring.truth[rows]
        self._weights = None if scoring.weights is None else scoring.weights[rows]
        self._metric = scoring.leading
        self._blending_metric = blending_metric(scoring)
        self._rivals = {name: np.asarray(fit.predictions) for name, fit in rivals.items() if self._has_a_score(fit)}

    def _has_a_score(self, fit: FoldFit) -> bool:
        if fit.predictions is None or not np.isfinite(fit.predictions).all():
            return False
        return bool(np.isfinite(self._loss(fit.predictions)))

    def _loss(self, predictions: Floats) -> float:
        return self._metric.sign * self._metric(self._truth, predictions, self._weights)

    def _loss_of_the_blend(self, members: dict[str, Floats]) -> float:
        rows = np.arange(len(self._truth))
        shares = blend_weights(members, self._truth, self._weights, rows, self._blending_metric)
        return self._loss(blended(members, shares))

    @property
    def _leader(self) -> str:
        return min(self._rivals, key=lambda name: self._loss(self._rivals[name]))

    def failed_by(self, challengers: dict[str, FoldFit], costly: Collection[str]) -> dict[str, FoldFit]:
        """Those that cannot help. The best goes first, and each that passes is a rival of the next.

        One passes if it improves the rivals' blend, or has no score in this fold, or leads and is not `costly`.
        """
        scored = {name: np.asarray(fit.predictions) for name, fit in challengers.items() if self._has_a_score(fit)}
        for name in sorted(scored, key=lambda name: self._loss(scored[name])):
            lag = self._loss(scored[name]) - min(map(self._loss, self._rivals.values()), default=np.inf)
            if not self._rivals or (lag < 0 and name not in costly) or self._is_helped_by(name, scored[name], lag):
                self._rivals[name] = scored[name]
        return {name: challengers[name] for name in scored if name not in self._rivals}

    def _is_helped_by(self, name: str, predictions: Floats, lag: float) -> bool:
        without = self._loss_of_the_blend(self._rivals)
        gain = without - self._loss_of_the_blend({**self._rivals, name: predictions})
        return gain > _LEAST_HELP * shortfall(self._metric, self._metric.sign * without) + _HELP_FOR_A_LAG * max(lag, 0)

    def note_on(self, dropped: dict[str, FoldFit]) -> str:
        """With each one's score in the fold, beside the leader's."""

        def shown(predictions: Floats | None) -> str:
            return score(self._metric.name, self._metric.sign * self._loss(np.asarray(predictions)))

        best = self._rivals[self._leader]
        said = Message(
            "Dropped {names:and} after one fold, as adding too little to a blend of the other models. The {metric} "
            "there was {scores:and}, and {best} for {leader}.",
            names=list(map(candidate_name, dropped)),
            metric=in_a_sentence(self._metric.name),
            scores=[shown(fit.predictions) for fit in dropped.values()],
            best=shown(best),
            leader=candidate_name(self._leader),
        )
        if any(self._loss(np.asarray(fit.predictions)) < self._loss(best) for fit in dropped.values()):
            return Message(
                "{dropped} So small a lead is not worth a model that is slow to fit. Nothing is dropped with --effort "
                "best.",
                dropped=said,
            )
        return Message("{dropped} Nothing is dropped with --effort best.", dropped=said)
