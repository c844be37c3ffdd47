"""The layer of boosting that sees its trees as rounds: their history, staged predictions and warm starts."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.fitting.dataset import Dataset
from yanagi.data.fitting.outcome import Outcome
from yanagi.data.fitting.preparation import prepare_further
from yanagi.data.fitting.training import Prepared
from yanagi.data.formula.factors import Factors
from yanagi.losses.base import Loss
from yanagi.models.boosting.monitoring import history_table
from yanagi.models.help_text import MODELS
from yanagi.models.tree.ensemble_model import EnsembleModel
from yanagi.trees.boosting.watching import History
from yanagi.trees.cutting import trees_between


class RoundsModel(EnsembleModel):
    """A model whose trees were added round by round, unless it is an average of such models."""

    warm_start: bool
    n_estimators_: int
    validation_loss_: Floats | None

    _history_: History | None = None
    _earlier_: Self | None = None
    """During a warm start, the model as it was."""

    @property
    def history_(self) -> pl.DataFrame | None:
        """A row for each `round` and `metric`, with its `train` and `validation` values. None if there are none."""
        self.check_fitted()
        return None if self._history_ is None else history_table(self._history_)

    @property
    def _trees_a_round(self) -> int:
        return self.ensemble_.n_outputs // self.ensemble_.nodes.value.shape[1]

    def _check_in_rounds(self, name: str) -> None:
        if self.ensemble_.n_trees != self.n_estimators_ * self._trees_a_round:
            raise YanagiError(
                f"{name} needs one series of rounds, but the default model is an average of several. Fit with a "
                "number for n_estimators, or with X_val."
            )

    @documented(MODELS)
    def staged_predict(
        self, X: TableLike, scale: str | None = None, *, offset: ColumnLike | float | None = None
    ) -> Iterator[NDArray[Any]]:
        """Predict after each round in turn. The fit must have had a number for `n_estimators`, or `X_val`.

        Parameters
        ----------
        $new_X
        scale : "original", optional
            It undoes the formula's transform of the outcome.
        $new_offset

        Returns
        -------
        iterator of ndarray
            What `predict` would give with one round, with two, and so on up to `n_estimators_`.
        """
        self.check_fitted()
        task = self.outcome_.task
        task.check_scale(scale)
        if scale == "mean":
            raise YanagiError("scale='mean' rests on the whole model's errors. Use predict, or scale='original'.")
        return (task.answers(self._cut(stage), scale) for stage in self._stages("staged_predict", X, offset))

    def _stages(self, name: str, X: TableLike, offset: ColumnLike | float | None) -> Iterator[Floats]:
        """Values or probabilities after each round. Bad input is refused at once, and not at the first of them."""
        columns, known = self._encode_with_offset(X, offset)
        self._check_in_rounds(name)
        ensemble = self.ensemble_
        features = self.tree_columns(self.features(columns))
        step = self._trees_a_round

        def stages() -> Iterator[Floats]:
            scores = ensemble.baseline
            for first in range(0, ensemble.n_trees, step):
                scores = scores + trees_between(ensemble, first, first + step).scores(features, self.n_jobs)
                yield self.from_scores(scores + (0.0 if known is None else known.reshape(scores.shape)))

        return stages()

    @property
    def _goes_on(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _prepare(self, dataset: Dataset) -> Prepared:
        """The earlier trees speak of the earlier codes, so a warm start learns no new ones."""
        if not self._goes_on:
            return super()._prepare(dataset)
        formula = getattr(self, "formula", None)
        return prepare_further(dataset, formula, self.factors_, self.outcome_, getattr(self, "positive", None))

    @contextmanager
    def _refitting(self, factors: Factors, outcome: Outcome, n_rows: int) -> Iterator[None]:
        earlier = copy.copy(self) if self._goes_on else None
        with super()._refitting(factors, outcome, n_rows):
            self._earlier_ = earlier
            yield
            del self._earlier_

    def _check_can_follow(self, earlier: Self, loss: Loss) -> None:
        """Refuse to add trees to those of `earlier`."""
        RoundsModel._check_in_rounds(earlier, "warm_start")
        cause = None
        if earlier.derivation_.sources:
            cause = "the earlier fit derived columns of its own"
        elif earlier.ensemble_.link != loss.link:
            cause = "this loss has another link than the earlier one"
        elif earlier.factors_.learned != self.factors_.learned:  # on Dask, they are learned again
            cause = "the formula's functions learn other values from these partitions"
        if cause:
            raise YanagiError(
                f"warm_start cannot go on, as {cause}. Set warm_start=False to start again.", setting="warm_start"
            )

    def _follow(self, earlier: Self) -> None:
        """Put the earlier rounds before those of this fit."""
        n_earlier = earlier.n_estimators_
        self.n_estimators_ += n_earlier
        if self._history_ is not None:
            self._history_ = self._history_.after(earlier._history_, n_earlier)
        if self.validation_loss_ is not None:
            before = np.full(n_earlier, np.nan) if earlier.validation_loss_ is None else earlier.validation_loss_
            self.validation_loss_ = np.concatenate([before[:n_earlier], self.validation_loss_])
