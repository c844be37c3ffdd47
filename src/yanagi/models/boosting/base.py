"""What the boosting regressor and classifier share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.notices import Notice, warn
from yanagi.core.types import Floats, SeedLike
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import FitContext, Training
from yanagi.derive.derivation import Derivation
from yanagi.losses.base import Loss
from yanagi.models.boosting.deriving import Deriver
from yanagi.models.boosting.family import BoostingFamily
from yanagi.models.boosting.interactions import InteractionsLike, interactions_of
from yanagi.models.boosting.monitoring import FitMonitor, MetricsLike, history_from_state, history_to_state
from yanagi.models.boosting.rounds import RoundsModel
from yanagi.models.boosting.shards import shards_of
from yanagi.models.constraints import monotone_directions
from yanagi.models.peer_names import refusing_peer_names
from yanagi.models.tree.settings import columns_to_try
from yanagi.parallel.shards import Shards
from yanagi.parallel.threads import limited_to
from yanagi.trees import binning
from yanagi.trees.binning import MOST_BINS
from yanagi.trees.boosting.request import boost
from yanagi.trees.boosting.settings import Request
from yanagi.trees.boosting.summary import TrainingSummary, summarise

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_RANGES: dict[str, dict[str, Any]] = {
    "n_estimators": {"at_least": 1, "at_most": 1_000_000, "whole": True, "also": ("auto",)},
    "learning_rate": {"above": 0, "at_most": 10, "also": ("auto",)},
    "max_leaf_nodes": {"at_least": 2, "whole": True, "also": ("auto", None)},
    "max_depth": {"at_least": 1, "whole": True, "also": (None,)},
    "min_samples_leaf": {"at_least": 1, "whole": True, "also": ("auto",)},
    "min_child_weight": {"at_least": 0},
    "l1_regularization": {"at_least": 0},
    "l2_regularization": {"at_least": 0, "also": ("auto",)},
    "leaf_penalty": {"at_least": 0},
    "subsample": {"above": 0, "at_most": 1, "also": ("auto",)},
    "max_bins": {"at_least": 2, "at_most": MOST_BINS, "whole": True, "also": (None,)},
    "n_iter_no_change": {"at_least": 1, "whole": True, "also": ("auto",)},
    "validation_fraction": {"above": 0, "below": 1, "also": ("auto",)},
}
_GROWTH = (
    "learning_rate", "max_leaf_nodes", "max_depth", "min_samples_leaf", "min_child_weight", "l2_regularization",
    "l1_regularization", "leaf_penalty", "subsample",
)  # fmt: skip
_PENALTIES = {"l1_regularization", "l2_regularization", "leaf_penalty"}


class Boosting(RoundsModel):
    """Once fitted, `n_estimators_` is the number of rounds, and `validation_loss_` the held-out loss after each
    round that was tried, or None. `oof_prediction_` is each training row's prediction by trees that did not learn
    from it, where inner folds gave one; it is not saved.
    """

    Family = BoostingFamily

    loss: str | Callable[..., Any]
    n_estimators: int | str
    derive: bool
    learning_rate: float | str
    max_leaf_nodes: int | str | None
    max_depth: int | None
    min_samples_leaf: int | str
    min_child_weight: float
    l1_regularization: float
    l2_regularization: float | str
    leaf_penalty: float
    subsample: float | str
    max_features: float | str | None
    max_features_per_tree: float | str | None
    max_bins: int | None
    monotonic_cst: Sequence[int] | Mapping[str, int] | None
    interaction_cst: InteractionsLike | None
    early_stopping: bool | str
    n_iter_no_change: int | str
    validation_fraction: float | str
    eval_metric: MetricsLike | None
    verbose: bool | int
    random_state: SeedLike
    n_jobs: int | None

    oof_prediction_: Floats | None

    fit = refusing_peer_names(RoundsModel.fit)
    set_params = refusing_peer_names(RoundsModel.set_params)

    def _loss(self, summary: TrainingSummary) -> Loss:
        raise NotImplementedError

    def _reweigh(self, shards: Shards) -> tuple[float, Floats | None]:
        """Apply any `class_weight`. Returns what the weights were then divided by, and each class's factor."""
        return 1.0, None

    @property
    def stops_early(self) -> bool:
        """Whether the settings have held-out rows choose the number of trees. `X_val` may ask for that too."""
        if self.early_stopping != "auto":
            return bool(self.early_stopping)
        return self.n_estimators == "auto" or self.n_iter_no_change != "auto" or self.validation_fraction != "auto"

    @property
    def _takes_validation(self) -> bool:
        return True

    @property
    def _takes_offset(self) -> bool:
        return True

    @property
    def _takes_callbacks(self) -> bool:
        return True

    @property
    def _derives(self) -> bool:
        """Whether the settings allow derived columns."""
        return self.n_estimators == "auto" and bool(self.derive) and not self.warm_start

    @property
    def _reads_text(self) -> bool:
        return self._derives

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        check_choice("derive", self.derive, (True, False))
        derives = self._derives and rows.whole is not None
        if self._derives and not derives:
            warn(Notice("not_derived_on_dask"))
        if self.n_estimators == "auto" and rows.n_rows <= binning.SAMPLE_ROWS:
            # Such a table is its own sample, so it comes here anyway, and its many small fits are far quicker here.
            rows = PartitionedTraining.of(rows.gathered())
        with limited_to(self.n_jobs), shards_of(rows, self.stops_early, self.n_jobs) as shards:
            predictions = self._fit_shards(shards, rows.header.weight_scale, rows.header.context, derives)
        if rows.whole is None or predictions is None:
            return
        if len(predictions) == rows.n_rows and not np.isnan(predictions).any():
            self.oof_prediction_ = rows.whole.in_table_order(predictions)

    def _fit_shards(
        self, shards: Shards, weight_scale: float = 1.0, context: FitContext | None = None, derives: bool = False
    ) -> Floats | None:
        """Learn from rows wherever they lie. `factors_` and `outcome_` are set already.

        The rows' weights times `weight_scale` are those that were given, on which a given penalty acts.
        Returns predictions for the sample of the rows, which are NaN where those were not held out.
        """
        context = context or FitContext()
        request = self._request(context)
        n_classes = self.outcome_.n_classes
        n_outputs = self.outcome_.task.n_outputs
        class_scale, by_class = self._reweigh(shards)
        weight_scale *= class_scale
        if by_class is not None and request.validation is not None:  # or the trees would be judged by another loss
            judges = request.validation
            weights = by_class[judges.outcome.astype(np.intp)] * (1.0 if judges.weights is None else judges.weights)
            request = replace(request, validation=replace(judges, weights=weights))
        for name in request.growth.keys() & _PENALTIES:
            request.growth[name] /= weight_scale
        summary = summarise(shards, n_outputs, request.seed)
        deriver = Deriver(self.factors_.features)
        loss = self._loss(summary)
        earlier = self._earlier_
        if earlier is not None:
            self._check_can_follow(earlier, loss)
            request = replace(request, earlier=earlier.ensemble_)
        monitor = self._monitor(loss, context)
        is_watched = self.eval_metric is not None or self.verbose or context.callbacks or context.validation
        request = replace(request, widen=deriver if derives else None, monitor=monitor if is_watched else None)
        boosted = boost(shards, summary, loss, request)
        self.derivation_ = deriver.derivation
        self.ensemble_ = boosted.ensemble
        self.n_estimators_ = boosted.n_rounds
        self.validation_loss_ = boosted.curve
        self._history_ = boosted.history or monitor.history_of(boosted.curve)
        if earlier is not None:
            self._follow(earlier)
        self.oof_prediction_ = None
        scores = boosted.held_out_scores
        if scores is None or np.isnan(scores).all():
            return None
        sample = summary.sample
        predictions = self.from_scores(scores)
        rows = Training(
            features=sample.features,
            n_levels=request.n_levels,
            outcome=sample.outcome,
            weights=sample.weights,
            n_classes=n_classes,
        )
        self._hold_out(rows, predictions, sample.numbers)
        return predictions

    def _monitor(self, loss: Loss, context: FitContext) -> FitMonitor:
        if not isinstance(self.verbose, bool):
            check_number("verbose", self.verbose, at_least=0, whole=True)
        return FitMonitor(
            task=self.outcome_.task,
            loss=loss,
            loss_name=self.loss,
            eval_metric=self.eval_metric,
            cut=self._cut,
            verbose=int(self.verbose),
            callbacks=context.callbacks,
            first_round=self._n_earlier_rounds,
        )

    @property
    def _n_earlier_rounds(self) -> int:
        return 0 if self._earlier_ is None else self._earlier_.n_estimators_

    def _check_rounds(self, context: FitContext) -> None:
        """Callbacks and warm starts need one series of rounds."""
        check_choice("warm_start", self.warm_start, (False, True))
        has_validation = context.validation is not None
        if self.n_estimators == "auto" and not has_validation and (context.callbacks or self.warm_start):
            name = "warm_start" if self.warm_start else "callbacks"
            raise YanagiError(
                f"For {name}, give a number for n_estimators, or X_val: the default model is an average of several "
                "series of rounds.",
                setting="n_estimators",
            )
        if self.warm_start and self.stops_early and not has_validation:
            raise YanagiError(
                "With warm_start, early stopping needs X_val, as earlier trees have learned from all training rows.",
                setting="warm_start",
            )
        if self.n_estimators != "auto" and int(self.n_estimators) <= self._n_earlier_rounds:
            raise YanagiError(
                f"With warm_start, n_estimators counts the earlier rounds too, of which there are "
                f"{self._n_earlier_rounds:,}. Give more, or set warm_start=False to start again.",
                setting="n_estimators",
            )

    def _request(self, context: FitContext) -> Request:
        for name, limits in _RANGES.items():
            check_number(name, getattr(self, name), **limits)
        validation = context.validation
        self._check_stopping(validation is not None)
        self._check_rounds(context)
        features = self.factors_.features
        growth = {name: getattr(self, name) for name in _GROWTH if getattr(self, name) != "auto"}
        if self.learning_rate != "auto":
            growth["quickening"] = 0.0
        if self.max_features != "auto":
            growth["n_tried"] = columns_to_try(self.max_features, len(features))
        if self.monotonic_cst is not None:
            growth["monotonic"] = monotone_directions(self.monotonic_cst, self.factors_, self.outcome_)
        if self.max_features_per_tree is not None:
            n_drawn = columns_to_try(self.max_features_per_tree, len(features), "max_features_per_tree")
            growth["tree_share"] = n_drawn / len(features) if n_drawn else 1.0
        if self.interaction_cst is not None:
            growth["interactions"] = interactions_of(self.interaction_cst, self.factors_)
        return Request(
            n_rounds=None if self.n_estimators == "auto" else int(self.n_estimators) - self._n_earlier_rounds,
            growth=growth,
            max_bins=self.max_bins,
            n_levels=features.n_levels,
            has_classes=self._has_classes(),
            seed=seed_from(self.random_state),
            stops_early=self._asks_to_stop(validation is not None),
            patience=None if self.n_iter_no_change == "auto" else int(self.n_iter_no_change),
            holdout_share=None if self.validation_fraction == "auto" else float(self.validation_fraction),
            validation=validation,
        )

    def _asks_to_stop(self, has_validation: bool) -> bool:
        """Whether the user asked for it. A table too small for the default model is not stopped otherwise."""
        if self.n_iter_no_change != "auto" or self.validation_fraction != "auto":
            return True
        if self.n_estimators == "auto":
            return False
        return has_validation if self.early_stopping == "auto" else bool(self.early_stopping)

    def _check_stopping(self, has_validation: bool) -> None:
        check_choice("early_stopping", self.early_stopping, ("auto", False, True))
        if has_validation and self.validation_fraction != "auto":
            raise YanagiError(
                "X_val and validation_fraction each say which rows to hold out. Leave one out.",
                setting="validation_fraction",
            )
        if self.early_stopping is not False:
            return
        if self.n_estimators == "auto":
            raise YanagiError(
                "early_stopping=False needs a number for n_estimators. Give one, or leave it out.",
                setting="early_stopping",
            )
        for name in ("n_iter_no_change", "validation_fraction"):
            if getattr(self, name) != "auto":
                raise YanagiError(
                    f"{name} is for early stopping, but early_stopping is False. Leave one out.", setting=name
                )

    def tidy(self) -> pl.DataFrame:
        """List what the trees made of each feature.

        Returns
        -------
        polars.DataFrame
            A row for each `term`, with its `kind`, its share of the gain as `importance`, and its number of `splits`.
        """
        table = super().tidy()
        counts = self.derivation_.by_feature(self.ensemble_.importance("splits"))
        splits = dict(zip(self.factors_.features.names, counts.tolist(), strict=True))
        return table.with_columns(splits=pl.Series([math.ceil(splits[term]) for term in table["term"]], dtype=pl.Int64))

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, which includes its rounds as `n_estimators`, its `n_trees` and their `validation_loss`.
        """
        table = super().glance()
        curve = self.validation_loss_
        loss = pl.lit(None if curve is None else curve[self.n_estimators_ - 1], pl.Float64)
        return table.with_columns(n_estimators=self.n_estimators_, n_trees=self.ensemble_.n_trees, validation_loss=loss)

    @documented()
    def plot_learning_curve(self) -> "Plot":
        """Draw the held-out loss after each round, with the number of rounds that the model keeps.

        Returns
        -------
        $plot
        """
        from yanagi.plots.learning import learning_curve

        self.check_fitted()
        self._check_one_prediction()
        if self.validation_loss_ is None:
            raise YanagiError("No rows were held out. Fit with n_estimators='auto', early_stopping=True or X_val.")
        curve = pl.DataFrame({"loss": self.validation_loss_}).with_row_index("round", offset=1).drop_nans()
        name = self.loss.replace("_error", " error / 2").replace("_", " ") if isinstance(self.loss, str) else None
        loss = f"loss: {name}" if name else "loss"
        return learning_curve(curve, self.n_estimators_, loss, self.outcome_.label)

    def _state(self) -> dict[str, Any]:
        return {
            **super()._state(),
            "derived": self.derivation_.to_state(),
            "n_rounds": self.n_estimators_,
            "curve": self.validation_loss_,
            "history": history_to_state(self._history_),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.derivation_ = Derivation.from_state(state["derived"], self.factors_.features)
        super()._restore(state)
        curve = None if state["curve"] is None else storage.checked_array(state["curve"], np.float64, None)
        most_rounds = self.ensemble_.n_trees if curve is None else len(curve)
        self.n_estimators_ = storage.checked_number(state["n_rounds"], 1, most_rounds, True)
        self.validation_loss_ = curve
        self._history_ = history_from_state(state.get("history"), self.n_estimators_)
        self.oof_prediction_ = None
