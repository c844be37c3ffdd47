"""What a model was like in training, worked out from the model alone, so that faulty new rows cannot change it."""

import numpy as np

from yanagi.core.notices import collected
from yanagi.core.types import Floats
from yanagi.data.summary import Summary
from yanagi.explain.background import typical_rows
from yanagi.explain.probes.structure import probe_for
from yanagi.explain.subject import with_strings_of
from yanagi.models.base import Model
from yanagi.selection.scored_rows import Mean

_MADE_UP_ROWS = 1000


class Reference:
    """It questions the model on made-up rows that are spread as the training ones were."""

    def __init__(self, model: Model, summary: Summary) -> None:
        self._model = model
        self._probe = probe_for(with_strings_of(model, []))
        with collected():
            self._rows = typical_rows(self._probe, summary, _MADE_UP_ROWS)
            self._predictions = self._predicted(self._probe.scores(self._rows))

    def _predicted(self, scores: Floats) -> Floats:
        return self._model.outcome_.task.from_scores(scores, self._probe.link).reshape(len(scores), -1)

    def importances(self) -> Floats:
        """How far shuffling each column moves the predictions. They add up to 1, unless none does."""
        order = np.random.default_rng(0).permutation(self._rows.n_rows)
        groups = [[j] for j in range(self._rows.n_columns)]
        with collected():
            moves = (
                self._predicted(scores) - self._predictions
                for scores in self._probe.shuffled(self._rows, groups, [order])
            )
            sizes = np.array([np.sqrt(np.nansum(move**2)) for move in moves])
        return sizes / sizes.sum() if sizes.any() else sizes

    def predictions(self) -> list[Mean]:
        """Of the prediction, or of each class's probability. They stand in for a test that the model never had."""
        return [Mean.of(output, np.ones(len(output))) for output in self._predictions.T]
