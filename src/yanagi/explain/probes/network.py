"""SHAP values of a neural network by integrated gradients, since sampling would be a thousand times slower."""

from typing import TYPE_CHECKING

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats
from yanagi.explain.background import Background
from yanagi.explain.probes.probe import Attribution, Probe, Route

if TYPE_CHECKING:
    from yanagi.models.network.base import NetworkModel


class NetworkProbe(Probe):
    """Everything but SHAP values is found by predicting."""

    model: "NetworkModel"

    def __init__(self, model: "NetworkModel", route: Route) -> None:
        super().__init__(model, route)
        self.link = model.networks_.link

    @property
    def has_shortcuts(self) -> bool:
        return False

    def scores(self, columns: Columns) -> Floats:
        return self.model.networks_.scores(self.features(columns), self.model.n_jobs)

    def exact_shap(self, columns: Columns, background: Background) -> Attribution | None:
        from yanagi.network.attribution import integrated_gradients

        networks = self.model.networks_
        n_outputs = networks.architecture.n_outputs
        owners = self.lineage.owners
        if owners is None:
            return None
        rows = background.rows(self)
        by_feature = integrated_gradients(networks, self.features(columns), self.features(rows), self.model.n_jobs)
        values = np.zeros((columns.n_rows, columns.n_columns, n_outputs))
        np.add.at(values.swapaxes(0, 1), owners, by_feature.swapaxes(0, 1))
        return Attribution(values, self.scores(rows).mean(axis=0), f"integrated gradients, {background.words}")
