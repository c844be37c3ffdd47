"""What trees, forests and boosted models share once they are fitted."""

import math
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import filled_if_cheap
from yanagi.core.docstrings import documented
from yanagi.core.types import ColumnLike, Floats, TableLike
from yanagi.data.fitting.training import Prepared
from yanagi.data.new_levels import placed
from yanagi.data.text.texts import texts_of, with_texts
from yanagi.derive.derivation import Derivation
from yanagi.models.base import Model
from yanagi.models.help_text import MODELS
from yanagi.models.one_row import overrides
from yanagi.models.rare_levels import LevelMask, levels_in_no_split
from yanagi.models.tree.ensemble_family import EnsembleFamily
from yanagi.trees.ensemble import TreeEnsemble
from yanagi.trees.levels import FEW_LEVELS
from yanagi.trees.nodes import NO_SET
from yanagi.trees.packing import pack, unpack


class EnsembleModel(Model):
    """A model whose `_fit` sets `ensemble_`.

    A regressor's ensemble has one output, and a classifier's has one for each class. For two classes one output
    is enough: the second class's log-odds with the logistic link, or its probability with the identity.
    """

    Family: ClassVar[type[EnsembleFamily[Any]]] = EnsembleFamily

    ensemble_: TreeEnsemble
    derivation_ = Derivation()
    """The columns that the trees read after the formula's features. Only the default boosting model has any."""
    n_jobs: int | None = None

    def _keep_settings(self, arguments: dict[str, Any]) -> None:
        """Takes the `locals()` of `__init__`."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _fit_prepared(self, prepared: Prepared) -> Self:
        training = replace(prepared.training, features=filled_if_cheap(prepared.training.features))
        return super()._fit_prepared(replace(prepared, training=training))

    def features(self, data: TableLike) -> Columns:
        """What the formula makes of a table, as the trees read it."""
        return self.with_levels_placed(super().features(data))

    def with_levels_placed(self, features: Columns) -> Columns:
        """In a column of many levels, a new one lies between the codes of its neighbours. It is in no set of levels."""
        schema = self.factors_.features
        if schema.most_levels <= FEW_LEVELS:  # the search below would be a tenth of the time for one row
            return features
        moved = {}
        for j in (schema.n_levels > FEW_LEVELS).nonzero()[0].tolist():
            codes = features.column(j)
            found = placed(codes)
            if found is not codes:
                moved[j] = found
        return with_texts(features.replace(moved), texts_of(features)) if moved else features

    def tree_columns(self, features: Columns) -> Columns:
        """What `ensemble_` reads: the formula's features, and then any columns that are derived from them."""
        return self.derivation_.extend(self.with_levels_placed(features))

    def _predict(self, features: Columns) -> Floats:
        return self.from_scores(self._scores(features))

    def _predict_cells(self, features: list[float]) -> Floats:
        if type(self)._predict is not EnsembleModel._predict or overrides(self, "with_levels_placed"):  # noqa: SLF001
            return super()._predict_cells(features)
        cells = features.copy()
        schema = self.factors_.features
        if schema.most_levels > FEW_LEVELS:
            for j, cell in enumerate(features):
                if cell != cell and math.copysign(1, cell) < 0 and schema.n_levels[j] > FEW_LEVELS:  # a new level
                    cells[j] = placed(np.array([cell])).item()
        return self.from_scores(self.ensemble_.predictor.row_scores(self.derivation_.extend_row(cells)))

    def _predict_with_offset(self, features: Columns, offset: Floats) -> Floats:
        return self.from_scores(self._scores(features, offset))

    def _scores(self, features: Columns, offset: Floats | None = None) -> Floats:
        """(rows, outputs), before the link is undone."""
        scores = self.ensemble_.scores(self.tree_columns(features), self.n_jobs)
        return scores if offset is None else scores + offset.reshape(scores.shape)

    def _class_scores(self, X: TableLike, offset: ColumnLike | float | None) -> Floats:
        """`decision_function`, for a classifier whose trees add up to its scores."""
        columns, known = self._encode_with_offset(X, offset)
        scores = self._scores(self.features(columns), known)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def from_scores(self, scores: Floats) -> Floats:
        """Values or class probabilities from the ensemble's scores, whose last axis is its outputs."""
        return self.outcome_.task.from_scores(scores, self.ensemble_.link)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the total gain, in the order of `feature_names_in_`. All 0 without splits."""
        shares = self._importances
        return self.factors_.by_input(shares)

    @property
    def _importances(self) -> Floats:
        """The share of each of the formula's features."""
        self.check_fitted()
        gains = self.derivation_.by_feature(self.ensemble_.importance("gain"))
        total = gains.sum()
        return gains / total if total > 0 else gains

    @documented(MODELS)
    def apply(self, X: TableLike) -> NDArray[np.int32]:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows, trees)
            The leaves, numbered within their tree from the root's 0.
        """
        features = self.tree_columns(self.features(X))
        leaves = self.ensemble_.leaves(features, self.n_jobs)
        leaves -= self.ensemble_.tree_starts[:-1].astype(np.int32)
        return leaves

    def _levels_like_new(self, feature: int) -> LevelMask:
        """A derived column gives a rare level the value of a new one, so only the splits tell them apart."""
        if "ensemble_" not in vars(self):  # it has a model for each quantile
            return super()._levels_like_new(feature)
        return levels_in_no_split(self.ensemble_, feature, self.factors_.features[feature].n_levels)

    def _state(self) -> dict[str, Any]:
        return {"ensemble": pack(self.ensemble_)}

    def _restore(self, state: dict[str, Any]) -> None:
        ensemble = unpack(state["ensemble"])
        self.ensemble_ = ensemble
        features = self.factors_.features
        n_derived = len(self.derivation_.sources)
        storage.require(ensemble.n_features == len(features) + n_derived, "the trees are for another number of columns")
        takes_scores = self.outcome_.task.takes_scores(ensemble.link, ensemble.n_outputs)
        storage.require(takes_scores, "the trees are for another kind of outcome")
        nodes = ensemble.nodes
        sets = ensemble.level_sets
        splits = np.flatnonzero(nodes.level_set != NO_SET)
        n_levels = np.array([len(column.levels) for column in features] + [0] * n_derived, np.int64)
        known = sets.highest()[nodes.level_set[splits]] < n_levels[nodes.feature[splits]]
        storage.require(bool(known.all()), "a split names an unknown level")
