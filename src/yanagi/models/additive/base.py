"""What the additive regressor and classifier share."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.random import seed_from
from yanagi.arrays.row_set import RowSet
from yanagi.core.checks import check_number
from yanagi.core.errors import YanagiError
from yanagi.core.types import Floats, Label, SeedLike
from yanagi.data.fitting.training import Training
from yanagi.losses.base import Loss
from yanagi.models.additive.family import AdditiveFamily
from yanagi.models.additive.scorecard import Scorecard
from yanagi.models.constraints import is_list, monotone_directions, position_of
from yanagi.models.tree.ensemble_model import EnsembleModel
from yanagi.trees.additive.lines import NO_COLUMN
from yanagi.trees.nodes import LEAF

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

PairsLike = int | str | Sequence[Collection[int | str]]

_PAIRS_A_COLUMN = 3
_MOST_PAIRS = 40
_MOST_LINES = 2000


class AdditiveModel(EnsembleModel):
    """A model whose `ensemble_` has one tree for each term."""

    Family = AdditiveFamily

    interactions: PairsLike
    monotonic_cst: Sequence[int] | Mapping[str, int] | None
    max_lines: int | str
    max_bins: int
    random_state: SeedLike

    term_columns_: NDArray[np.int64]
    std_errors_: Floats
    validation_loss_: float | None
    oof_prediction_: Floats | None

    def _loss(self, training: Training) -> Loss:
        raise NotImplementedError

    def _reweighed(self, training: Training) -> RowSet:
        """The rows, with any `class_weight` in their weights."""
        return training

    @property
    def _takes_offset(self) -> bool:
        return True

    def _fit(self, training: Training) -> None:
        from yanagi.trees.additive.assembly import assemble
        from yanagi.trees.additive.fitting import Request, boost
        from yanagi.trees.additive.terms import learn_axes

        check_number("max_lines", self.max_lines, at_least=4, whole=True, also=("auto",))
        check_number("max_bins", self.max_bins, at_least=2, at_most=4096, whole=True)
        loss = self._loss(training)
        loss.check_range(training.outcome.min(), training.outcome.max())
        directions = (0,) * training.features.n_columns
        if self.monotonic_cst is not None:
            directions = monotone_directions(self.monotonic_cst, self.factors_, self.outcome_)
        pairs = self._pairs(directions)
        seed = seed_from(self.random_state)
        rows = self._reweighed(training)
        ordered = {j for j, column in enumerate(self.factors_.features) if column.kind == "ordered"}
        axes = learn_axes(
            rows.features,
            training.n_levels,
            rows.weights,
            ordered=ordered,
            max_bins=int(self.max_bins),
            seed=seed,
            n_jobs=self.n_jobs,
        )
        request = Request(
            loss=loss,
            axes=axes,
            directions=directions,
            pairs=pairs,
            surface_bins=round(2 * int(self.max_bins) ** 0.5),
            by_class=self._has_classes(),
            seed=seed,
            n_jobs=self.n_jobs,
        )
        boosted = boost(rows, request)
        most_lines = _MOST_LINES if self.max_lines == "auto" else int(self.max_lines)
        fitted = assemble(boosted, rows.features, training.weights, most_lines)
        self.ensemble_ = fitted.ensemble
        self.term_columns_ = fitted.columns
        self.std_errors_ = fitted.std_errors
        self.validation_loss_ = None
        self.oof_prediction_ = None
        is_held_out = ~np.isnan(fitted.held_out_scores[:, 0])
        if is_held_out.any():
            losses = loss.values(rows.outcome[is_held_out], fitted.held_out_scores[is_held_out].T)
            self.validation_loss_ = float(np.average(losses, weights=rows.take(is_held_out).weights))
            predictions = self.from_scores(fitted.held_out_scores)
            self._hold_out(training, predictions)
            if is_held_out.all():
                self.oof_prediction_ = training.in_table_order(predictions)

    def _pairs(self, directions: Sequence[int]) -> int | list[tuple[int, int]]:
        """The most pairs to find, or the positions of those that were named."""
        given: Any = self.interactions
        if not is_list(given):
            check_number("interactions", given, at_least=0, whole=True, also=("auto",))
            return min(_PAIRS_A_COLUMN * len(directions), _MOST_PAIRS) if given == "auto" else int(given)
        names = list(self.factors_.features.names)
        pairs = []
        for pair in given:
            positions = sorted({position_of(each, names, "interactions") for each in pair}) if is_list(pair) else []
            if len(positions) != 2 or len(pair) != 2:
                raise YanagiError(
                    f"interactions must be a number, or pairs of columns such as [('a', 'b')]; got {pair!r:.80}.",
                    setting="interactions",
                )
            for j in positions:
                if directions[j]:
                    raise YanagiError(
                        f"interactions pairs {names[j]!r}, but a surface would not keep to its monotonic_cst. "
                        "Leave out one of the two.",
                        setting="interactions",
                    )
            pairs.append((positions[0], positions[1]))
        return list(dict.fromkeys(pairs))

    @property
    def _scorecard(self) -> Scorecard:
        self.check_fitted()
        return Scorecard(self.ensemble_, self.term_columns_, self.std_errors_, self.factors_, self.outcome_)

    def scorecard(self, path: str | os.PathLike[str] | None = None) -> pl.DataFrame:
        """List the whole model, as points to add up by hand.

        A row meets exactly one line of each term. The sum of those lines' points, with the baseline and any offset,
        is the prediction itself, its log for a loss such as Poisson's, or the log-odds of the positive class. With
        more than two classes each has its own points, and the probabilities are in proportion to `exp(sum)`.

        Parameters
        ----------
        path : str or Path, optional
            A file to write it to as well. A workbook, `.xlsx`, also has a sheet that says how to use it.

        Returns
        -------
        polars.DataFrame
            The `term`; its `column` and the `condition` on it; for a surface, `column_2` and `condition_2`; the
            `points` and their `std_error`; and the `share` of the training rows that met the line.
        """
        card = self._scorecard
        if path is not None:
            card.save(path)
        return card.table

    def plot(self, *terms: str, class_: Label | None = None) -> "Plot":
        """Draw each curve with a band of two standard errors, and each surface as a map.

        Parameters
        ----------
        *terms : str
            Names from `tidy()`. By default, the twelve that matter most.
        class_ : label, optional
            Of more than two classes, the one to draw. By default, all of them for a curve and the last for a surface.

        Returns
        -------
        Plot
            A panel for each term.
        """
        from yanagi.models.additive.plotting import plot_terms

        return plot_terms(self._scorecard, terms, class_)

    def tidy(self) -> pl.DataFrame:
        """List the terms, the one that matters most first. A column that adds nothing has none.

        Returns
        -------
        polars.DataFrame
            Each `term`, its `kind`, which is `curve` or `surface`, its `importance`, which is the mean size of its
            points in the training rows, and its `n_lines` in the scorecard.
        """
        return self._scorecard.summary

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, which includes `n_curves`, `n_surfaces`, the scorecard's `n_lines` and the `validation_loss`.
        """
        table = super().glance()
        n_curves = int(np.count_nonzero(self.term_columns_[:, 1] == NO_COLUMN))
        return table.with_columns(
            n_curves=n_curves,
            n_surfaces=len(self.term_columns_) - n_curves,
            n_lines=1 + int(np.count_nonzero(self.ensemble_.nodes.feature == LEAF)),
            validation_loss=pl.lit(self.validation_loss_, pl.Float64),
        )

    def _state(self) -> dict[str, Any]:
        own = {"columns": self.term_columns_, "std_errors": self.std_errors_, "validation_loss": self.validation_loss_}
        return super()._state() | own

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        ensemble = self.ensemble_
        nodes = ensemble.nodes
        columns = storage.checked_array(state["columns"], np.int64, ensemble.n_trees, 2)
        of_node = np.repeat(columns, np.diff(ensemble.tree_starts), axis=0)
        storage.require(
            ((columns >= [0, NO_COLUMN]) & (columns < ensemble.n_features)).all()
            and ((nodes.feature == LEAF) | (of_node == nodes.feature[:, None]).any(axis=1)).all(),
            "a tree reads other columns than its term's",
        )
        loss = state["validation_loss"]
        self.term_columns_ = columns
        self.std_errors_ = storage.checked_array(state["std_errors"], np.float64, len(nodes.value), ensemble.n_outputs)
        self.validation_loss_ = None if loss is None else float(storage.checked_number(loss))
        self.oof_prediction_ = None
