"""The model that `from_model` gives: another library's trees, which read a table as that library does."""

from dataclasses import asdict, dataclass, replace
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from yanagi import storage
from yanagi.arrays.columns import Columns
from yanagi.arrays.sparse import is_sparse
from yanagi.core.docstrings import documented
from yanagi.core.errors import YanagiError
from yanagi.core.translation import Message
from yanagi.core.types import Floats, TableLike
from yanagi.data.column import UNSEEN
from yanagi.data.formula.expression import Expression
from yanagi.data.formula.parsing import Formula
from yanagi.data.frames.table import Table
from yanagi.data.frames.values import LEVELLED, level_text
from yanagi.data.schema import Schema
from yanagi.losses.links import IDENTITY
from yanagi.models.base import Classifier, Regressor
from yanagi.models.estimator import available_if
from yanagi.models.help_text import MODELS
from yanagi.models.tree.ensemble_family import EnsembleFamily
from yanagi.models.tree.ensemble_model import EnsembleModel
from yanagi.parallel.remote import is_partitioned

_CODES_IN_ARRAYS = ("XGBoost", "LightGBM")  # they read an array's numbers as the codes of a frame's levels


@dataclass(frozen=True, kw_only=True)
class InputRules:
    """Where the library that fitted the trees reads a column otherwise than we do. Columns go by position."""

    coded: list[int]
    """The categories of which it knew only the codes, which are then the levels."""
    new_level_columns: list[int]
    """The categories in which a new level is not a missing value, but goes as the last level does."""
    missing_ranges: dict[int, tuple[float, float]]
    """For some columns, the lowest and the highest number that stand for a missing value."""
    takes_missing_values: bool


def with_spaces(names: list[str], present: list[str]) -> list[str]:
    """The names as a table spells them. LightGBM writes `_` for a space."""
    spelled = {name.replace(" ", "_"): name for name in present} | {name: name for name in present}
    return [spelled.get(name, name) for name in names]


class ConvertedFamily(EnsembleFamily["ConvertedModel"]):
    @property
    def name(self) -> str:
        return Message("trees from {library}", library=self.model.library)


class ConvertedModel(EnsembleModel):
    """Another library's fitted trees. `n_rows_` is 0, since the libraries do not say how many rows they had."""

    Family = ConvertedFamily

    input_rules_: InputRules

    def __init__(self, library: str = "another library", n_jobs: int | None = None) -> None:
        self.library = library
        self.n_jobs = n_jobs

    def _prepare(self, dataset: object) -> NoReturn:
        raise YanagiError(
            f"A model that was converted from {self.library} cannot be fitted again. Fit, tune or resample the "
            "original, or a model of yanagi's own."
        )

    def encode(self, data: TableLike) -> Columns:
        """A table's predictor columns as numbers, in the order of `schema_`."""
        self.check_fitted()
        if isinstance(data, Columns) or is_partitioned(data):
            return super().encode(data)
        if self.library == "XGBoost" and is_sparse(data.data if isinstance(data, Table) else data):
            raise YanagiError(
                "XGBoost takes an absent cell of a sparse matrix for a missing value, and yanagi takes it for 0. Pass "
                "a dense array with NaN in those cells."
            )
        schema = self.schema_
        if type(data) is np.ndarray and not any(column.has_levels for column in schema):
            return super().encode(data)
        table = Table.of(data)
        if table.named and not table.has(schema.names):
            schema = self._schema_spelled_as(table.names)
        names = schema.names_in(table, type(self).__name__)
        for j in self.input_rules_.coded:
            self._check_codes(table, names[j])
        if table.matrix is None or self.library not in _CODES_IN_ARRAYS:
            return schema.encode(table, self.n_jobs, type(self).__name__)
        named = [j for j, column in enumerate(schema) if column.has_levels and j not in self.input_rules_.coded]
        arrays = [
            _known_codes(table.values(name).array, len(column.levels))
            if j in named
            else column.encode(table.values(name))
            for j, (column, name) in enumerate(zip(schema, names, strict=True))
        ]
        return Columns(arrays)

    def spell_names_as(self, present: list[str]) -> None:
        """Put the spaces back in the columns' names, where a table of these columns has them."""
        self.schema_ = self._schema_spelled_as(present)
        formula = Formula(None, tuple((Expression.column(name),) for name in self.schema_.names))
        self.factors_ = replace(self.factors_, formula=formula, inputs=self.schema_, features=self.schema_)

    def _schema_spelled_as(self, present: list[str]) -> Schema:
        names = with_spaces(self.schema_.names, present)
        renamed = (replace(column, name=name) for column, name in zip(self.schema_, names, strict=True))
        return replace(self.schema_, columns=tuple(renamed))

    def _check_codes(self, table: Table, name: str) -> None:
        """A frame's category has codes of its own, which need not be those of training."""
        if table.matrix is not None:
            return
        values = table.values(name)
        if values.kind not in LEVELLED:
            return
        texts = [level_text(level) for level in values.levels]
        are_codes = all(text.lstrip("-").isdecimal() for text in texts)
        if not are_codes or (values.declared and texts != [str(code) for code in range(len(texts))]):
            raise YanagiError(
                f"{self.library} kept only the codes of the levels in {name!r}, but the table has the levels. Pass "
                "the codes, or convert the model again with some training rows as data=."
            )

    def with_levels_placed(self, features: Columns) -> Columns:
        """The features with new levels, and numbers that stand for a missing value, as the library has them."""
        rules = self.input_rules_
        changed = {}
        for j in rules.new_level_columns:
            codes = features.column(j)
            changed[j] = np.where(np.isnan(codes) & np.signbit(codes), len(self.schema_[j].levels) - 1, codes)
        for j, (low, high) in rules.missing_ranges.items():
            cells = changed.get(j, features.column(j))
            changed[j] = np.where((cells >= np.float64(low)) & (cells <= np.float64(high)), np.nan, cells)
        if not rules.takes_missing_values:
            for j, name in enumerate(self.schema_.names):
                if np.isnan(features.column(j)).any():
                    raise YanagiError(
                        f"Column {name!r} has missing values, which the original model does not take. Fill them in."
                    )
        return features.replace(changed) if changed else features

    def glance(self) -> pl.DataFrame:
        """Summarise the whole model.

        Returns
        -------
        polars.DataFrame
            One row, with the `outcome`, `n_predictors`, the `library` and `n_trees`.
        """
        return super().glance().drop("nobs").with_columns(library=pl.lit(self.library), n_trees=self.ensemble_.n_trees)

    def _state(self) -> dict[str, Any]:
        return {**super()._state(), "input_rules": asdict(self.input_rules_)}

    def _restore(self, state: dict[str, Any]) -> None:
        saved = InputRules(**state["input_rules"])
        for j in (*saved.coded, *saved.new_level_columns, *saved.missing_ranges):
            storage.checked_number(j, 0, len(self.schema_) - 1, whole=True)
        storage.require(isinstance(self.library, str) and self.factors_.plain, "it is not a converted model")
        ranges = {j: (float(low), float(high)) for j, (low, high) in saved.missing_ranges.items()}
        self.input_rules_ = replace(saved, missing_ranges=ranges)
        super()._restore(state)


class ConvertedRegressor(Regressor, ConvertedModel):
    """Another library's trees that predict a number."""


class ConvertedClassifier(Classifier, ConvertedModel):
    """Another library's trees that predict a class."""

    def __init__(
        self, library: str = "another library", threshold: float | None = None, n_jobs: int | None = None
    ) -> None:
        super().__init__(library, n_jobs)
        self.threshold = threshold

    def _adds_up_scores(self) -> bool:
        return not self.__sklearn_is_fitted__() or self.ensemble_.link != IDENTITY

    @available_if(_adds_up_scores)
    @documented(MODELS)
    def decision_function(self, X: TableLike) -> Floats:
        """Give the scores that boosted trees add up to. A tree or a forest has only probabilities, and lacks this.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
            Of two classes, the log-odds of the second of `classes_`. Of more, a score for each.
        """
        scores = self._class_scores(X, None)
        return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores


def _known_codes(numbers: NDArray[Any], n_levels: int) -> NDArray[Any]:
    return np.where((numbers < 0) | (numbers >= n_levels), UNSEEN, np.floor(numbers))
