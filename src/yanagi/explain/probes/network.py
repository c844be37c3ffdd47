"""SHAP values of a neural network by integrated gradients, where sampling would be slow."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.background import Background
from yanagi.explain.probes.focus import Focus, Parts
from yanagi.explain.probes.probe import Attribution, Function, Probe, Route

if TYPE_CHECKING:
    from yanagi.models.network.base import NetworkModel

_MOST_COLUMNS_SAMPLED = 7  # sampling tends to the Shapley values themselves, and up to here takes milliseconds a row
# For reasons. Together they cost as much as six predictions of the default four networks.
_DRAWS = 4
_LEADING_COLUMNS = 6


class NetworkProbe(Probe):
    """Everything but SHAP values is found by predicting."""

    model: "NetworkModel"

    def __init__(self, model: "NetworkModel", route: Route) -> None:
        super().__init__(model, route)
        self.link = model.networks_.link

    @property
    def has_shortcuts(self) -> bool:
        return False

    def _inputs(self, columns: Columns) -> Columns:
        return self.model.derivation_.extend(self.features(columns))

    def scores(self, columns: Columns) -> Floats:
        return self.model.networks_.scores(self._inputs(columns), self.model.n_jobs)

    def exact_shap(self, columns: Columns, background: Background) -> Attribution | None:
        """The choice follows the model and never the number of rows, so a row's values are the same in any company."""
        from yanagi.network.attribution import integrated_gradients

        networks = self.model.networks_
        n_outputs = networks.architecture.n_outputs
        owners = self.lineage.owners
        if owners is None or columns.n_columns <= _MOST_COLUMNS_SAMPLED:
            return None
        rows = background.rows(self)
        by_input = integrated_gradients(networks, self._inputs(columns), self._inputs(rows), self.model.n_jobs)
        derivation = self.model.derivation_
        values = np.zeros((columns.n_rows, columns.n_columns, n_outputs))
        np.add.at(values.swapaxes(0, 1), owners, derivation.by_feature(by_input.swapaxes(0, 1)))
        return Attribution(values, self.scores(rows).mean(axis=0), f"integrated gradients, {background.words}")

    def quick_shap(self, columns: Columns, background: Background, focus: Focus) -> Parts | None:
        networks = self.model.networks_

        def member(k: int) -> Function:
            alone = replace(networks, parameters=networks.parameters[k : k + 1])
            return lambda rows: alone.scores(self._inputs(rows), self.model.n_jobs)

        members = [member(k) for k in range(len(networks.parameters))]
        return self._by_margins(members, columns, background, focus, n_draws=_DRAWS, n_leading=_LEADING_COLUMNS)
