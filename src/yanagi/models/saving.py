"""The layer of every model that turns it into the state in a model file, and back."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from inspect import getattr_static
from typing import Any, Self

import numpy as np

from yanagi import storage
from yanagi.data.formula.factors import Factors
from yanagi.data.summary import Summary
from yanagi.models.conformal import Calibration
from yanagi.models.one_row import RowLearner
from yanagi.models.provenance import Provenance
from yanagi.models.rare_levels import LevelMask, levels_in_no_split, with_placeholders
from yanagi.tasks.registry import outcome_from_json


class SavableLearner(RowLearner):
    """A learner that a file can hold, given `_state` and `_restore`."""

    _provenance_: Provenance | None = None
    _rare_levels_: Mapping[int, LevelMask] | None = None
    """What `rare_levels` found in the training rows, if they were in memory."""

    def _state(self) -> dict[str, Any]:
        """What `_fit` learned: plain values, lists, dicts, arrays and other savable objects, nested freely."""
        raise NotImplementedError

    def _restore(self, state: dict[str, Any]) -> None:
        """The reverse of `_state`. The file may be damaged, so check it, with `storage.require` and its kin."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `yanagi.load` opens. The file holds data only.

        Of a column of names or addresses, it leaves out the rare levels that the model treats as it does a new one.

        Parameters
        ----------
        path : str or Path
            Where to write. An earlier file there is replaced only once the new one is whole.
        """
        self.check_fitted()
        will_go_on = getattr(self, "warm_start", False)  # later trees may have a use for any level
        storage.write(self if will_go_on else self._without_unused_names(), path)

    def _without_unused_names(self) -> Self:
        """The model to write to a file. It has a placeholder for each rare level that it treats as a new one."""
        hidden = {j: is_rare & self._unneeded_levels(j) for j, is_rare in (self._rare_levels_ or {}).items()}
        return self._with_factors(with_placeholders(self.factors_, hidden)) if hidden else self

    def _levels_like_new(self, feature: int) -> LevelMask:
        """The levels of a category that get the very predictions of a level that the model never saw."""
        return np.zeros(self.factors_.features[feature].n_levels, np.bool_)

    def _unneeded_levels(self, feature: int) -> LevelMask:
        """Those that get its intervals too."""
        is_like_new = self._levels_like_new(feature)
        sizes = None if self.calibration_ is None else self.calibration_.sizes
        return is_like_new if sizes is None else is_like_new & levels_in_no_split(sizes, feature, len(is_like_new))

    def _with_factors(self, factors: Factors) -> Self:
        """A copy to save, whose levels have other names."""
        model = copy.copy(self)
        model.factors_ = factors
        model.schema_ = factors.inputs
        return model

    def _saved_settings(self) -> dict[str, Any]:
        """A setting that a file cannot hold is kept as a description. What prediction needs belongs in `_state`."""
        return {
            name: value if storage.can_save(value) else f"<{getattr(value, '__name__', type(value).__name__)}>"
            for name, value in self.get_params(deep=False).items()
        }

    def _to_state(self) -> dict[str, Any]:
        """Everything that a model file keeps."""
        if not self.__sklearn_is_fitted__():
            return {"settings": self._saved_settings()}
        return {
            "settings": self._saved_settings(),
            "factors": self.factors_.to_json(),
            "summary": self.factors_.summary and self.factors_.summary.to_json(),
            "outcome": self.outcome_.to_json(),
            "n_rows": self.n_rows_,
            "fitted": self._state(),
            "calibration": self.calibration_ and self.calibration_.to_state(),
            "provenance": self._provenance_ and self._provenance_.to_state(),
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        """The reverse of `_to_state`."""
        model = cls(**state["settings"])
        if len(state) > 1:
            outcome = outcome_from_json(state["outcome"])
            n_rows = storage.checked_number(state["n_rows"], 0, 2**62, True)
            storage.require(model._task.accepts(outcome.task_type), "the outcome is of the wrong kind")
            factors = Factors.from_json(state["factors"])
            if outcome.exposure is not None and not factors.has_offset_array:
                plain = replace(outcome, exposure=None).task
                storage.require(
                    plain.with_offset(factors.formula.offset) == outcome, "the exposure is not the offset's"
                )
            if state["summary"] is not None:
                factors = replace(
                    factors, summary=Summary.from_json(factors.inputs, state["summary"], outcome.n_classes)
                )
            model._adopt(factors, outcome, n_rows)
            model._restore(state["fitted"])
            if outcome.task.takes_exposure and isinstance(getattr_static(model, "_task"), type):
                model._task = outcome.task_type  # so that a new fit is of the same task
            if state["calibration"] is not None:
                model._held_out_ = Calibration.from_state(state["calibration"], len(model.factors_.features))
            if state.get("provenance") is not None:
                model._provenance_ = Provenance.from_state(state["provenance"])
        return model
