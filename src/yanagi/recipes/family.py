"""What a workflow says about itself, and the way from its columns to those of the model in it."""

import functools
from collections import Counter
from typing import TYPE_CHECKING

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.models.base import Model
from yanagi.models.family import Family, Handover, Space, family_of
from yanagi.models.foreign.adapter import adapted
from yanagi.models.table_profile import TableProfile
from yanagi.recipes.baking import Baked
from yanagi.recipes.steps.base import Sources

if TYPE_CHECKING:
    from yanagi.recipes.workflow import Workflow


class WorkflowFamily(Family["Workflow"]):
    """A workflow is named and searched as its model is."""

    @property
    def name(self) -> str:
        return family_of(self._held).name

    @property
    def inner(self) -> Model:
        return family_of(self._held).inner

    @property
    def members(self) -> list[Model]:
        return family_of(self._held).members

    @property
    def _held(self) -> Model:
        if self.model.__sklearn_is_fitted__():
            return self.model.model_
        return self.model.model if isinstance(self.model.model, Model) else adapted(self.model.model)

    def handover(self) -> Handover | None:
        workflow = self.model
        baker = workflow.recipe_.baker
        if baker.outcome_scaling:  # the model in it then predicts on another scale
            return None
        names = baker.schema.names
        known: Sources = {
            names[j]: frozenset(factor.columns) for factor, span in workflow.factors_.spans.items() for j in span
        }
        traced = baker.trace(known)
        return Handover(
            model=workflow.model_,
            encode=functools.partial(inner_encoded, workflow),
            sources=[traced[name] for name in workflow.model_.schema_.names],
        )

    def search_space(self, n_rows: int, weights: Floats | None) -> Space | None:
        return self._unambiguous(family_of(self._held).search_space(n_rows, weights))

    def analysis_space(self, table: TableProfile) -> Space | None:
        return self._unambiguous(family_of(self._held).analysis_space(table))

    def _unambiguous(self, space: Space | None) -> Space | None:
        """A step may have a setting of the same name as the model's."""
        if space is None:
            return None
        endings = Counter(name.rpartition("__")[2] for name in self.model.get_params())
        return {name if endings[name] == 1 else f"model__{name}": values for name, values in space.items()}


def baked_by(workflow: "Workflow", columns: Columns) -> Baked:
    """A fitted workflow's encoded columns, after its recipe."""
    return workflow.recipe_.baker.bake(workflow.factors_.evaluate(columns))


def inner_encoded(workflow: "Workflow", columns: Columns) -> Columns:
    """From a fitted workflow's encoded columns to those of the model in it."""
    return baked_by(workflow, columns).encoded(workflow.model_.schema_)
