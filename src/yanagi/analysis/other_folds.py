"""The chosen model on folds of the training rows, for a report whose test rows are too few to rank the columns."""

from collections.abc import Iterator
from dataclasses import dataclass

from yanagi.analysis.problem import Problem
from yanagi.core.errors import YanagiError
from yanagi.models.base import Model
from yanagi.models.blend import Blend, assembled
from yanagi.models.estimator import clone
from yanagi.models.family import family_of
from yanagi.report.findings import HeldOut

_N_FOLDS = 4  # each is then as long as the test set


@dataclass(frozen=True, eq=False)
class OtherFolds:
    """Nothing is fitted until it is iterated over."""

    model: Model
    train: Problem
    seed: int

    def __iter__(self) -> Iterator[HeldOut]:
        for fold in self.train.folds(_N_FOLDS, self.seed):
            assessed = self.train.take(fold.assessment)
            try:
                model = self._fitted(self.model, self.train.take(fold.analysis))
            except YanagiError:  # as where a fold lacks a class
                continue
            yield HeldOut(model=model, rows=assessed.data, weights=assessed.weights)

    def _fitted(self, model: Model, problem: Problem) -> Model:
        """A costly model gives way to its pilot."""
        if not isinstance(model, Blend) or not model.models:
            return problem.fit(family_of(model).pilot(self.train.profile) or model)
        members = {name: clone(each).set_params(formula=model.formula) for name, each in model.models.items()}
        return assembled(model, {name: self._fitted(each, problem) for name, each in members.items()})
