"""SHAP values as the user gets them: arrays, tables and plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from yanagi.arrays.columns import Columns
from yanagi.core.checks import check_number
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.types import FeatureLike, Floats, Indices, Label
from yanagi.core.wording import counted
from yanagi.data.schema import Schema
from yanagi.data.zones import clock_series
from yanagi.explain.help_text import EXPLAINING
from yanagi.explain.probes.probe import Attribution
from yanagi.explain.result import Explanation, by_class, for_plot
from yanagi.explain.subject import positions_of
from yanagi.tasks.scale import Scale

if TYPE_CHECKING:
    from yanagi.plots.chart import Plot

_ROWS_IN_A_SWARM = 250
_ROWS_IN_A_SCATTER = 1500


@documented(EXPLAINING)
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ShapValues(Explanation):
    """Each column's part in each row's prediction, as `shap_values` returns them.

    In each row, `base_value` and the `values` add up to the prediction on `scale`.

    Attributes
    ----------
    values : ndarray
        The parts. The shape is (rows, features), or (rows, features, classes) for many classes.
    base_value : float or ndarray
        The average prediction, or one for each of many classes.
    features : list of str
        The columns' names.
    scale : str
        What the values add up to, such as `log(price)` or `log-odds of churn = yes`.
    method : str
        Whether the values are exact or sampled, and what they compare a row with.
    table : polars.DataFrame
        It has `row`, `feature`, its `value` as text, `class` for many classes, and `shap`.
    importance : polars.DataFrame
        It has `feature` and `importance`, the mean absolute value, largest first.
    interactions : ndarray
        With `interactions=True`: (rows, features, features), and a last axis for many classes. Each of two columns has
        half of what they do together, and the diagonal has a column's own part, so either axis adds up to `values`.
    interaction_importance : polars.DataFrame
        With `interactions=True`: `feature_1`, `feature_2` and `importance`, the mean absolute value of both halves
        together, largest first.

    Examples
    --------
    $fitted
    >>> yg.shap_values(model, test[:20]).importance["feature"][0]
    'carat'
    """

    _found: Attribution
    _by_pair: Floats | None
    _scale: Scale
    _schema: Schema
    _columns: Columns

    @property
    def values(self) -> Floats:
        """(rows, features), or (rows, features, classes) for many classes."""
        return self._found.values[..., 0] if len(self._scale.codes) == 1 else self._found.values

    @property
    def base_value(self) -> Any:
        """The average prediction: a number, or one for each of many classes."""
        return self._found.base[0] if len(self._scale.codes) == 1 else self._found.base

    @property
    def features(self) -> list[str]:
        return list(self._schema.names)

    @property
    def scale(self) -> str:
        """What the values add up to, such as `log(price)` or `log-odds of churn = yes`."""
        return self._scale.label()

    @property
    def method(self) -> str:
        """Whether the values are exact or sampled, and what they compare a row with."""
        return self._found.method

    @cached_property
    def table(self) -> pl.DataFrame:
        """`row`, `feature`, its `value` as text, `class` for many classes, and `shap`."""
        n_rows, n_features = self._found.values.shape[:2]
        row, feature = np.divmod(np.arange(n_rows * n_features), n_features)
        text = pl.concat([clock_series(series).cast(pl.String) for series in self._schema.decode(self._columns)])
        keys = {"row": row, "feature": pl.Series(self.features)[feature], "value": text[feature * n_rows + row]}
        return by_class(pl.DataFrame(keys), "shap", self._found.values, self._scale)

    @cached_property
    def importance(self) -> pl.DataFrame:
        """`feature` and `importance`, the mean absolute value, largest first."""
        sizes = np.nan_to_num(np.abs(self._found.values)).mean(axis=2).sum(axis=0) / max(1, len(self._explained))
        table = pl.DataFrame({"feature": self.features, "importance": sizes})
        return table.sort("importance", descending=True, maintain_order=True)

    @property
    def _interactions(self) -> Floats:
        if self._by_pair is None:
            raise YanagiError("These values have no interactions. Call shap_values with interactions=True.")
        return self._by_pair

    @property
    def interactions(self) -> Floats:
        """(rows, features, features), and a last axis for many classes."""
        return self._interactions[..., 0] if len(self._scale.codes) == 1 else self._interactions

    def _pairs_by_size(self, outputs: slice) -> pl.DataFrame:
        first, second = np.triu_indices(len(self.features), 1)
        halves = np.nansum(np.abs(self._interactions[:, first, second, outputs]), axis=0).mean(axis=1)
        names = pl.Series(self.features)
        sizes = 2 * halves / max(1, len(self._explained))
        table = pl.DataFrame({"feature_1": names[first], "feature_2": names[second], "importance": sizes})
        return table.sort("importance", descending=True, maintain_order=True)

    @cached_property
    def interaction_importance(self) -> pl.DataFrame:
        """`feature_1`, `feature_2` and `importance`, the mean absolute value of the pair, largest first."""
        return self._pairs_by_size(slice(None))

    @property
    def _explained(self) -> Indices:
        return np.flatnonzero(~np.isnan(self._found.values).any(axis=(1, 2)))

    def _sample(self, most: int) -> Indices:
        return np.sort(np.random.default_rng(0).permutation(self._explained)[:most])

    def _rows_note(self, n_shown: int) -> str:
        return "A dot for each " + ("row" if n_shown == len(self._explained) else f"of {n_shown:,} sampled rows")

    @property
    def _heading(self) -> str:
        return f"SHAP values of {self.scale} for {counted(self._columns.n_rows, 'row')} ({self.method})"

    @property
    def _shown(self) -> pl.DataFrame:
        return self.importance

    @documented()
    def plot(self, class_: Label | None = None, max_features: int = 12) -> "Plot":
        """Draw a beeswarm, with a dot for each row and leading column, coloured by the column's value.

        Parameters
        ----------
        class_ : label, optional
            The class to draw. By default it is the positive one.
        max_features : int, default=12
            The most columns to draw.

        Returns
        -------
        $plot
        """
        from yanagi.plots.attribution import beeswarm

        check_number("max_features", max_features, at_least=1, whole=True)
        output = self._scale.output_of(class_)
        rows = self._sample(_ROWS_IN_A_SWARM)
        values = self._found.values[..., output]
        leading = np.argsort(-np.nansum(np.abs(values), axis=0), kind="stable")[:max_features].tolist()
        shown = self._columns.take(rows)
        cells = {self._schema.names[j]: None if self._schema[j].n_levels else shown.column(j) for j in leading}
        return beeswarm(values[rows][:, leading], cells, self._scale.label(output), self._rows_note(len(rows)))

    @documented()
    def plot_dependence(
        self, feature: FeatureLike, color: FeatureLike | None = None, class_: Label | None = None
    ) -> "Plot":
        """Draw one column's SHAP values against its own values.

        Parameters
        ----------
        feature : str or int
            The column's name or position.
        color : str or int, optional
            Another column, by which the dots are coloured.
        class_ : label, optional
            The class to draw. By default it is the positive one.

        Returns
        -------
        $plot
        """
        output = self._scale.output_of(class_)
        positions = positions_of(self._schema, [feature] if color is None else [feature, color])
        title = f"What {self.features[positions[0]]} adds to each prediction"
        return self._scatter(self._found.values[:, positions[0], output], positions, output, title)

    def _scatter(self, values: Floats, positions: list[int], output: int, title: str) -> "Plot":
        from yanagi.plots.attribution import dependence

        rows = self._sample(_ROWS_IN_A_SCATTER)
        cells = [
            for_plot(self._schema[j], self._columns.column(j)[rows]).alias(self._schema.names[j]) for j in positions
        ]
        colour = cells[1] if cells[1:] else None
        return dependence(values[rows], cells[0], colour, self._scale.label(output), title, self._rows_note(len(rows)))

    @documented()
    def plot_interactions(
        self, pair: Sequence[FeatureLike] | None = None, class_: Label | None = None, max_pairs: int = 12
    ) -> "Plot":
        """Draw the pairs of columns that interact most, or what one pair adds to each row. Needs `interactions=True`.

        Parameters
        ----------
        pair : list of two str or int, optional
            Two columns. Their interaction is drawn against the first, and coloured by the second.
        class_ : label, optional
            The class to draw. By default it is the positive one.
        max_pairs : int, default=12
            The most pairs to draw, where no `pair` is given.

        Returns
        -------
        $plot
        """
        from yanagi.plots.ranking import bars, pair_name

        check_number("max_pairs", max_pairs, at_least=1, whole=True)
        output = self._scale.output_of(class_)
        if len(self.features) < 2:
            raise YanagiError("The model has only one column, so there is no pair to draw.")
        if pair is None:
            sizes = self._pairs_by_size(slice(output, output + 1))
            names = [pair_name(first, second) for first, second, _ in sizes.rows()]
            table = pl.DataFrame({"name": names, "x": sizes["importance"]})
            label = f"mean absolute change in {self._scale.label(output)}"
            return bars(table, max_pairs, "Which columns act together", label, "Beyond what each adds by itself")
        positions = positions_of(self._schema, pair)
        if len(positions) != 2:
            raise YanagiError(f"pair is two columns; got {len(positions)}.")
        first, second = positions
        title = f"What {self.features[first]} and {self.features[second]} add together"
        return self._scatter(2 * self._interactions[:, first, second, output], positions, output, title)

    def to_shap(self) -> Any:
        """Hand the values to the package shap, for its own plots.

        Returns
        -------
        shap.Explanation
            It has the `values`, the base value of each row, and the columns' names and cells. In `data` a level is its
            code and a date is days since 1970, and `display_data` has them as text.
        """
        try:
            import shap
        except ImportError:
            raise YanagiError("to_shap needs the package shap. Install yanagi[shap].") from None
        cells = self._columns.to_matrix()
        shown = cells.astype(object)
        for j, column in enumerate(self._schema):
            if column.kind != "number":
                shown[:, j] = [column.text(cell) for cell in cells[:, j]]
        has_many = len(self._scale.codes) > 1
        return shap.Explanation(
            values=self.values,
            base_values=np.full((len(cells), *np.shape(self.base_value)), self.base_value),
            data=cells,
            display_data=shown,
            feature_names=self.features,
            output_names=[str(label) for label in self._scale.classes] if has_many else None,
        )

    @documented()
    def plot_waterfall(self, row: int = 0, class_: Label | None = None, max_features: int = 10) -> "Plot":
        """Draw the steps from the average prediction to one row's.

        Parameters
        ----------
        row : int, default=0
            The row's position among those that were explained.
        class_ : label, optional
            The class to draw. Of many, it is the likeliest by default.
        max_features : int, default=10
            The most columns that get a step of their own.

        Returns
        -------
        $plot
        """
        from yanagi.plots.attribution import waterfall

        check_number("row", row, at_least=0, below=self._columns.n_rows, whole=True)
        check_number("max_features", max_features, at_least=1, whole=True)
        values = self._found.values[row]
        base = self._found.base
        if np.isnan(values).any():
            raise YanagiError(f"The model has no prediction for row {row}, so there is nothing to draw.")
        output = int((base + values.sum(axis=0)).argmax()) if class_ is None else self._scale.output_of(class_)
        names = [
            f"{column.name} = {column.text(self._columns.column(j)[row], 4)}" for j, column in enumerate(self._schema)
        ]
        return waterfall(names, values[:, output], base[output], max_features, self._scale.label(output), f"Row {row}")
