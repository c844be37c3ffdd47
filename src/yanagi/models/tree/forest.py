"""Random forests."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from yanagi import storage
from yanagi.arrays.random import seed_from
from yanagi.core.checks import check_choice, check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.limits import MOST_FOREST_TREES, check_limit
from yanagi.core.notices import Notice, warn
from yanagi.core.types import ClassWeightLike, Floats, Indices, Label, SeedLike, TableLike
from yanagi.data.fitting.partitioned import PartitionedTraining
from yanagi.data.fitting.training import Training
from yanagi.models.base import Classifier, Regressor
from yanagi.models.conformal import calibration_rows
from yanagi.models.help_text import MODELS
from yanagi.models.tree.cart_model import CartModel, count_or_share
from yanagi.models.tree.family import ForestFamily
from yanagi.models.tree.forest_growth import exact_table, forest_bins, grow_on_bins, room_to_grow
from yanagi.models.tree.help_text import TREES
from yanagi.trees.binning import MOST_BINS
from yanagi.trees.cart.forest import grow_forest
from yanagi.trees.cart.objective import Objective
from yanagi.trees.cart.quantiles import LeafMates
from yanagi.trees.cart.records import RandomLimits


def _drawn_together(rows: PartitionedTraining, training: Training) -> Indices | None:
    """Codes for the groups, or else for the copies of a row."""
    if training.groups is None:
        return rows.find_copies()
    return np.unique(training.groups, return_inverse=True)[1]


class _Forest(CartModel):
    Family = ForestFamily

    n_estimators: int
    splitter: str
    bootstrap: bool
    max_samples: float | None
    max_bins: int | None
    oob_score: bool
    oob_importance: bool
    oob_rises_: Floats | None = None
    _keeps_sizes = False
    """Whether to fill `node_size_`, by which a search cuts one deep forest into several shallower ones."""

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        check_number("n_estimators", self.n_estimators, at_least=1, whole=True)
        check_limit(self.n_estimators, MOST_FOREST_TREES, "trees", "Lower n_estimators.")
        check_number("max_bins", self.max_bins, at_least=2, at_most=MOST_BINS, whole=True, also=(None,))
        check_choice("splitter", self.splitter, ("best", "random"))
        training = rows.without_features()
        n_rows = rows.n_rows
        seed = seed_from(self.random_state)
        objective = self._objective(training)
        n_draws = self._draws(n_rows)
        limits = self._limits(training, objective, (n_draws or n_rows) / n_rows)
        if self.splitter == "random":
            limits = RandomLimits(*limits)
        grow = functools.partial(
            grow_forest,
            objective=objective,
            limits=limits._replace(shuffles=True),  # or the first of two equal columns would take all the credit
            n_trees=int(self.n_estimators),
            n_draws=n_draws,
            seed=seed,
            groups=_drawn_together(rows, training) if n_draws else None,
            ccp_alpha=self.ccp_alpha,
            votes_out_of_bag=bool(self.oob_score and n_draws),
            measures_rises=self.oob_importance,
            keeps_sizes=self._keeps_sizes,
            n_jobs=self.n_jobs,
        )
        sparse_table = self._sparse_table(rows.whole, self.max_bins)
        if sparse_table is not None:
            forest = grow(sparse_table)
        elif self.max_bins is None:
            forest = grow(exact_table(rows, self.n_jobs))
        else:
            bins = forest_bins(rows, self.max_bins, seed, self.n_jobs)
            room = room_to_grow(self.factors_.features, bins, objective.width)
            forest = grow_on_bins(rows, bins, grow, n_trees=int(self.n_estimators), room=room, n_jobs=self.n_jobs)
        self.ensemble_ = forest.ensemble
        if forest.out_of_bag is not None:
            self._assess(forest.out_of_bag, rows, training, objective)
        if forest.sizes is not None:
            self.node_size_ = forest.sizes
        self.oob_rises_ = forest.rises

    @property
    def _dense_setting(self) -> str | None:
        return "oob_importance=True" if self.oob_importance else super()._dense_setting

    def _draws(self, n_rows: int) -> int | None:
        for name in ("bootstrap", "oob_score", "oob_importance"):
            check_choice(name, getattr(self, name), (True, False))
        if not self.bootstrap:
            if self.max_samples is not None or self.oob_importance:
                raise YanagiError(
                    "max_samples and oob_importance need bootstrap=True.",
                    setting="oob_importance" if self.max_samples is None else "max_samples",
                )
            return None
        if self.max_samples is None:
            return n_rows
        n_draws = max(1, round(count_or_share("max_samples", self.max_samples, n_rows)))
        if n_draws > n_rows:  # as in an early fold of time
            warn(Notice("max_samples_capped", asked=n_draws, n_rows=n_rows))
        return min(n_draws, n_rows)

    def _assess(self, scores: Floats, rows: PartitionedTraining, training: Training, objective: Objective) -> None:
        voted = ~np.isnan(scores[:, 0])
        predictions = self.from_scores(scores)
        predictions[~voted] = np.nan
        self.oob_prediction_ = training.in_table_order(predictions)
        if training.time is None and self.outcome_.task.has_intervals:  # or the bags hold each row's neighbours in time
            numbers = np.flatnonzero(voted)
            numbers = numbers[calibration_rows(len(numbers), len(training.n_levels))]
            self._hold_out(rows.take(numbers), predictions[numbers], numbers)
        self.oob_score_ = np.nan
        self.oob_loss_ = np.nan
        if voted.any():
            truth = training.outcome[voted]
            weights = None if training.weights is None else training.weights[voted]
            self.oob_loss_ = objective.loss(voted, scores[voted])
            self.oob_score_ = (
                1 - self.oob_loss_
                if training.n_classes
                else self.outcome_.task.metric("r_squared")(truth, predictions[voted], weights)
            )

    @property
    def _has_out_of_bag(self) -> bool:
        """As in scikit-learn, a forest that was not scored out of bag lacks those attributes."""
        return "oob_score_" in vars(self)

    @property
    def oob_importances_(self) -> pl.DataFrame:
        """For each feature, how much shuffling it among a tree's out-of-bag rows raises that tree's loss.

        The loss is squared error or the error rate. `importance` is the mean over trees, with its `std_error`.
        """
        if self.oob_rises_ is None:
            raise AttributeError("Out-of-bag importance is measured while fitting: set oob_importance=True, then fit.")
        rises = np.ma.masked_invalid(self.oob_rises_)  # a tree may have left no row out
        table = {
            "feature": pl.Series(self.factors_.features.names, dtype=pl.String),
            "importance": rises.mean(axis=0).filled(0),
            "std_error": (rises.std(axis=0) / np.ma.sqrt(rises.count(axis=0) - 1)).filled(np.nan),
        }
        return pl.DataFrame(table).sort("importance", descending=True, maintain_order=True)

    def glance(self) -> pl.DataFrame:
        """Summarise the whole forest.

        Returns
        -------
        polars.DataFrame
            One row, which includes `n_trees` and any out-of-bag loss and score.
        """
        table = super().glance().with_columns(n_trees=self.ensemble_.n_trees)
        if not self._has_out_of_bag:
            return table
        loss, score = self.outcome_.task.served_by(
            regressor=("oob_mse", "oob_r_squared"), classifier=("oob_error_rate", "oob_accuracy")
        )
        return table.with_columns(**{loss: self.oob_loss_, score: self.oob_score_})

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        if self._has_out_of_bag:
            state |= {"oob_prediction": self.oob_prediction_, "oob_score": self.oob_score_, "oob_loss": self.oob_loss_}
        if self.oob_rises_ is not None:
            state["oob_rises"] = self.oob_rises_
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if "oob_prediction" in state:
            width = self.outcome_.task.prediction_shape
            self.oob_prediction_ = storage.checked_array(state["oob_prediction"], np.float64, None, *width)
            self.oob_score_ = float(state["oob_score"])
            self.oob_loss_ = float(state["oob_loss"])
        if "oob_rises" in state:
            shape = self.ensemble_.n_trees, self.ensemble_.n_features
            self.oob_rises_ = storage.checked_array(state["oob_rises"], np.float64, *shape)


@documented(MODELS, TREES)
class ForestRegressor(Regressor, _Forest):
    """A random forest for a number, which averages trees that are each grown on a bootstrap sample.

    Text, dates and missing values need no encoding.

    Parameters
    ----------
    $n_estimators
    $formula
    $regression_criterion
    $splitter
    $size_limits
    $max_features, default=1.0
    $pruning
    $bootstrap
    $max_bins, default=255
    $out_of_bag
    quantiles : bool, default=False
        Whether to keep what `predict_quantiles` needs, which includes every training outcome.
    $random_state
    $n_jobs

    Attributes
    ----------
    oob_prediction_ : ndarray
        Each training row's prediction by the trees that did not draw it, or NaN if all did.
    oob_score_ : float
        The R² of those predictions.
    oob_loss_ : float
        Their mean squared error.
    $oob_importances_
    $feature_importances_
    $fitted

    Examples
    --------
    $diamonds
    >>> forest = yg.ForestRegressor(20, formula="log(price) ~ .").fit(diamonds)
    >>> bool(forest.oob_score_ > 0.9)
    True
    """

    quantiles: bool
    leaf_mates_: LeafMates | None = None

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        formula: str | None = None,
        criterion: str | Callable[..., float] = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        max_bins: int | None = 255,
        oob_score: bool = True,
        oob_importance: bool = False,
        quantiles: bool = False,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())

    def _fit_partitions(self, rows: PartitionedTraining) -> None:
        check_choice("quantiles", self.quantiles, (True, False))
        super()._fit_partitions(rows)
        if self.quantiles:
            leaves_of = functools.partial(self.ensemble_.leaves, n_jobs=self.n_jobs)
            leaves = rows.parts.map(lambda part: leaves_of(part.features)).reduce(np.concatenate)
            training = rows.without_features()
            self.leaf_mates_ = LeafMates.of(leaves, training.outcome, training.weights)

    @documented(MODELS)
    def predict_quantiles(self, data: TableLike, quantiles: float | Sequence[float] = (0.1, 0.5, 0.9)) -> Floats:
        """Predict quantiles of the outcome, in a forest that was fitted with `quantiles=True`.

        They are those of the training rows that share a row's leaves (Meinshausen 2006).

        Parameters
        ----------
        $new_data
        quantiles : float or list of float, default=(0.1, 0.5, 0.9)
            The levels, from 0 to 1.

        Returns
        -------
        ndarray
            The shape is (rows, quantiles), or (rows,) for a single level.
        """
        features = self.features(data)
        wanted = np.atleast_1d(quantiles)
        if self.leaf_mates_ is None:
            raise YanagiError("This forest did not keep its training outcomes. Set quantiles=True and fit it again.")
        for quantile in wanted.tolist():
            check_number("A quantile", quantile, at_least=0, at_most=1)
        found = self.leaf_mates_.quantiles(self.ensemble_, features, wanted.astype(np.float64), self.n_jobs)
        return found if np.ndim(quantiles) else found[:, 0]

    def _state(self) -> dict[str, Any]:
        mates = self.leaf_mates_
        return super()._state() | ({"leaf_mates": [mates.leaves, mates.outcomes, mates.weights]} if mates else {})

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        if "leaf_mates" in state:
            leaves, outcomes, weights = state["leaf_mates"]
            self.leaf_mates_ = LeafMates(
                leaves=storage.checked_array(leaves, np.int32, self.n_rows_, self.ensemble_.n_trees),
                outcomes=storage.checked_array(outcomes, np.float64, self.n_rows_, finite=True),
                weights=storage.checked_array(weights, np.float64, self.n_rows_, finite=True),
            )
            storage.require(self.leaf_mates_.suits(self.ensemble_), "the training rows do not fit the trees")


@documented(MODELS, TREES)
class ForestClassifier(Classifier, _Forest):
    """A random forest for classes, which averages the probabilities of trees grown on bootstrap samples.

    Text, dates and missing values need no encoding.

    Parameters
    ----------
    $n_estimators
    $formula
    $classification_criterion
    $splitter
    $size_limits
    $max_features, default="sqrt"
    $pruning
    $bootstrap
    $max_bins, default=511
    $out_of_bag
    $class_weight
    $smoothing
    $positive
    $threshold
    $random_state
    $n_jobs

    Attributes
    ----------
    $classes_
    oob_prediction_ : ndarray of shape (rows, classes)
        Each training row's probabilities from the trees that did not draw it, or NaN if all did.
    oob_score_ : float
        The accuracy of those predictions.
    oob_loss_ : float
        Their error rate.
    $oob_importances_
    $feature_importances_
    $fitted

    Examples
    --------
    $diamonds
    >>> forest = yg.ForestClassifier(20, formula="cut ~ depth + table").fit(diamonds)
    >>> forest.predict_proba(diamonds[:3]).shape
    (3, 5)
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        formula: str | None = None,
        criterion: str | Callable[..., float] = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        max_bins: int | None = 511,
        oob_score: bool = True,
        oob_importance: bool = False,
        class_weight: ClassWeightLike | None = None,
        smoothing: float = 0.0,
        positive: Label | None = None,
        threshold: float | None = None,
        random_state: SeedLike = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_settings(locals())
