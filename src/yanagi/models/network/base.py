"""What the network regressor and classifier share."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.random import seed_from
from yanagi.arrays.row_set import RowSet
from yanagi.core.checks import check_choice, check_number
from yanagi.core.errors import YanagiError
from yanagi.core.limits import check_limit
from yanagi.core.types import Floats, SeedLike
from yanagi.data.fitting.training import Training
from yanagi.derive.derivation import Derivation
from yanagi.losses.base import Loss
from yanagi.models.base import Model
from yanagi.models.network import saving
from yanagi.models.network.deriving import Widened, levels_with
from yanagi.models.network.family import NetworkFamily
from yanagi.models.network.fitting import fit_networks
from yanagi.models.rare_levels import LevelMask
from yanagi.network.coding import Coding
from yanagi.network.ensemble import NetworkEnsemble
from yanagi.network.layers import Architecture
from yanagi.network.training import Schedule, usual_steps

_MOST_PARAMETERS = 50_000_000  # of all networks together; training needs six times their memory
_RANGES: dict[str, dict[str, Any]] = {
    "width": {"at_least": 1, "at_most": saving.MOST_WIDTH, "whole": True},
    "depth": {"at_least": 1, "at_most": saving.MOST_DEPTH, "whole": True},
    "n_networks": {"at_least": 1, "at_most": 100, "whole": True},
    "max_steps": {"at_least": 1, "at_most": 100_000_000, "whole": True, "also": ("auto",)},
    "batch_size": {"at_least": 1, "whole": True},
    "learning_rate": {"above": 0, "at_most": 1},
    "weight_decay": {"at_least": 0},
    "validation_fraction": {"above": 0, "at_most": 0.5, "also": ("auto",)},
    "dropout": {"at_least": 0, "below": 1, "also": ("auto",)},
}


class NetworkModel(Model):
    """A model whose `_fit` sets `networks_`."""

    Family = NetworkFamily

    width: int
    depth: int
    n_networks: int
    max_steps: int | str
    batch_size: int
    learning_rate: float
    weight_decay: float
    dropout: float | str
    validation_fraction: float | str
    derive: bool
    random_state: SeedLike
    n_jobs: int | None

    derivation_: Derivation
    networks_: NetworkEnsemble
    n_steps_: NDArray[np.int64]
    validation_loss_: float | None
    oof_prediction_: Floats | None

    def _loss(self, training: Training) -> Loss:
        raise NotImplementedError

    def _reweighed(self, rows: RowSet, training: Training) -> RowSet:
        """Training or validation rows, with any `class_weight` in their weights."""
        return rows

    @property
    def _takes_validation(self) -> bool:
        return True

    @property
    def _takes_offset(self) -> bool:
        return not self._has_classes()

    @property
    def _reads_text(self) -> bool:
        return bool(self.derive)

    def _fit(self, training: Training) -> None:
        for name, limits in _RANGES.items():
            check_number(name, getattr(self, name), **limits)
        check_choice("derive", self.derive, (True, False))
        loss = self._loss(training)
        rows = self._reweighed(training, training)
        seed = seed_from(self.random_state)
        schema = self.factors_.features
        widened = Widened(rows, schema, loss, seed, self.derive)
        architecture = Architecture(
            coding=Coding.learn(widened.hiding(None), levels_with(widened.derivation, schema)),
            width=int(self.width),
            depth=int(self.depth),
            n_outputs=loss.n_outputs,
        )
        check_limit(
            architecture.n_parameters * int(self.n_networks),
            _MOST_PARAMETERS,
            "parameters in the networks",
            "Lower width, depth or n_networks, or use fewer columns.",
        )
        validation = training.context.validation
        holdout_share = None if self.validation_fraction == "auto" else float(self.validation_fraction)
        if validation is not None and holdout_share is not None:
            raise YanagiError(
                "With X_val no training rows are held out. Leave out validation_fraction.",
                setting="validation_fraction",
            )
        fitted = fit_networks(
            rows,
            None if validation is None else self._reweighed(validation, training),
            widened=widened,
            architecture=architecture,
            loss=loss,
            schedule=self._schedule(training.n_rows),
            n_networks=int(self.n_networks),
            holdout_share=holdout_share,
            by_class=self._has_classes(),
            seed=seed,
            n_jobs=self.n_jobs,
        )
        self.derivation_ = widened.derivation
        self.networks_ = fitted.ensemble
        self.n_steps_ = fitted.n_steps
        self.validation_loss_ = fitted.validation_loss
        self.oof_prediction_ = None
        is_held_out = ~np.isnan(fitted.held_out_scores[:, 0])
        if is_held_out.any():
            predictions = self.outcome_.task.from_scores(fitted.held_out_scores, loss.link)
            self._hold_out(training, predictions)
            if is_held_out.all():
                self.oof_prediction_ = training.in_table_order(predictions)

    def _schedule(self, n_rows: int) -> Schedule:
        batch_size = int(self.batch_size)
        usual_dropout = 0.1 if self._has_classes() else 0.03
        return Schedule(
            n_steps=usual_steps(n_rows, batch_size) if self.max_steps == "auto" else int(self.max_steps),
            batch_size=batch_size,
            learning_rate=float(self.learning_rate),
            weight_decay=float(self.weight_decay),
            dropout=usual_dropout if self.dropout == "auto" else float(self.dropout),
        )

    def _predict(self, features: Columns) -> Floats:
        return self._predict_with_offset(features, None)

    def _predict_with_offset(self, features: Columns, offset: Floats | None) -> Floats:
        scores = self.networks_.scores(self.derivation_.extend(features), self.n_jobs)
        if offset is not None:
            scores = scores + offset[:, None]
        return self.outcome_.task.from_scores(scores, self.networks_.link)

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, which includes `n_networks`, the `n_parameters` of each, their mean `n_steps` and the
            `validation_loss`.
        """
        table = super().glance()
        n_networks, n_parameters = self.networks_.parameters.shape
        return table.with_columns(
            n_networks=n_networks,
            n_parameters=n_parameters,
            n_steps=round(self.n_steps_.mean()),
            validation_loss=pl.lit(self.validation_loss_, pl.Float64),
        )

    def _levels_like_new(self, feature: int) -> LevelMask:
        for embedded in self.networks_.architecture.coding.embedded:
            if embedded.column == feature:
                return ~embedded.is_common
        return super()._levels_like_new(feature)

    def _state(self) -> dict[str, Any]:
        return {
            **saving.to_state(self.networks_),
            "derived": self.derivation_.to_state(),
            "n_steps": self.n_steps_,
            "validation_loss": self.validation_loss_,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.derivation_ = Derivation.from_state(state["derived"], self.factors_.features)
        networks = saving.from_state(state, levels_with(self.derivation_, self.factors_.features))
        takes_scores = self.outcome_.task.takes_scores(networks.link, networks.architecture.n_outputs)
        storage.require(takes_scores, "the networks are for another kind of outcome")
        loss = state["validation_loss"]
        self.networks_ = networks
        self.n_steps_ = storage.checked_array(state["n_steps"], np.int64, len(networks.parameters))
        self.validation_loss_ = None if loss is None else float(storage.checked_number(loss))
        self.oof_prediction_ = None
