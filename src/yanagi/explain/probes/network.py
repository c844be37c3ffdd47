"""SHAP values of a neural network by integrated gradients, where sampling would be slow."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from yanagi.arrays.columns import Columns
from yanagi.core.types import Floats, Indices
from yanagi.explain.background import Background
from yanagi.explain.probes.focus import Focus, Parts
from yanagi.explain.probes.margins import Member
from yanagi.explain.probes.probe import Attribution, Lineage, Probe, Route
from yanagi.parallel.blas import blas_threads
from yanagi.parallel.threads import Threads

if TYPE_CHECKING:
    from yanagi.models.network.base import NetworkModel
    from yanagi.network.ensemble import NetworkEnsemble

_MOST_COLUMNS_SAMPLED = 12  # sampling tends to the Shapley values themselves, and up to here takes about 10 ms a row
# For reasons. Together they cost less than six predictions of the default four networks.
_DRAWS = 4
_LEADING_COLUMNS = 6
_ROWS_IN_A_BLOCK = 512


class _OneNetwork(Member):
    """Where each of its inputs comes from one column, a changed cell moves the first layer by that column's part."""

    def __init__(
        self, alone: "NetworkEnsemble", inputs: Callable[[Columns], Columns], owners: Indices | None, n_jobs: int | None
    ) -> None:
        super().__init__(lambda rows: alone.scores(inputs(rows), n_jobs))
        self._alone = alone
        self._inputs = inputs
        self._owners = owners
        self._n_jobs = n_jobs

    def _embedded(self, rows: Columns) -> Floats:
        (network,) = self._alone.networks
        return network.embed(network.architecture.coding.encode(self._inputs(rows), np.float64)) * network.gains

    def replaced(self, rows: Columns, tried: list[Indices], others: Floats) -> Floats:
        if self._owners is None:
            return super().replaced(rows, tried, others)
        (network,) = self._alone.networks
        owners = self._owners[network.architecture.input_columns]
        other = self._embedded(Columns(others[None]))[0]
        embedded = self._embedded(rows)

        def outputs(job: tuple[int, Indices]) -> Floats:
            column, block = job
            own = np.flatnonzero(owners == column)
            moved = (other[own] - embedded[np.ix_(block, own)]) @ network.weights[0][own]
            return network.outputs_from(np.add(moved, sums[block], out=moved))

        jobs = [
            (column, each[start : start + _ROWS_IN_A_BLOCK])
            for column, each in enumerate(tried)
            for start in range(0, len(each), _ROWS_IN_A_BLOCK)
        ]
        with blas_threads(1):
            sums = embedded @ network.weights[0]
            found = np.concatenate(Threads(self._n_jobs).map(outputs, jobs))
        return self._alone.baseline + self._alone.unit * found

    def means_along(self, rows: Columns, grids: dict[int, Floats]) -> dict[int, Floats]:
        if self._owners is None or not grids:
            return super().means_along(rows, grids)
        (network,) = self._alone.networks
        owners = self._owners[network.architecture.input_columns]
        longest = max(map(len, grids.values()))
        side_by_side = {j: np.resize(cells, longest) for j, cells in grids.items()}
        others = self._embedded(rows.take(np.zeros(longest, np.intp)).replace(side_by_side))
        embedded = self._embedded(rows)

        def means(column: int) -> Floats:
            own = np.flatnonzero(owners == column)
            weights = network.weights[0][own]
            with_cell = others[: len(grids[column]), own] @ weights
            moved = with_cell[:, None] + (sums - embedded[:, own] @ weights)
            outputs = network.outputs_from(moved.reshape(-1, moved.shape[2]))
            return self._alone.baseline + self._alone.unit * outputs.reshape(*moved.shape[:2], -1).mean(axis=1)

        with blas_threads(1):
            sums = embedded @ network.weights[0]
            return dict(zip(grids, Threads(self._n_jobs).map(means, list(grids)), strict=True))


class NetworkProbe(Probe):
    """Everything but SHAP values and reasons is found by predicting."""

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
        own = self.lineage.sources
        derived = [frozenset[int]().union(*(own[j] for j in sources)) for sources in self.model.derivation_.sources]
        owners = Lineage(own + derived).owners
        members = [
            _OneNetwork(replace(networks, parameters=parameters[None]), self._inputs, owners, self.model.n_jobs)
            for parameters in networks.parameters
        ]
        return self._by_margins(members, columns, background, focus, n_draws=_DRAWS, n_leading=_LEADING_COLUMNS)
